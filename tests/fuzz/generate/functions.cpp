// Calls. Each function is written for the call that needs it.
#include <algorithm>

#include "generator.h"

namespace kera::fuzz {

using enum Variable::Access;

/// Gives the callee as a call spells it. It takes every size that is not a constant.
std::string Generator::define_function(const std::vector<Parameter>& parameters,
                                       const std::optional<Type>& result, bool prints) {
  const Scope scope(*this);
  context_ = {.repeats = context_.repeats,
              .depth = 3,
              .nesting = 2,
              .first_visible = variables_.size(),
              .first_mutable = variables_.size(),
              .can_print = prints,
              .result = result};
  std::vector<Code> declarations;
  for (const auto& [type, access] : parameters) {
    declarations.push_back(fill("$0: $1$2", {declare("p", {.type = type, .access = access}),
                                             access == Shared  ? ""
                                             : access == Owned ? "own "
                                                               : "&mut ",
                                             to_string(type)}));
  }
  Code body;
  if (result && parameters[0].access == Shared && random_.percent(60)) {
    body = in_span(bind(*result, true), "");
  }
  context_.focus = body.empty() ? context_.first_visible : variables_.size() - 1;
  body += statements(2);
  body += result ? owned(*result) + "\n" : nested_statements();

  std::vector<Code> sizes;
  for (const Size& size : sample_.sizes) {
    const std::string text = join(declarations) + body + (result ? to_string(*result) : "");
    if (size.form != Size::Form::Constant && mentions(text, size.name)) sizes.push_back(size.name);
  }
  const std::string generics = sizes.empty() ? "" : fill("<$0>", {join(sizes)});
  const std::string name = fresh_name(prints ? "noisy" : "helper");
  sample_.items.push_back(
      {name, fill("fn $0$1($2)$3$4 {\n$5}\n",
                  {name, generics, join(declarations), result ? " -> " + to_string(*result) : "",
                   prints ? " uses console" : "", body})});
  return sizes.empty() ? name : name + "::" + generics;
}

/// Adds some shared parameters to those given.
Code Generator::call_with(std::vector<Parameter> parameters, std::vector<Code> arguments,
                          const std::optional<Type>& result, bool prints) {
  for (int64_t count = random_.between(1, 2); count > 0; --count) {
    Type type = any_type();
    if (type.is_local() || random_.percent(30)) type = type.element();
    parameters.push_back({type});
    arguments.push_back(expression(type));
  }
  return fill("$0($1)", {define_function(parameters, result, prints), join(arguments)});
}

Attempt Generator::called(const Type& type) {
  return type.is_local() ? std::nullopt : Attempt(call_with({}, {}, type));
}

Attempt Generator::lifted(const Type& type) {
  if (type.record != nullptr || type.rank() == 0) return std::nullopt;
  const Type other = type.with_kind(any_kind());
  const Code arguments = fill("$0, $1", {expression(type), broadcastable(other)});
  context_.repeats *= type.weight();
  return fill(
      "$0($1)",
      {define_function({{type.element()}, {other.element()}}, type.element(), false), arguments});
}

Attempt Generator::generic_call(const Type& type) {
  const std::string name = fresh_name("generic");
  if (random_.percent(50)) {
    sample_.items.push_back(
        {name, fill("fn $0<T: Any>(c: bool, a: own T, b: own T) -> T {\nif c { a } else { b }\n}\n",
                    {name})});
    return fill("$0($1, $2, $3)", {name, condition(), owned(type), owned(type)});
  }
  sample_.items.push_back(
      {name, fill("fn $0<T: Any>(x: T, f: fn(T) -> T) -> T {\nf(f(x))\n}\n", {name})});
  const Code start = expression(type);
  context_.repeats *= 2;
  context_.focus = variables_.size();
  return fill("$0($1, |$2| $3)", {name, start, declare("x", {.type = type}), owned(type)});
}

Attempt Generator::lending_call() {
  std::vector<Parameter> parameters;
  std::vector<Code> arguments;
  std::vector<size_t> lent;
  for (int64_t count = random_.between(1, 2); count > 0; --count) {
    const std::optional<Place> whole = pick_place(places(true));
    if (!whole || fuel_ <= 0) break;
    variables_[whole->variable].is_hidden = true;
    lent.push_back(whole->variable);
    const Place part = random_.percent(40) ? *whole : part_of(*whole);
    if (part.type.is_local()) break;
    parameters.push_back({part.type, Borrowed});
    arguments.push_back("&mut " + part.code);
  }
  Attempt code;
  if (!parameters.empty()) {
    const bool prints = context_.can_print && random_.percent(30);
    code = call_with(parameters, arguments, std::nullopt, prints) + ";\n";
  }
  for (const size_t variable : lent) variables_[variable].is_hidden = false;
  return code;
}

Attempt Generator::moving_call() {
  const std::optional<Place> place = pick_place(places(true));
  if (!place || fuel_ <= 0) return std::nullopt;
  const Variable moved = variables_[place->variable];
  if (moved.access != Owned || moved.type.is_local() || room(moved.type) < 1) return std::nullopt;
  variables_[place->variable].is_hidden = true;
  const Code call = call_with({{moved.type, Owned}}, {moved.name}, moved.type);
  variables_[place->variable].is_hidden = false;
  return fill("$0 = $1;\n", {moved.name, call});
}

}  // namespace kera::fuzz
