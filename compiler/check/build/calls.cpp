// Calls: their arguments, and the sizes that those decide.
#include <fmt/core.h>

#include <algorithm>

#include "check/build/builder.h"

namespace kera::check {
namespace {

/// Whether it is `a * N + b`, which the solver always solves if it can be solved.
bool is_linear(const Polynomial& extent) {
  return extent.variables().size() == 1 &&
         std::ranges::all_of(extent.terms(), [](const Term& term) {
           return term.factors.empty() ||
                  (term.factors.size() == 1 && term.factors[0].quotient.empty());
         });
}

}  // namespace

Built Builder::call(ExprId id, TypeId hint) {
  const ast::Expr& node = syntax_[id];
  if (const Builtin* builtin = unit_.meaning(node.operands[0]).builtin) {
    return call_builtin(id, overload(*builtin, unit_.arguments_of(node).size()), hint);
  }
  return invoke(node.operands[0], arguments(node), node.span, hint);
}

Builder::Arguments Builder::arguments(const ast::Expr& node) {
  const Meaning& callee = unit_.meaning(node.operands[0]);
  std::set<uint32_t> changed;
  for (const ExprId id : unit_.arguments_of(node)) {
    if (syntax_[id].kind == ExprKind::MutableBorrow)
      changed.insert(*unit_.root_of(syntax_[id].operands[0]));
  }
  Arguments result;
  for (const ExprId id : unit_.arguments_of(node)) {
    TypeId hint =
        callee.is_function() ? callee.entity->signature.parameters[result.size()].type : TypeId();
    if (hint && (types_.summary(hint).has_open_size || types_.summary(hint).has_parameter ||
                 types_.table.erase(hint) != unit_.facts(id).type)) {
      hint = {};
    }
    Argument& argument = result.emplace_back();
    if (syntax_[id].kind == ExprKind::MutableBorrow) {
      argument = {.place = place(syntax_[id].operands[0]), .is_mutable = true};
      continue;
    }
    admit(id);
    if (types_.is(unit_.facts(id).type, TypeKind::Function)) {
      argument.function = id;
    } else if (const std::optional<uint32_t> root = unit_.root_of(id);
               root && changed.contains(*root)) {
      argument.place = place(id);
      argument.value = read(*argument.place);
    } else {
      argument.value = build(id, hint);
    }
  }
  if (!changed.empty()) require_disjoint(result);
  // A later argument may have changed what an earlier one lends.
  for (Argument& argument : result) {
    if (argument.is_mutable) argument.value = read(*argument.place);
  }
  return result;
}

void Builder::require_disjoint(Arguments& arguments) {
  for (size_t later = 0; later < arguments.size(); ++later) {
    for (size_t earlier = 0; earlier < later && arguments[later].place; ++earlier) {
      Argument& a = arguments[earlier];
      Argument& b = arguments[later];
      if (!a.place || !(a.is_mutable || b.is_mutable) || keep_apart(*a.place, *b.place)) continue;
      const Span lent = (a.is_mutable ? a : b).place->span;
      const Span other = (a.is_mutable ? b : a).place->span;
      Diagnostic& error = unit_
                              .error(Code::Overlap, other,
                                     fmt::format("`{}` may overlap `{}`, which the call changes",
                                                 unit_.quote(other), unit_.quote(lent)))
                              .note(lent, "borrowed as `&mut` here");
      if (!a.is_mutable || !b.is_mutable) {
        error.suggest("pass a copy:", other, "copy(" + unit_.program.text_of(other) + ")");
      }
      abandon(error);
    }
  }
}

Built Builder::invoke(ExprId callee, Arguments arguments, Span span, TypeId hint) {
  const Meaning& meaning = unit_.meaning(callee);
  if (meaning.is_function()) return call_item(callee, arguments, span, hint);
  std::vector<Built> values;
  for (const Argument& argument : arguments) values.push_back(argument.value);
  switch (meaning.kind) {
    case Meaning::Variant: return variant(callee, values, span, hint);
    case Meaning::Scalar:
      return convert(values[0], types_.table.scalar(static_cast<ScalarKind>(meaning.index)), span);
    case Meaning::TypeParameter: {
      const Bound bound = unit_.entity.signature.type_parameters[meaning.index];
      return convert(values[0], types_.table.parameter(meaning.index, bound), span);
    }
    case Meaning::BuiltinFunction: {
      const Builtin builtin = overload(*meaning.builtin, values.size());
      return builtin.form == Form::Reduction ? along_axis(callee, builtin, values)
                                             : elementwise(builtin.op, values, span);
    }
    default: return call_value(read(meaning.index, unit_.span(callee)), values, span);
  }
}

Solver Builder::start_solving(ExprId head) {
  const Entity& entity = *unit_.meaning(head).entity;
  Solver solver(types_);
  solver.sizes.resize(entity.signature.size_count + entity.signature.parameters.size());
  if (const ast::Expr* written = unit_.instantiation_of(head)) {
    const std::optional<Instance> given =
        reader_.instance(entity, written->arguments, written->span);
    if (!given) throw Abandoned();
    std::ranges::copy(given->sizes, solver.sizes.begin());
    solver.types = given->types;
  } else if (!entity.signature.type_parameters.empty()) {
    for (const TypeId type : unit_.type_arguments.at(head)) {
      if (types_.summary(type).has_error) throw Abandoned();
      solver.types.push_back(types_.summary(type).has_shape ? TypeId() : type);
    }
  }
  return solver;
}

void Builder::finish_solving(Solver& solver, const Entity& entity, TypeId result, TypeId hint,
                             Span span) {
  solver.solve();
  if (hint) {
    solver.match(result, hint);
    solver.solve();
  }
  std::vector<std::string> size_names;
  for (const ast::GenericParameter& generic : entity.item->generics) {
    if (generic.bound.text.empty()) size_names.push_back(generic.name.text);
  }
  for (const ast::Member& member : entity.item->members) size_names.push_back(member.name.text);
  uint32_t size = 0;
  size_t type = 0;
  for (const ast::GenericParameter& generic : entity.item->generics) {
    const bool is_size = generic.bound.text.empty();
    if (is_size ? solver.sizes[size++].has_value() : static_cast<bool>(solver.types[type++]))
      continue;
    Diagnostic& error =
        unit_
            .error(Code::CannotInfer, span,
                   fmt::format("cannot infer `{}` of `{}`", generic.name.text, entity.name()))
            .note(generic.name.span, "declared here");
    const auto equation = is_size ? solver.obstacle(size - 1) : std::nullopt;
    const bool is_impossible =
        equation && is_linear(equation->first) && equation->second.as_constant();
    error.help(is_impossible ? fmt::format("no whole number `{}` fits", generic.name.text)
                             : fmt::format("give the generic arguments: `{}::<…>`", entity.name()));
    if (equation) {
      error.label(fmt::format("found no way for `{}` to be {}",
                              equation->first.to_string([&](uint32_t v) { return size_names[v]; }),
                              extents_.describe(equation->second)));
    }
    abandon(error);
  }
  for (size_t i = 0; i < solver.types.size(); ++i) {
    if ((entity.element_parameters >> i & 1) == 0) continue;
    const TypeSummary summary = types_.summary(solver.types[i]);
    unit_.entity.element_parameters |= summary.parameters;
    if (summary.has_leaves) continue;
    report_empty_element(unit_, span);
    throw Abandoned();
  }
}

void Builder::pass_functions(Solver& solver, const Entity& callee, Arguments& arguments,
                             TypeId hint) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const ExprId function = arguments[i].function;
    if (!function) continue;
    const TypeId declared = callee.signature.parameters[i].type;
    solver.solve();
    if (unit_.meaning(function).kind == Meaning::Local) {
      arguments[i].value = build(function);
    } else {
      std::vector<TypeId> parameters = types_[declared].members;
      parameters.pop_back();
      const TypeId all = types_.table.tuple(parameters);
      if (!solver.instantiate(all)) {
        finish_solving(solver, callee, callee.signature.result, hint, unit_.span(function));
      }
      arguments[i].value = function_value(function, types_[solver.instantiate(all)].members,
                                          solver.instantiate(types_[declared].members.back()));
    }
    solver.match(declared, arguments[i].value.type);
  }
}

