// The compile cache: what shares a key, what a hit reports, and what the folder survives.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <latch>
#include <set>
#include <thread>

#include "../support/scratch_folder.h"
#include "base/error.h"
#include "base/files.h"
#include "graph/format.h"
#include "keg/layout.h"
#include "runtime/cache/callable.h"
#include "runtime/data/arguments.h"
#include "runtime/driver/stdlib.h"
#include "runtime/jit/cpu.h"
#include "runtime/native/native.h"

namespace kera::cache {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr std::string_view kTotal = "pub fn f<T: Num, N>(x: T[N]) -> T { sum(x) }";

/// The function `f` of a program.
struct Subject {
  Subject(std::string_view source, Cache& cache, const CompileOptions& options = {},
          const std::string& path = "a.kera")
      : program(path, std::string(source)), callable(program, accepted(), options, cache) {}

  RegionId accepted() const {
    for (const Diagnostic& error : program.diagnostics().all()) {
      throw std::invalid_argument(render(program.sources(), error));
    }
    return program.entry("f").function;
  }
  Invocation bind(const Words& arguments, const Words& types = {}) {
    return bind_arguments(program.module(), program.entry("f"),
                          {.arguments = arguments, .types = types});
  }
  /// What it prints, then its results or its trap.
  std::string run(const Words& arguments, const Words& types = {}) {
    CapturingHost host;
    const Outcome outcome = callable.call(bind(arguments, types), host);
    std::string text = host.printed;
    for (const Value& value : outcome.results) {
      text += format_value(program.module().graph.types, value);
    }
    if (!outcome.trap) return text;
    for (const Position& at : outcome.trap->trace) text += fmt::format("{}:{} ", at.file, at.line);
    return text + outcome.trap->message;
  }

  Program program;
  Callable callable;
};

std::string ones(size_t count) {
  std::string text = "[1";
  for (size_t k = 1; k < count; ++k) text += ",1";
  return text + "]";
}

void expect_total(Subject& subject, size_t count) {
  EXPECT_EQ(subject.run({ones(count)}), std::to_string(count));
}

void on_threads(int count, const std::function<void(int)>& work) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int k = 0; k < count; ++k) {
    threads.emplace_back([&, k] {
      start.arrive_and_wait();
      work(k);
    });
  }
}

class CacheFolder : public testing::Test {
 protected:
  void SetUp() override {
    if (!stdlib_override_folder().empty()) GTEST_SKIP() << "this build uses no folder";
  }

  FolderSettings settings(int64_t most_bytes = 1 << 20) const { return {root.path(), most_bytes}; }
  std::string path_of(const Digest& key) const { return root.file(key.hex() + ".code"); }

  ScratchFolder root;
};

class CompileCache : public CacheFolder {
 protected:
  void SetUp() override {
    if (!jit::best_host_processor()) GTEST_SKIP() << "this processor runs no compiled target";
    CacheFolder::SetUp();
  }
  uint64_t compilations() const { return memory.statistics().compilations; }

  Cache memory;
};

TEST_F(CompileCache, LooksUpByObjectThenByStructureThenOnDisk) {
  Cache first(settings());
  Subject original(kTotal, first);
  EXPECT_EQ(first.statistics().compilations, 0U);
  expect_total(original, 3);
  expect_total(original, 3);
  EXPECT_EQ(first.statistics().memory_hits, 0U);

  Subject renamed("// Other names.\npub fn f<U: Num, M>(y: U[M]) -> U { let s = sum(y); s }",
                  first);
  expect_total(renamed, 3);
  EXPECT_EQ(first.statistics().memory_hits, 1U);
  EXPECT_EQ(first.statistics().disk_hits, 0U);
  EXPECT_EQ(first.statistics().compilations, 1U);

  Cache second(settings());
  Subject later(kTotal, second);
  expect_total(later, 3);
  EXPECT_EQ(second.statistics().disk_hits, 1U);
  EXPECT_EQ(second.statistics().compilations, 0U);
}

