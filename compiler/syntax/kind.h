// One enumeration for the tokens and the nodes of the syntax tree.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kera::syntax {

enum class Kind : uint8_t {
#define KERA_TOKEN(name, description) name,
#define KERA_PUNCTUATION(name, spelling) name,
#define KERA_KEYWORD(name, spelling) name,
#define KERA_CONTEXTUAL(name, spelling) name,
#define KERA_NODE(name) name,
#include "syntax/kinds.def"
};

constexpr bool is_trivia(Kind k) { return k <= Kind::BlockComment; }
constexpr bool is_token(Kind k) { return k < Kind::SourceFile; }
constexpr bool is_word(Kind k) { return k >= Kind::Identifier && is_token(k); }
constexpr bool is_assignment(Kind k) { return k >= Kind::Equal && k <= Kind::ShiftRightEqual; }
constexpr bool is_item(Kind k) { return k >= Kind::FunctionItem && k < Kind::MissingType; }
constexpr bool is_type(Kind k) { return k >= Kind::MissingType && k < Kind::MissingPattern; }
constexpr bool is_pattern(Kind k) { return k >= Kind::MissingPattern && k < Kind::MissingExpr; }
constexpr bool is_expression(Kind k) { return k >= Kind::MissingExpr; }

constexpr bool is_opener(Kind k) {
  return k == Kind::LeftParen || k == Kind::LeftBracket || k == Kind::LeftBrace;
}
constexpr bool is_closer(Kind k) {
  return k == Kind::RightParen || k == Kind::RightBracket || k == Kind::RightBrace;
}

constexpr bool is_item_keyword(Kind kind) {
  return kind == Kind::Fn || kind == Kind::Const || kind == Kind::Struct || kind == Kind::Enum ||
         kind == Kind::Import || kind == Kind::Extern;
}

/// An expression that ends a statement at its closing brace.
constexpr bool is_block_like(Kind k) { return k >= Kind::BlockExpr && k <= Kind::WhileExpr; }

/// The enumerator, such as "LeftParen".
std::string_view name_of(Kind kind);
/// Empty unless the kind has one spelling.
std::string_view spelling_of(Kind kind);
/// For messages: "`(`", "a name".
std::string describe(Kind kind);

std::optional<Kind> keyword_named(std::string_view word);
/// The longest punctuation that `text` starts with.
std::optional<Kind> leading_punctuation(std::string_view text);

}  // namespace kera::syntax
