// The four float formats as integers. Every conversion and every literal is rounded by the one
// function here, which does not depend on the floating-point mode.
#pragma once

#include <cstdint>

#include "base/scalar.h"

namespace kera {

/// The stored bits of the significand.
constexpr int fraction_bits(ScalarKind k) {
  switch (k) {
    case ScalarKind::F16: return 10;
    case ScalarKind::BF16: return 7;
    case ScalarKind::F32: return 23;
    default: return 52;
  }
}
constexpr Bits sign_mask(ScalarKind k) { return Bits{1} << (bit_width(k) - 1); }
constexpr Bits infinity_bits(ScalarKind k) { return sign_mask(k) - (Bits{1} << fraction_bits(k)); }
constexpr Bits nan_bits(ScalarKind k) {
  return infinity_bits(k) | (Bits{1} << (fraction_bits(k) - 1));
}
constexpr bool is_nan_bits(ScalarKind k, Bits bits) {
  return (bits & ~sign_mask(k)) > infinity_bits(k);
}
constexpr bool is_finite_bits(ScalarKind k, Bits bits) {
  return (bits & ~sign_mask(k)) < infinity_bits(k);
}

/// The number ±significand × 2^exponent.
struct Dyadic {
  bool negative = false;
  uint64_t significand = 0;
  int64_t exponent = 0;
  /// The magnitude is larger, by less than 2^exponent. Needs more than 54 bits of significand.
  bool inexact = false;
};

/// The exact value of a finite float.
Dyadic decompose(ScalarKind kind, Bits bits);
/// The nearest float, ties to even; an infinity if that is too large.
Bits round_to_float(ScalarKind kind, Dyadic value);
/// From one float format to another, with one rounding.
Bits convert_float(ScalarKind from, ScalarKind to, Bits bits);

}  // namespace kera