TEST_F(CompileCache, EveryInputToTheCompilerMovesTheKey) {
  Subject subject(kTotal, memory);
  std::set<Digest> keys;
  const auto is_new = [&](const CompileOptions& options, x86::Processor processor = x86::Isa::Sse2,
                          size_t count = 2, const char* type = "T=i64") {
    return keys
        .insert(key_of(subject.program.module(), subject.bind({ones(count)}, {type}),
                       native_settings(options, processor)))
        .second;
  };
  const CompileOptions plain{.threads = 1};
  EXPECT_TRUE(is_new(plain));
  EXPECT_FALSE(is_new({.threads = 1, .passes = {"fuse=off", "fuse=default"}}));
  EXPECT_TRUE(is_new({.threads = 2}));
  EXPECT_TRUE(is_new({.threads = 1, .passes = {"fuse=off"}}));
  EXPECT_TRUE(is_new({.threads = 1, .passes = {"fuse=explicit"}}));
  EXPECT_TRUE(is_new({.threads = 1, .memory_effort = 1}));
  EXPECT_TRUE(is_new({.threads = 1, .memory_effort = 1, .memory_limit = 1 << 20}));
  EXPECT_TRUE(is_new(plain, x86::Isa::Avx512));
  EXPECT_TRUE(is_new(plain, {x86::Isa::Avx512, true}));
  EXPECT_TRUE(is_new(plain, x86::Isa::Sse2, 3));
  EXPECT_TRUE(is_new(plain, x86::Isa::Sse2, 2, "T=u64"));
  // This level does not specialise.
  EXPECT_TRUE(is_new({.level = 1, .threads = 1}));
  EXPECT_FALSE(is_new({.level = 1, .threads = 1}, x86::Isa::Sse2, 3));
}

TEST_F(CompileCache, MarksCountOnlyWhereAPassIsExplicit) {
  const auto compiles = [&](const char* before, const char* inside, const char* pass) {
    const uint64_t earlier = compilations();
    const std::string source = fmt::format(
        "{} pub fn f<N>(x: i64[N]) -> i64 {{\n{} let y = x * x;\nsum(y) }}", before, inside);
    EXPECT_EQ(Subject(source, memory, {.passes = {pass}}).run({"[1, 2]"}), "5");
    return compilations() > earlier;
  };
  EXPECT_TRUE(compiles("", "", "fuse=on"));
  EXPECT_FALSE(compiles("#[pass(fuse)]", "", "fuse=on"));
  EXPECT_TRUE(compiles("", "", "fuse=explicit"));
  EXPECT_TRUE(compiles("#[pass(fuse)]", "", "fuse=explicit"));
  EXPECT_TRUE(compiles("", "#[pass(fuse)]", "fuse=explicit"));
  EXPECT_FALSE(compiles("\n\n", "  #[pass(fuse)]", "fuse=explicit"));
}

TEST_F(CompileCache, AnArgumentThatIsAnExtentIsPartOfTheShape) {
  Subject subject("pub fn f(n: i64, x: i64[n], k: i64) -> i64 { sum(x) * n + k }", memory);
  EXPECT_EQ(subject.run({"2", ones(2), "100"}), "104");
  EXPECT_EQ(subject.run({"2", ones(2), "200"}), "204");
  EXPECT_EQ(compilations(), 1U);
  for (int n = 3; n < 9; ++n) {
    EXPECT_EQ(subject.run({std::to_string(n), ones(n), "0"}), std::to_string(n * n));
  }
}

TEST_F(CompileCache, ChangingShapesFallBackToGenericCodeUntilOneSettles) {
  Subject subject(kTotal, memory);
  for (size_t count = 1; count <= 40; ++count) expect_total(subject, count);
  expect_total(subject, 1);
  EXPECT_EQ(compilations(), Callable::kMostShapes + 1);

  for (int call = 1; call < Callable::kSettlingCalls; ++call) expect_total(subject, 50);
  EXPECT_EQ(compilations(), Callable::kMostShapes + 1);
  expect_total(subject, 50);
  EXPECT_EQ(compilations(), Callable::kMostShapes + 2);

  EXPECT_EQ(subject.run({"[0.5, 1]"}, {"T=f32"}), "1.5");
  EXPECT_EQ(compilations(), Callable::kMostShapes + 3);
}

TEST_F(CompileCache, AMemoryLimitKeepsCodeSpecialised) {
  Subject subject(kTotal, memory, {.memory_limit = 1 << 20});
  for (size_t count = 1; count <= 7; ++count) expect_total(subject, count);
  expect_total(subject, 1);
  EXPECT_EQ(compilations(), 7U);
}

