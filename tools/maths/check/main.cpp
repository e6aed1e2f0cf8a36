// The checks of the elementary functions that take too long for the test suite.
#include <fmt/core.h>

#include <cstdio>
#include <exception>
#include <string_view>
#include <vector>

#include "checks.h"
#include "exhaustive.h"

namespace kera::maths {
namespace {

constexpr std::string_view kUsage = R"(usage: maths_check exhaustive|sample TARGET [FUNCTION...]
  exhaustive  every f32 argument of the one-argument builtins, and of std.fast
  sample      many f32 and f64 arguments, with the fallbacks and the error bounds too
)";

constexpr size_t kRandomSamples = 50'000;
constexpr size_t kHardSamples = 1'000;

bool report(const Function& function, ScalarKind kind, std::string_view check,
            const Findings& findings) {
  fmt::print("{:6}{} {:9}{:11} arguments, largest error {:<7.3}{} wrong {}\n", function.name,
             name_of(kind), check, findings.count, findings.worst, findings.failures,
             findings.first_failure);
  std::fflush(stdout);
  return findings.failures == 0;
}

bool check_exhaustively(const Function& function, const CompileOptions& options) {
  if (function.is_binary) {
    return true;
  }
  const Sweep sweep = sweep_all_floats(function, options);
  bool passed = report(function, ScalarKind::F32, "builtin", sweep.builtin);
  if (function.has_fast) {
    passed &= report(function, ScalarKind::F32, "fast", sweep.fast);
  }
  return passed;
}

bool check_samples(const Function& function, const CompileOptions& options) {
  bool passed = true;
  for (const ScalarKind kind : {ScalarKind::F32, ScalarKind::F64}) {
    const Cases random(function, kind, random_samples(function, kind, kRandomSamples));
    const Cases hard(function, kind, hard_samples(function, kind, kHardSamples));
    passed &= report(function, kind, "random", check_builtin(random, options));
    passed &= report(function, kind, "hard", check_builtin(hard, options));
    passed &= report(function, kind, "fallback", check_fallback(hard, options));
    passed &= report(function, kind, "estimate", check_estimate(random, options));
    if (function.has_fast) {
      passed &= report(function, kind, "fast", check_fast(random, options));
    }
  }
  return passed;
}

int run(const std::vector<std::string_view>& words) {
  if (words.size() < 2 || (words[0] != "exhaustive" && words[0] != "sample")) {
    fmt::print(stderr, "{}", kUsage);
    return 2;
  }
  const auto check = words[0] == "exhaustive" ? check_exhaustively : check_samples;
  const CompileOptions options{.target = std::string(words[1]), .threads = 1};
  bool passed = true;
  for (const Function* function : functions_named(std::span(words).subspan(2))) {
    passed &= check(*function, options);
  }
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace kera::maths

int main(int count, char** words) {
  try {
    return kera::maths::run({words + 1, words + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
