// What the execution tests cannot see of the interpreter: its memory, traces and limits.
#include "interp/interpreter.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include <functional>

#include "base/error.h"
#include "runtime/driver/program.h"

namespace kera {
namespace {

Outcome run_main(Program& program) {
  for (const Diagnostic& error : program.diagnostics().all()) {
    throw std::invalid_argument(render(program.sources(), error));
  }
  CapturingHost host;
  return interpret(program.module(), program.builtins(), {program.entry("main").function}, host);
}

ExitStatus failure_of(Program& program) {
  try {
    run_main(program);
  } catch (const UserError& error) {
    return error.status();
  }
  return ExitStatus::Success;
}

constexpr std::string_view kHelpers = R"(
struct Pair { left: i64[1000], right: i64[1000] }
fn bump<N>(x: &mut i64[N], i: i64) { x[i] += x[i + 1] + 1; }
fn bump_both<N>(a: &mut i64[N], b: &mut i64[N], i: i64) { bump(&mut a, i); bump(&mut b, i); }
fn bump_row<M, N>(m: &mut i64[M, N], i: i64) { bump(&mut m[i % 2], i); }
fn bump_pair(p: &mut Pair, i: i64) { bump(&mut p.right, i); }
fn bumped<N>(x: own i64[N], i: i64) -> i64[N] { x[i] += 1; x }
fn counted<N>(x: own i64[N], i: i64) -> (i64, i64[N]) { x[i] += 1; (i, x) }
fn peek<N>(x: i64[N], i: i64) -> i64 { x[i] }
fn find<N>(x: &mut i64[N], i: i64) -> i64 {
    for j in 0..N { if j == i { return j; } x[j] += 1; }
    -1
}
fn swap(m: &mut i64[1000, 2], i: i64) { let t = m[i]; m[i] = m[i + 1]; m[i + 1] = t; }
)";

// Each variable takes 16000 bytes, and a copy of any part that is changed would add at least 8000.
TEST(Interpreter, UpdatesInPlace) {
  struct Variable {
    std::string_view start;
    std::string_view end;
    std::vector<std::string_view> steps;
  };
  const std::vector<Variable> variables{
      {"full([2000], 0)",
       "x[0]",
       {"x[i] = x[i + 1] + 1;", "if i % 2 == 0 { x[i] = 1; } else { x[i] += 2; }",
        "while x[i] < 3 { x[i] += 1; }", "let old = x[i]; x[i] = 5; s += old;", "bump(&mut x, i);",
        "x = bumped(x, i);", "let (k, y) = counted(x, i); x = y; s += k;",
        "s += peek(x, i); x[i] = s;", "s += find(&mut x, i);", "bump(&mut x[1..1999], i);",
        "bump_both(&mut x[0..1000], &mut x[1000..2000], i);", "x[i..i + 2] = x[i + 1..i + 3];",
        "x = scatter_add(x, [i], [1]);", "if i == 1 { continue; } x[i] = 1; if i == 2 { break; }"}},
      {"full([2, 1000], 0)",
       "x[0, 0]",
       {"x[1][i] += 1;", "bump(&mut x[i % 2], i);", "bump_row(&mut x, i);",
        "s += x[0, i]; bump(&mut x[1], i); s += x[1, i];", "s += peek(x[1], i); x[1, i] = 1;",
        "bump_both(&mut x[0], &mut x[1], i);"}},
      {"full([1000, 2], 0)", "x[0, 0]", {"swap(&mut x, i);"}},
      {"Pair { left: full([1000], 0), right: full([1000], 1) }",
       "x.left[0] + x.right[0]",
       {"x.left[i] = x.right[i] + x.left[i + 1];", "let old = x.left[1]; x.left[i] = 1; s += old;",
        "bump(&mut x.left, i);", "bump_pair(&mut x, i);", "x.left = bumped(x.left, i);",
        "s += x.left[0]; bump(&mut x.left, i);", "bump_both(&mut x.left, &mut x.right, i);"}},
  };
  for (const auto& [start, end, steps] : variables) {
    for (const std::string_view step : steps) {
      Program program("test.kera", fmt::format("{}pub fn main() -> i64 {{ var x = {}; var s = 0;"
                                               "for i in 0..4 {{ {} }} s + {} }}",
                                               kHelpers, start, step, end));
      const Outcome outcome = run_main(program);
      EXPECT_FALSE(outcome.trap) << step;
      EXPECT_GE(outcome.peak_bytes, 16000U) << step;
      EXPECT_LT(outcome.peak_bytes, 16100U) << step;
    }
  }
}

TEST(Interpreter, FreesWhatIsNoLongerNeeded) {
  Program program("test.kera", R"(pub fn main() -> i64[1000] {
      var x = full([1000], 1);
      for _ in 0..10 { x = (x + 1) * 3 - 2; }
      x
  })");
  EXPECT_EQ(run_main(program).peak_bytes, 16000U);
}

TEST(Interpreter, ATrapNamesTheOperationAndThenTheCalls) {
  Program program("test.kera", R"(fn divide(d: i64) -> i64 {
      if d < 9 { 10 / d } else { 0 }
  }
  fn apply(f: fn(i64) -> i64) -> i64[3] { [f(2 - i) for i in 0..3] }
  pub fn main() -> i64[3] {
      apply(|d|
          divide(d))
  })");
  const Outcome outcome = run_main(program);
  std::vector<uint32_t> lines;
  for (const Position& position : outcome.trap.value().trace) lines.push_back(position.line);
  EXPECT_EQ(lines, (std::vector<uint32_t>{2, 7, 4, 6}));
  EXPECT_TRUE(outcome.results.empty());
}

TEST(Interpreter, RunningOutOfMemoryIsNotATrap) {
  Program program("test.kera", "pub fn main() -> f64 { sum(full([1000000000, 1000000000], 1.0)) }");
  EXPECT_EQ(failure_of(program), ExitStatus::MachineFailure);
}

TEST(Interpreter, DeniesForeignCalls) {
  Program program("test.kera", R"(extern fn cbrt(x: f64) -> f64 uses ffi;
      pub fn main() -> f64 uses ffi { cbrt(8.0) })");
  EXPECT_EQ(failure_of(program), ExitStatus::Denied);
}

void run_on_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Interpreter, ReportsAStackThatIsTooSmall) {
  constexpr int kDepth = 500;
  std::string source = "fn f0(x: i64) -> i64 { x }";
  for (int i = 1; i <= kDepth; ++i) {
    source += fmt::format("fn f{}(x: i64) -> i64 {{ f{}(x) + 1 }}", i, i - 1);
  }
  Program program("test.kera", source + fmt::format("pub fn main() -> i64 {{ f{}(0) }}", kDepth));
  EXPECT_EQ(run_main(program).results.at(0).leaves[0].get(0), Bits{kDepth});
  run_on_small_stack([&] { EXPECT_EQ(failure_of(program), ExitStatus::MachineFailure); });
}

}  // namespace
}  // namespace kera