TEST_F(CompileCache, AHitHasTheTypesTextAndPositionsOfItsOwnProgram) {
  constexpr std::string_view kSource = R"(enum Sign { Zero, Other(i64) }
struct Report<N> { items: i64[N], sign: Sign }
fn share(parts: i64) -> i64 { assert(parts != 7, "not seven"); 12 / parts }
pub fn f(name: str, parts: i64) -> Report<2> uses console {
    print("{} {}", name, (parts, [0.5]));
    Report { items: [share(parts), 1], sign: Sign.Other(parts) }
})";
  Cache first(settings());
  Subject original(kSource, first);
  const std::string result = original.run({"ann", "4"});
  EXPECT_EQ(result, "ann (4, [0.5])\n{items: [3, 1], sign: Other(4)}");
  EXPECT_EQ(original.run({"bo", "7"}).find("bo (7, [0.5])\na.kera:3 a.kera:6 "), 0U);

  // The first function gives every type and node another id.
  const std::string moved =
      "pub fn e(x: (u8, f32[3])) -> u8 { x.0 + 1 }\n\n" + std::string(kSource);
  Cache second(settings());
  for (Cache* cache : {&first, &second}) {
    Subject hit(moved, *cache, {}, "b.kera");
    Subject reference(moved, memory, {.target = "interp"}, "b.kera");
    EXPECT_EQ(hit.run({"ann", "4"}), result);
    EXPECT_NE(hit.run({"bo", "0"}).find("b.kera:5 b.kera:8 "), std::string::npos);
    EXPECT_EQ(hit.run({"bo", "7"}), reference.run({"bo", "7"}));
  }
  EXPECT_EQ(first.statistics().compilations + second.statistics().compilations, 1U);
}

TEST_F(CompileCache, AHitReadsNoBuiltin) {
  constexpr std::string_view kSource = "pub fn f(x: f32, d: i64) -> f32 { exp(x) + f32(1 / d) }";
  for (const bool is_hit : {false, true}) {
    Subject subject(kSource, memory);
    const size_t regions = subject.program.module().graph.region_count();
    EXPECT_EQ(subject.run({"0", "1"}), "2.0");
    EXPECT_EQ(subject.run({"0", "0"}).find("a.kera:1 "), 0U);
    EXPECT_EQ(subject.program.module().graph.region_count() == regions, is_hit);
  }
}

// No real builtin can trap, so `faulty` stands in for that of `exp`.
TEST_F(CompileCache, ATrapInsideABuiltinReadsIt) {
  struct Library : BuiltinLibrary {
    RegionId function;
    int finds = 0;
    RegionId find(std::string_view /*file*/, std::string_view /*name*/) override {
      ++finds;
      return function;
    }
  } library;
  Subject subject(
      "pub fn faulty(x: f32) -> f32 { assert(x > 0.0); x }\npub fn f(x: f32) -> f32 { exp(x) }",
      memory);
  Module& module = subject.program.module();
  library.function = subject.program.entry("faulty").function;
  const Entry entry = decode_entry(encode_entry(compile_entry(
      module, library, subject.bind({"1"}), native_settings({}, x86::Isa::Sse2), {})));
  ASSERT_EQ(entry.code.callouts.size(), 1U);

  library.finds = 0;
  NodeIndex index(module.graph);
  index.add(subject.accepted());
  const auto trace = trace_of(entry, entry.code.callouts[0].site, module, library, index);
  EXPECT_EQ(library.finds, 1);
  ASSERT_EQ(trace.size(), 2U);
  EXPECT_EQ(trace[0].line, 1U);
  EXPECT_EQ(trace[1].line, 2U);

  const std::string bytes = encode_entry(entry);
  for (size_t size = 0; size < bytes.size(); size += 7) {
    EXPECT_THROW(decode_entry(bytes.substr(0, size)), keg::Malformed);
  }
}

TEST_F(CompileCache, ThreadsCompileEachKeyOnce) {
  constexpr int kThreads = 6;
  constexpr size_t kShapes = 3;
  constexpr std::string_view kSource = "pub fn f<N>(x: i64[N], d: i64) -> i64[N] { cumsum(x) / d }";
  Cache cache(settings());
  Subject one(kSource, cache, {.threads = 2});
  Subject other(kSource, cache, {.threads = 2});
  const auto subject_of = [&](int thread) -> Subject& { return thread % 3 == 0 ? other : one; };
  on_threads(kThreads, [&](int thread) {
    Subject& subject = subject_of(thread);
    CapturingHost host;
    for (size_t call = 0; call < 30; ++call) {
      const size_t count = 1 + (thread + call) % kShapes;
      const bool traps = call % 5 == 4;
      std::unique_lock lock(subject.program.mutex());
      const Invocation invocation = subject.bind({ones(count), traps ? "0" : "1"});
      lock.unlock();
      const Outcome outcome = subject.callable.call(invocation, host);
      ASSERT_EQ(outcome.trap.has_value(), traps);
      const auto last = static_cast<int64_t>(count - 1);
      EXPECT_EQ(traps ? outcome.trap->trace.size() : outcome.results[0].leaves[0].get(last),
                traps ? 1 : count);
    }
  });
  EXPECT_EQ(cache.statistics().compilations, kShapes);
  EXPECT_EQ(cache.statistics().memory_hits, kShapes);
}

