// Operators, element-wise builtins, conversions and assignment.
#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "check/infer/inference.h"

namespace kera::check {
namespace {

bool is_plain_enum(const TypeView& types, TypeId type) {
  return types.is(type, TypeKind::Enum) &&
         std::ranges::all_of(types[type].members, [&](TypeId p) { return p == types.unit; });
}

}  // namespace

TypeId Inference::binary_chain(ExprId id) {
  const std::vector<ExprId> chain = unit_.operator_chain(id);
  Operand left = operand(syntax_[chain[0]].operands[0]);
  for (const ExprId link : chain) {
    const Scoped current(current_, link);
    left = {link, unit_.span(link), record(link, binary(link, left))};
  }
  return left.type;
}

TypeId Inference::binary(ExprId id, Operand left) {
  const ast::Expr& node = syntax_[id];
  const Builtin builtin = operator_builtin(node.op);
  if (node.op == ast::Operator::And || node.op == ast::Operator::Or) {
    const Operand right{node.operands[1], unit_.span(node.operands[1]), infer(node.operands[1])};
    for (const Operand& side : {left, right}) {
      if (rank_of(side) == 0) {
        require(side, types_.boolean);
        continue;
      }
      Diagnostic& error =
          fail(Code::RankMismatch, node.focus, fmt::format("`{}` takes scalars", builtin.name))
              .note(side.span, "this is " + unifier_.describe(side.type));
      const std::string bitwise(builtin.name.substr(1));
      // It binds tighter, so merely putting it in could regroup the operands.
      const auto could_regroup = [&](ExprId each) {
        return syntax_[each].kind == ast::ExprKind::Binary;
      };
      if (std::ranges::any_of(node.operands, could_regroup)) {
        error.help(fmt::format(
            "combine the elements with `{0}` and parentheses: `(a < b) {0} (c < d)`", bitwise));
      } else {
        error.suggest("combine the elements with", node.focus, bitwise);
      }
      return types_.error;
    }
    return types_.boolean;
  }
  const Operand right = operand(node.operands[1]);
  if (builtin.op == Op::MatMul) return product(builtin, left, right, node.focus);
  const auto is_literal = [&](ExprId side) {
    const std::optional<NumberLiteral> number = unit_.as_number(side);
    return number ? !number->is_float() && !number->digits->suffix
                  : literal_arithmetic_.contains(side);
  };
  if (!gives_bool(builtin.op) && is_literal(left.expr) && is_literal(right.expr)) {
    if (builtin.op == Op::Div) {
      literal_divisions_.push_back({id, refinement_});
    } else {
      literal_arithmetic_.insert(id);
    }
  }
  if ((builtin.op == Op::Eq || builtin.op == Op::Ne) &&
      is_plain_enum(types_, unifier_.resolve(element_of(left)))) {
    require(right, types_.table.erased_tensor(element_of(left), rank_of(right)));
    if (is_error(right.type)) return types_.error;
    return types_.table.erased_tensor(types_.boolean, std::max(rank_of(left), rank_of(right)));
  }
  return elementwise(builtin, {left, right}, node.focus);
}

bool Inference::require_elements(const Builtin& builtin, const Operand& operand, KindSet kinds,
                                 Span focus, TypeId peer) {
  const TypeId element = element_of(operand);
  if (unifier_.narrow(element, kinds)) return true;
  Diagnostic& error = fail(Code::UnsupportedType, focus,
                           fmt::format("`{}` takes {}, not {}", builtin.name, describe_kinds(kinds),
                                       unifier_.describe(element)))
                          .note(operand.span, "this is " + unifier_.describe(operand.type));
  const KindSet found = unifier_.kinds(element);
  if (types_.is(element, TypeKind::Parameter) && !types_.as_variable(element)) {
    const ast::GenericParameter& generic = *unit_.type_parameters[types_[element].index];
    error.note(generic.bound.span, "a generic function is checked against this bound");
  } else if (builtin.op == Op::Xor && is_subset(found, kFloats)) {
    error.help("`^` is exclusive or; a power is `pow(x, y)`");
  } else if (is_subset(found, kScalars & ~kFloats) && (kinds & kNumbers) != 0) {
    const bool needs_float = is_subset(found, kStorageFloats) || (kinds & kIntegers) == 0;
    TypeId target = types_.table.scalar(needs_float ? ScalarKind::F32 : ScalarKind::I64);
    if (peer && is_subset(unifier_.kinds(peer), kinds)) {
      if (unifier_.open_variable(peer) == nullptr) {
        target = peer;
      } else if (is_subset(unifier_.kinds(peer), kAllFloats)) {
        target = types_.table.scalar(ScalarKind::F64);
      }
    }
    if (is_subset(unifier_.kinds(target), kinds)) {
      suggest_conversion(error, operand, types_.table.erased_tensor(target, rank_of(operand)));
    }
  }
  unifier_.poison(element);
  return false;
}

bool Inference::require_same_elements(const Builtin& builtin, const Operand& a, const Operand& b,
                                      Span focus) {
  if (unifier_.unify(element_of(a), element_of(b))) return true;
  Diagnostic& error =
      fail(Code::TypeMismatch, focus,
           fmt::format("`{}` cannot mix {} and {}", builtin.name, unifier_.describe(element_of(a)),
                       unifier_.describe(element_of(b))))
          .note(a.span, "this is " + unifier_.describe(a.type))
          .note(b.span, "this is " + unifier_.describe(b.type));
  // The suggestion converts an integer to a float, or else the narrower type to the wider or
  // generic one.
  const auto width = [this](const Operand& side) {
    const std::optional<ScalarKind> kind = unifier_.scalar(element_of(side));
    return std::pair(is_subset(unifier_.kinds(element_of(side)), kAllFloats),
                     kind                                       ? byte_size(*kind)
                     : unifier_.open_variable(element_of(side)) ? 0
                                                                : INT_MAX);
  };
  const bool keeps_first = width(a) >= width(b);
  const Operand& changed = keeps_first ? b : a;
  TypeId target = element_of(keeps_first ? a : b);
  if (types_.as_variable(target)) target = types_.table.scalar(ScalarKind::F64);
  suggest_conversion(error, changed, types_.table.erased_tensor(target, rank_of(changed)));
  unifier_.poison(a.type);
  unifier_.poison(b.type);
  return false;
}

TypeId Inference::elementwise(const Builtin& builtin, Operands operands, Span focus) {
  uint32_t rank = 0;
  for (const Operand& operand : operands) rank = std::max(rank, rank_of(operand));
  if (std::ranges::any_of(operands, [&](const Operand& each) { return is_error(each.type); })) {
    for (const Operand& operand : operands) unifier_.poison(operand.type);
    return types_.error;
  }
  if (builtin.op == Op::Select) {
    if (!require_elements(builtin, operands[0], kBools, focus)) return types_.error;
    operands.erase(operands.begin());
  } else if (is_shift(builtin.op)) {
    if (!require_elements(builtin, operands[1], kIntegers, focus)) return types_.error;
    operands.pop_back();
  }
  for (const Operand& operand : operands) {
    const TypeId peer = element_of(&operand == operands.data() ? operands.back() : operands[0]);
    if (!require_elements(builtin, operand, builtin.kinds, focus, peer) ||
        !require_same_elements(builtin, operands[0], operand, focus)) {
      for (const Operand& each : operands) unifier_.poison(each.type);
      return types_.error;
    }
  }
  TypeId element = gives_bool(builtin.op) ? types_.boolean : element_of(operands[0]);
  if (builtin.op == Op::ToBits || builtin.op == Op::FromBits) {
    element = bit_cast(builtin.op, element, focus);
  }
  return types_.table.erased_tensor(element, rank);
}

TypeId Inference::product(const Builtin& builtin, const Operand& a, const Operand& b, Span focus) {
  if (is_error(elementwise(builtin, {a, b}, focus))) return types_.error;
  const uint32_t left = rank_of(a);
  const uint32_t right = rank_of(b);
  const bool are_vectors = left == 1 && right == 1;
  if (builtin.op == Op::Dot ? are_vectors : left * right == 2 || (left == right && left >= 2)) {
    return types_.table.erased_tensor(element_of(a), are_vectors ? 0 : std::min(left, right));
  }
  fail(Code::RankMismatch, focus,
       fmt::format("`{}` cannot multiply {} by {}", builtin.name, unifier_.describe(a.type),
                   unifier_.describe(b.type)))
      .help(builtin.op == Op::Dot ? "`dot` takes two vectors; `@` takes matrices"
            : are_vectors ? "the product of two vectors is `dot(a, b)`"
                          : "`@` takes two matrices, a matrix and a vector, or stacks of one rank");
  return types_.error;
}

TypeId Inference::conversion(TypeId target, Operand argument) {
  const TypeId from = type_of(argument);
  if (is_error(from)) return types_.error;
  const std::string name = unifier_.describe(target);
  if (!is_subset(unifier_.kinds(target), kAllNumbers)) {
    fail(Code::UnsupportedType, unit_.span(current_), "nothing converts to " + name)
        .help(target == types_.boolean ? "compare instead: `x != 0`"
                                       : "only a `Float`, `Int` or `Num` parameter converts");
    return types_.error;
  }
  const Builtin builtin{.name = std::string_view(name).substr(1, name.size() - 2)};
  if (!require_elements(builtin, argument, kScalars, argument.span)) return types_.error;
  return types_.table.erased_tensor(target, types_.rank(from));
}

void Inference::require_fill(const Operand& value, TypeId place) {
  place = unifier_.resolve(place);
  const uint32_t rank = std::min(rank_of(value), types_.rank(place));
  require(value, types_.table.erased_tensor(types_.element(place), rank));
}

TypeId Inference::assign(const ast::Expr& node) {
  const ExprId target = node.operands[0];
  if (unit_.facts(target).failed) {
    discard(node.operands[1]);
    give_up();
    return types_.unit;
  }
  const Operand place = operand(target);
  if (node.op != ast::Operator::None) {
    const Operand change = operand(node.operands[1]);
    const TypeId type = elementwise(operator_builtin(node.op), {place, change}, node.focus);
    require({.span = change.span, .type = type}, place.type);
  } else if (syntax_[target].kind == ExprKind::Index) {
    require_fill(
        {node.operands[1], unit_.span(node.operands[1]), value(node.operands[1], place.type)},
        place.type);
  } else if (expect(node.operands[1], place.type) == types_.never) {
    return types_.never;
  }
  return types_.unit;
}

}  // namespace kera::check
