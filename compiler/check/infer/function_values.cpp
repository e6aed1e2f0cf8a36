// Closures, and the names that can be passed in their place.
#include <fmt/core.h>

#include "check/infer/exhaustive.h"
#include "check/infer/inference.h"

namespace kera::check {
namespace {

/// Whether the name can stand for a closure that calls it.
bool can_be_passed(const Meaning& meaning) {
  if (meaning.kind == Meaning::BuiltinFunction) {
    return meaning.builtin->form == Form::Elementwise || meaning.builtin->form == Form::Extremum;
  }
  return meaning.is_function() || meaning.kind == Meaning::Scalar ||
         meaning.kind == Meaning::TypeParameter;
}

}  // namespace

void Inference::pass_function(ExprId id, TypeId wanted) {
  const Meaning& meaning = unit_.meaning(id);
  const Span span = unit_.span(id);
  const Scoped current(current_, id);
  if (syntax_[id].kind == ExprKind::Closure) {
    closure(id, wanted);
  } else if (can_be_passed(meaning)) {
    const Scoped pure(pure_context_, std::string_view("a function that is passed as a value"));
    const Scoped no_axis(axis_, ExprId());
    Operands arguments;
    for (const TypeId member : types_[wanted].members) arguments.push_back({{}, span, member});
    const TypeId result = arguments.back().type;
    arguments.pop_back();
    const TypeId given = apply(id, arguments, span);
    if (is_error(given)) give_up();
    require({.span = span, .type = given}, result);
  } else {
    const TypeId given =
        meaning.kind == Meaning::Local ? unit_.locals[meaning.index].type : value(id);
    if (is_error(given)) give_up();
    require({.span = span, .type = given}, wanted);
  }
  record(id, wanted);
}

void Inference::closure(ExprId id, TypeId wanted) {
  const ast::Expr& node = syntax_[id];
  std::vector<TypeId> members = types_[wanted].members;
  if (members.size() != node.patterns.size() + 1) {
    fail(Code::ArgumentCount, node.span,
         fmt::format("this closure has {}, but {} is expected",
                     counted(node.patterns.size(), "parameter"), unifier_.describe(wanted)));
    members.assign(node.patterns.size() + 1, types_.error);
  }
  const auto agree = [&](ast::TypeId written, TypeId type) {
    if (written) require({.span = syntax_[written].span, .type = annotation(written)}, type);
  };
  for (size_t i = 0; i < node.patterns.size(); ++i) {
    agree(node.types[i], members[i]);
    pattern(node.patterns[i], members[i]);
    if (!unit_.facts(current_).failed && find_unmatched(unit_, {&node.patterns[i], 1}).unmatched) {
      fail(Code::NotExhaustive, syntax_[node.patterns[i]].span, "this pattern may not match");
    }
  }
  agree(node.type, members.back());
  const Scoped pure(pure_context_, std::string_view("a closure"));
  const Scoped result(result_, members.back());
  expect(node.operands[0], result_);
}

}  // namespace kera::check
