// Compares the Kera implementation of a function with MPFR at given arguments.
#pragma once

#include <string>

#include "functions.h"
#include "runtime/executable.h"
#include "samples.h"

namespace kera::maths {

/// The most floats that a result of std.fast may be from the correctly rounded one.
constexpr uint64_t kFastTolerance = 3;

/// What a check saw.
struct Findings {
  uint64_t count = 0;
  uint64_t failures = 0;
  /// The largest error: in floats, or for an estimate as a fraction of its bound.
  double worst = 0;
  std::string first_failure;

  void record(Arguments at, double error, double allowed);
};

/// Arguments with their correctly rounded results.
struct Cases {
  Cases(const Function& tested, ScalarKind type, Samples at);

  const Function& function;
  ScalarKind kind;
  Samples samples;
  std::vector<double> expected;
};

/// How many floats apart two results are. A wrong sign or a wrong NaN is infinitely far.
double floats_apart(ScalarKind kind, double a, double b);

/// std.fast is exact at zero, infinity and NaN.
double fast_tolerance(double argument);

Findings check_builtin(const Cases& cases, const CompileOptions& options);
Findings check_fast(const Cases& cases, const CompileOptions& options);

/// Calls the fallback directly, at those arguments that can reach it.
Findings check_fallback(const Cases& cases, const CompileOptions& options);

/// Measures the true error of the fast path against the bound that it claims.
Findings check_estimate(const Cases& cases, const CompileOptions& options);

}  // namespace kera::maths
