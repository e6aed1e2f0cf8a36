#include "checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "kernel.h"

namespace kera::maths {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The columns of results of `body`, which may use the scalars x and y, at each sample.
std::vector<Array> evaluate(const Cases& cases, const Samples& samples, const Formula& formula,
                            const CompileOptions& options) {
  Kernel kernel = Kernel::of_formula(formula, cases.kind, samples.size(), options);
  for (size_t i = 0; i < samples.size(); ++i) {
    set_float(kernel.argument(0), i, samples[i].first);
    set_float(kernel.argument(1), i, samples[i].second);
  }
  return kernel.call();
}

std::string call_of(std::string_view callee, const Function& function) {
  return fmt::format("{}({})", callee, function.is_binary ? "x, y" : "x");
}

std::string import_of(const Function& function) {
  return fmt::format("import std.builtin.{} as tested;", function.name);
}

Findings compare(const Cases& cases, const Formula& formula, const CompileOptions& options,
                 double (*tolerance)(double argument)) {
  const std::vector<Array> results = evaluate(cases, cases.samples, formula, options);
  Findings findings;
  for (size_t i = 0; i < cases.samples.size(); ++i) {
    const Arguments at = cases.samples[i];
    const double distance = floats_apart(cases.kind, get_float(results[0], i), cases.expected[i]);
    findings.record(at, distance, tolerance(at.first));
  }
  return findings;
}

double no_tolerance(double /*argument*/) { return 0; }

/// The samples as the estimate and the fallback take them, without those that are settled
/// beforehand: special values, and arguments so small that they are their own results.
Cases inner_cases(const Cases& cases) {
  const Function& function = cases.function;
  Samples kept;
  for (Arguments at : cases.samples) {
    at.first = function.takes_magnitude ? std::abs(at.first) : at.first;
    const double result = function.correctly_rounded(cases.kind, at);
    const bool finite = std::isfinite(at.first) && std::isfinite(at.second);
    const bool pole = std::isinf(result) && at.first == -1;
    if (finite && at.first != 0 && !std::isnan(result) && !pole && result != at.first) {
      kept.push_back(at);
    }
  }
  return {function, cases.kind, std::move(kept)};
}

/// Whether the argument may have been clamped, which keeps the rounded result but not the bound.
bool is_saturated(double result) {
  return result == 0 || std::isinf(result) || std::abs(result) == 1 || result == 2;
}

}  // namespace

void Findings::record(Arguments at, double error, double allowed) {
  ++count;
  worst = std::max(worst, error);
  if (!(error <= allowed) && failures++ == 0) {
    first_failure = fmt::format("an error of {} at ({:a}, {:a})", error, at.first, at.second);
  }
}

Cases::Cases(const Function& tested, ScalarKind type, Samples at)
    : function(tested), kind(type), samples(std::move(at)) {
  for (const Arguments& sample : samples) {
    expected.push_back(function.correctly_rounded(kind, sample));
  }
}

double floats_apart(ScalarKind kind, double a, double b) {
  if (std::isnan(a) || std::isnan(b)) {
    return std::isnan(a) && std::isnan(b) ? 0 : kInfinity;
  }
  if (std::signbit(a) != std::signbit(b)) {
    return kInfinity;
  }
  const auto rank = [kind](double x) -> int64_t {
    return kind == ScalarKind::F32 ? std::bit_cast<int32_t>(static_cast<float>(x))
                                   : std::bit_cast<int64_t>(x);
  };
  return std::abs(static_cast<double>(rank(a) - rank(b)));
}

double fast_tolerance(double argument) {
  return std::isfinite(argument) && argument != 0 ? kFastTolerance : 0;
}

Findings check_builtin(const Cases& cases, const CompileOptions& options) {
  const Formula formula{.body = call_of(cases.function.name, cases.function)};
  return compare(cases, formula, options, no_tolerance);
}

Findings check_fast(const Cases& cases, const CompileOptions& options) {
  const Formula formula{.imports = "import std.fast;",
                        .body = fmt::format("fast.{}(x)", cases.function.name)};
  return compare(cases, formula, options, fast_tolerance);
}

Findings check_fallback(const Cases& cases, const CompileOptions& options) {
  // Under a branch it is compiled out of line, as it is in the builtin.
  const std::string call = call_of("tested.exact", cases.function);
  const Formula formula{.imports = import_of(cases.function),
                        .body = fmt::format("if is_nan(x) {{ x }} else {{ {} }}", call)};
  return compare(inner_cases(cases), formula, options, no_tolerance);
}

Findings check_estimate(const Cases& cases, const CompileOptions& options) {
  const std::string callee = fmt::format("tested.estimate_{}", name_of(cases.kind));
  const std::string_view fields = cases.kind == ScalarKind::F32
                                      ? "[e.value, 0.0, abs(e.value) * e.relative_error, 0.0]"
                                      : "[e.value.hi, e.value.lo, e.error, f64(e.exponent)]";
  const Formula formula{
      .imports = import_of(cases.function),
      .body = fmt::format("let e = {}; {}", call_of(callee, cases.function), fields),
      .result = "f64[N, 4]"};
  const Cases inner = inner_cases(cases);
  const std::vector<Array> results = evaluate(inner, inner.samples, formula, options);
  Findings findings;
  for (size_t i = 0; i < inner.samples.size(); ++i) {
    if (is_saturated(inner.expected[i])) {
      continue;
    }
    const auto field = [&](size_t k) { return get_float(results[0], 4 * i + k); };
    Real error;
    cases.function.evaluate(error, inner.samples[i]);
    mpfr_mul_2si(error.get(), error.get(), -std::lround(field(3)), MPFR_RNDN);
    mpfr_sub_d(error.get(), error.get(), field(0), MPFR_RNDN);
    mpfr_sub_d(error.get(), error.get(), field(1), MPFR_RNDN);
    findings.record(inner.samples[i], std::abs(error.nearest()) / field(2), 1);
  }
  return findings;
}

}  // namespace kera::maths
