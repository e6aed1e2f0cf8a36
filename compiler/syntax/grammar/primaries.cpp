// The expressions that operators apply to.
#include "syntax/grammar/grammar.h"

namespace kera::syntax::grammar {
namespace {

bool is_literal(Kind kind) {
  return kind == Kind::Integer || kind == Kind::Float || kind == Kind::NonFinite ||
         kind == Kind::String || kind == Kind::True || kind == Kind::False;
}

Kind tensor(Parser& p) {
  const size_t mistakes = p.mistakes();
  bool is_first = true;
  bool is_comprehension = false;
  list(p, Kind::LeftBracket, [&] {
    // Recovery may have skipped the `for`.
    is_comprehension |= p.mistakes() != mistakes && p.peek(1) == Kind::In;
    if (!is_comprehension) {
      expression(p);
      is_comprehension = is_first && p.eat(Kind::For);
    }
    if (is_comprehension) generator(p, Context::Anywhere);
    if (is_first && p.at(Kind::Semicolon) && p.peek(2) == Kind::RightBracket) {
      p.unexpected("`,` or `]`").help("to repeat a value, write `full([N], value)`");
    }
    is_first = false;
  });
  return is_comprehension ? Kind::ComprehensionExpr : Kind::TensorExpr;
}

Kind closure(Parser& p, Context context) {
  if (!p.eat(Kind::OrOr)) {
    list(p, Kind::Pipe, [&] {
      const Marker parameter = p.start();
      pattern(p);
      if (p.eat(Kind::Colon)) type(p);
      p.finish(parameter, Kind::Member);
    });
  }
  if (p.at(Kind::Arrow)) {
    result_type(p);
    block(p);
  } else {
    expression(p, context);
  }
  return Kind::ClosureExpr;
}

Kind missing(Parser& p) {
  if (p.at(Kind::Dot) && p.peek(1) == Kind::Integer && p.is_joined(1)) {
    p.fail(Code::InvalidNumber, p.span(2), "a number starts with a digit")
        .suggest("write", p.span(), "0.");
  }
  p.expected("an expression");
  return Kind::MissingExpr;
}

Kind primary_contents(Parser& p, Context context) {
  switch (p.peek()) {
    case Kind::Identifier:
      if (p.current().is_boundary()) return missing(p);
      p.bump();
      return Kind::NameExpr;
    case Kind::LeftParen:
      return list(p, Kind::LeftParen, [&] { expression(p); }).is_tuple() ? Kind::TupleExpr
                                                                         : Kind::ParenExpr;
    case Kind::LeftBracket: return tensor(p);
    case Kind::Pipe:
    case Kind::OrOr: return closure(p, context);
    case Kind::Break: p.bump(); return Kind::BreakExpr;
    case Kind::Continue: p.bump(); return Kind::ContinueExpr;
    case Kind::Return:
      p.bump();
      if (starts_expression(p.peek())) expression(p, context);
      return Kind::ReturnExpr;
    default: return missing(p);
  }
}

}  // namespace

bool starts_expression(Kind kind) {
  switch (kind) {
    case Kind::Identifier:
    case Kind::Minus:
    case Kind::Bang:
    case Kind::Ampersand:
    case Kind::Pipe:
    case Kind::OrOr:
    case Kind::If:
    case Kind::Match:
    case Kind::For:
    case Kind::While:
    case Kind::Break:
    case Kind::Continue:
    case Kind::Return: return true;
    default: return is_literal(kind) || is_opener(kind);
  }
}

Marker literal(Parser& p) {
  const Marker marker = p.start();
  p.bump();
  return p.finish(marker, Kind::LiteralExpr);
}

Marker primary(Parser& p, Context context) {
  if (is_literal(p.peek())) return literal(p);
  if (at_block_like(p)) return block_like(p);
  const Marker marker = p.start();
  return p.finish(marker, primary_contents(p, context));
}

}  // namespace kera::syntax::grammar
