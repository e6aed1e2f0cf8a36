// The rules for indexing, layout, reductions and products: mostly a matter of extents.
#include <algorithm>
#include <utility>

#include "graph/validation/rule.h"

namespace kera::validation {
namespace {

Symbols axes_of(const Rule& rule, const Fact& fact) {
  const auto axes = rule.scope.axes(fact);
  return {axes.begin(), axes.end()};
}

/// The elements of `source`, along other axes.
Fact with_axes(Rule& rule, const Fact& source, std::span<const Symbol> axes) {
  return rule.scope.tensor(rule.scope.element(source), axes);
}

size_t checked_axis(int64_t axis, const Symbols& axes) {
  require(static_cast<uint64_t>(axis) < axes.size(), "there is no such axis");
  return static_cast<size_t>(axis);
}

void require_broadcasts(Rule& rule, const Fact& value, const Symbols& target) {
  Symbols joint = target;
  rule.scope.broadcast(joint, rule.scope.axes(value));
  rule.scope.require_same(joint, target, "the broadcast value");
}

bool is_step(int64_t code, Step step) { return code == static_cast<int64_t>(step); }

/// Applies the axis steps at the front of `path`, and removes them from it.
Fact take_axis_steps(Rule& rule, const Fact& tensor, std::span<const int64_t>& path) {
  Symbols kept;
  for (const Symbol extent : rule.scope.axes(tensor)) {
    if (path.empty() || is_step(path[0], Step::Whole)) {
      kept.push_back(extent);
    } else if (is_step(path[0], Step::Point)) {
      rule.operands.scalar(kIntegers);
    } else {
      require(is_step(path[0], Step::Slice), "a step is not one for an axis");
      rule.operands.scalar(kI64);
      kept.push_back(rule.operands.extents(1)[0]);
    }
    if (!path.empty()) path = path.subspan(1);
  }
  require(path.empty() || kept.empty(), "a step goes into an element that is not singled out");
  return with_axes(rule, tensor, kept);
}

Fact infer_index(Rule& rule) {
  std::span<const int64_t> path = rule.node.ints;
  Fact part = take_axis_steps(rule, rule.operands.tensor(), path);
  require(path.empty(), "there are more steps than axes");
  return part;
}

Fact infer_update(Rule& rule) {
  Scope& scope = rule.scope;
  const Fact& target = rule.operands.any();
  Fact part = target;
  for (std::span<const int64_t> path = rule.node.ints; !path.empty();) {
    const TypeKind kind = scope.types[part.type].kind;
    if (kind == TypeKind::Tensor) {
      part = take_axis_steps(rule, part, path);
      continue;
    }
    require((kind == TypeKind::Tuple || kind == TypeKind::Struct) && path.size() >= 2 &&
                is_step(path[0], Step::Field),
            "the path does not fit the target's type");
    part = scope.member(part, path[1]);
    path = path.subspan(2);
  }
  const Fact& value = rule.operands.any();
  scope.require_same(scope.element(value), scope.element(part), "the value's element");
  require_broadcasts(rule, value, axes_of(rule, part));
  return {target.type, target.shape};
}

Fact infer_stack(Rule& rule) {
  const Symbols count{rule.scope.symbols.constant(std::ssize(rule.node.operands))};
  const Fact& first = rule.operands.any();
  while (rule.operands.remaining() > 0) {
    rule.scope.require_same(rule.operands.any(), first, "an item");
  }
  return rule.scope.tensor(first, count);
}

Fact infer_transpose(Rule& rule) {
  const Fact& source = rule.operands.tensor();
  Symbols unused = axes_of(rule, source);
  require(rule.node.ints.size() == unused.size(), "the permutation does not match the rank");
  Symbols axes;
  for (const int64_t axis : rule.node.ints) {
    axes.push_back(std::exchange(unused[checked_axis(axis, unused)], Symbol()));
    require(static_cast<bool>(axes.back()), "the permutation repeats an axis");
  }
  return with_axes(rule, source, axes);
}

Fact infer_resize(Rule& rule) {
  const Fact& source = rule.node.op == Op::Reshape ? rule.operands.tensor() : rule.operands.any();
  const Symbols axes = rule.operands.extents(rule.operands.remaining());
  if (rule.node.op == Op::Full) return rule.scope.tensor(source, axes);
  if (rule.node.op == Op::Broadcast) require_broadcasts(rule, source, axes);
  return with_axes(rule, source, axes);
}

Fact infer_concat(Rule& rule) {
  const Fact& first = rule.operands.tensor();
  Fact second = rule.operands.tensor();
  const size_t axis = checked_axis(rule.node.ints[0], axes_of(rule, first));
  rule.scope.require_same(second.type, first.type, "the second tensor");
  const Symbol added = std::exchange(second.shape[axis], first.shape[axis]);
  rule.scope.require_same(second, first, "the second tensor");
  second.shape[axis] = rule.scope.symbols.combine(Op::ExactAdd, first.shape[axis], added);
  return {second.type, std::move(second.shape)};
}

Fact infer_scatter(Rule& rule) {
  const Fact& target =
      rule.node.op == Op::ScatterAdd ? rule.operands.tensor(kNumbers) : rule.operands.tensor();
  const Fact& indices = rule.operands.tensor(kIntegers);
  require(indices.shape.size() == 1, "the indices are not a vector");
  Fact values = target;
  values.shape[0] = indices.shape[0];
  rule.scope.require_same(rule.operands.any(), values, "the tensor of values");
  return {target.type, target.shape};
}

Fact infer_dot(Rule& rule) {
  const Fact& left = rule.operands.tensor(kNumbers);
  require(left.shape.size() == 1, "an operand is not a vector");
  rule.scope.require_same(rule.operands.any(), left, "the second vector");
  return rule.scope.element(left);
}

Fact infer_matmul(Rule& rule) {
  const Fact& left = rule.operands.tensor(kNumbers);
  const Fact& right = rule.operands.tensor();
  const size_t lower = std::min(left.shape.size(), right.shape.size());
  const size_t higher = std::max(left.shape.size(), right.shape.size());
  require(lower == 1 ? higher == 2 : higher == lower, "the ranks are not those of a product");

  Symbols result(left.shape.begin(), left.shape.end() - 1);
  Symbols wanted(left.shape.begin(), left.shape.begin() + static_cast<ptrdiff_t>(higher - 2));
  wanted.push_back(left.shape.back());
  if (right.shape.size() > 1) {
    wanted.push_back(right.shape.back());
    result.push_back(right.shape.back());
  }
  rule.scope.require_same(right, with_axes(rule, left, wanted), "the right operand");
  return with_axes(rule, left, result);
}

Fact unchanged(const Fact& fact) { return {fact.type, fact.shape}; }

}  // namespace

Fact infer_reduction(Rule& rule) {
  const Op op = rule.node.op;
  const Fact& source = rule.operands.tensor(op == Op::Any || op == Op::All ? kBools : kNumbers);
  Symbols kept;
  if (!rule.node.ints.empty()) {
    kept = source.shape;
    kept.erase(kept.begin() + static_cast<ptrdiff_t>(checked_axis(rule.node.ints[0], kept)));
  }
  if (op != Op::Argmax && op != Op::Argmin) return with_axes(rule, source, kept);
  return rule.scope.tensor(rule.scope.scalar(ScalarKind::I64), kept);
}

Fact infer_tensor(Rule& rule) {
  Operands& operands = rule.operands;
  switch (rule.node.op) {
    case Op::Stack: return infer_stack(rule);
    case Op::Index: return infer_index(rule);
    case Op::Update: return infer_update(rule);
    case Op::Transpose: return infer_transpose(rule);
    case Op::Reshape:
    case Op::Broadcast:
    case Op::Full: return infer_resize(rule);
    case Op::Concat: return infer_concat(rule);
    case Op::Reverse: {
      const Fact& source = operands.tensor();
      checked_axis(rule.node.ints[0], axes_of(rule, source));
      return unchanged(source);
    }
    case Op::Scatter:
    case Op::ScatterAdd: return infer_scatter(rule);
    case Op::ToSpace:
      require(static_cast<uint64_t>(rule.node.ints[0]) <= static_cast<uint64_t>(Space::Unified),
              "there is no such memory space");
      return unchanged(operands.tensor());
    case Op::Cumsum:
    case Op::Sort: return unchanged(operands.tensor(kNumbers));
    case Op::Argsort:
      return rule.scope.tensor(rule.scope.scalar(ScalarKind::I64), operands.tensor(kNumbers).shape);
    case Op::Dot: return infer_dot(rule);
    case Op::MatMul: return infer_matmul(rule);
    default: throw Invalid("the opcode is unknown");
  }
}

}  // namespace kera::validation
