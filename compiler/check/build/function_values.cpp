// Functions as values: writing one, and applying one.
#include "check/build/builder.h"

namespace kera::check {

Built Builder::call_value(const Built& function, const std::vector<Built>& arguments, Span span) {
  const Signature signature = signature_of(types_[function.type]);
  std::vector<DraftId> operands{function.node};
  for (size_t i = 0; i < arguments.size(); ++i) {
    const TypeId wanted = signature.parameters[i].type;
    if (types_.rank(arguments[i].type) > types_.rank(wanted))
      return lift_value(function, arguments, span);
    shapes_.require(arguments[i], wanted, {function.origin, "this function", true});
    operands.push_back(arguments[i].node);
  }
  return emit(Op::Apply, signature.result, std::move(operands), span);
}

/// Lift takes only named functions, so a function value is applied in a Map.
Built Builder::lift_value(const Built& function, const std::vector<Built>& arguments, Span span) {
  const TypeId result = types_[function.type].members.back();
  const Built whole{.type = shapes_.elementwise(result, arguments, span)};
  const uint32_t rank = types_.rank(whole.type);
  std::vector<Built> spread = arguments;
  for (Built& argument : spread) {
    if (types_.rank(argument.type) == 0) continue;
    const TypeId element = types_.element(argument.type);
    argument = filled(
        argument,
        {.type = types_.table.tensor(element, shapes_.axes(whole), types_[whole.type].space)},
        span);
  }
  const Flow::Arm body = flow_.arm([&] {
    std::vector<DraftId> position(1);
    for (uint32_t axis = 0; axis < rank; ++axis) position.push_back(extents_.parameter(types_.i64));
    for (Built& argument : spread) {
      if (types_.rank(argument.type) == 0) continue;
      position[0] = argument.node;
      argument = emit(Op::Index, types_.element(argument.type), position, span,
                      std::vector(rank, static_cast<int64_t>(Step::Point)));
    }
    return call_value(function, spread, span);
  });
  writer_[body.block].results = {body.value->node};
  DraftNode map{
      .op = Op::Map, .type = whole.type, .ints = {rank}, .blocks = {body.block}, .span = span};
  extents_.append_shape(map.operands, whole.type, span);
  return {writer_.emit(std::move(map)), whole.type};
}

DraftBlockId Builder::function_block(ExprId id, const std::vector<TypeId>& parameters,
                                     TypeId& wanted) {
  admit(id);
  const ast::Expr& node = syntax_[id];
  const bool is_closure = node.kind == ExprKind::Closure;
  if (is_closure && node.type) {
    const TypeId written = annotation(node.type);
    if (wanted) shapes_.require({.type = written, .span = syntax_[node.type].span}, wanted, {});
    wanted = written;
  }
  const Scoped result_type(flow_.result_type(), wanted);
  const Scoped demand(result_demand_, Demand());
  const DraftBlockId block = writer_.new_block();
  writer_.enter(block);
  Arguments arguments;
  for (const TypeId type : parameters) {
    arguments.push_back(
        {.value = {.node = extents_.parameter(type), .type = type, .span = node.span}});
  }
  std::vector<DraftId> results = flow_.function_body([&] {
    if (!is_closure) return give(invoke(id, arguments, node.span, wanted), node.span);
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (const ast::TypeId written = node.types[i]) {
        shapes_.require(arguments[i].value, annotation(written),
                        {syntax_[written].span, "this", true});
      }
      bind(node.patterns[i], arguments[i].value);
    }
    return result(node.operands[0]);
  });
  writer_[block].results = std::move(results);
  writer_.leave();
  wanted = flow_.result_type();
  return block;
}

Built Builder::function_value(ExprId id, const std::vector<TypeId>& parameters, TypeId wanted) {
  const Span span = unit_.span(id);
  DraftNode closure{
      .op = Op::Closure, .blocks = {function_block(id, parameters, wanted)}, .span = span};
  const TypeId type = closure.type = types_.function(parameters, wanted);
  extents_.append_shape(closure.operands, type, span);
  return {.node = writer_.emit(std::move(closure)), .type = type, .span = span};
}

}  // namespace kera::check
