// Operators: prefix, postfix and, by precedence climbing, infix.
#include "syntax/grammar/grammar.h"
#include "syntax/precedence.h"

namespace kera::syntax::grammar {
namespace {

struct Infix {
  Kind kind;
  uint32_t tokens = 1;
};

Infix infix_ahead(const Parser& p) {
  if (p.at_word("is")) return {Kind::Is};
  if (!p.at(Kind::Greater)) return {p.peek()};
  const auto joined = [&](size_t ahead, Kind kind) {
    return p.peek(ahead) == kind && p.is_joined(ahead);
  };
  if (joined(1, Kind::Equal)) return {Kind::GreaterEqual, 2};
  if (!joined(1, Kind::Greater)) return {Kind::Greater};
  return joined(2, Kind::Equal) ? Infix{Kind::ShiftRightEqual, 3} : Infix{Kind::ShiftRight, 2};
}

Marker above(Parser& p, Precedence floor, Context context);

/// At a block that cannot be an operand in a head, since nothing of the head could follow it.
bool at_body(const Parser& p) {
  if (!p.at(Kind::LeftBrace) || !p.current().is_matched()) return false;
  const Kind after = p.token(p.current().partner + 1).kind;
  return is_word(after) || is_closer(after) || after == Kind::Semicolon;
}

void range_end(Parser& p, Context context, bool is_optional) {
  if (p.at(Kind::Equal) && p.is_joined(0)) {
    p.report(Code::ForeignSyntax, p.span_at(p.position() - 1, 2), "a range never includes its end")
        .help("write `a..b + 1`");
    p.bump();
  }
  if (context == Context::Head && at_body(p)) p.unexpected("the end of the range");
  if (!is_optional || starts_expression(p.peek())) expression(p, context);
}

void subscript(Parser& p) {
  Marker range;
  if (p.at(Kind::DotDot)) {
    range = p.start();
  } else {
    const Marker begin = expression(p);
    if (p.at(Kind::Colon))
      p.unexpected("`,` or `]`").suggest("a slice is written with", p.span(), "..");
    if (!p.at(Kind::DotDot)) return;
    range = p.precede(begin);
  }
  p.bump();
  range_end(p, Context::Anywhere, true);
  p.finish(range, Kind::RangeExpr);
}

void arguments(Parser& p, Kind open) {
  const Marker all = p.start();
  list(p, open, [&] {
    const Marker argument = p.start();
    const bool is_labelled = is_word(p.peek()) && p.peek(1) == Kind::Colon;
    if (is_labelled) {
      word(p, "a name");
      p.bump();
    }
    if (is_labelled || open == Kind::LeftParen) {
      expression(p);
    } else {
      name(p, "a field's name");
    }
    p.finish(argument, Kind::Argument);
  });
  p.finish(all, Kind::ArgumentList);
}

bool at_struct_fields(Parser& p, Context context) {
  if (context == Context::Anywhere) return true;
  // No statement starts `name:`, so this is no body.
  if (!is_word(p.peek(1)) || p.peek(2) != Kind::Colon || p.peek(1) == Kind::Let) return false;
  p.report(Code::StructLiteralInHead, p.span(), "a struct literal needs parentheses here")
      .help("without them, this `{` would start the body");
  return true;
}

Kind field(Parser& p) {
  dot(p);
  if (!p.eat(Kind::Integer)) word(p, "a field's name or a tuple's index");
  return Kind::FieldExpr;
}

Kind postfix_operator(Parser& p) {
  switch (p.peek()) {
    case Kind::LeftParen: arguments(p, Kind::LeftParen); return Kind::CallExpr;
    case Kind::LeftBrace: arguments(p, Kind::LeftBrace); return Kind::StructExpr;
    case Kind::LeftBracket:
      if (p.peek(1) == Kind::RightBracket) {
        p.report(Code::UnexpectedToken, p.span(2), "expected an index or a slice in the brackets");
      }
      list(p, Kind::LeftBracket, [&] { subscript(p); });
      return Kind::IndexExpr;
    case Kind::ColonColon:
      if (is_word(p.peek(1))) return field(p);
      p.bump();
      generic_arguments(p);
      return Kind::InstantiateExpr;
    default: return field(p);
  }
}

Marker postfix(Parser& p, Marker base, Context context) {
  bool is_path = p.kind_of(base) == Kind::NameExpr;
  while (p.at(Kind::LeftParen) || p.at(Kind::LeftBracket) || p.at(Kind::Dot) ||
         p.at(Kind::ColonColon) ||
         (is_path && p.at(Kind::LeftBrace) && at_struct_fields(p, context))) {
    base = p.precede(base);
    const Kind kind = postfix_operator(p);
    p.finish(base, kind);
    is_path = is_path && (kind == Kind::FieldExpr || kind == Kind::InstantiateExpr);
  }
  return base;
}

Marker prefix(Parser& p, Context context) {
  const Parser::Nesting nesting(p);
  const bool is_borrow = p.at(Kind::Ampersand);
  if (!is_borrow && !p.at(Kind::Minus) && !p.at(Kind::Bang)) {
    return postfix(p, primary(p, context), context);
  }
  const Marker marker = p.start();
  const Span sign = p.span();
  p.bump();
  if (is_borrow && !p.eat_contextual(Kind::Mut)) {
    p.fail(Code::ForeignSyntax, sign, "expected `mut` after `&`")
        .help("an argument is borrowed without `&`; `&mut` lets the callee change it");
  }
  prefix(p, context);
  return p.finish(marker, is_borrow ? Kind::BorrowExpr : Kind::UnaryExpr);
}

/// Operators that other languages have.
void reject_foreign_operator(Parser& p) {
  if (p.at(Kind::Star) && p.peek(1) == Kind::Star && p.is_joined(1)) {
    p.fail(Code::ForeignSyntax, p.span(2), "there is no `**` operator").help("write `pow(x, y)`");
  } else if (p.at_word("as") && p.peek(1) == Kind::Identifier && !p.current().starts_line) {
    p.fail(Code::ForeignSyntax, p.span(2), "there is no `as` operator")
        .help("a conversion is written like a call: `f32(x)`");
  } else if ((p.at_word("and") || p.at_word("or")) && !p.current().starts_line) {
    const bool is_and = p.at_word("and");
    p.fail(Code::ForeignSyntax, p.span(),
           is_and ? "there is no `and` operator" : "there is no `or` operator")
        .suggest("write", p.span(), is_and ? "&&" : "||");
  }
}

Kind right_operand(Parser& p, Kind op, Context context) {
  if (op == Kind::Is) {
    type(p);
    return Kind::IsExpr;
  }
  if (is_assignment(op)) {
    const Parser::Nesting nesting(p);
    expression(p, context);
    return Kind::AssignExpr;
  }
  above(p, precedence_of(op), context);
  return Kind::BinaryExpr;
}

Marker infix(Parser& p, Marker left, Precedence floor, Context context) {
  Precedence previous = Precedence::None;
  while (true) {
    reject_foreign_operator(p);
    const Infix op = infix_ahead(p);
    const Precedence precedence = precedence_of(op.kind);
    if (precedence == Precedence::Comparison && previous == precedence) {
      p.fail(Code::ChainedComparison, p.span(op.tokens), "comparisons cannot be chained")
          .help(
              "join them with `&&`, or for tensors as `(a < b) & (b < c)`; generic arguments are "
              "written `f::<T>(x)`");
    }
    if (precedence <= floor || p.failed()) return left;
    left = p.precede(left);
    p.bump_as(op.kind, op.tokens);
    p.finish(left, right_operand(p, op.kind, context));
    previous = precedence;
  }
}

/// An expression whose operators all bind tighter than `floor`.
Marker above(Parser& p, Precedence floor, Context context) {
  return infix(p, prefix(p, context), floor, context);
}

}  // namespace

Marker expression(Parser& p, Context context) { return above(p, Precedence::None, context); }

Marker statement_expression(Parser& p) {
  if (!at_block_like(p)) return expression(p);
  const Parser::Nesting nesting(p);
  const Marker first = primary(p, Context::Anywhere);
  if (!p.at(Kind::Dot)) return first;
  return infix(p, postfix(p, first, Context::Anywhere), Precedence::None, Context::Anywhere);
}

void size_expression(Parser& p) { above(p, Precedence::Shift, Context::Head); }

void generator(Parser& p, Context context) {
  const Marker marker = p.start();
  name(p, "the name of an index");
  p.expect(Kind::In);
  const Marker range = p.precede(expression(p, context));
  if (p.eat(Kind::DotDot)) {
    range_end(p, context, false);
  } else {
    p.expected("`..`").help("an index runs over a range, such as `0..N`");
  }
  p.finish(range, Kind::RangeExpr);
  p.finish(marker, Kind::Generator);
}

}  // namespace kera::syntax::grammar
