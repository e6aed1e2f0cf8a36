// The shapes and the nodes of the builtins.
#include "check/build/builder.h"

namespace kera::check {

Built Builder::call_builtin(ExprId id, const Builtin& builtin, TypeId hint) {
  const Span span = unit_.span(id);
  std::span<const ExprId> arguments = unit_.arguments_of(syntax_[id]);
  std::string format;
  switch (builtin.form) {
    case Form::Reshape:
    case Form::Broadcast:
    case Form::Full: return relayout(builtin, arguments, span);
    case Form::Reduce: return reduce(arguments, span);
    case Form::Copy: return build(arguments[0], hint);
    case Form::Transpose: arguments = arguments.first(1); break;
    case Form::Print:
      format = syntax_[arguments[0]].text;
      arguments = arguments.subspan(1);
      break;
    default: break;
  }
  std::vector<Built> operands;
  for (const ExprId argument : arguments) operands.push_back(build(argument));
  switch (builtin.form) {
    case Form::Elementwise: return elementwise(builtin.op, std::move(operands), span);
    case Form::Dot: return matrix_product(operands[0], operands[1], span);
    case Form::Scatter: return scatter(builtin.op, std::move(operands), span);
    case Form::Transfer: {
      const Type& type = types_[operands[0].type];
      return emit(Op::ToSpace, types_.table.tensor(type.element, type.extents, builtin.space),
                  {operands[0].node}, span, {static_cast<int64_t>(builtin.space)});
    }
    case Form::Assert:
    case Form::Print:
      writer_.emit({.op = builtin.op,
                    .type = types_.unit,
                    .operands = nodes_of(operands),
                    .bytes = std::move(format),
                    .span = span});
      return nothing();
    default: return along_axis(id, builtin, operands);
  }
}

Built Builder::along_axis(ExprId id, const Builtin& builtin, const std::vector<Built>& operands) {
  const Span span = unit_.span(id);
  const std::vector<int64_t>& chosen = unit_.axes[id];
  const std::vector<Polynomial>& given = shapes_.axes(operands[0]);
  std::vector<Polynomial> axes = given;
  if (builtin.form == Form::Reduction && chosen.empty()) {
    axes.clear();
  } else if (builtin.form == Form::Reduction) {
    axes.erase(axes.begin() + chosen[0]);
  } else if (builtin.form == Form::Transpose) {
    for (size_t i = 0; i < axes.size(); ++i) axes[i] = given[chosen[i]];
  } else if (builtin.form == Form::Concat) {
    const std::vector<Polynomial>& other = shapes_.axes(operands[1]);
    for (int64_t i = 0; i < std::ssize(axes); ++i) {
      if (i == chosen[0]) continue;
      shapes_.require_equal(axes[i], other[i], operands[0], operands[1],
                            "the extents beside the joined axis", span);
    }
    shapes_.require_alike(shapes_.element(operands[0]), shapes_.element(operands[1]),
                          "the elements", span);
    axes[chosen[0]] = axes[chosen[0]] + other[chosen[0]];
  }
  const TypeId element = gives_index(builtin.op) ? types_.i64 : types_.element(operands[0].type);
  const Space space = shapes_.result_space(operands, span);
  return emit(builtin.op, types_.table.tensor(element, std::move(axes), space), nodes_of(operands),
              span, chosen);
}

Built Builder::relayout(const Builtin& builtin, std::span<const ExprId> arguments, Span span) {
  const bool is_full = builtin.form == Form::Full;
  const ExprId list = arguments[is_full ? 0 : 1];
  Built source = is_full ? Built() : build(arguments[0]);
  std::vector<Polynomial> axes;
  std::vector<DraftId> operands(1);
  for (const ExprId id : syntax_[list].operands) {
    operands.push_back(extents_.extent(axes.emplace_back(extents_.of(build(id))), unit_.span(id)));
  }
  if (is_full) source = build(arguments[1]);
  const TypeId type =
      types_.table.tensor(is_full ? source.type : types_.element(source.type), std::move(axes),
                          shapes_.result_space({&source, 1}, span));
  if (builtin.form == Form::Broadcast) {
    shapes_.require_fill(source, {.type = type, .span = unit_.span(list)}, span);
  }
  operands[0] = source.node;
  if (builtin.form == Form::Reshape && types_.rank(source.type) == 0) {
    operands[0] = stack({source}, span).node;
  }
  return emit(builtin.op, type, std::move(operands), span);
}

/// `value`, broadcast to exactly the shape of `target`.
Built Builder::filled(const Built& value, const Built& target, Span span) {
  shapes_.require_fill(value, target, span);
  if (shapes_.axes(value) == shapes_.axes(target)) return value;
  std::vector<DraftId> operands{value.node};
  for (const Polynomial& extent : shapes_.axes(target))
    operands.push_back(extents_.extent(extent, span));
  return emit(Op::Broadcast, target.type, std::move(operands), span);
}

Built Builder::scatter(Op op, std::vector<Built> operands, Span span) {
  const Space space = shapes_.result_space(operands, span);
  const TypeId element = types_.element(operands[0].type);
  std::vector<Polynomial> axes = shapes_.axes(operands[0]);
  const TypeId type = types_.table.tensor(element, axes, space);
  axes[0] = shapes_.axes(operands[1])[0];
  const Built written{.type = types_.table.tensor(element, std::move(axes), space)};
  operands[2] = filled(operands[2], written, operands[2].span);
  return emit(op, type, nodes_of(operands), span);
}

Built Builder::reduce(std::span<const ExprId> arguments, Span span) {
  const Built source = build(arguments[0]);
  const std::vector<Polynomial>& axes = shapes_.axes(source);
  TypeId item = types_.table.tensor(types_.element(source.type), {axes.begin() + 1, axes.end()},
                                    shapes_.result_space({&source, 1}, span));
  const Built given = build(arguments[1], types_.rank(item) == 0 ? item : TypeId());
  const Built empty = filled(given, {.type = item}, given.span);
  const DraftBlockId combine = function_block(arguments[2], {item, item}, item);
  return {writer_.emit({.op = Op::Fold,
                        .type = item,
                        .operands = {source.node, empty.node},
                        .blocks = {combine},
                        .span = span}),
          item};
}

}  // namespace kera::check
