// MPFR would take hours for 2^32 arguments. The C library's double functions decide all but the few
// results near a midpoint, on the assumption that they are within kMargin, which is 64 ulps or
// more.
#include "exhaustive.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>

#include "kernel.h"

namespace kera::maths {
namespace {

constexpr double kMargin = 0x1p-46;
constexpr uint32_t kSide = 128;
/// A run is so many consecutive floats, which share a sign and an exponent.
constexpr uint32_t kRun = kSide * kSide;

/// The correctly rounded results for one run at a time.
class Reference {
 public:
  explicit Reference(const Function& function) : function_(function) {}

  const std::vector<float>& results(const float* run) {
    const std::string_view name = function_.name;
    const bool is_periodic = name == "sin" || name == "cos" || name == "tan";
    if (is_periodic && std::isfinite(run[0])) {
      estimate_by_rotation(run);
    } else if (const std::optional<float> constant = constant_over(run)) {
      std::ranges::fill(results_, *constant);
      return results_;
    } else {
      estimate_directly(run);
    }
    round_estimates(run);
    return results_;
  }

 private:
  /// The other functions are monotonic on either side of zero, and undefined only on half-lines.
  std::optional<float> constant_over(const float* run) const {
    const std::array<double, 2> ends = {run[0], run[kRun - 1]};
    std::array<double, 2> values{};
    function_.libm_f64(ends.data(), nullptr, values.data(), 2);
    const auto [low, high] = std::minmax(values[0], values[1]);
    if (std::isnan(low) && std::isnan(high)) {
      return low;
    }
    const auto below = static_cast<float>(low * (1 - std::copysign(kMargin, low)));
    const auto above = static_cast<float>(high * (1 + std::copysign(kMargin, high)));
    const bool is_defined = !std::isnan(low) && !std::isnan(high);
    return is_defined && below == above ? std::optional(below) : std::nullopt;
  }

  void estimate_directly(const float* run) {
    std::copy_n(run, kRun, margins_.begin());
    function_.libm_f64(margins_.data(), nullptr, values_.data(), kRun);
    std::ranges::fill(margins_, kMargin);
  }

  /// The run is evenly spaced, so the addition formulas replace the slow reduction of huge angles.
  void estimate_by_rotation(const float* run) {
    std::array<double, kSide> step_sines{};
    std::array<double, kSide> step_cosines{};
    for (uint32_t i = 0; i < kSide; ++i) {
      const double step = static_cast<double>(run[i]) - run[0];
      step_sines[i] = std::sin(step);
      step_cosines[i] = std::cos(step);
    }
    const bool has_sine = function_.name != "cos";
    const bool has_cosine = function_.name != "sin";
    for (size_t row = 0; row < kRun; row += kSide) {
      const double s = std::sin(static_cast<double>(run[row]));
      const double c = std::cos(static_cast<double>(run[row]));
      const auto combine = [&](double a, double b, uint32_t i) {
        const double value = a * step_cosines[i] + b * step_sines[i];
        const double size = std::abs(a * step_cosines[i]) + std::abs(b * step_sines[i]);
        return std::pair(value, kMargin * size / std::abs(value));
      };
      for (uint32_t i = 0; i < kSide; ++i) {
        const auto [top, top_margin] = has_sine ? combine(s, c, i) : combine(c, -s, i);
        const auto [bottom, bottom_margin] =
            has_sine && has_cosine ? combine(c, -s, i) : std::pair(1.0, 0.0);
        values_[row + i] = top / bottom;
        margins_[row + i] = top_margin + bottom_margin;
      }
    }
  }

  bool is_close_call(uint32_t i) const {
    return results_[i] != static_cast<float>(values_[i] * (1 + margins_[i]));
  }

  /// The first loop has no branch, so that it is vectorised.
  void round_estimates(const float* run) {
    uint32_t close_calls = 0;
    for (uint32_t i = 0; i < kRun; ++i) {
      results_[i] = static_cast<float>(values_[i] * (1 - margins_[i]));
      close_calls += is_close_call(i) ? 1 : 0;
    }
    for (uint32_t i = 0; close_calls != 0 && i < kRun; ++i) {
      if (is_close_call(i)) {
        results_[i] = static_cast<float>(function_.correctly_rounded(ScalarKind::F32, {run[i]}));
      }
    }
  }

  const Function& function_;
  std::vector<double> values_ = std::vector<double>(kRun);
  /// Relative to the values.
  std::vector<double> margins_ = std::vector<double>(kRun);
  std::vector<float> results_ = std::vector<float>(kRun);
};

/// The largest difference of bit patterns, where NaN matches NaN and a wrong sign is huge.
uint32_t largest_difference(const float* got, const float* expected) {
  uint32_t largest = 0;
  for (uint32_t i = 0; i < kRun; ++i) {
    const auto a = std::bit_cast<uint32_t>(got[i]);
    const auto b = std::isnan(expected[i]) ? 0x7FC00000 : std::bit_cast<uint32_t>(expected[i]);
    largest = std::max(largest, (a > b ? a - b : b - a) | ((a ^ b) & 0x80000000));
  }
  return largest;
}

void check_run(Kernel& kernel, const float* run, const std::vector<float>& expected, bool is_fast,
               Findings& findings) {
  std::memcpy(kernel.argument(0).data(), run, kRun * sizeof(float));
  const std::vector<Array> results = kernel.call();
  const auto* got = reinterpret_cast<const float*>(results[0].data());
  const uint32_t largest = largest_difference(got, expected.data());
  // A zero or an infinity can only be first in its run.
  if (largest <= (is_fast ? fast_tolerance(run[0]) : 0)) {
    findings.count += kRun;
    findings.worst = std::max<double>(findings.worst, largest);
    return;
  }
  for (uint32_t i = 0; i < kRun; ++i) {
    findings.record({run[i]}, floats_apart(ScalarKind::F32, got[i], expected[i]),
                    is_fast ? fast_tolerance(run[i]) : 0);
  }
}

}  // namespace

Sweep sweep_all_floats(const Function& function, const CompileOptions& options) {
  const auto compile = [&](std::string_view prefix) {
    const Formula formula{.imports = "import std.fast;",
                          .body = fmt::format("{}{}(x)", prefix, function.name)};
    return Kernel::of_formula(formula, ScalarKind::F32, kRun, options);
  };
  Kernel builtin = compile("");
  std::optional<Kernel> fast = function.has_fast ? std::optional(compile("fast.")) : std::nullopt;
  Reference reference(function);
  Sweep sweep;
  std::vector<float> run(kRun);
  for (uint64_t start = 0; start <= UINT32_MAX; start += kRun) {
    for (uint32_t i = 0; i < kRun; ++i) {
      run[i] = std::bit_cast<float>(static_cast<uint32_t>(start) + i);
    }
    const std::vector<float>& expected = reference.results(run.data());
    check_run(builtin, run.data(), expected, false, sweep.builtin);
    if (fast) {
      check_run(*fast, run.data(), expected, true, sweep.fast);
    }
  }
  return sweep;
}

}  // namespace kera::maths
