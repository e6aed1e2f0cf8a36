#include "graph/float_format.h"

#include <algorithm>
#include <bit>

namespace kera {
namespace {

int exponent_bias(ScalarKind kind) {
  return (1 << (bit_width(kind) - fraction_bits(kind) - 2)) - 1;
}

/// The smallest subnormal is 2 to this power.
int lowest_exponent(ScalarKind kind) { return 1 - exponent_bias(kind) - fraction_bits(kind); }

/// The significand divided by 2^shift, to nearest even.
uint64_t round_off(const Dyadic& value, int64_t shift) {
  if (shift <= 0) return value.significand << -shift;
  if (shift > 64) return 0;
  const uint64_t half = uint64_t{1} << (shift - 1);
  const uint64_t kept = (value.significand >> (shift - 1)) >> 1;
  const uint64_t dropped = value.significand & (half | (half - 1));
  const bool up = dropped > half || (dropped == half && (value.inexact || (kept & 1) != 0));
  return up ? kept + 1 : kept;
}

}  // namespace

Dyadic decompose(ScalarKind kind, Bits bits) {
  const Bits hidden = Bits{1} << fraction_bits(kind);
  const auto field = static_cast<int64_t>((bits & ~sign_mask(kind)) >> fraction_bits(kind));
  const Bits fraction = bits & (hidden - 1);
  return {.negative = (bits & sign_mask(kind)) != 0,
          .significand = field == 0 ? fraction : fraction | hidden,
          .exponent = lowest_exponent(kind) + std::max<int64_t>(field - 1, 0)};
}

Bits round_to_float(ScalarKind kind, Dyadic value) {
  const Bits sign = value.negative ? sign_mask(kind) : 0;
  if (value.significand == 0) return sign;
  const int64_t leading = value.exponent + 63 - std::countl_zero(value.significand);
  if (leading > exponent_bias(kind)) return sign | infinity_bits(kind);
  const int64_t last = std::max<int64_t>(leading - fraction_bits(kind), lowest_exponent(kind));
  // The hidden bit, and any carry out of the rounding, add themselves to the exponent field.
  const auto field = static_cast<Bits>(last - lowest_exponent(kind));
  return sign | ((field << fraction_bits(kind)) + round_off(value, last - value.exponent));
}

Bits convert_float(ScalarKind from, ScalarKind to, Bits bits) {
  if (is_finite_bits(from, bits)) return round_to_float(to, decompose(from, bits));
  if (is_nan_bits(from, bits)) return nan_bits(to);
  return ((bits & sign_mask(from)) != 0 ? sign_mask(to) : 0) | infinity_bits(to);
}

}  // namespace kera
