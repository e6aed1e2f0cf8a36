#include "graph/scalar_eval.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "graph/float_format.h"

namespace kera {
namespace {

static_assert(std::numeric_limits<float>::is_iec559 && std::numeric_limits<double>::is_iec559);
static_assert(FLT_EVAL_METHOD == 0, "excess precision would round twice");

Bits of_bool(bool value) { return value ? 1 : 0; }

template <typename Number>
bool compare(Op op, Number a, Number b) {
  switch (op) {
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    case Op::Gt: return a > b;
    default: return a >= b;
  }
}

template <typename Float>
Float arithmetic(Op op, Float a, Float b, Float c) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Rem: return std::fmod(a, b);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Fma: return std::fma(a, b, c);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Neg: return -a;
    case Op::Abs: return std::fabs(a);
    case Op::Copysign: return std::copysign(a, std::isnan(b) ? Float{1} : b);
    default: internal_error("not an operation on floats");
  }
}

template <typename Float, typename Word, ScalarKind kKind>
Bits evaluate_float(Op op, Bits a, Bits b, Bits c) {
  constexpr Bits kNan = nan_bits(kKind);
  const auto x = std::bit_cast<Float>(static_cast<Word>(a));
  const auto y = std::bit_cast<Float>(static_cast<Word>(b));
  if (is_comparison(op)) return of_bool(compare(op, x, y));
  const Float result = arithmetic(op, x, y, std::bit_cast<Float>(static_cast<Word>(c)));
  return std::isnan(result) ? kNan : std::bit_cast<Word>(result);
}

Bits divide(Op op, ScalarKind kind, Bits a, Bits b) {
  if (b == 0) return 0;
  if (!is_signed(kind)) return op == Op::Div ? a / b : a % b;
  const int64_t dividend = integer_value(kind, a);
  const int64_t divisor = integer_value(kind, b);
  if (divisor == -1) return op == Op::Div ? 0 - a : 0;
  return static_cast<Bits>(op == Op::Div ? dividend / divisor : dividend % divisor);
}

Bits multiply_high(ScalarKind kind, Bits a, Bits b) {
  const auto widen = [kind](Bits x) {
    return is_signed(kind) ? static_cast<__uint128_t>(integer_value(kind, x)) : __uint128_t{x};
  };
  return static_cast<Bits>((widen(a) * widen(b)) >> bit_width(kind));
}

Bits shift(Op op, ScalarKind kind, Bits a, Bits count) {
  const Bits modulo = bit_width(kind) - 1;
  const Bits by = count & modulo;
  const Bits back = (0 - count) & modulo;
  switch (op) {
    case Op::Shl: return a << by;
    case Op::Shr:
      return is_signed(kind) ? static_cast<Bits>(integer_value(kind, a) >> by) : a >> by;
    case Op::Rotl: return (a << by) | (a >> back);
    default: return (a >> by) | (a << back);
  }
}

/// Leaves junk above the type's width.
Bits integer_arithmetic(Op op, ScalarKind kind, Bits a, Bits b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div:
    case Op::Rem: return divide(op, kind, a, b);
    case Op::Neg: return 0 - a;
    case Op::Abs: return is_signed(kind) && integer_value(kind, a) < 0 ? 0 - a : a;
    case Op::Not: return kind == ScalarKind::Bool ? a ^ 1 : ~a;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Shl:
    case Op::Shr:
    case Op::Rotl:
    case Op::Rotr: return shift(op, kind, a, b);
    case Op::Clz: return std::countl_zero(a) - (64 - bit_width(kind));
    case Op::Ctz: return std::min(std::countr_zero(a), bit_width(kind));
    case Op::Popcount: return std::popcount(a);
    case Op::MulHi: return multiply_high(kind, a, b);
    default: internal_error("not an operation on integers");
  }
}

Bits extreme(Op op, ScalarKind kind, Bits a, Bits b) {
  if (is_float(kind) && (is_nan_bits(kind, a) || is_nan_bits(kind, b))) return nan_bits(kind);
  const bool a_is_lower = sort_key(kind, a) < sort_key(kind, b);
  return a_is_lower == (op == Op::Min) ? a : b;
}

/// The whole part of a float's magnitude, or UINT64_MAX if that is less.
uint64_t whole_part(const Dyadic& value) {
  if (value.exponent <= -64) return 0;
  if (value.exponent <= 0) return value.significand >> -value.exponent;
  if (value.exponent > std::countl_zero(value.significand)) return UINT64_MAX;
  return value.significand << value.exponent;
}

Bits float_to_integer(ScalarKind from, ScalarKind to, Bits bits) {
  if (is_nan_bits(from, bits)) return 0;
  const uint64_t magnitude =
      is_finite_bits(from, bits) ? whole_part(decompose(from, bits)) : UINT64_MAX;
  if ((bits & sign_mask(from)) == 0) return std::min(magnitude, highest_value(to));
  // The bits of the lowest value are also its magnitude.
  return truncate_bits(to, 0 - std::min(magnitude, lowest_value(to)));
}

Bits convert(ScalarKind from, ScalarKind to, Bits bits) {
  if (is_float(from)) {
    return is_float(to) ? convert_float(from, to, bits) : float_to_integer(from, to, bits);
  }
  const int64_t value = integer_value(from, bits);
  const auto extended = static_cast<uint64_t>(value);
  if (!is_float(to)) return truncate_bits(to, extended);
  const bool negative = is_signed(from) && value < 0;
  return round_to_float(to, {negative, negative ? 0 - extended : extended});
}

}  // namespace

Bits evaluate(Op op, ScalarKind from, ScalarKind to, Bits a, Bits b, Bits c) {
  switch (op) {
    case Op::Select: return canonical_bits(to, a != 0 ? b : c);
    case Op::Convert: return convert(from, to, a);
    case Op::ToBits: return canonical_bits(from, a);
    case Op::FromBits: return canonical_bits(to, a);
    case Op::IsNan: return of_bool(is_float(from) && is_nan_bits(from, a));
    case Op::Min:
    case Op::Max: return extreme(op, from, a, b);
    default: break;
  }
  if (from == ScalarKind::F32) return evaluate_float<float, uint32_t, ScalarKind::F32>(op, a, b, c);
  if (from == ScalarKind::F64) return evaluate_float<double, Bits, ScalarKind::F64>(op, a, b, c);
  KERA_CHECK(!is_storage_float(from), "arithmetic on a storage float");
  if (is_comparison(op)) return of_bool(compare(op, sort_key(from, a), sort_key(from, b)));
  return truncate_bits(from, integer_arithmetic(op, from, a, b));
}

Bits canonical_bits(ScalarKind kind, Bits bits) {
  return is_float(kind) && is_nan_bits(kind, bits) ? nan_bits(kind) : bits;
}

Bits lowest_value(ScalarKind kind) {
  if (is_float(kind)) return sign_mask(kind) | infinity_bits(kind);
  return is_signed(kind) ? sign_mask(kind) : 0;
}

Bits highest_value(ScalarKind kind) {
  if (is_float(kind)) return infinity_bits(kind);
  if (kind == ScalarKind::Bool) return 1;
  return is_signed(kind) ? sign_mask(kind) - 1 : truncate_bits(kind, UINT64_MAX);
}

uint64_t sort_key(ScalarKind kind, Bits bits) {
  if (!is_float(kind)) return is_signed(kind) ? bits ^ sign_mask(kind) : bits;
  const Bits value = canonical_bits(kind, bits);
  return (value & sign_mask(kind)) != 0 ? truncate_bits(kind, ~value) : value | sign_mask(kind);
}

}  // namespace kera
