// Constant folding, and the algebraic rules that keep every bit. Each returns none if no rule fits.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "graph/scalar_eval.h"
#include "ir/builder.h"

namespace kera::ir {
namespace {

double as_double(const ValueInfo& constant) {
  return std::bit_cast<double>(
      evaluate(kera::Op::Convert, constant.type.kind, ScalarKind::F64, constant.bits));
}

Op mirrored(Op op) {
  switch (op) {
    case Op::Lt: return Op::Gt;
    case Op::Le: return Op::Ge;
    case Op::Gt: return Op::Lt;
    case Op::Ge: return Op::Le;
    default: return op;
  }
}

/// Whether a + slack <= b.
bool at_most(const Function& function, Value a, Value b, int slack) {
  if (function.type(a) == kIndex) return proves_at_most(function, a, b, slack);
  return facts_of(function, a).range.high + slack <= facts_of(function, b).range.low;
}

/// The integer that `value` was converted from without loss, if any.
Value widened_from(const Function& function, Value value) {
  const Facts& known = facts_of(function, value);
  if (!known.is(Op::Convert) || !is_integer(function.type(value).kind)) return {};
  const Value source = known.operands[0];
  const bool lossless =
      is_integer(function.type(source).kind) &&
      facts_of(function, source).range.within(range_of(function.type(value).kind));
  return lossless ? source : Value();
}

}  // namespace

Value Builder::fold(Op op, Type type, const Values& operands) {
  if (op == Op::Select && known(operands[0])) return operands[*known(operands[0]) ? 1 : 2];
  if (operands.empty() || operands.size() > 3) return {};
  std::array<Bits, 3> bits{};
  for (size_t k = 0; k < operands.size(); ++k) {
    if (!function_[operands[k]].is_constant) return {};
    bits[k] = function_[operands[k]].bits;
  }
  if (is_scalar_op(op)) {
    const ScalarKind from = this->type(operands.back()).kind;
    return constant(type, evaluate(graph_op(op), from, type.kind, bits[0], bits[1], bits[2]));
  }
  switch (op) {
    case Op::Bitcast:
    case Op::Canonical:
    case Op::Splat:
    case Op::ExtractLanes:
    case Op::AnyLane: return constant(type, bits[0]);
    case Op::LaneMask:
      if (*known(operands[0]) > 0 && *known(operands[0]) < type.lanes) return {};
      return constant(type, *known(operands[0]) > 0 ? 1 : 0);
    default: return {};
  }
}

Value Builder::simplify(Op op, Type type, const Values& operands) {
  if (operands.empty()) return {};
  const Value a = operands[0];
  switch (op) {
    case Op::Select: return simplify_select(a, operands[1], operands[2]);
    case Op::Convert: return simplify_conversion(type, a);
    case Op::Neg:
    case Op::Not: return facts(a).is(op) ? facts(a).operands[0] : Value();
    case Op::Bitcast: return facts(a).is(op) ? bitcast(facts(a).operands[0], type.kind) : Value();
    case Op::Canonical: {
      const bool from_integer =
          facts(a).is(Op::Convert) && !is_float(this->type(facts(a).operands[0]).kind);
      return from_integer || facts(a).is(op) || !is_float(type.kind) ? a : Value();
    }
    case Op::Offset: return known(operands[1]) == 0 ? a : Value();
    case Op::ExtractLanes: return this->type(a) == type ? a : Value();
    case Op::LaneMask: return facts(a).range.low >= type.lanes ? constant(type, 1) : Value();
    default: break;
  }
  if (!is_scalar_op(op) || operands.size() != 2) return {};
  if (is_float(this->type(a).kind)) return simplify_float(op, a, operands[1]);
  if (is_comparison(graph_op(op))) return simplify_comparison(op, a, operands[1]);
  return simplify_integer(op, a, operands[1]);
}

Value Builder::simplify_select(Value condition, Value a, Value b) {
  if (a == b) return a;
  if (facts(condition).is(Op::Not)) return select(facts(condition).operands[0], b, a);
  if (type(a).kind != ScalarKind::Bool) return {};
  if (known(b) == 0) return both(condition, a);
  if (known(a) == 1) return apply(Op::Or, {condition, b});
  if (known(a) == 0) return both(negate(condition), b);
  if (known(b) == 1) return apply(Op::Or, {negate(condition), a});
  return {};
}

Value Builder::simplify_conversion(Type type, Value value) {
  const Value source = widened_from(function_, value);
  return source ? convert(source, type.kind) : Value();
}

Value Builder::simplify_float(Op op, Value a, Value b) {
  if (!function_[b].is_constant) return {};
  const Type result = type(b);
  const double number = as_double(function_[b]);
  if ((op == Op::Mul || op == Op::Div) && number == 1) return a;
  if (op == Op::Add && number == 0 && std::signbit(number)) return a;
  if (op == Op::Sub && number == 0 && !std::signbit(number)) return a;
  // The reciprocal of a modest power of two is exact, so the product rounds the same real number.
  int exponent = 0;
  if (op == Op::Div && std::abs(std::frexp(number, &exponent)) == 0.5 && std::abs(exponent) < 100) {
    const Value reciprocal =
        constant(Type::of(ScalarKind::F64, result.lanes), std::bit_cast<Bits>(1 / number));
    return mul(a, convert(reciprocal, result.kind));
  }
  return {};
}

Value Builder::simplify_comparison(Op op, Value a, Value b) {
  const Type result = Type::of(ScalarKind::Bool, type(a).lanes);
  if (function_[a].is_constant) return apply(mirrored(op), {b, a});
  if (a == b) return constant(result, op == Op::Eq || op == Op::Le || op == Op::Ge ? 1 : 0);
  if (!enabled_.range_analysis) return {};
  if (op == Op::Eq || op == Op::Ne) {
    if (at_most(function_, a, b, 1) || at_most(function_, b, a, 1)) {
      return constant(result, op == Op::Ne ? 1 : 0);
    }
  } else {
    const auto [low, high] = op == Op::Lt || op == Op::Le ? std::pair(a, b) : std::pair(b, a);
    const int strict = op == Op::Lt || op == Op::Gt ? 1 : 0;
    if (at_most(function_, low, high, strict)) return constant(result, 1);
    if (at_most(function_, high, low, 1 - strict)) return constant(result, 0);
  }
  // Narrow lanes are cheaper, and the conversion may become unused.
  const Value source = widened_from(function_, a);
  if (source && function_[b].is_constant &&
      byte_size(type(source).kind) < byte_size(type(a).kind) &&
      facts(b).range.within(range_of(type(source).kind))) {
    return apply(op, {source, convert(b, type(source).kind)});
  }
  return {};
}

Value Builder::simplify_integer(Op op, Value a, Value b) {
  const Type result = type(a);
  if (op == Op::Min || op == Op::Max) {
    if (a == b || at_most(function_, a, b, 0)) return op == Op::Min ? a : b;
    if (at_most(function_, b, a, 0)) return op == Op::Min ? b : a;
  }
  if (a == b && (op == Op::And || op == Op::Or)) return a;
  if (a == b && (op == Op::Xor || op == Op::Sub)) return constant(result, 0);
  if (!function_[b].is_constant) return {};

  const Bits bits = function_[b].bits;
  const Bits ones = result.kind == ScalarKind::Bool ? 1 : truncate_bits(result.kind, UINT64_MAX);
  const Range range = facts(a).range;
  const bool by_power = std::has_single_bit(bits) && facts(b).range.low > 0;
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Shl:
    case Op::Shr:
    case Op::Rotl:
    case Op::Rotr: return bits == 0 ? a : Value();
    case Op::Xor: return bits == 0 ? a : bits == ones ? negate(a) : Value();
    case Op::Or: return bits == 0 ? a : bits == ones ? b : Value();
    case Op::And:
      if (bits == ones || (std::has_single_bit(bits + 1) && range.within({0, bits}))) return a;
      return bits == 0 ? b : Value();
    case Op::Mul:
      if (bits <= 1) return bits == 0 ? b : a;
      return by_power ? apply(Op::Shl, {a, like(a, std::countr_zero(bits))}) : Value();
    case Op::Div:
      if (bits == 1) return a;
      // A scalar index keeps its quotient, which may yet cancel against a remainder.
      if (!by_power || range.low < 0 || result == kIndex) return {};
      return apply(Op::Shr, {a, like(a, std::countr_zero(bits))});
    case Op::Rem:
      if (range.within({0, facts(b).range.low - 1})) return a;
      if (!by_power || range.low < 0 || result == kIndex) return {};
      return both(a, constant(result, bits - 1));
    default: return {};
  }
}

}  // namespace kera::ir
