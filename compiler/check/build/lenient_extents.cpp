// Types whose extents never trap, for the zeros that stand in for a value that is not made.
#include <algorithm>

#include "check/build/extents.h"
#include "check/scoped.h"

namespace kera::check {

/// Only a natural literal or a size, perhaps divided by positive literals, is safe.
bool Extents::may_trap(const Polynomial& extent) const {
  if (const std::optional<int64_t> number = extent.as_constant()) return *number < 0;
  const Term& term = extent.terms().front();
  if (extent.terms().size() > 1 || term.coefficient != 1 || term.factors.size() > 1) return true;
  const Atom& atom = term.factors.front();
  if (atom.quotient.empty()) return atom.variable >= unit_.entity.signature.size_count;
  return atom.quotient[1].as_constant().value_or(0) <= 0 || may_trap(atom.quotient[0]);
}

bool Extents::needs_lenience(TypeId type) const {
  if (!unit_.types.summary(type).has_shape) return false;
  const Type& whole = unit_.types[type];
  if (whole.kind == TypeKind::Tensor) {
    return needs_lenience(whole.element) ||
           std::ranges::any_of(whole.extents, [&](const Polynomial& e) { return may_trap(e); });
  }
  return (whole.kind == TypeKind::Tuple || whole.kind == TypeKind::Struct) &&
         std::ranges::any_of(whole.members, [&](TypeId part) { return needs_lenience(part); });
}

/// Zero where the extent is negative or a product in it overflows.
DraftId Extents::lenient_extent(const Polynomial& polynomial, Span span) {
  const Scoped wrapping(is_lenient_, true);
  const TypeId i64 = unit_.types.i64;
  products_fit_.clear();
  DraftId node = writer_.emit(Op::Max, i64, {value(polynomial, span), writer_.integer(0)}, span);
  for (const DraftId fits : products_fit_) {
    node = writer_.emit(Op::Select, i64, {fits, node, writer_.integer(0)}, span);
  }
  return node;
}

TypeId Extents::lenient(TypeId type, Span span) {
  if (!needs_lenience(type)) return type;
  Type changed = unit_.types[type];
  if (changed.element) changed.element = lenient(changed.element, span);
  for (TypeId& member : changed.members) member = lenient(member, span);
  for (Polynomial& extent : changed.extents) {
    if (!may_trap(extent)) continue;
    const DraftId node = lenient_extent(extent, span);
    // Not declared, so that the program's own expressions never come to stand for it.
    extent = Polynomial::variable(static_cast<uint32_t>(count()));
    variables_.push_back({node, span});
  }
  return unit_.types.table.intern(std::move(changed));
}

/// `node` is a tensor that has the axes of `wanted` already.
DraftId Extents::recast_elements(DraftId node, TypeId own, TypeId wanted, Span span) {
  const TypeId element = unit_.types[own].element;
  if (!needs_lenience(element)) return node;
  const uint32_t rank = unit_.types[own].rank;
  const TypeId erased = writer_[node].type;
  const DraftBlockId body = writer_.new_block();
  writer_.enter(body);
  std::vector<DraftId> position{node};
  for (uint32_t axis = 0; axis < rank; ++axis) position.push_back(parameter(unit_.types.i64));
  const DraftId item = writer_.emit(Op::Index, unit_.types[erased].element, std::move(position),
                                    span, std::vector(rank, static_cast<int64_t>(Step::Point)));
  const DraftId result = recast(item, element, unit_.types[wanted].element, span);
  writer_[body].results = {result};
  writer_.leave();
  DraftNode map{.op = Op::Map, .type = erased, .ints = {rank}, .blocks = {body}, .span = span};
  append_shape(map.operands, wanted, span);
  return writer_.emit(std::move(map));
}

DraftId Extents::recast(DraftId node, TypeId own, TypeId wanted, Span span) {
  if (!needs_lenience(own)) return node;
  const TypeId erased = writer_[node].type;
  const Type target = unit_.types[wanted];
  std::vector<DraftId> operands;
  if (target.kind == TypeKind::Tensor) {
    operands.push_back(node);
    for (const Polynomial& size : target.extents) operands.push_back(extent(size, span));
    const DraftId reshaped = writer_.emit(Op::Reshape, erased, std::move(operands), span);
    return recast_elements(reshaped, own, wanted, span);
  }
  for (size_t i = 0; i < target.members.size(); ++i) {
    const DraftId member = writer_.emit(Op::Get, unit_.types[erased].members[i], {node}, span,
                                        {static_cast<int64_t>(i)});
    operands.push_back(recast(member, unit_.types[own].members[i], target.members[i], span));
  }
  return writer_.emit(Op::Tuple, erased, std::move(operands), span);
}

}  // namespace kera::check
