#include "kernel/lanes.h"

#include <algorithm>
#include <array>

namespace kera::ir {
namespace {

constexpr ScalarKind kNarrow = ScalarKind::I32;

bool fits(const Range& range) { return range.within(range_of(kNarrow)); }

int64_t wrapped(Wide value) { return static_cast<int64_t>(value); }

}  // namespace

Range LaneAlgebra::offset_range(const Lanes& lanes) const {
  if (lanes.offsets) return b_.facts(lanes.offsets).range;
  const Wide last = Wide{lanes.stride} * (width_ - 1);
  return {std::min<Wide>(last, 0), std::max<Wide>(last, 0)};
}

Value LaneAlgebra::offsets(const Lanes& lanes) {
  if (lanes.offsets) return lanes.offsets;
  return b_.mul(iota(fits(offset_range(lanes)) ? kNarrow : ScalarKind::I64), lanes.stride);
}

Value LaneAlgebra::vector(const Lanes& lanes) {
  if (lanes.vector) return lanes.vector;
  const Value base = b_.splat(lanes.base, width_);
  if (lanes.is_uniform()) return base;
  if (lanes.offsets) return b_.add(base, b_.convert(lanes.offsets, ScalarKind::I64));
  return b_.add(base, b_.mul(iota(ScalarKind::I64), lanes.stride));
}

bool LaneAlgebra::is_narrow(const Lanes& lanes) const {
  if (!lanes.base || b_.type(lanes.base) != kIndex) return false;
  const Range base = b_.facts(lanes.base).range;
  const Range rest = offset_range(lanes);
  return fits({base.low + rest.low, base.high + rest.high});
}

Value LaneAlgebra::low_half(const Lanes& lanes) {
  const Value base = b_.splat(b_.convert(lanes.base, kNarrow), width_);
  return b_.add(base, b_.convert(offsets(lanes), kNarrow));
}

std::optional<Lanes> LaneAlgebra::add(const Lanes& a, const Lanes& b, Op op) {
  const Value base = b_.apply(op, {a.base, b.base});
  const int sign = op == Op::Add ? 1 : -1;
  if (a.is_linear() && b.is_linear()) return Lanes{base, wrapped(a.stride + Wide{b.stride} * sign)};
  const Range x = offset_range(a);
  Range y = offset_range(b);
  if (!fits(x) || !fits(y)) return std::nullopt;
  if (sign < 0) y = {-y.high, -y.low};
  if (!fits({x.low + y.low, x.high + y.high})) return std::nullopt;
  const Value left = offsets(a);
  return Lanes{base, 0, b_.apply(op, {left, offsets(b)})};
}

std::optional<Lanes> LaneAlgebra::scale(const Lanes& a, int64_t factor) {
  const Value base = b_.mul(a.base, factor);
  if (a.is_linear()) return Lanes{base, wrapped(Wide{a.stride} * factor)};
  const Range range = offset_range(a);
  const auto [low, high] = std::minmax({range.low * factor, range.high * factor});
  if (!fits({low, high})) return std::nullopt;
  return Lanes{base, 0, b_.mul(a.offsets, factor)};
}

/// A vector that starts at a multiple of its width never straddles a row that is one too.
std::optional<Lanes> LaneAlgebra::divide(Op op, const Lanes& a, int64_t divisor) {
  if (!a.is_linear() || a.stride != 1 || divisor <= 0 || divisor % width_ != 0 ||
      b_.facts(a.base).range.low < 0 || !proves_multiple(b_.function(), a.base, width_)) {
    return std::nullopt;
  }
  return Lanes{b_.apply(op, {a.base, b_.index(divisor)}), op == Op::Rem ? 1 : 0};
}

std::optional<Lanes> LaneAlgebra::keep_structure(Op op, std::span<const Lanes> operands) {
  if (operands.size() != 2 || !operands[0].base || !operands[1].base) return std::nullopt;
  if (op == Op::Add || op == Op::Sub) return add(operands[0], operands[1], op);
  const auto number = operands[1].is_uniform() ? b_.known(operands[1].base) : std::nullopt;
  if (!number) return std::nullopt;
  if (op == Op::Mul) return scale(operands[0], *number);
  if (op == Op::Div || op == Op::Rem) return divide(op, operands[0], *number);
  return std::nullopt;
}

/// For operations on i64 that give the same on i32 when their operands fit.
std::optional<Lanes> LaneAlgebra::in_narrow_lanes(Op op, Type type,
                                                  std::span<const Lanes> operands) {
  const size_t first = op == Op::Select ? 1 : 0;
  if (!is_scalar_op(op) || operands.size() != first + 2) return std::nullopt;
  if (!is_narrow(operands[first]) || !is_narrow(operands[first + 1])) return std::nullopt;
  Values narrow;
  for (size_t k = 0; k < operands.size(); ++k) {
    narrow.push_back(k < first ? vector(operands[k]) : low_half(operands[k]));
  }
  const Range last = b_.facts(narrow.back()).range;
  switch (op) {
    case Op::Div:
    case Op::Rem:
      if (last.low <= 0) return std::nullopt;
      break;
    case Op::Shr:
      if (!last.within({0, bit_width(kNarrow) - 1})) return std::nullopt;
      break;
    case Op::Min:
    case Op::Max:
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Select: break;
    default:
      if (!is_comparison(graph_op(op))) return std::nullopt;
  }
  const Value result = b_.apply(op, std::move(narrow));
  return type == kBool ? Lanes::varying(result) : Lanes{b_.index(0), 0, result};
}

std::optional<Lanes> LaneAlgebra::convert(ScalarKind kind, const Lanes& operand) {
  if (operand.base) {
    const bool keeps_low_half = is_integer(kind) && byte_size(kind) <= byte_size(kNarrow);
    if (!keeps_low_half && !(is_float(kind) && is_narrow(operand))) return std::nullopt;
    return Lanes::varying(b_.convert(low_half(operand), kind));
  }
  const ScalarKind from = b_.type(operand.vector).kind;
  if (kind != ScalarKind::I64 || is_float(from) || byte_size(from) > byte_size(kNarrow) ||
      !fits(b_.facts(operand.vector).range)) {
    return std::nullopt;
  }
  return Lanes{b_.index(0), 0, b_.convert(operand.vector, kNarrow)};
}

Lanes LaneAlgebra::apply(Op op, Type type, std::span<const Lanes> operands, int64_t imm) {
  Values values;
  if (std::ranges::all_of(operands, &Lanes::is_uniform)) {
    for (const Lanes& operand : operands) values.push_back(operand.base);
    return Lanes::uniform(b_.pure(op, type, std::move(values), imm));
  }
  std::optional<Lanes> result;
  if (op == Op::Convert) result = convert(type.kind, operands[0]);
  if (!result && type == kIndex) result = keep_structure(op, operands);
  if (!result) result = in_narrow_lanes(op, type, operands);
  if (result) return *result;
  for (const Lanes& operand : operands) values.push_back(vector(operand));
  return Lanes::varying(b_.pure(op, type.with_lanes(width_), std::move(values), imm));
}

std::optional<Lanes> LaneAlgebra::assume(Op op, const Lanes& a, const Lanes& b, Value& condition) {
  if (a.is_uniform() == b.is_uniform() || b_.type(a.base) != kIndex) return std::nullopt;
  const Lanes& moving = a.is_uniform() ? b : a;
  const Value fixed = a.is_uniform() ? a.base : b.base;
  const Range span = offset_range(moving);
  if (!fits(span)) return std::nullopt;
  const Value low = b_.add(moving.base, wrapped(span.low));
  const Value high = b_.add(moving.base, wrapped(span.high));
  const auto given = [&](Value holds, const Lanes& result) {
    condition = b_.both(condition, b_.both(b_.less(low, high), holds));
    return result;
  };
  switch (op) {
    case Op::Min: return given(b_.apply(Op::Le, {high, fixed}), moving);
    case Op::Max: return given(b_.apply(Op::Ge, {low, fixed}), moving);
    case Op::Div:
    case Op::Rem: {
      if (a.is_uniform() || a.stride < 0 || b_.facts(fixed).range.high < Wide{2} * span.high ||
          (b_.known(fixed) && divide(op, a, b_.known(fixed).value_or(0)))) {
        return std::nullopt;
      }
      const Value rest = b_.apply(Op::Rem, {low, fixed});
      const Value is_natural =
          b_.both(b_.apply(Op::Ge, {low, b_.index(0)}), b_.less(b_.index(0), fixed));
      return given(
          b_.both(is_natural, b_.less(b_.add(rest, wrapped(span.high)), fixed)),
          op == Op::Rem ? Lanes{rest, a.stride} : Lanes::uniform(b_.apply(op, {low, fixed})));
    }
    default: break;
  }
  if (!is_scalar_op(op) || !is_comparison(graph_op(op))) return std::nullopt;
  // A comparison has one answer unless the lanes reach the value that they are compared with.
  const Value first = b_.apply(op, {a.base, b.base});
  if (op == Op::Eq || op == Op::Ne) {
    return given(b_.apply(Op::Or, {b_.less(high, fixed), b_.less(fixed, low)}),
                 Lanes::uniform(first));
  }
  const Value last = b_.add(moving.base, wrapped(span.low + span.high));
  const Value at_last = b_.apply(op, a.is_uniform() ? Values{fixed, last} : Values{last, fixed});
  return given(b_.equal(first, at_last), Lanes::uniform(first));
}

Lanes LaneAlgebra::apply(Op op, const Lanes& a, const Lanes& b) {
  const std::array operands{a, b};
  return apply(op, is_comparison(graph_op(op)) ? kBool : kIndex, operands);
}

}  // namespace kera::ir
