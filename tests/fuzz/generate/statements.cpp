// Bindings, updates, branches, loops and effects.
#include <algorithm>

#include "generator.h"

namespace kera::fuzz {

using enum ScalarKind;

Code Generator::statement() {
  using G = Generator;
  static constexpr Rule<> kRules[] = {
      {14, &G::binding},        {1, &G::extent_binding}, {16, &G::assignment},
      {2, &G::snapshot},        {3, &G::exchange},       {5, &G::branch},
      {1, &G::match_statement}, {8, &G::for_loop},       {3, &G::element_loop},
      {3, &G::while_loop},      {6, &G::jump},           {1, &G::printing},
      {1, &G::assertion},       {2, &G::lending_call},   {1, &G::moving_call},
      {2, &G::stencil},         {5, &G::filling_loops},
  };
  const Context outer = context_;
  context_.depth = static_cast<int>(random_.between(1, std::max(context_.depth, 1)));
  --fuel_;
  const Attempt code = apply_one(kRules);
  const Code chosen = code ? *code : binding().value();
  context_ = outer;
  return in_span(chosen, "");
}

Code Generator::statements(int64_t most) {
  Code code;
  for (int64_t count = random_.between(1, most); count > 0; --count) code += statement();
  return code;
}

/// They end with an update, without which most would be dead code.
Code Generator::nested_statements() {
  const Scope scope(*this);
  --context_.nesting;
  context_.depth = std::max(context_.depth, 2);
  const size_t outer_count = variables_.size();
  Code code = random_.percent(25) ? "" : statements(2);
  if (!code.empty() && variables_.size() == outer_count && random_.percent(60)) return code;
  if (variables_.size() > outer_count) context_.focus = variables_.size() - 1;
  std::vector<Place> targets = places(true);
  std::erase_if(targets, [&](const Place& place) { return place.variable >= outer_count; });
  const std::optional<Place> target = pick_place(targets);
  return target ? code + in_span(update(*target), "") : code;
}

Code Generator::bind(const Type& type, bool is_mutable) {
  const Code value = owned(type);
  const auto access = is_mutable ? Variable::Access::Owned : Variable::Access::Shared;
  return fill("$0 $1 = $2;\n",
              {is_mutable ? "var" : "let", declare("v", {.type = type, .access = access}), value});
}

Attempt Generator::binding() {
  const bool is_mutable = random_.percent(35);
  return bind(any_type(), is_mutable);
}

Attempt Generator::extent_binding() {
  const int64_t mask = random_.pick({1, 3, 7, 31});
  const Code value = small_number(mask);
  return fill("let $0 = $1;\n",
              {declare("n", {.type = {I64}, .range = Extent{"", 0, mask, true}}), value});
}

/// The new value often reads the old one, perhaps where it is about to be written.
Code Generator::update(const Place& target) {
  const Scope scope(*this);
  const Place part = room(target.type) >= 1 && random_.percent(40) ? target : part_of(target);
  if (!context_.focus || random_.percent(60)) context_.focus = target.variable;
  const Type& type = part.type;
  if (type.is_number() && random_.percent(40)) {
    const char* sign =
        type.is_real() ? random_.pick({"+", "-", "*"}) : random_.pick({"+", "-", "*", "^"});
    return fill("$0 $1= $2;\n", {part.code, sign, broadcastable(type)});
  }
  const bool fills = part.code.ends_with(']') && random_.percent(10);
  return fill("$0 = $1;\n", {part.code, owned(fills ? type.element() : type)});
}

Attempt Generator::assignment() {
  const std::optional<Place> target = pick_place(places(true));
  return target ? Attempt(update(*target)) : std::nullopt;
}

/// An old value that must survive an update.
Attempt Generator::snapshot() {
  const std::optional<Place> target = pick_place(places(true));
  if (!target) return std::nullopt;
  const Place part = part_of(*target);
  const std::string name = declare("old", {.type = part.type});
  return in_span(fill("let $0 = copy($1);\n", {name, part.code}), "") +
         in_span(update(*target), "");
}

Attempt Generator::exchange() {
  std::vector<Place> candidates = places(true);
  const std::optional<Place> first = pick_place(candidates);
  if (!first || room(first->type) < 1) return std::nullopt;
  std::erase_if(candidates, [&](const Place& other) {
    return other.type != first->type || other.code == first->code;
  });
  const std::optional<Place> second = pick_place(candidates);
  if (!second) return bind(first->type, true);
  const Code next = random_.percent(50) ? owned(first->type) : fill("copy($0)", {second->code});
  return fill("let $0 = copy($1);\n$1 = $3;\n$2 = $0;\n",
              {fresh_name("t"), first->code, second->code, next});
}

Attempt Generator::branch() {
  if (context_.nesting <= 0) return std::nullopt;
  const Code code = fill("if $0 {\n$1}", {condition(), nested_statements()});
  return code + (random_.percent(50) ? "\n" : fill(" else {\n$0}\n", {nested_statements()}));
}

Attempt Generator::match_statement() {
  if (context_.nesting <= 0) return std::nullopt;
  return match_on([&] { return fill("{\n$0}", {nested_statements()}); }) + "\n";
}

Attempt Generator::for_loop() {
  if (context_.nesting <= 0) return std::nullopt;
  const Scope scope(*this);
  int64_t most = room();
  for (const Place& place : places(true))
    most = std::min(most, std::max<int64_t>(room(place.type), 4));
  Extent first = Extent::of(random_.percent(80) ? 0 : random_.between(1, 2));
  Extent end = any_extent(most);
  if (random_.percent(35)) end = {small_number(7), 0, 7, true};
  if (random_.percent(15)) first = {small_number(3), 0, 3, true};
  context_.in_loop = true;
  return fill("for $0 in $1..$2 {\n$3}\n",
              {declare_index(first, end), first.text, end.text, nested_statements()});
}

/// Walks along an axis of a tensor that it changes.
Attempt Generator::element_loop() {
  const std::optional<Place> target = pick_place(places(true));
  if (context_.nesting <= 0 || !target || target->type.rank() == 0) return std::nullopt;
  const Extent end = random_.pick(target->type.shape);
  if (end.most > room()) return std::nullopt;
  const Scope scope(*this);
  context_.in_loop = true;
  context_.focus = target->variable;
  return fill("for $0 in 0..$1 {\n$2$3}\n",
              {declare_index(Extent::of(0), end), end.text,
               random_.percent(30) ? nested_statements() : "", in_span(update(*target), "")});
}

/// Nothing else can change the counter, so the loop ends.
Attempt Generator::while_loop() {
  if (context_.nesting <= 0) return std::nullopt;
  const Scope scope(*this);
  const int64_t mask = room() > 50 ? 7 : 3;
  context_.repeats *= mask;
  const std::string counter = declare("w", {.type = {I64}});
  Code test =
      fill("$0 < $1", {counter, random_.percent(50) ? small_number(mask) : std::to_string(mask)});
  if (random_.percent(50)) test += " && " + condition();
  context_.in_loop = true;
  return fill("var $0 = 0i64;\nwhile $1 {\n$0 += 1;\n$2}\n", {counter, test, nested_statements()});
}

Attempt Generator::jump() {
  Code leave;
  if (context_.result && (!context_.in_loop || random_.percent(50))) {
    leave = "return " + owned(Type(*context_.result));
  } else if (context_.in_loop) {
    leave = random_.pick({"break", "continue"});
  } else {
    return std::nullopt;
  }
  return fill(
      "if $0 {\n$1$2;\n}\n",
      {condition(), random_.percent(30) ? in_span(assignment().value_or(""), "") : "", leave});
}

Attempt Generator::printing() {
  const Type type = any_type();
  if (!context_.can_print || type.weight() * context_.repeats > 500) return std::nullopt;
  return fill("print(\"$0 {}\", $1);\n", {fresh_name("line"), expression(type)});
}

Attempt Generator::assertion() {
  if (daring_ > 0) return fill("assert($0 || $1);\n", {condition(), condition()});
  return fill("assert(popcount($0 | 1) != $1 - 4);\n", {scalar(I64), small_number(3)});
}

}  // namespace kera::fuzz
