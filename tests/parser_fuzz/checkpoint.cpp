// A checkpoint without its hash, which is added. One call is resumed from it, whatever call it
// names, and the interpreter and compiled code must end alike.
#include <map>

#include "base/sha3.h"
#include "interp/interpreter.h"
#include "readers.h"
#include "runtime/checkpoint/format.h"
#include "runtime/checkpoint/host.h"
#include "runtime/checkpoint/loops.h"
#include "runtime/data/arguments.h"
#include "runtime/data/digest.h"
#include "runtime/driver/program.h"
#include "runtime/executable.h"
#include "support.h"

namespace kera::fuzz {
namespace {

using checkpoint::Checkpoint;

struct Discard final : checkpoint::Store {
  Descriptor begin_checkpoint() override { return memory_file(); }
  void end_checkpoint() override {}
  void show(const checkpoint::Progress& /*progress*/) override {}
};

class Subject {
 public:
  /// Whether the run went on from it.
  bool resume(Checkpoint saved) {
    Variant& variant = variant_for(saved);
    const checkpoint::Plan plan{.folder = "input",
                                .loops = variant.loops,
                                .start = std::move(saved),
                                .interval = std::chrono::hours(1)};
    constexpr int64_t kMostSteps = 20'000;
    try {
      const std::string expected = ending(plan, [&](Host& host) {
        return interpret(program_.module(), program_.builtins(), variant.call, host, kNoMemoryLimit,
                         kMostSteps);
      });
      const auto compiled = [&](Host& host) { return variant.code->call(variant.call, host); };
      KERA_CHECK(ending(plan, compiled) == expected, "the targets resume differently");
      return !expected.empty();
    } catch (const RanTooLong&) {
      // A counter may be any number.
      return true;
    }
  }

 private:
  struct Variant {
    Invocation call;
    std::vector<checkpoint::OuterLoop> loops;
    std::unique_ptr<Executable> code;
  };

  /// The code depends only on which loops were saved.
  Variant& variant_for(const Checkpoint& saved) {
    const auto is_saved = [&](const Digest& name) { return saved.loops.contains(name); };
    std::vector<bool> key;
    key.reserve(loops_.size());
    for (const checkpoint::OuterLoop& loop : loops_) key.push_back(is_saved(loop.name));
    Variant& variant = variants_[key];
    if (variant.code != nullptr) return variant;
    variant.call = call();
    auto rewritten = checkpoint::rewrite_outer_loops(program_.module(), variant.call, is_saved);
    variant.call.function = rewritten.function;
    variant.loops = std::move(rewritten.loops);
    variant.code = compile(program_.module(), program_.builtins(), variant.call, {.threads = 1});
    return variant;
  }

  Invocation call() {
    return bind_arguments(program_.module(), entry_, {{"[1, 2, 3]", "6"}, {}, {"T=f32"}});
  }

  /// The run's digest, or nothing if the checkpoint was refused.
  template <typename Run>
  std::string ending(const checkpoint::Plan& plan, const Run& run) {
    CapturingHost console;
    Discard store;
    checkpoint::CheckpointHost host(console, plan, store);
    Outcome outcome;
    if (!accepts([&] { outcome = run(host); })) return {};
    const Module& module = program_.module();
    return run_digest(module.graph.types,
                      flatten_results(module, entry_, std::move(outcome.results)), console.printed,
                      outcome.trap.has_value());
  }

  Program program_{KERA_SOURCE_DIR "/tests/frozen/corpus/state/main.keg"};
  Export entry_ = program_.entry("loops");
  std::vector<checkpoint::OuterLoop> loops_ =
      checkpoint::rewrite_outer_loops(program_.module(), call(), [](const Digest&) {
        return false;
      }).loops;
  std::map<std::vector<bool>, Variant> variants_;
};

}  // namespace

bool resume_checkpoint(std::string_view input) {
  const Descriptor file = memory_file(std::string(input).append(sha3(input).bytes()));
  std::optional<Checkpoint> saved;
  if (!accepts([&] { saved = checkpoint::read_checkpoint(path_of(file)); }) || !saved) return false;
  const Descriptor again = memory_file();
  checkpoint::write_checkpoint(again.get(), "again", *saved);
  KERA_CHECK(checkpoint::read_checkpoint(path_of(again)), "it cannot be written again");
  checkpoint::whole_observations(*saved, {});

  static Subject subject;
  return subject.resume(std::move(*saved));
}

std::vector<std::string> checkpoint_seeds() {
  std::vector<std::string> seeds = project_files("tests/frozen/corpus", ".checkpoint");
  for (std::string& seed : seeds) seed.resize(seed.size() - Digest::kSize);
  return seeds;
}

}  // namespace kera::fuzz
