// Float operations from arithmetic and bit operations.
#include "graph/float_format.h"
#include "machine/legal/rules.h"

namespace kera::machine::low {
namespace {

Term with_sign_of(Term size, Term x) { return size | (x & x.type().sign_bit()); }

Term expand_storage_float(const Request& r) {
  if (r.op == Op::Canonical) {
    const Term bits = r.a.as_signed();
    const Term nan = gt(bits & ~r.type.sign_bit(), infinity_bits(r.type.kind));
    return select(nan, bits.with_bits(nan_bits(r.type.kind)), bits).as(r.type);
  }
  if (r.op == Op::Fma) no_rule(r);
  const Term a = r.a.to(ScalarKind::F32);
  const Term result = apply(r.op, a, r.b ? r.b.to(ScalarKind::F32) : Term{});
  return is_comparison(r.op) ? result.resized(r.type.lane_bytes()) : result.to(r.type.kind);
}

/// Lesser and Greater give their second operand for NaN and for two zeros.
Term expand_extreme(const Request& r) {
  const bool is_max = r.op == Op::Max;
  const Op pick = is_max ? Op::Greater : Op::Lesser;
  const Bits sign = r.type.sign_bit();
  if (const auto bits = r.b.known(); bits && (*bits & ~sign) <= infinity_bits(r.type.kind)) {
    if (*bits != (is_max ? 0 : sign)) return apply(pick, r.b, r.a);
    // Only -0 and NaN can have a sign here.
    if (is_max) return magnitude(apply(pick, r.b, r.a));
  }
  const Term one_way = apply(pick, r.a, r.b);
  const Term other_way = apply(pick, r.b, r.a);
  // The two differ only in those cases, and a NaN stays one when more bits are set.
  if (!is_max) return one_way | other_way;
  if (r.a.builder->target().has_ternary_logic) {
    return (one_way | other_way) ^ ((one_way ^ other_way) & sign);
  }
  return (one_way & other_way) | ne(one_way, other_way).as(r.type);
}

Term expand_rounding(const Request& r) {
  const Term x = r.a;
  const Term one = x.with_real(1);
  const Term zero = x.with_real(0);
  // From here on every float is an integer, so adding it rounds.
  const Term whole = x.with_real(r.type.kind == ScalarKind::F32 ? 0x1p23 : 0x1p52);
  const Term size = magnitude(x);
  const Term shift = select(lt(size, whole), whole, zero);
  const Term nearest_size = (size + shift) - shift;
  if (r.op == Op::Trunc) {
    return with_sign_of(nearest_size - select(gt(nearest_size, size), one, zero), x);
  }
  const Term nearest = with_sign_of(nearest_size, x);
  if (r.op == Op::Floor) return nearest - select(gt(nearest, x), one, zero);
  if (r.op == Op::Ceil) return with_sign_of(nearest + select(lt(nearest, x), one, zero), x);
  return nearest;
}

}  // namespace

Term expand_float(const Request& r) {
  if (is_storage_float(r.a.kind())) return expand_storage_float(r);
  if (r.a.type().is_scalar()) return in_one_lane(r);
  const Bits sign = r.type.sign_bit();
  switch (r.op) {
    case Op::Neg: return r.a ^ sign;
    case Op::Abs: return r.a & ~sign;
    case Op::Copysign:
      if (const auto bits = r.a.known()) return with_sign_of(r.a.with_bits(*bits & ~sign), r.b);
      return r.a ^ ((r.a ^ r.b) & sign);
    case Op::Canonical: return select(is_nan(r.a), r.a.with_bits(nan_bits(r.type.kind)), r.a);
    case Op::Lesser: return select(lt(r.a, r.b), r.a, r.b);
    case Op::Greater: return select(gt(r.a, r.b), r.a, r.b);
    case Op::Min:
    case Op::Max: return expand_extreme(r);
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round: return expand_rounding(r);
    case Op::Fma: return expand_fma(r.a, r.b, r.c);
    default: no_rule(r);
  }
}

}  // namespace kera::machine::low
