// Times the elementary functions beside a loop over the C library's, and sum_exact beside sum.
//
// usage: maths_bench [TARGET [FUNCTION...]]
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <exception>
#include <random>

#include "functions.h"
#include "kernel.h"

namespace kera::maths {
namespace {

constexpr size_t kElements = size_t{1} << 20;
constexpr size_t kSummands = size_t{1} << 24;
constexpr int kRuns = 7;

/// The best of several runs, in nanoseconds of CPU time for each element.
template <typename Work>
double time_of(size_t elements, const Work& work) {
  std::clock_t best = 0;
  for (int run = 0; run < kRuns; ++run) {
    const std::clock_t start = std::clock();
    work();
    const std::clock_t taken = std::clock() - start;
    best = run == 0 ? taken : std::min(best, taken);
  }
  return 1e9 * static_cast<double>(best) / CLOCKS_PER_SEC / static_cast<double>(elements);
}

template <typename Distribution>
void fill(Array& array, Distribution distribution, uint64_t seed) {
  std::mt19937_64 engine(seed);
  for (size_t i = 0; i < static_cast<size_t>(array.count()); ++i) {
    set_float(array, i, distribution(engine));
  }
}

Kernel prepared(const Function& function, std::string_view prefix, ScalarKind kind,
                const CompileOptions& options) {
  const Formula formula{
      .imports = "import std.fast;",
      .body = fmt::format("{}{}({})", prefix, function.name, function.is_binary ? "xs, ys" : "xs")};
  Kernel kernel(formula, kind, kElements, options);
  fill(kernel.argument(0), std::uniform_real_distribution(function.low, function.high), 1);
  fill(kernel.argument(1), std::uniform_real_distribution(-5.0, 5.0), 2);
  return kernel;
}

template <typename T>
double time_libm(void (*apply)(const T*, const T*, T*, size_t), Kernel& inputs) {
  const auto* first = reinterpret_cast<const T*>(inputs.argument(0).data());
  const auto* second = reinterpret_cast<const T*>(inputs.argument(1).data());
  std::vector<T> results(kElements);
  return time_of(kElements, [&] { apply(first, second, results.data(), kElements); });
}

void time_function(const Function& function, ScalarKind kind, const CompileOptions& options) {
  Kernel builtin = prepared(function, "", kind, options);
  const double ours = time_of(kElements, [&] { builtin.call(); });
  const double libm = kind == ScalarKind::F32 ? time_libm(function.libm_f32, builtin)
                                              : time_libm(function.libm_f64, builtin);
  fmt::print("{:10}{:5}{:8.2f}{:8.2f}{:8.1f}x", function.name, name_of(kind), libm, ours,
             libm / ours);
  if (function.has_fast) {
    Kernel fast = prepared(function, "fast.", kind, options);
    fmt::print("{:10.2f}", time_of(kElements, [&] { fast.call(); }));
  }
  fmt::print("\n");
}

double time_sum(std::string_view name, ScalarKind kind, const CompileOptions& options) {
  const Formula formula{.body = fmt::format("{}(xs)", name), .result = std::string(name_of(kind))};
  Kernel kernel(formula, kind, kSummands, options);
  fill(kernel.argument(0), std::normal_distribution(), 3);
  return time_of(kSummands, [&] { kernel.call(); });
}

void run(std::span<const std::string_view> words) {
  const CompileOptions options{.target = std::string(words.empty() ? "native" : words[0]),
                               .threads = 1};
  const std::vector<const Function*> chosen = functions_named(words.subspan(words.empty() ? 0 : 1));
  fmt::print("ns an element      libm    Kera  speed-up  std.fast\n");
  for (const ScalarKind kind : {ScalarKind::F32, ScalarKind::F64}) {
    for (const Function* function : chosen) {
      time_function(*function, kind, options);
    }
  }
  fmt::print("\nns an element       sum   exact  slow-down\n");
  for (const ScalarKind kind : {ScalarKind::F32, ScalarKind::F64}) {
    const double plain = time_sum("sum", kind, options);
    const double exact = time_sum("sum_exact", kind, options);
    fmt::print("{:10}{:5}{:8.3f}{:8.3f}{:8.1f}x\n", "sum_exact", name_of(kind), plain, exact,
               exact / plain);
  }
}

}  // namespace
}  // namespace kera::maths

int main(int count, char** words) {
  try {
    kera::maths::run(std::vector<std::string_view>(words + 1, words + count));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
