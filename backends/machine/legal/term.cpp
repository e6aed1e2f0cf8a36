#include "machine/legal/term.h"

#include <bit>

#include "machine/legal/builder.h"

namespace kera::machine::low {

Op Term::op() const { return (*builder)[ref].op; }
Type Term::type() const { return (*builder)[ref].type; }
int64_t Term::imm() const { return (*builder)[ref].imm; }
Term Term::operand(int position) const { return {builder, (*builder)[ref].in[position]}; }

std::optional<Bits> Term::known() const {
  if (!ref || op() != Op::Constant) return std::nullopt;
  return static_cast<Bits>(imm());
}

Term Term::with_bits(Bits bits) const { return builder->constant(type(), bits); }

Term Term::with_real(double value) const {
  return with_bits(kind() == ScalarKind::F32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                                             : std::bit_cast<uint64_t>(value));
}

Term Term::as(Type other) const { return builder->emit({Op::Bitcast, other, *this}); }

Term Term::to(ScalarKind other) const {
  return builder->emit({Op::Convert, type().with_kind(other), *this});
}

Term Term::resized(int lane_bytes) const {
  if (!type().is_mask()) return *this;
  return builder->emit({Op::Convert, Type::mask(lane_bytes, type().lanes), *this});
}

Term Term::half(int which) const {
  if (!ref) return {};
  const int lanes = type().lanes / 2;
  return builder->extract(*this, which * lanes, lanes);
}

Term Term::lane(int position) const {
  const Term one = builder->extract(*this, position, 1);
  return type().is_mask() ? any_lane(one) : one.as(Type{kind()});
}

Term apply(Op op, Term a, Term b, Term c) {
  if (b && a.type().is_mask()) {
    // A constant takes any width for nothing.
    if (a.known()) a = a.resized(b.type().lane_bytes());
    b = b.resized(a.type().lane_bytes());
  }
  return a.builder->emit({op, is_comparison(op) ? a.type().condition() : a.type(), a, b, c});
}

Term select(Term condition, Term if_true, Term if_false) {
  const Type type = if_true.type();
  if (condition.type().is_scalar() && !type.is_scalar()) {
    condition = splat(condition, type.condition());
  }
  if (type.is_mask()) return (if_true & condition) | (if_false & ~condition);
  return condition.builder->emit(
      {Op::Select, type, condition.resized(type.lane_bytes()), if_true, if_false});
}

Term splat(Term scalar, Type type) { return scalar.builder->emit({Op::Splat, type, scalar}); }

Term any_lane(Term mask) {
  while (!mask.builder->fits(mask.type())) mask = mask.half(0) | mask.half(1);
  return mask.builder->emit({Op::AnyLane, kBool, mask});
}

Term from_lanes(Terms scalars) {
  for (Term& scalar : scalars) scalar = scalar.as_lane();
  for (size_t count = scalars.size() / 2; count > 0; count /= 2) {
    for (size_t i = 0; i < count; ++i) {
      scalars[i] = scalars[i].builder->concat(scalars[2 * i], scalars[2 * i + 1]);
    }
  }
  return scalars.front();
}

}  // namespace kera::machine::low
