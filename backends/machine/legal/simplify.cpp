// The identities that keep expansions tidy, and that leave one spelling for back ends to match:
// constants on the right, no Not, Gt or Ge, and no scalar subtraction of a constant.
#include <bit>

#include "graph/scalar_eval.h"
#include "machine/legal/rules.h"

namespace kera::machine::low {
namespace {

bool commutes(Op op) {
  return op == Op::Add || op == Op::Mul || is_bitwise(op) || op == Op::Eq || op == Op::Ne ||
         op == Op::Min || op == Op::Max || op == Op::MulHi || op == Op::MulLow32;
}

bool is_inversion(Term term) {
  return term.op() == Op::Xor && term.operand(1).known() == term.type().ones();
}

/// Floats are left alone, since the compiler's own floating-point mode is unknown.
Term fold_integers(const Request& r) {
  if (r.op > Op::Convert || !r.a.known() || (r.b && !r.b.known()) || r.c) return {};
  if (is_float(r.a.kind()) || is_float(r.type.kind)) return {};
  Builder& builder = *r.a.builder;
  if (r.op == Op::Convert && r.a.type().is_mask()) {
    return builder.constant(r.type, r.a.imm() == 0 ? 0 : r.type.is_mask() ? ~Bits{} : 1);
  }
  const ScalarKind to = is_comparison(r.op) ? ScalarKind::Bool : r.type.kind;
  const Bits bits =
      evaluate(static_cast<kera::Op>(r.op), r.a.kind(), to, r.a.imm(), r.b.known().value_or(0));
  return builder.constant(r.type, is_comparison(r.op) ? -bits : bits);
}

Term simplify_bitcast(Term x, Type type) {
  if (x.type() == type) return x;
  if (x.op() == Op::Bitcast) return x.operand(0).as(type);
  if (const auto bits = x.known()) {
    const uint64_t pattern = repeated(*bits, x.type().lane_bytes());
    if (pattern == repeated(pattern & type.ones(), type.lane_bytes())) {
      return x.builder->constant(type, pattern);
    }
  }
  if (x.op() == Op::Splat && !type.is_mask() && !type.is_scalar() && !x.type().is_mask() &&
      type.lanes == x.type().lanes && x.type().is_real() == type.is_real()) {
    return splat(x.operand(0).as(type.kind), type);
  }
  return {};
}

Term simplify_conversion(Term x, Type type) {
  const Type from = x.type();
  if (from == type) return x;
  if (type.is_mask())
    return x.op() == Op::Convert ? x.operand(0).resized(type.lane_bytes()) : Term{};
  if (from.is_mask() || !is_integer(from.kind) || !is_integer(type.kind)) return {};
  if (from.lane_bytes() == type.lane_bytes()) return x.as(type);
  return {};
}

Term simplify_select(const Request& r) {
  if (const auto bits = r.a.known()) return *bits != 0 ? r.b : r.c;
  if (r.b.is(r.c)) return r.b;
  if (is_inversion(r.a)) return select(r.a.operand(0), r.c, r.b);
  if (r.a.type().is_mask() && !r.a.builder->target().has_mask_registers &&
      r.a.builder->fits(r.type)) {
    if (r.c.known() == 0) return r.b & r.a.as(r.type);
    if (r.b.known() == 0) return r.c & ~r.a.as(r.type);
    if (is_integer(r.type.kind) && r.b.op() == Op::Add && r.b.operand(0).is(r.c)) {
      const Term step = r.b.operand(1);
      return step.known() == 1 ? r.c - r.a.as(r.type) : r.c + (step & r.a.as(r.type));
    }
  }
  if (r.a.op() == Op::Lt && r.type.is_real()) {
    const Term less = r.a.operand(0);
    const Term more = r.a.operand(1);
    const Op op = less.is(r.b) && more.is(r.c)   ? Op::Lesser
                  : more.is(r.b) && less.is(r.c) ? Op::Greater
                                                 : Op::Select;
    if (op != Op::Select && r.a.builder->target().supports({op, r.type, r.type})) {
      return apply(op, r.b, r.c);
    }
  }
  return {};
}

Term simplify_bitwise(const Request& r, Bits bits) {
  if (bits == 0) return r.op == Op::And ? r.b : r.a;
  if (bits == r.type.ones() && r.op != Op::Xor) return r.op == Op::And ? r.a : r.b;
  if (r.a.op() == r.op && r.a.operand(1).known()) {
    const Bits inner = r.a.operand(1).imm();
    const Bits both = r.op == Op::And ? inner & bits : r.op == Op::Or ? inner | bits : inner ^ bits;
    return apply(r.op, r.a.operand(0), r.a.with_bits(both));
  }
  // A shift count that is the same in every lane should stay so.
  if (r.a.op() == Op::Splat && is_integer(r.type.kind) && !r.type.is_mask()) {
    const Term scalar = r.a.operand(0);
    return splat(apply(r.op, scalar, scalar.with_bits(bits)), r.type);
  }
  return {};
}

/// The low bits of x, given its signed remainder by a power of two: they are zero together.
Term low_bits_of_remainder(Term remainder) {
  if (remainder.op() != Op::Sub || remainder.operand(1).op() != Op::And) return {};
  const Term x = remainder.operand(0);
  const Term sum = remainder.operand(1).operand(0);
  if (sum.op() != Op::Add || !sum.operand(0).is(x) || sum.operand(1).op() != Op::And) return {};
  const Bits low = sum.operand(1).operand(1).known().value_or(0);
  const bool rounds = low != 0 && std::has_single_bit(low + 1) &&
                      remainder.operand(1).operand(1).known() == (low ^ x.type().ones());
  return rounds && is_integer(x.kind()) ? x & low : Term{};
}

Term simplify_with_constant(const Request& r, Bits bits) {
  if (bits == 0 && (r.op == Op::Eq || r.op == Op::Ne)) {
    if (const Term low = low_bits_of_remainder(r.a)) return apply(r.op, low, r.b);
  }
  if (is_bitwise(r.op)) return simplify_bitwise(r, bits);
  if (r.op == Op::Mul && r.type.is_real() && r.b.is(r.a.with_real(2))) return r.a + r.a;
  if (!is_integer(r.type.kind) || r.type.is_mask()) return {};
  if (r.op == Op::Mul && bits == r.type.ones()) return -r.a;
  if (bits == 0 && (is_shift(r.op) || r.op == Op::Add || r.op == Op::Sub)) return r.a;
  if (r.op == Op::Sub) return r.a + -bits;
  if (r.op == Op::Mul && bits == 0) return r.b;
  if (r.op == Op::Mul && std::has_single_bit(bits)) return r.a << std::countr_zero(bits);
  return {};
}

/// Whether every lane of a 64-bit vector is the extension of its low half.
bool is_extended(Term x, bool with_sign) {
  if (const auto bits = x.known()) {
    return with_sign ? x.imm() == static_cast<int32_t>(*bits) : *bits >> 32 == 0;
  }
  switch (x.op()) {
    case Op::Bitcast: return x.operand(0).width() == 64 && is_extended(x.operand(0), with_sign);
    case Op::Splat: return is_extended(x.operand(0), with_sign);
    case Op::Convert:
      return is_integer(x.kind()) && is_integer(x.operand(0).kind()) &&
             is_signed(x.operand(0).kind()) == with_sign;
    case Op::And: return !with_sign && x.operand(1).known() && is_extended(x.operand(1), false);
    case Op::Shr: return is_signed(x.kind()) == with_sign && x.operand(1).known() >= 32;
    default: return false;
  }
}

Term narrow_product(const Request& r) {
  if (r.type.is_scalar() || !is_integer(r.type.kind) || r.type.width() != 64) return {};
  if (!r.a.builder->fits(r.type)) return {};
  for (const bool with_sign : {false, true}) {
    const Type type = r.type.with_kind(integer_kind(8, with_sign));
    if (is_extended(r.a, with_sign) && is_extended(r.b, with_sign) &&
        r.a.builder->target().supports({Op::MulLow32, type, type})) {
      return apply(Op::MulLow32, r.a.as(type), r.b.as(type)).as(r.type);
    }
  }
  return {};
}

}  // namespace

Term simplify(const Request& r) {
  Builder& builder = *r.a.builder;
  if (const Term folded = fold_integers(r)) return folded;
  switch (r.op) {
    case Op::Not: return ~r.a;
    case Op::Gt: return lt(r.b, r.a);
    case Op::Ge: return apply(Op::Le, r.b, r.a);
    case Op::Bitcast: return simplify_bitcast(r.a, r.type);
    case Op::Convert: return simplify_conversion(r.a, r.type);
    case Op::Select: return simplify_select(r);
    case Op::Canonical: return !is_float(r.type.kind) || r.a.op() == r.op ? r.a : Term{};
    case Op::AnyLane: return r.a.known() ? builder.constant(kBool, r.a.imm()) : Term{};
    case Op::Splat:
      if (const auto bits = r.a.known())
        return builder.constant(r.type, r.type.is_mask() ? -*bits : *bits);
      return r.type.lanes == 1 && !r.type.is_mask() ? r.a.as(r.type) : Term{};
    default: break;
  }
  if (!r.b) return {};
  if (commutes(r.op) && r.a.known() && !r.b.known()) return builder.emit({r.op, r.type, r.b, r.a});
  if (r.op == Op::Or && is_inversion(r.a) && is_inversion(r.b))
    return ~(r.a.operand(0) & r.b.operand(0));
  if (r.a.type().is_mask() && r.op == Op::Eq) return ~(r.a ^ r.b);
  if (r.a.type().is_mask() && r.op == Op::Ne) return r.a ^ r.b;
  if (const auto bits = r.b.known()) {
    if (const Term simpler = simplify_with_constant(r, *bits)) return simpler;
  }
  if (r.op == Op::Add && is_integer(r.type.kind) && r.b.op() == Op::Neg)
    return r.a - r.b.operand(0);
  return r.op == Op::Mul ? narrow_product(r) : Term{};
}

}  // namespace kera::machine::low
