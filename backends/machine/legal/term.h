// A value under construction, with the operators that let an expansion rule read as its formula.
#pragma once

#include <optional>
#include <vector>

#include "machine/low.h"

namespace kera::machine::low {

class Builder;

struct Term {
  Builder* builder = nullptr;
  Ref ref;

  explicit operator bool() const { return static_cast<bool>(ref); }
  bool is(Term other) const { return ref == other.ref; }
  Op op() const;
  Type type() const;
  int64_t imm() const;
  Term operand(int position) const;
  ScalarKind kind() const { return type().kind; }
  int width() const { return type().width(); }
  std::optional<Bits> known() const;

  /// Constants of this term's type.
  Term with_bits(Bits bits) const;
  Term with_real(double value) const;

  Term as(Type type) const;
  Term as(ScalarKind other) const { return as(type().with_kind(other)); }
  Term as_signed() const { return as(integer_kind(type().lane_bytes(), true)); }
  Term as_unsigned() const { return as(integer_kind(type().lane_bytes(), false)); }
  /// A scalar as a vector of one lane.
  Term as_lane() const { return as(Type::vector(kind(), 1)); }
  Term to(ScalarKind other) const;
  /// A mask for lanes of another width. Anything else is unchanged.
  Term resized(int lane_bytes) const;
  Term half(int which) const;
  Term lane(int position) const;
};

using Terms = std::vector<Term>;

/// Any operation whose type follows from its operands'.
Term apply(Op op, Term a, Term b = {}, Term c = {});
Term select(Term condition, Term if_true, Term if_false);
Term splat(Term scalar, Type type);
Term any_lane(Term mask);
/// One vector from a power of two of scalars.
Term from_lanes(Terms scalars);

#define KERA_TERM_FUNCTION(name, op)                           \
  inline Term name(Term a, Term b) { return apply(op, a, b); } \
  inline Term name(Term a, Bits b) { return apply(op, a, a.with_bits(b)); }
KERA_TERM_FUNCTION(operator+, Op::Add)
KERA_TERM_FUNCTION(operator-, Op::Sub)
KERA_TERM_FUNCTION(operator*, Op::Mul)
KERA_TERM_FUNCTION(operator&, Op::And)
KERA_TERM_FUNCTION(operator|, Op::Or)
KERA_TERM_FUNCTION(operator^, Op::Xor)
KERA_TERM_FUNCTION(operator<<, Op::Shl)
KERA_TERM_FUNCTION(operator>>, Op::Shr)
KERA_TERM_FUNCTION(eq, Op::Eq)
KERA_TERM_FUNCTION(ne, Op::Ne)
KERA_TERM_FUNCTION(lt, Op::Lt)
KERA_TERM_FUNCTION(gt, Op::Gt)
KERA_TERM_FUNCTION(ge, Op::Ge)
KERA_TERM_FUNCTION(minimum, Op::Min)
KERA_TERM_FUNCTION(maximum, Op::Max)
#undef KERA_TERM_FUNCTION

inline Term operator-(Term a) { return apply(Op::Neg, a); }
inline Term operator~(Term a) { return a ^ a.type().ones(); }
inline Term magnitude(Term a) { return apply(Op::Abs, a); }
inline Term is_nan(Term a) { return ne(a, a); }
/// All ones where the top bit is set.
inline Term sign_fill(Term a) { return (a.as_signed() >> (a.width() - 1)).as(a.type()); }

}  // namespace kera::machine::low
