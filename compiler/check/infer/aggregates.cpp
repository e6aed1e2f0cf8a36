// Making tuples, tensors and structs, and taking them apart.
#include <fmt/core.h>

#include <algorithm>

#include "check/infer/inference.h"

namespace kera::check {

TypeId Inference::tuple(const ast::Expr& node, TypeId hint) {
  const bool is_hinted = hint && types_.is(hint, TypeKind::Tuple) &&
                         types_[hint].members.size() == node.operands.size();
  std::vector<TypeId> members;
  for (const ExprId member : node.operands) {
    const TypeId type = value(member, is_hinted ? types_[hint].members[members.size()] : TypeId());
    const bool is_transient = types_.summary(type).has_transient;
    if (is_transient) report_not_storable(unit_, unit_.span(member));
    members.push_back(is_transient ? types_.error : type);
  }
  return types_.table.tuple(std::move(members));
}

TypeId Inference::tensor_of(const Operand& item, uint32_t axes) {
  if (!unifier_.narrow(element_of(item), kElements)) {
    report_not_storable(unit_, item.span);
  } else if (!types_.summary(element_of(item)).has_leaves) {
    report_empty_element(unit_, item.span);
  } else {
    return types_.table.erased_tensor(unifier_.resolve(item.type), axes);
  }
  return types_.error;
}

TypeId Inference::tensor(const ast::Expr& node) {
  if (node.operands.empty()) {
    return types_.table.erased_tensor(unifier_.fresh(kElements, current_), 1);
  }
  const Operand first = operand(node.operands[0]);
  for (const ExprId item : std::span(node.operands).subspan(1)) {
    const std::optional<NumberLiteral> number = unit_.as_number(item);
    const TypeId type = number ? record(item, literal(item, *number, first.type)) : value(item);
    require({item, unit_.span(item), type}, first.type);
  }
  return tensor_of(first, 1);
}

void Inference::range(ExprId id) {
  const ast::Expr& node = syntax_[id];
  if (node.kind != ExprKind::Range || !node.operands[0] || !node.operands[1]) {
    fail(Code::Misplaced, node.span, "expected a range with both ends, such as `0..N`");
    return;
  }
  for (const ExprId bound : node.operands) expect(bound, types_.i64);
}

TypeId Inference::comprehension(ExprId id) {
  const ast::Expr& node = syntax_[id];
  const Scoped pure(pure_context_, std::string_view("a comprehension"));
  const Repetition& facts = unit_.repetitions.at(id);
  for (size_t i = 0; i < facts.indices.size(); ++i) {
    range(node.operands[i + 1]);
    unit_.locals[facts.indices[i]].type = types_.i64;
  }
  return tensor_of(operand(node.operands[0]), static_cast<uint32_t>(facts.indices.size()));
}

TypeId Inference::structure(const ast::Expr& node) {
  const ExprId head = node.operands[0];
  const Meaning& meaning = unit_.meaning(head);
  const bool is_struct = meaning.is_item(ast::ItemKind::Struct);
  if (!is_struct && meaning.kind != Meaning::Error) {
    fail(Code::WrongKindOfName, unit_.span(head),
         fmt::format("`{}` is not a struct", unit_.quote(unit_.span(head))));
  }
  const std::optional<std::vector<TypeId>> arguments =
      is_struct ? instantiate_generics(head) : std::nullopt;
  if (!arguments) {
    for (const ExprId member : std::span(node.operands).subspan(1)) discard(member);
    return types_.error;
  }
  const TypeId id = substitute(meaning.entity->type, *arguments);
  const Type& type = types_[id];
  std::vector<std::string> missing = type.names;
  bool are_known = true;
  for (size_t i = 0; i < node.names.size(); ++i) {
    const ast::Name& name = node.names[i];
    const auto found = std::ranges::find(type.names, name.text);
    if (found != type.names.end()) {
      if (std::erase(missing, name.text) == 0) give_up();
      expect(node.operands[i + 1], type.members[found - type.names.begin()]);
      continue;
    }
    are_known = false;
    discard(node.operands[i + 1]);
    suggest_spelling(fail(Code::UnknownMember, name.span,
                          fmt::format("`{}` has no field `{}`", meaning.entity->name(), name.text)),
                     name, type.names);
  }
  if (are_known && !missing.empty()) {
    fail(Code::MissingField, unit_.span(head),
         fmt::format("this `{}` lacks `{}`", meaning.entity->name(), check::join(missing, "`, `")))
        .note(meaning.entity->item->name.span, "declared here");
  }
  return id;
}

TypeId Inference::field(const ast::Expr& node) {
  const TypeId id = value(node.operands[0]);
  if (id == types_.error) return id;
  const Type& type = types_[id];
  if (const std::optional<size_t> member = member_named(type, node.text)) {
    return type.members[*member];
  }
  Diagnostic& error = fail(Code::UnknownMember, node.focus,
                           fmt::format("{} has no field `{}`", unifier_.describe(id), node.text));
  if (type.kind == TypeKind::Struct) {
    suggest_spelling(error.help("its fields are " + check::join(type.names)),
                     {node.text, node.focus}, type.names);
  } else if (find_builtin(node.text) != nullptr) {
    error.help(fmt::format("there are no methods; write `{}(x)`", node.text));
  } else if (type.kind == TypeKind::Tensor && member_named(types_[type.element], node.text)) {
    error.help(fmt::format("take it from each element: `[x[i].{} for i in 0..N]`", node.text));
  } else if (type.kind == TypeKind::Tensor && node.text == "T") {
    error.help("write `transpose(x)`");
  } else {
    error.help(std::string(foreign_name_advice(node.text)));
  }
  return types_.error;
}

void Inference::subscript(ExprId id) {
  const Operand position = operand(id);
  if (rank_of(position) == 0 && unifier_.narrow(position.type, kIntegers)) return;
  Diagnostic& error =
      fail(Code::TypeMismatch, position.span,
           fmt::format("a subscript is an integer, not {}", unifier_.describe(position.type)));
  if (rank_of(position) > 0) {
    error.help("gather with `[x[at[i]] for i in 0..N]`, and mask with `select`");
  } else {
    suggest_conversion(error, position, types_.i64);
  }
}

TypeId Inference::index(const ast::Expr& node) {
  const TypeId base = value(node.operands[0]);
  const std::span<const ExprId> subscripts = std::span(node.operands).subspan(1);
  uint32_t points = 0;
  for (const ExprId id : subscripts) {
    if (syntax_[id].kind != ExprKind::Range) {
      subscript(id);
      ++points;
      continue;
    }
    for (const ExprId bound : syntax_[id].operands) {
      if (bound) subscript(bound);
    }
  }
  if (base == types_.error || unit_.facts(current_).failed) return types_.error;
  const uint32_t rank = types_.rank(base);
  if (rank == 0 || subscripts.size() > rank || subscripts.empty()) {
    fail(Code::RankMismatch, node.span,
         rank == 0
             ? fmt::format("{} is not a tensor, so it has no elements", unifier_.describe(base))
             : fmt::format("{} has {}, but is given {}", unifier_.describe(base),
                           counted(rank, "axis", "axes"), counted(subscripts.size(), "subscript")));
    return types_.error;
  }
  return types_.table.erased_tensor(types_.element(base), rank - points);
}

}  // namespace kera::check
