// The elementary functions, each with the independent implementations that it is compared with.
#pragma once

#include <mpfr.h>

#include <span>
#include <string_view>
#include <vector>

#include "base/scalar.h"

namespace kera::maths {

/// A point of a function's domain. An f32 is held as the equal double.
struct Arguments {
  double first = 0;
  double second = 0;
};

/// An MPFR number with room for any reference value here.
class Real {
 public:
  static constexpr mpfr_prec_t kPrecision = 192;

  explicit Real(double value = 0, mpfr_prec_t precision = kPrecision);
  ~Real() { mpfr_clear(value_); }
  Real(const Real&) = delete;
  Real& operator=(const Real&) = delete;

  mpfr_ptr get() { return value_; }
  double nearest() const { return mpfr_get_d(value_, MPFR_RNDN); }

 private:
  mpfr_t value_;
};

struct Function {
  std::string_view name;
  /// MPFR's function; a unary one ignores the second argument.
  int (*precise)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
  /// The C library's functions, applied to `count` elements.
  void (*libm_f32)(const float* first, const float* second, float* results, size_t count);
  void (*libm_f64)(const double* first, const double* second, double* results, size_t count);
  /// Where everyday arguments lie.
  double low;
  double high;
  bool is_binary = false;
  /// Whether its estimate and its fallback take the absolute value of the first argument.
  bool takes_magnitude = false;
  /// Whether std.fast has it too.
  bool has_fast = false;

  void evaluate(Real& result, Arguments at) const;
  double correctly_rounded(ScalarKind kind, Arguments at) const;
};

std::span<const Function> functions();

/// All of them if there are no names. Throws std::invalid_argument for an unknown name.
std::vector<const Function*> functions_named(std::span<const std::string_view> names);

/// Rounds `value`, the result of an MPFR operation in the precision of `kind` that returned
/// `ternary`, into the range of `kind` without rounding twice.
double in_range_of(ScalarKind kind, Real& value, int ternary);

inline int precision_of(ScalarKind kind) { return kind == ScalarKind::F32 ? 24 : 53; }

inline double narrowed(ScalarKind kind, double x) {
  // Without `volatile`, GCC 12 drops the rounding when it vectorises two of these together.
  const volatile auto rounded = static_cast<float>(x);
  return kind == ScalarKind::F32 ? rounded : x;
}

}  // namespace kera::maths
