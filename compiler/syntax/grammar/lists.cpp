// Names, and lists in brackets, with recovery at each comma.
#include <fmt/core.h>

#include "syntax/grammar/grammar.h"

namespace kera::syntax::grammar {
namespace {

Kind closer_of(Kind open) {
  switch (open) {
    case Kind::LeftParen: return Kind::RightParen;
    case Kind::LeftBracket: return Kind::RightBracket;
    case Kind::LeftBrace: return Kind::RightBrace;
    case Kind::Less: return Kind::Greater;
    default: return open;
  }
}

bool is_unclosed(const InputToken& opener) {
  return is_opener(opener.kind) && !opener.is_matched();
}

void missing_comma(Parser& p, size_t opener) {
  const InputToken& open = p.token(opener);
  const bool element_follows = is_word(p.peek()) || starts_expression(p.peek());
  if (is_unclosed(open)) {
    unclosed(p, opener);
  } else if (p.current().starts_line && element_follows && open.is_matched()) {
    p.report(Code::UnexpectedToken, p.gap(), "expected `,`").suggest("add", p.gap(), ",");
  } else {
    p.expected(fmt::format("`,` or {}", describe(closer_of(open.kind))));
  }
}

/// Goes on after the element that began at `first`, if the list's end is known.
bool resume_in_list(Parser& p, size_t opener, size_t first) {
  const InputToken& open = p.token(opener);
  if (!open.is_matched() || p.position() > open.partner) return false;
  // After a bracket that is never closed, there is no telling whose a comma is.
  bool trusts_commas = true;
  for (size_t i = first; i < p.position(); ++i) trusts_commas &= !is_unclosed(p.token(i));
  p.resume_at(p.search([&](size_t i) {
    return i >= open.partner || (trusts_commas && p.token(i).kind == Kind::Comma);
  }));
  return true;
}

}  // namespace

ListShape separated(Parser& p, Kind open, const std::function<bool()>& element) {
  ListShape shape;
  const size_t opener = p.position();
  if (!p.expect(open)) return shape;
  const Kind close = closer_of(open);
  while (!p.eat(close)) {
    if (is_unclosed(p.token(opener)) && (p.at(Kind::End) || p.current().starts_item)) {
      unclosed(p, opener);
      break;
    }
    const size_t first = p.position();
    const bool needs_comma = element();
    ++shape.count;
    if (needs_comma && !p.failed() && !p.at(close) && !p.at(Kind::Comma)) missing_comma(p, opener);
    if (p.failed() && !resume_in_list(p, opener, first)) break;
    shape.has_comma |= p.eat(Kind::Comma);
  }
  return shape;
}

ListShape list(Parser& p, Kind open, const std::function<void()>& element) {
  return separated(p, open, [&] {
    element();
    return true;
  });
}

void unclosed(Parser& p, size_t opener) {
  const Kind open = p.token(opener).kind;
  if (p.is_excused(opener)) p.fail_silently();
  const Kind close = closer_of(open);
  p.fail(Code::UnclosedBracket, p.gap(), fmt::format("expected {}", describe(close)))
      .note(p.span_at(opener), fmt::format("to close this {}", describe(open)));
}

void name(Parser& p, std::string_view what) {
  if (p.eat(Kind::Identifier)) return;
  const bool is_reserved = is_word(p.peek()) && !p.current().starts_line;
  Diagnostic& diagnostic = p.expected(what);
  if (is_reserved)
    diagnostic.help(fmt::format("`{}` is reserved: only a field may have that name", p.text()));
}

void word(Parser& p, std::string_view what) {
  if (is_word(p.peek()) && !p.current().is_boundary()) {
    p.bump_as(Kind::Identifier);
  } else {
    p.expected(what);
  }
}

}  // namespace kera::syntax::grammar
