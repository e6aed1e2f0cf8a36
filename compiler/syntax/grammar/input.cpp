#include "syntax/grammar/input.h"

#include <algorithm>

namespace kera::syntax {
namespace {

std::vector<InputToken> without_trivia(std::string_view text, std::span<const Token> tokens) {
  std::vector<InputToken> input;
  input.reserve(tokens.size() + 1);
  uint32_t offset = 0;
  uint32_t line = 0;
  uint32_t line_start = 0;
  uint32_t indentation = 0;
  bool starts_line = true;
  for (const Token& token : tokens) {
    const uint32_t end = offset + token.length;
    if (token.kind == Kind::ByteOrderMark) {
      line_start = end;
    } else if (!is_trivia(token.kind)) {
      if (starts_line) {
        indentation = offset - line_start;
        ++line;
      }
      input.push_back({.kind = token.kind,
                       .starts_line = starts_line,
                       .has_errors = token.has_errors,
                       .line = line,
                       .begin = offset,
                       .end = end,
                       .indentation = indentation});
      starts_line = false;
    } else if (const size_t last = text.substr(offset, token.length).find_last_of("\r\n");
               last != std::string_view::npos) {
      line_start = offset + static_cast<uint32_t>(last) + 1;
      starts_line = true;
    }
    offset = end;
  }
  input.push_back({.starts_line = true, .line = line + 1, .begin = offset, .end = offset});
  return input;
}

bool starts_item(std::string_view text, const InputToken& token, Kind next) {
  switch (token.kind) {
    case Kind::Pub: return is_item_keyword(next);
    case Kind::Extern: return next == Kind::Fn;
    case Kind::Identifier:
      return next == Kind::String && text.substr(token.begin, token.end - token.begin) == "test";
    default: return is_item_keyword(token.kind) && next == Kind::Identifier;
  }
}

Kind opener_of(Kind closer) {
  if (closer == Kind::RightBrace) return Kind::LeftBrace;
  return closer == Kind::RightParen ? Kind::LeftParen : Kind::LeftBracket;
}

/// Braces are trusted most: a `}` abandons any `(` or `[` still open, but a `)` or `]` abandons
/// only a few of the other shape, and never a `{`.
void pair_with_opener(std::vector<InputToken>& input, std::vector<uint32_t>& open,
                      uint32_t closer) {
  constexpr size_t kMostAbandoned = 4;
  const Kind wanted = opener_of(input[closer].kind);
  if (wanted == Kind::LeftBrace) {
    while (!open.empty() && input[open.back()].kind != wanted) open.pop_back();
  }
  for (size_t depth = 1; depth <= std::min(open.size(), kMostAbandoned + 1); ++depth) {
    const uint32_t opener = open[open.size() - depth];
    if (input[opener].kind == wanted) {
      input[opener].partner = closer;
      input[closer].partner = opener;
      open.resize(open.size() - depth);
      return;
    }
    if (input[opener].kind == Kind::LeftBrace) return;
  }
}

void mark_unbalanced(std::span<InputToken> input) {
  size_t first = 0;
  bool is_unbalanced = false;
  for (size_t i = 0; i < input.size(); ++i) {
    if (input[i].is_boundary()) {
      for (; first < i; ++first) input[first].is_amid_unbalanced = is_unbalanced;
      is_unbalanced = false;
    }
    is_unbalanced |= input[i].lacks_partner();
  }
}

}  // namespace

std::vector<InputToken> prepare_input(std::string_view text, std::span<const Token> tokens) {
  std::vector<InputToken> input = without_trivia(text, tokens);
  std::vector<uint32_t> open;
  for (uint32_t i = 0; i + 1 < input.size(); ++i) {
    InputToken& token = input[i];
    const bool is_field = i > 0 && input[i - 1].kind == Kind::Dot && !token.starts_line;
    token.starts_item = !is_field && starts_item(text, token, input[i + 1].kind);
    if (token.is_boundary()) open.clear();
    if (is_opener(token.kind)) open.push_back(i);
    if (is_closer(token.kind)) pair_with_opener(input, open, i);
  }
  mark_unbalanced(input);
  return input;
}

}  // namespace kera::syntax
