// Calls of functions, function values and variants, and their effects.
#include <fmt/core.h>

#include <algorithm>

#include "check/infer/inference.h"
#include "graph/effects.h"

namespace kera::check {
namespace {

bool takes_axis(const Builtin& builtin) {
  return builtin.form == Form::Reduction || builtin.form == Form::Concat ||
         builtin.form == Form::Reverse;
}

/// Why a function is not applied to each element of a tensor.
std::string lifting_obstacle(const TypeView& types, const Entity& callee) {
  const Signature& signature = callee.signature;
  for (size_t i = 0; i < signature.parameters.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    const std::string& name = callee.item->members[i].name.text;
    if (parameter.passing == Passing::Mutable) return fmt::format("`{}` is `&mut`", name);
    if (types.is(parameter.type, TypeKind::Enum)) return fmt::format("`{}` is an enum", name);
    if (!is_liftable(types, {.parameters = {parameter}, .result = types.i64})) {
      return fmt::format("`{}` is not a scalar", name);
    }
  }
  return signature.effects != 0 ? "it has effects" : "its result is not a scalar";
}

}  // namespace

TypeId Inference::call(ExprId id) {
  const ast::Expr& node = syntax_[id];
  const Meaning& callee = unit_.meaning(node.operands[0]);
  Operands arguments;
  const Scoped no_axis(axis_, ExprId());
  bool are_labels_sound = true;
  for (size_t i = 0; i < node.names.size(); ++i) {
    const ExprId argument = node.operands[i + 1];
    const ast::Name& label = node.names[i];
    if (label.text == "axis" && i + 1 == node.names.size() && callee.builtin != nullptr &&
        takes_axis(overload(*callee.builtin, i))) {
      axis_ = argument;
      continue;
    }
    arguments.push_back({argument, unit_.span(argument)});
    if (label.text.empty() || callee.kind == Meaning::Error) continue;
    are_labels_sound = false;
    fail(Code::BadLabel, label.span, fmt::format("this call takes no `{}:`", label.text))
        .help("the one label is `axis:`, last in a reduction, `concat` or `reverse`");
  }
  const TypeId type =
      are_labels_sound ? apply(node.operands[0], arguments, node.span) : types_.error;
  for (const Operand& argument : arguments) {
    if (!argument.type) discard(argument.expr);
  }
  return type;
}

TypeId Inference::apply(ExprId callee, Operands& arguments, Span span) {
  const Meaning& meaning = unit_.meaning(callee);
  if (meaning.kind == Meaning::Error) return types_.error;
  if (meaning.is_function()) return call_item(callee, arguments, span);
  if (meaning.kind == Meaning::Variant) return call_variant(callee, arguments, span);
  const std::string name = unit_.quote(unit_.span(callee));
  if (unit_.instantiation_of(callee) != nullptr) {
    fail(Code::GenericArguments, unit_.span(callee), "this takes no generic arguments");
    return types_.error;
  }
  if (meaning.kind == Meaning::BuiltinFunction)
    return call_builtin(*meaning.builtin, arguments, span);
  if (meaning.kind != Meaning::Scalar && meaning.kind != Meaning::TypeParameter) {
    return call_value(callee, arguments, span);
  }
  if (!require_count(name, 1, 1, arguments.size(), span)) return types_.error;
  type_of(arguments[0]);
  const TypeId target =
      meaning.kind == Meaning::Scalar
          ? types_.table.scalar(static_cast<ScalarKind>(meaning.index))
          : types_.table.parameter(meaning.index,
                                   unit_.entity.signature.type_parameters[meaning.index]);
  return conversion(target, arguments[0]);
}

bool Inference::require_count(std::string_view name, size_t least, size_t most, size_t given,
                              Span span, const ast::Item* callee) {
  if (least <= given && given <= most) return true;
  const std::string_view qualifier = least == most ? "" : given < least ? "at least " : "at most ";
  Diagnostic& error = fail(Code::ArgumentCount, span,
                           fmt::format("`{}` takes {}{}, but is given {}", name, qualifier,
                                       counted(given < least ? least : most, "argument"), given));
  if (callee != nullptr) error.note(callee->name.span, "declared here");
  if (callee != nullptr && given < least)
    error.label(fmt::format("`{}` is missing", callee->members[given].name.text));
  return false;
}

std::optional<std::vector<TypeId>> Inference::instantiate_generics(ExprId head) {
  const Entity& entity = *unit_.meaning(head).entity;
  if (!entity.is_usable) return std::nullopt;
  std::optional<Instance> given;
  if (const ast::Expr* written = unit_.instantiation_of(head)) {
    given = reader_.instance(entity, written->arguments, written->span);
    if (!given) return std::nullopt;
  }
  std::vector<TypeId> arguments;
  for (size_t i = 0; i < entity.signature.type_parameters.size(); ++i) {
    arguments.push_back(unifier_.fresh(accepted_kinds(entity, i), current_));
    if (given) {
      require({.span = unit_.span(head), .type = types_.skeleton(given->types[i])}, arguments[i]);
    }
  }
  if (!arguments.empty()) unit_.type_arguments[head] = arguments;
  return arguments;
}

TypeId Inference::substitute(TypeId declared, const std::vector<TypeId>& arguments) {
  declared = types_.skeleton(declared);
  if (arguments.empty()) return declared;
  if (types_.is(declared, TypeKind::Parameter)) return arguments[types_[declared].index];
  return types_.map_parts(declared, [&](TypeId part) { return substitute(part, arguments); });
}

TypeId Inference::call_item(ExprId callee, Operands& arguments, Span span) {
  const Entity& entity = *unit_.meaning(callee).entity;
  const Signature& signature = entity.signature;
  const size_t count = signature.parameters.size();
  if (!entity.is_usable ||
      !require_count(entity.name(), count, count, arguments.size(), span, entity.item)) {
    return types_.error;
  }
  const std::optional<std::vector<TypeId>> generics = instantiate_generics(callee);
  if (!generics) return types_.error;
  require_effects(signature.effects, entity.name(), span);
  std::vector<Parameter> parameters = signature.parameters;
  for (Parameter& parameter : parameters) parameter.type = substitute(parameter.type, *generics);
  const uint32_t rank = pass_all(arguments, parameters, is_liftable(types_, signature), &entity);
  if (std::ranges::any_of(arguments, [&](const Operand& each) { return is_error(each.type); })) {
    return types_.error;
  }
  return types_.table.erased_tensor(substitute(signature.result, *generics), rank);
}

TypeId Inference::call_value(ExprId callee, Operands& arguments, Span span) {
  const Meaning& meaning = unit_.meaning(callee);
  const TypeId type = meaning.kind == Meaning::Local  ? unit_.locals[meaning.index].type
                      : meaning.kind == Meaning::None ? value(callee)
                                                      : types_.unit;
  if (is_error(type)) return types_.error;
  const std::string name = unit_.quote(unit_.span(callee));
  if (!types_.is(type, TypeKind::Function)) {
    Diagnostic& error =
        fail(Code::NotCallable, unit_.span(callee), fmt::format("`{}` is not a function", name));
    if (meaning.kind == Meaning::Local) {
      error.note(unit_.locals[meaning.index].name.span,
                 "this variable hides any function of the name");
    } else if (meaning.is_item(ast::ItemKind::Struct)) {
      error.help(fmt::format("a struct is written `{} {{ field: value }}`", name));
    }
    return types_.error;
  }
  const Signature signature = signature_of(types_[type]);
  const size_t count = signature.parameters.size();
  if (!require_count(name, count, count, arguments.size(), span)) return types_.error;
  const uint32_t rank = pass_all(arguments, signature.parameters, is_liftable(types_, signature));
  return types_.table.erased_tensor(signature.result, rank);
}

TypeId Inference::call_variant(ExprId callee, Operands& arguments, Span span) {
  const Meaning& meaning = unit_.meaning(callee);
  const ast::Variant& variant = meaning.entity->item->variants[meaning.index];
  const size_t count = variant.payload.size();
  if (!require_count(variant.name.text, count, count, arguments.size(), span)) return types_.error;
  const std::optional<std::vector<TypeId>> generics = instantiate_generics(callee);
  if (!generics) return types_.error;
  const TypeId type = substitute(meaning.entity->type, *generics);
  std::vector<Parameter> payload;
  for (const TypeId member : types_[types_[type].members[meaning.index]].members) {
    payload.push_back({member});
  }
  pass_all(arguments, payload, false);
  return type;
}

void Inference::prepare(Operand& argument, const Parameter& parameter) {
  const bool wants_mutable = parameter.passing == Passing::Mutable;
  const bool is_mutable = argument.expr && syntax_[argument.expr].kind == ExprKind::MutableBorrow;
  if (is_mutable) {
    const ExprId place = syntax_[argument.expr].operands[0];
    argument.type = unit_.facts(place).failed ? give_up() : value(place);
    if (!wants_mutable) {
      fail(Code::PassingMismatch, argument.span, "this parameter is not `&mut`")
          .suggest("drop the `&mut`", argument.span, unit_.program.text_of(unit_.span(place)));
    }
    argument.expr = {};
    return;
  }
  type_of(argument, parameter.type);
  if (!argument.expr && parameter.passing != Passing::Borrow) {
    fail(Code::PassingMismatch, argument.span,
         "a function with `&mut` or `own` parameters cannot be passed as a value");
  } else if (wants_mutable) {
    fail(Code::PassingMismatch, argument.span,
         "the callee changes this argument, so it needs `&mut`")
        .suggest("lend it:", argument.span, "&mut " + unit_.program.text_of(argument.span));
  }
}

uint32_t Inference::pass_all(Operands& arguments, const std::vector<Parameter>& parameters,
                             bool may_lift, const Entity* callee) {
  uint32_t rank = 0;
  // Closures go last, so that the other arguments tell them their parameters' types.
  std::vector<size_t> functions;
  for (size_t i = 0; i < arguments.size(); ++i) {
    Operand& argument = arguments[i];
    if (argument.expr && types_.is(parameters[i].type, TypeKind::Function)) {
      functions.push_back(i);
      continue;
    }
    prepare(argument, parameters[i]);
    const uint32_t lifted = may_lift ? rank_of(argument) : 0;
    rank = std::max(rank, lifted);
    const uint32_t given_rank = rank_of(argument);
    Diagnostic* error = require(argument, types_.table.erased_tensor(parameters[i].type, lifted));
    if (error != nullptr && callee != nullptr)
      explain_parameter(*error, *callee, i, given_rank - lifted);
  }
  for (const size_t i : functions) {
    arguments[i].type = unifier_.resolve(parameters[i].type);
    pass_function(arguments[i].expr, arguments[i].type);
  }
  return rank;
}

void Inference::explain_parameter(Diagnostic& error, const Entity& callee, size_t index,
                                  uint32_t given_rank) {
  const ast::Member& member = callee.item->members[index];
  const Span written = callee.source->parsed->syntax[member.type].span;
  error.note(written, fmt::format("`{}` takes `{}: {}`", callee.name(), member.name.text,
                                  unit_.quote(written)));
  const uint32_t rank = types_.rank(callee.signature.parameters[index].type);
  if (given_rank > 0 && rank == 0) {
    error.help(
        fmt::format("`{}` does not apply to each element, because {}; call it in a comprehension",
                    callee.name(), lifting_obstacle(types_, callee)));
  } else if (given_rank > rank) {
    error.help("call it on each row in a comprehension, or `reshape` the argument");
  } else if (given_rank < rank) {
    error.help("arguments do not broadcast; add an axis with `[x]` or `reshape`");
  }
}

void Inference::require_effects(Effects effects, std::string_view callee, Span span) {
  if (effects == 0) return;
  Effects& declared = unit_.entity.signature.effects;
  if (!pure_context_.empty()) {
    unit_.error(Code::ForbiddenEffect, span, fmt::format("{} cannot have effects", pure_context_))
        .label(fmt::format("`{}` uses {}", callee, check::join(effect_names(effects))));
  } else if (unit_.item.kind == ast::ItemKind::Test) {
    declared |= effects;
  } else if (const Effects missing = effects & ~declared; missing != 0) {
    const std::vector<ast::Name>& written = unit_.item.effects;
    const Span body = unit_.span(unit_.item.body);
    const Span at =
        written.empty() ? Span{body.file, body.begin, body.begin + 1} : written.back().span;
    const std::string names = check::join(effect_names(missing));
    unit_
        .error(Code::UndeclaredEffect, span,
               fmt::format("`{}` uses {}, which `{}` does not declare", callee, names,
                           unit_.item.name.text))
        .suggest("declare it:", at,
                 written.empty() ? "uses " + names + " {" : written.back().text + ", " + names);
  }
}

}  // namespace kera::check