TEST_F(CompileCache, CallsOverlap) {
  struct Meeting : Host {
    std::latch both{2};
    void print(std::string_view /*line*/) override { both.arrive_and_wait(); }
  } host;
  Subject subject(R"(pub fn f(x: i64) -> i64[2] uses console { print("here"); [x, x] })", memory);
  const std::array invocations{subject.bind({"0"}), subject.bind({"1"})};
  on_threads(2, [&](int k) {
    EXPECT_EQ(subject.callable.call(invocations[k], host).results[0].leaves[0].get(1), Bits(k));
  });
  EXPECT_EQ(compilations(), 1U);
}

TEST_F(CompileCache, MemoryKeepsWhatIsInUseOrRecentAndNoFailure) {
  const auto get = [&](size_t number) {
    return memory.get(sha3(std::to_string(number)), [] { return Entry{.code = {.image = {{0}}}}; });
  };
  EXPECT_THROW(memory.get(sha3("0"), []() -> Entry { throw std::runtime_error("no"); }),
               std::runtime_error);
  const auto held = get(0);
  for (size_t number = 1; number <= Cache::kMostEntries; ++number) get(number);
  EXPECT_EQ(get(0), held);
  get(2);
  EXPECT_EQ(compilations(), Cache::kMostEntries + 1);
  get(1);
  EXPECT_EQ(compilations(), Cache::kMostEntries + 2);
}

TEST_F(CacheFolder, NoticesAnyDamageAndReplacesTheEntry) {
  const Folder folder(settings());
  const Digest key = sha3("key");
  folder.store(key, "some code");
  folder.store(sha3("other"), "some code");
  const std::string sound = read_file(path_of(key));
  Words damaged{sound + "x", read_file(path_of(sha3("other")))};
  for (size_t at = 0; at < sound.size(); ++at) {
    damaged.push_back(sound.substr(0, at));
    damaged.emplace_back(sound)[at] ^= 1;
  }
  for (const std::string& bytes : damaged) {
    write_file(path_of(key), bytes);
    EXPECT_EQ(folder.load(key), std::nullopt);
  }
  folder.store(key, "some code");
  EXPECT_EQ(folder.load(key), "some code");
}

TEST_F(CacheFolder, ReadsOnlyPrivatePlainFiles) {
  const Folder folder(settings());
  const Digest key = sha3("key");
  const std::string path = path_of(key);
  const std::string aside = root.file("aside");
  const std::vector<std::function<int()>> changes{
      [&] { return chmod(path.c_str(), 0620); },
      [&] { return rename(path.c_str(), aside.c_str()) + symlink("aside", path.c_str()); },
      [&] { return unlink(path.c_str()) + mkfifo(path.c_str(), 0600); }};
  for (const auto& change : changes) {
    folder.store(key, "code");
    EXPECT_EQ(folder.load(key), "code");
    ASSERT_EQ(change(), 0);
    EXPECT_EQ(folder.load(key), std::nullopt);
  }
}

TEST_F(CacheFolder, EvictsTheLeastRecentlyUsed) {
  constexpr int64_t kBound = int64_t{8} * 4096;
  const auto key = [](int number) { return sha3(std::to_string(number)); };
  const std::string abandoned = path_of(key(-1)) + ".1-0.tmp";
  write_file(abandoned, "left by a process that was killed");
  write_file(root.file("notes.txt"), "not the cache's");
  for (int number = 0; number < 30; ++number) {
    const Folder folder(settings(kBound));
    folder.store(key(number), "code");
    EXPECT_TRUE(folder.load(key(0)));
    EXPECT_LE(folder.usage().bytes, kBound);
    if (number == 13) fs::remove(root.file("kera.tally"));
  }
  const Folder folder(settings(kBound));
  for (int number = 1; number < 23; ++number) EXPECT_FALSE(folder.load(key(number)));
  for (int number = 25; number < 30; ++number) EXPECT_TRUE(folder.load(key(number)));
  EXPECT_FALSE(is_file(abandoned));

  folder.store(key(99), std::string(kBound, 'x'));
  EXPECT_FALSE(is_file(path_of(key(99))));
  EXPECT_GE(folder.clear().entries, 6U);
  EXPECT_EQ(folder.usage().bytes, 0);
  EXPECT_TRUE(is_file(root.file("notes.txt")));
}

TEST_F(CacheFolder, AReaderNeverSeesHalfOfAWrite) {
  const Digest key = sha3("key");
  constexpr size_t kSize = 20'000;
  on_threads(4, [&](int thread) {
    const Folder folder(settings(int64_t{1} << 30));
    for (int round = 0; round < 25; ++round) {
      folder.store(key, std::string(kSize, static_cast<char>('a' + thread)));
      const std::string bytes = folder.load(key).value_or("missing");
      EXPECT_TRUE(bytes == std::string(kSize, bytes[0]));
    }
  });
}

}  // namespace
}  // namespace kera::cache
