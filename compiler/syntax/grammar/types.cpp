// Types, paths and patterns.
#include "syntax/grammar/grammar.h"

namespace kera::syntax::grammar {
namespace {

/// Tells `(f32, i64)` from the size `(N + 1) * 2`.
bool at_tuple_type(const Parser& p) {
  if (!p.current().is_matched()) return false;
  const size_t close = p.current().partner;
  for (size_t i = p.position() + 1; i < close; ++i) {
    const InputToken& token = p.token(i);
    if (token.kind == Kind::Comma) return true;
    if (is_opener(token.kind) && token.is_matched()) i = token.partner;
  }
  return close == p.position() + 1;
}

/// A bare name could be either a type or a size; it is read as a type, and the checker decides.
bool at_type_argument(const Parser& p) {
  if (p.at(Kind::LeftParen)) return at_tuple_type(p);
  if (!p.at(Kind::Identifier)) return p.at(Kind::Fn);
  size_t ahead = 1;
  while (p.peek(ahead) == Kind::Dot && is_word(p.peek(ahead + 1))) ahead += 2;
  const Kind next = p.peek(ahead);
  return next == Kind::Comma || next == Kind::Greater || next == Kind::Less ||
         next == Kind::LeftBracket;
}

Kind element_type(Parser& p) {
  switch (p.peek()) {
    case Kind::Identifier:
      path(p);
      if (p.at(Kind::Less)) generic_arguments(p);
      return Kind::NamedType;
    case Kind::LeftParen:
      return list(p, Kind::LeftParen, [&] { type(p); }).is_tuple() ? Kind::TupleType
                                                                   : Kind::ParenType;
    case Kind::Fn:
      if (p.current().starts_item) break;
      p.bump();
      list(p, Kind::LeftParen, [&] { type(p); });
      result_type(p);
      return Kind::FunctionType;
    case Kind::LeftBracket:
      p.unexpected("a type").help("a tensor's type is written as `f32[M, N]`");
      break;
    case Kind::Ampersand:
      p.unexpected("a type").help("only a function's parameter can be `&mut`");
      break;
    default: break;
  }
  p.expected("a type");
  return Kind::MissingType;
}

void literal_pattern(Parser& p) {
  if (!p.at(Kind::Minus)) {
    literal(p);
    return;
  }
  const Marker negation = p.start();
  p.bump();
  if (p.at(Kind::Integer)) {
    literal(p);
  } else {
    p.expected("an integer");
  }
  p.finish(negation, Kind::UnaryExpr);
}

Kind pattern_contents(Parser& p) {
  const auto members = [&] { return list(p, Kind::LeftParen, [&] { pattern(p); }); };
  switch (p.peek()) {
    case Kind::Identifier:
      if (p.peek(1) != Kind::Dot && p.peek(1) != Kind::ColonColon && p.peek(1) != Kind::LeftParen) {
        p.bump();
        return Kind::NamePattern;
      }
      path(p);
      if (p.at(Kind::LeftParen)) members();
      return Kind::VariantPattern;
    case Kind::LeftParen: return members().is_tuple() ? Kind::TuplePattern : Kind::ParenPattern;
    case Kind::Minus:
    case Kind::Integer:
    case Kind::True:
    case Kind::False: literal_pattern(p); return Kind::LiteralPattern;
    case Kind::Float:
    case Kind::String:
      p.unexpected("a pattern").help("only integers and `bool`s can be matched as literals");
      return Kind::MissingPattern;
    default: name(p, "a name or a pattern"); return Kind::MissingPattern;
  }
}

}  // namespace

Marker type(Parser& p) {
  const Parser::Nesting nesting(p);
  const Marker element = p.start();
  p.finish(element, element_type(p));
  if (!p.at(Kind::LeftBracket)) return element;

  const Marker tensor = p.precede(element);
  if (p.peek(1) == Kind::RightBracket) {
    p.report(Code::UnexpectedToken, p.span(2), "a tensor needs at least one extent")
        .help("declare a size, as in `fn f<N>(x: f32[N])`");
  }
  // As a head, so that `f32[N {` lacks a bracket rather than starts a struct literal.
  list(p, Kind::LeftBracket, [&] { expression(p, Context::Head); });
  if (p.eat(Kind::At)) name(p, "`host`, `device`, `pinned` or `unified`");
  return p.finish(tensor, Kind::TensorType);
}

void result_type(Parser& p) {
  if (!p.at(Kind::Arrow)) return;
  const Marker marker = p.start();
  p.bump();
  type(p);
  p.finish(marker, Kind::ResultType);
}

void generic_arguments(Parser& p) {
  const Marker marker = p.start();
  list(p, Kind::Less, [&] {
    if (at_type_argument(p)) {
      type(p);
    } else {
      size_expression(p);
    }
  });
  p.finish(marker, Kind::GenericArgumentList);
}

void path(Parser& p) {
  const Marker marker = p.start();
  name(p, "a name");
  while (p.at(Kind::Dot) || (p.at(Kind::ColonColon) && is_word(p.peek(1)))) {
    dot(p);
    word(p, "a name");
  }
  p.finish(marker, Kind::Path);
}

void dot(Parser& p) {
  if (p.at(Kind::ColonColon)) {
    p.report(Code::ForeignSyntax, p.span(), "the parts of a name are joined by `.`, not `::`")
        .suggest("write", p.span(), ".");
  }
  p.bump_as(Kind::Dot);
}

Marker pattern(Parser& p) {
  const Parser::Nesting nesting(p);
  const Marker marker = p.start();
  return p.finish(marker, pattern_contents(p));
}

}  // namespace kera::syntax::grammar
