// Tuples, structs and enums, which exist only as runs of leaves.
#include <algorithm>

#include "opt/specialiser.h"

namespace kera::ir {
namespace {

Values run_of(const Values& leaves, size_t first, size_t count) {
  const auto begin = leaves.begin() + static_cast<ptrdiff_t>(first);
  return {begin, begin + static_cast<ptrdiff_t>(count)};
}

}  // namespace

size_t Specialiser::leaf_count(TypeId type) const {
  const kera::Type& info = graph_.types[type];
  switch (info.kind) {
    case TypeKind::Tensor: return leaf_count(info.element);
    case TypeKind::Tuple:
    case TypeKind::Struct:
    case TypeKind::Enum: return first_leaf_of(type, info.members.size());
    default: return 1;
  }
}

size_t Specialiser::first_leaf_of(TypeId aggregate, size_t member) const {
  const kera::Type& info = graph_.types[aggregate];
  size_t first = info.kind == TypeKind::Enum ? 1 : 0;
  for (size_t k = 0; k < member; ++k) first += leaf_count(info.members[k]);
  return first;
}

Objects Specialiser::split(const Values& leaves, std::span<const TypeId> types) const {
  Objects objects;
  size_t first = 0;
  for (const TypeId type : types) {
    objects.push_back({type, run_of(leaves, first, leaf_count(type))});
    first += objects.back().leaves.size();
  }
  return objects;
}

/// `type` is as the node has it, since the extents of a type parameter are not among `extents`.
void Specialiser::append_leaf_shapes(const Frame& frame, TypeId type,
                                     std::span<const Value>& extents, Values outer,
                                     std::vector<Values>& shapes) {
  const kera::Type& info = graph_.types[type];
  switch (info.kind) {
    case TypeKind::Parameter: {
      std::span<const Value> own = frame.types[info.index].shape;
      return append_leaf_shapes(frame, frame.types[info.index].type, own, outer, shapes);
    }
    case TypeKind::Tensor:
      outer.insert(outer.end(), extents.begin(), extents.begin() + info.rank);
      extents = extents.subspan(info.rank);
      return append_leaf_shapes(frame, info.element, extents, outer, shapes);
    case TypeKind::Scalar:
    case TypeKind::Str:
    case TypeKind::Enum: shapes.push_back(outer); break;
    default: break;
  }
  for (const TypeId member : info.members) {
    append_leaf_shapes(frame, member, extents, outer, shapes);
  }
}

std::vector<Values> Specialiser::leaf_shapes(const Frame& frame, TypeId type, const Values& extents,
                                             const Values& outer) {
  std::vector<Values> shapes;
  std::span<const Value> rest = extents;
  append_leaf_shapes(frame, type, rest, outer, shapes);
  return shapes;
}

Values Specialiser::lower_aggregate(const Operation& op) {
  const std::vector<int64_t>& ints = op.node.ints;
  switch (op.node.op) {
    case kera::Op::Tuple: return op.leaves(0);
    case kera::Op::Tag: return {op.leaf(0)};
    case kera::Op::Get:
    case kera::Op::Payload: {
      TypeId type = op.operands[0].type;
      size_t first = 0;
      for (const int64_t member : ints) {
        first += first_leaf_of(type, member);
        type = graph_.types[type].members[member];
      }
      return run_of(op.operands[0].leaves, first, leaf_count(type));
    }
    case kera::Op::Variant: {
      Values leaves = op.operands[0].leaves;
      leaves[0] = b_.like(leaves[0], ints[0]);
      std::ranges::copy(op.leaves(1),
                        leaves.begin() + static_cast<ptrdiff_t>(first_leaf_of(op.type, ints[0])));
      return leaves;
    }
    default: break;
  }
  const std::vector<Values> shapes = leaf_shapes(op.frame, op.node.type, op.leaves(0));
  Values zeros;
  for (const Leaf& leaf : graph_.types.leaves(op.type)) {
    const Values& shape = shapes[zeros.size()];
    check_count(op, shape);
    const Value zero = leaf.is_text ? b_.index(-1) : b_.constant(Type::of(leaf.kind), 0);
    zeros.push_back(tensors_.generate(shape, [&](const Values&) { return zero; }));
  }
  return zeros;
}

}  // namespace kera::ir
