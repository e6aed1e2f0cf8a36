// Blocks, their statements, and the expressions that end in a block.
#include <vector>

#include "syntax/grammar/grammar.h"

namespace kera::syntax::grammar {
namespace {

bool starts_statement(Kind kind) {
  return starts_expression(kind) || kind == Kind::Let || kind == Kind::Var || kind == Kind::Hash;
}

bool starts_binding(const Parser& p, size_t index) {
  const Kind kind = p.token(index).kind;
  const bool is_field = index > 0 && p.token(index - 1).kind == Kind::Dot;
  return (kind == Kind::Let || kind == Kind::Var) && !is_field &&
         p.token(index + 1).kind == Kind::Identifier;
}

void binding(Parser& p) {
  const Marker marker = p.start();
  const Span keywords = p.span(2);
  p.bump();
  if (p.at_word("mut") && p.peek(1) == Kind::Identifier) {
    p.report(Code::ForeignSyntax, keywords, "a mutable name is declared with `var`")
        .suggest("write", keywords, "var");
    p.bump_as(Kind::Mut);
  }
  pattern(p);
  if (p.eat(Kind::Colon)) type(p);
  p.expect(Kind::Equal);
  expression(p);
  p.finish(marker, Kind::LetExpr);
}

void end_statement(Parser& p, bool may_be_value) {
  if (p.eat(Kind::Semicolon)) return;
  const InputToken& next = p.current();
  // At a boundary it is the block's `}` that is missing.
  if (may_be_value && (p.at(Kind::RightBrace) || next.is_boundary())) return;
  const bool is_finished = next.kind == Kind::RightBrace || starts_binding(p, p.position()) ||
                           (next.starts_line && starts_statement(next.kind));
  if (is_finished) {
    p.report(Code::UnexpectedToken, p.gap(), "expected `;`").suggest("add", p.gap(), ";");
  } else {
    p.expected("`;` or an operator");
  }
}

/// Goes on after the statement's `;`, or where the layout or a `let` shows another to begin.
void resume_after_statement(Parser& p, size_t first) {
  const size_t stop = p.search([&](size_t i) {
    const InputToken& token = p.token(i);
    if (token.kind == Kind::Semicolon || token.kind == Kind::RightBrace) return true;
    const bool is_aligned = token.starts_line && token.indentation <= p.token(first).indentation;
    return i > first && (starts_binding(p, i) || (is_aligned && starts_statement(token.kind)));
  });
  p.resume_at(stop);
  p.eat(Kind::Semicolon);
}

void statement(Parser& p) {
  const size_t first = p.position();
  const Marker marker = p.start();
  attributes(p);
  if (p.current().starts_item && !p.current().is_boundary()) {
    nested_item(p);
  } else if (p.at(Kind::Let) || p.at(Kind::Var)) {
    binding(p);
    end_statement(p, false);
  } else if (p.at_word("loop") && p.peek(1) == Kind::LeftBrace) {
    p.report(Code::ForeignSyntax, p.span(), "there is no `loop`")
        .suggest("write", p.span(), "while true");
    p.bump();
    block(p);
  } else if (!starts_expression(p.peek())) {
    p.unexpected("a statement");
  } else if (is_block_like(p.kind_of(statement_expression(p)))) {
    p.eat(Kind::Semicolon);
  } else {
    end_statement(p, true);
  }
  if (p.failed()) resume_after_statement(p, first);
  p.finish(marker, Kind::Statement);
}

/// Ends a head at its `{`, skipping to it after a failure if it can be found.
void end_head(Parser& p) {
  if (p.at(Kind::LeftBrace)) return;
  p.expect(Kind::LeftBrace);
  const size_t stop = p.search([&](size_t i) {
    const InputToken& token = p.token(i);
    const bool is_next_statement = token.starts_line && is_word(token.kind) &&
                                   (token.kind != Kind::Identifier || token.indentation == 0);
    return token.kind == Kind::LeftBrace || token.kind == Kind::RightBrace ||
           token.kind == Kind::Semicolon ||
           (is_closer(token.kind) && token.is_matched() &&
            p.token(token.partner).kind == Kind::LeftBracket) ||
           token.starts_item || is_next_statement;
  });
  if (p.token(stop).kind == Kind::LeftBrace) p.resume_at(stop);
}

/// Loops over `else if`, which may go on for thousands of branches.
Marker if_chain(Parser& p) {
  std::vector<Marker> links;
  bool has_else = false;
  do {
    links.push_back(p.start());
    p.bump();
    expression(p, Context::Head);
    body(p);
    has_else = p.eat(Kind::Else);
  } while (has_else && p.at(Kind::If));
  if (has_else) body(p);
  for (size_t i = links.size(); i-- > 0;) p.finish(links[i], Kind::IfExpr);
  return links.front();
}

Kind match(Parser& p) {
  p.bump();
  expression(p, Context::Head);
  end_head(p);
  separated(p, Kind::LeftBrace, [&] {
    const Marker arm = p.start();
    pattern(p);
    p.expect(Kind::FatArrow);
    const Marker value = statement_expression(p);
    p.finish(arm, Kind::MatchArm);
    return !is_block_like(p.kind_of(value));
  });
  return Kind::MatchExpr;
}

Kind loop(Parser& p) {
  const bool is_for = p.at(Kind::For);
  p.bump();
  if (is_for) {
    generator(p, Context::Head);
  } else {
    expression(p, Context::Head);
  }
  body(p);
  return is_for ? Kind::ForExpr : Kind::WhileExpr;
}

}  // namespace

Marker block(Parser& p) {
  const Marker marker = p.start();
  const size_t opener = p.position();
  if (!p.expect(Kind::LeftBrace)) return p.finish(marker, Kind::MissingExpr);
  while (!p.eat(Kind::RightBrace)) {
    const InputToken& next = p.current();
    if (next.is_boundary() || (next.starts_item && !p.token(opener).is_matched())) {
      unclosed(p, opener);
      // The enclosing blocks lack a brace for the same reason.
      p.lose_track();
      break;
    }
    if (!p.eat(Kind::Semicolon)) statement(p);
  }
  return p.finish(marker, Kind::BlockExpr);
}

void body(Parser& p) {
  end_head(p);
  block(p);
}

bool at_block_like(const Parser& p) {
  const Kind kind = p.peek();
  return kind == Kind::LeftBrace || kind == Kind::If || kind == Kind::Match || kind == Kind::For ||
         kind == Kind::While;
}

Marker block_like(Parser& p) {
  if (p.at(Kind::LeftBrace)) return block(p);
  if (p.at(Kind::If)) return if_chain(p);
  const Marker marker = p.start();
  return p.finish(marker, p.at(Kind::Match) ? match(p) : loop(p));
}

}  // namespace kera::syntax::grammar