DraftNode Builder::call_node(const Solver& solver, const Entity& callee, const Arguments& arguments,
                             Span span) {
  const Signature& signature = callee.signature;
  std::set<uint32_t> mentioned = extents_.variables_of(signature.result);
  for (const Parameter& parameter : signature.parameters) {
    mentioned.merge(extents_.variables_of(parameter.type));
  }
  DraftNode node{.op = Op::Call, .callee = callee.function, .span = span};
  uint32_t variable = 0;
  for (; variable < signature.size_count; ++variable) {
    node.operands.push_back(extents_.extent(*solver.sizes[variable], span));
  }
  for (const Argument& argument : arguments) {
    node.operands.push_back(mentioned.contains(variable)
                                ? extents_.value(*solver.sizes[variable], argument.value.span)
                                : argument.value.node);
    ++variable;
  }
  for (const TypeId type : solver.types) {
    extents_.append_shape(node.operands, type, span);
    node.types.push_back(writer_.refine(types_.table.erase(type)));
  }
  // The shapes around the call of a function with errors can still be checked.
  unit_.has_failed |= !callee.function;
  return node;
}

Built Builder::call_item(ExprId callee, Arguments& arguments, Span span, TypeId hint) {
  const Entity& entity = *unit_.meaning(callee).entity;
  const Signature& signature = entity.signature;
  Solver solver = start_solving(callee);
  std::vector<Built> values;
  bool is_lifted = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].function) continue;
    const Built& value = values.emplace_back(arguments[i].value);
    const TypeId declared = signature.parameters[i].type;
    is_lifted |= types_.rank(value.type) > 0;
    if (declared == types_.i64 && types_.rank(value.type) == 0) {
      solver.sizes[signature.size_count + i] = extents_.of(value);
    }
    solver.match(declared, value.type);
  }
  is_lifted = is_lifted && is_liftable(types_, signature);
  pass_functions(solver, entity, arguments, hint);
  finish_solving(solver, entity, signature.result, hint, span);
  std::vector<TypeId> results{solver.instantiate(signature.result)};
  for (size_t i = 0; i < arguments.size() && !is_lifted; ++i) {
    const Parameter& parameter = signature.parameters[i];
    shapes_.require(
        arguments[i].value, solver.instantiate(parameter.type),
        {entity.item->members[i].name.span, "this parameter", parameter.passing != Passing::Own});
    if (arguments[i].is_mutable) results.push_back(arguments[i].value.type);
  }
  DraftNode node = call_node(solver, entity, arguments, span);
  if (is_lifted) {
    node.op = Op::Lift;
    const TypeId type = node.type = shapes_.elementwise(results[0], values, span);
    return {writer_.emit(std::move(node)), type};
  }
  node.type = types_.table.tuple(results);
  const DraftId tuple = writer_.emit(std::move(node));
  int64_t next = 1;
  for (const Argument& argument : arguments) {
    if (!argument.is_mutable) continue;
    write(*argument.place, writer_.emit(Op::Get, argument.value.type, {tuple}, span, {next++}));
  }
  return results[0] == types_.unit ? nothing() : emit(Op::Get, results[0], {tuple}, span, {0});
}

Built Builder::variant(ExprId callee, const std::vector<Built>& payload, Span span, TypeId hint) {
  const Meaning& meaning = unit_.meaning(callee);
  const Entity& entity = *meaning.entity;
  const auto payload_of = [&](TypeId type) {
    return types_[types_[type].members[meaning.index]].members;
  };
  Solver solver = start_solving(callee);
  for (size_t i = 0; i < payload.size(); ++i)
    solver.match(payload_of(entity.type)[i], payload[i].type);
  finish_solving(solver, entity, entity.type, hint, span);
  const TypeId type = solver.instantiate(entity.type);
  std::vector<DraftId> operands{extents_.zero(type, span)};
  for (size_t i = 0; i < payload.size(); ++i) {
    shapes_.require(payload[i], payload_of(type)[i],
                    {entity.item->variants[meaning.index].name.span, "this variant"});
    operands.push_back(payload[i].node);
  }
  return emit(Op::Variant, type, std::move(operands), span, {meaning.index});
}

}  // namespace kera::check
