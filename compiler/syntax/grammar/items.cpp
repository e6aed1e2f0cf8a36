// A file and its items.
#include <fmt/core.h>

#include "syntax/grammar/grammar.h"

namespace kera::syntax::grammar {
namespace {

void generic_parameters(Parser& p) {
  if (!p.at(Kind::Less)) return;
  const Marker all = p.start();
  list(p, Kind::Less, [&] {
    const Marker parameter = p.start();
    name(p, "the name of a size or a type parameter");
    if (p.eat(Kind::Colon)) name(p, "`Float`, `Int`, `Num` or `Any`");
    p.finish(parameter, Kind::GenericParameter);
  });
  p.finish(all, Kind::GenericParameterList);
}

void passing(Parser& p) {
  if (p.at(Kind::Ampersand)) {
    const Span ampersand = p.span();
    p.bump();
    if (p.eat_contextual(Kind::Mut)) return;
    p.report(Code::ForeignSyntax, ampersand, "a parameter is borrowed without `&`")
        .suggest("remove it", ampersand, "");
  } else if (p.peek(1) == Kind::Identifier || p.peek(1) == Kind::LeftParen ||
             p.peek(1) == Kind::Fn) {
    p.eat_contextual(Kind::Own);
  }
}

void parameter(Parser& p) {
  name(p, "a parameter's name");
  p.expect(Kind::Colon);
  passing(p);
  type(p);
}

void field(Parser& p) {
  if (p.at(Kind::Pub) && is_word(p.peek(1))) {
    p.report(Code::ForeignSyntax, p.span(), "a `pub struct` exports all of its fields")
        .suggest("remove it", p.span(), "");
    p.bump();
  }
  word(p, "a field's name");
  p.expect(Kind::Colon);
  type(p);
}

void members(Parser& p, Kind open, void (*member)(Parser&)) {
  const Marker all = p.start();
  list(p, open, [&] {
    const Marker one = p.start();
    member(p);
    p.finish(one, Kind::Member);
  });
  p.finish(all, Kind::MemberList);
}

void effects(Parser& p) {
  if (!p.at_word("uses")) return;
  const Marker all = p.start();
  p.bump_as(Kind::Uses);
  do {
    name(p, "an effect, such as `console`");
  } while (p.eat(Kind::Comma) && p.at(Kind::Identifier));
  p.finish(all, Kind::EffectList);
}

void signature(Parser& p) {
  name(p, "the function's name");
  generic_parameters(p);
  members(p, Kind::LeftParen, parameter);
  result_type(p);
  effects(p);
}

void semicolon(Parser& p) {
  if (p.eat(Kind::Semicolon)) return;
  if (p.current().starts_line) {
    p.fail(Code::UnexpectedToken, p.gap(), "expected `;`").suggest("add", p.gap(), ";");
  } else {
    p.unexpected("`;`");
  }
}

Kind function(Parser& p) {
  p.bump_as(Kind::Fn);
  signature(p);
  body(p);
  return Kind::FunctionItem;
}

Kind extern_function(Parser& p) {
  p.bump();
  p.expect(Kind::Fn);
  signature(p);
  semicolon(p);
  return Kind::ExternItem;
}

Kind constant(Parser& p) {
  p.bump_as(Kind::Const);
  name(p, "the constant's name");
  if (p.eat(Kind::Colon)) type(p);
  p.expect(Kind::Equal);
  expression(p);
  semicolon(p);
  return Kind::ConstantItem;
}

Kind structure(Parser& p) {
  p.bump();
  name(p, "the struct's name");
  generic_parameters(p);
  members(p, Kind::LeftBrace, field);
  return Kind::StructItem;
}

Kind enumeration(Parser& p) {
  p.bump();
  name(p, "the enum's name");
  generic_parameters(p);
  const Marker all = p.start();
  list(p, Kind::LeftBrace, [&] {
    const Marker variant = p.start();
    word(p, "a variant's name");
    if (p.at(Kind::LeftParen)) list(p, Kind::LeftParen, [&] { type(p); });
    p.finish(variant, Kind::Variant);
  });
  p.finish(all, Kind::VariantList);
  return Kind::EnumItem;
}

Kind test(Parser& p) {
  p.bump_as(Kind::Test);
  if (!p.eat(Kind::String)) p.expected("the test's name, as a string");
  body(p);
  return Kind::TestItem;
}

Kind import(Parser& p) {
  p.bump();
  path(p);
  if (p.eat_contextual(Kind::As)) name(p, "a name for the module");
  semicolon(p);
  return Kind::ImportItem;
}

/// Reads what was plainly meant as an item, so that its uses find its name.
Kind misspelt_item(Parser& p) {
  const auto replace_with = [&](const char* keyword) {
    p.report(Code::ForeignSyntax, p.span(),
             fmt::format("this item must start with `{}`, not `{}`", keyword, p.text()))
        .suggest("write", p.span(), keyword);
  };
  const bool names_something = is_word(p.peek()) && p.peek(1) == Kind::Identifier;
  if (names_something && (p.peek(2) == Kind::LeftParen || p.peek(2) == Kind::Less)) {
    replace_with("fn");
    return function(p);
  }
  if (names_something && (p.peek(2) == Kind::Colon || p.peek(2) == Kind::Equal)) {
    replace_with("const");
    return constant(p);
  }
  p.unexpected("`fn`, `const`, `struct`, `enum`, `test` or `import`");
  return Kind::Skipped;
}

Kind item_after_visibility(Parser& p) {
  switch (p.peek()) {
    case Kind::Fn: return function(p);
    case Kind::Extern: return extern_function(p);
    case Kind::Const: return constant(p);
    case Kind::Struct: return structure(p);
    case Kind::Enum: return enumeration(p);
    case Kind::Import: return import(p);
    default: return p.at_word("test") ? test(p) : misspelt_item(p);
  }
}

void item(Parser& p) {
  const Marker marker = p.start();
  attributes(p);
  const Span visibility = p.span();
  if (p.eat(Kind::Pub) && (p.at(Kind::Import) || p.at_word("test"))) {
    p.report(Code::UnexpectedToken, visibility, fmt::format("`{}` cannot be `pub`", p.text()))
        .suggest("remove it", visibility, "");
  }
  p.finish(marker, item_after_visibility(p));
}

/// After a mistake that closed an item too early, the rest of its body ends in a spare `}`.
bool at_rest_of_body(const Parser& p) {
  const size_t stop = p.search(
      [&](size_t i) { return p.token(i).starts_item || p.token(i).kind == Kind::RightBrace; });
  return p.token(stop).kind == Kind::RightBrace;
}

/// In the first column the keyword is enough, so that an item without a name is reported too.
bool may_start_item(const Parser& p, size_t index) {
  const InputToken& token = p.token(index);
  const bool is_keyword = token.kind == Kind::Pub || is_item_keyword(token.kind) ||
                          (token.kind == Kind::Identifier && p.text_at(index) == "test");
  return token.starts_item || (is_keyword && token.starts_line && token.indentation == 0);
}

}  // namespace

void attributes(Parser& p) {
  while (p.at(Kind::Hash)) {
    const Marker marker = p.start();
    p.bump();
    p.expect(Kind::LeftBracket);
    name(p, "an attribute, such as `pass`");
    const auto hyphenated_name = [&] {
      word(p, "a name");
      while (p.eat(Kind::Minus)) word(p, "the rest of the name");
    };
    if (p.at(Kind::LeftParen)) list(p, Kind::LeftParen, hyphenated_name);
    p.expect(Kind::RightBracket);
    p.finish(marker, Kind::Attribute);
  }
}

void nested_item(Parser& p) {
  const Parser::Nesting nesting(p);
  const Marker marker = p.start();
  p.report(Code::NestedItem, p.span(), "an item cannot be declared inside a block")
      .help("move it to the top level of the file, or use `let`");
  item(p);
  p.finish(marker, Kind::Skipped);
}

void source_file(Parser& p) {
  const Marker file = p.start();
  bool follows_mistake = false;
  while (!p.at(Kind::End)) {
    const size_t first = p.position();
    const size_t mistakes = p.mistakes();
    p.begin_item();
    if (follows_mistake && at_rest_of_body(p)) {
      p.fail_silently();
    } else {
      item(p);
    }
    if (p.failed()) {
      p.resume_at(p.search([&](size_t i) { return i > first && may_start_item(p, i); }));
    }
    follows_mistake = p.mistakes() != mistakes;
  }
  p.finish(file, Kind::SourceFile);
}

}  // namespace kera::syntax::grammar
