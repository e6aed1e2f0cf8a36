// Conversions from the few that hardware has. Where one goes through a second format, the first
// step rounds to odd, which keeps enough for the second to round as if it were the only one.
#include <cmath>

#include "graph/float_format.h"
#include "machine/legal/rules.h"

namespace kera::machine::low {
namespace {

using enum ScalarKind;

Term one_if(Term condition, Term like) {
  return select(condition, like.with_bits(1), like.with_bits(0));
}

Term from_condition(Term condition, Type type) {
  constexpr Bits kOnes[] = {0x3C00, 0x3F80, 0x3F800000, 0x3FF0000000000000};
  const Bits one =
      is_float(type.kind) ? kOnes[static_cast<int>(type.kind) - static_cast<int>(F16)] : 1;
  Builder& builder = *condition.builder;
  return select(condition, builder.constant(type, one), builder.constant(type, 0));
}

Term between_integers(const Request& r) {
  const int from = r.a.type().lane_bytes();
  const int step = r.type.lane_bytes() > from ? 2 * from : from / 2;
  if (step == r.type.lane_bytes()) return scalarise(r);
  return r.a.to(integer_kind(step, is_signed(r.a.kind()))).to(r.type.kind);
}

/// Exact below 2^53; above, the bits that do not fit leave a trace in the last that does.
Term to_f64_odd(Term x) {
  if (x.width() < 64) return x.to(F64);
  constexpr Bits kLost = 0x7FF;
  const Term offset = is_signed(x.kind()) ? x + (Bits{1} << 53) : x;
  const Term is_exact = eq(offset.as_unsigned() >> (is_signed(x.kind()) ? 54 : 53), 0);
  return select(is_exact, x, (x | ((x & kLost) + kLost)) & ~kLost).to(F64);
}

Term to_f32_odd(Term x) {
  const Term nearest = x.to(F32);
  const Term back = nearest.to(F64);
  const Term bits = nearest.as_unsigned();
  const Term truncated = bits - one_if(gt(magnitude(back), magnitude(x)), bits);
  return (truncated | one_if(ne(back, x), bits)).as(F32);
}

/// Sets each half in the significand of a power of two; the last addition is the one rounding.
Term wide_integer_to_f64(Term x) {
  const bool with_sign = is_signed(x.kind());
  const Term bits = x.as_unsigned();
  const Term low = ((bits & 0xFFFFFFFF) | 0x4330000000000000).as(F64);
  const Term high = ((bits >> 32) ^ (with_sign ? 0x4530000080000000 : 0x4530000000000000)).as(F64);
  return (high - high.with_real(0x1p84 + 0x1p52 + (with_sign ? 0x1p63 : 0))) + low;
}

Term integer_to_real(const Request& r) {
  const Term x = r.a;
  const ScalarKind to = r.type.kind;
  if (x.width() < 32) return x.to(I32).to(to);
  if (x.width() == 64) return to == F64 ? wide_integer_to_f64(x) : to_f64_odd(x).to(to);
  if (x.kind() != U32) no_rule(r);
  if (r.type.is_scalar()) return x.to(I64).to(to);
  if (to == F64) {
    const Term centred = (x ^ 0x80000000).as(I32).to(to);
    return centred + centred.with_real(0x1p31);
  }
  const Term high = (x >> 16).as(I32).to(to);
  const Term low = (x & 0xFFFF).as(I32).to(to);
  return high * high.with_real(0x1p16) + low;
}

Term truncate(Term x, ScalarKind kind) {
  return x.builder->emit({Op::ConvertOrLowest, x.type().with_kind(kind), x});
}

Term real_to_integer(Term x, Type type) {
  const int width = type.width();
  const Term zero = x.with_real(0);
  const double half_range = std::ldexp(1.0, width - 1);
  const Term half = x.with_real(half_range);
  const Type words = type.with_kind(I32);
  if (width < 32 && x.builder->target().supports({Op::Convert, words, x.type()})) {
    const Bits lowest = is_signed(type.kind) ? -type.sign_bit() : 0;
    return minimum(maximum(x.to(I32), lowest), lowest + type.ones()).to(type.kind);
  }
  if (width < 32) {
    const Term floor = is_signed(type.kind) ? x.with_real(-half_range) : zero;
    const Term ceiling = x.with_real((is_signed(type.kind) ? half_range : 2 * half_range) - 1);
    const Term number = select(eq(x, x), x, zero);
    return truncate(apply(Op::Lesser, apply(Op::Greater, number, floor), ceiling), I32)
        .to(type.kind);
  }
  if (is_signed(type.kind)) {
    const Term number = truncate(select(eq(x, x), x, zero), type.kind);
    return select(ge(x, half), number.with_bits(type.sign_bit() - 1), number);
  }
  const Term size = apply(Op::Greater, x, zero);
  const Term is_large = ge(size, half);
  const Term low =
      truncate(size - select(is_large, half, zero), integer_kind(width / 8, true)).as(type);
  const Term number = low | select(is_large, low.with_bits(type.sign_bit()), low.with_bits(0));
  return select(ge(size, x.with_real(2 * half_range)), low.with_bits(type.ones()), number);
}

Term f16_to_f32(Term x) {
  const Term bits = x.as(U16).to(I32);
  const Term size = (bits & 0x7FFF) << 13;
  const Term normal = size + (112 << 23);
  const Term small = (normal + (1 << 23)).as(F32);
  const Term subnormal = (small - small.with_real(0x1p-14)).as(I32);
  const Term finite = select(lt(size, 1 << 23), subnormal, normal);
  return (select(lt(size, 31 << 23), finite, size | 0x7F800000) | ((bits & 0x8000) << 16)).as(F32);
}

Term f32_to_f16(Term x) {
  const Term size = magnitude(x).as(I32);
  // Next to one half, the last place of an f32 is that of a subnormal f16.
  const Term half = x.with_real(0.5);
  const Term subnormal = (magnitude(x) + half).as(I32) - half.as(I32);
  const Term normal = (size - ((112 << 23) - 0xFFF) + ((size >> 13) & 1)) >> 13;
  const Term special =
      select(gt(size, 0x7F800000), size.with_bits(nan_bits(F16)), size.with_bits(0x7C00));
  const Term finite = select(lt(size, 113 << 23), subnormal, normal);
  const Term sign = (x.as(I32) >> 16) & 0x8000;
  return (select(lt(size, 143 << 23), finite, special) | sign).to(U16).as(F16);
}

Term f32_to_bf16(Term x) {
  const Term bits = x.as(U32);
  const Term rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
  return select(is_nan(x), bits.with_bits(nan_bits(BF16)), rounded).to(U16).as(BF16);
}

Term with_storage_float(const Request& r) {
  const ScalarKind from = r.a.kind();
  const ScalarKind to = r.type.kind;
  if (from == F32 || to == F32) {
    if (from == BF16) return (r.a.as(U16).to(U32) << 16).as(F32);
    if (r.type.is_scalar()) return in_one_lane(r);
    if (from == F16) return f16_to_f32(r.a);
    return to == F16 ? f32_to_f16(r.a) : f32_to_bf16(r.a);
  }
  if (r.a.width() <= 16) return r.a.to(F32).to(to);
  return to_f32_odd(from == F64 ? r.a : to_f64_odd(r.a)).to(to);
}

}  // namespace

Term expand_truncation(const Request& r) {
  if (!r.a.builder->target().supports({Op::Convert, r.type, r.a.type()})) return scalarise(r);
  const double half_range = std::ldexp(1.0, r.type.width() - 1);
  return select(lt(r.a, r.a.with_real(half_range)), r.a, r.a.with_real(-half_range))
      .to(r.type.kind);
}

Term expand_conversion(const Request& r) {
  const Type from = r.a.type();
  if (r.type.is_mask()) return r.a.as(from.kind).to(r.type.kind).as(r.type);
  if (from.is_mask() || from.kind == Bool) return from_condition(r.a, r.type);
  if (is_storage_float(from.kind) || is_storage_float(r.type.kind)) return with_storage_float(r);
  if (is_integer(from.kind)) return r.type.is_real() ? integer_to_real(r) : between_integers(r);
  if (r.type.is_real()) no_rule(r);
  // Two lanes at most, for which the scalar instruction is quicker than the steps below.
  if (from.lanes <= 2 && r.type.width() == 64 &&
      r.a.builder->target().supports({Op::Convert, Type{r.type.kind}, Type{from.kind}})) {
    return scalarise(r);
  }
  return real_to_integer(r.a, r.type);
}

}  // namespace kera::machine::low
