// The tokens as the parser sees them: no trivia, but the facts of layout that guide recovery.
// A correct program parses the same whatever its layout.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "syntax/kind.h"
#include "syntax/lexer.h"

namespace kera::syntax {

struct InputToken {
  static constexpr uint32_t kUnmatched = UINT32_MAX;

  Kind kind = Kind::End;
  bool starts_line = false;
  /// The token and the next read like the start of an item, such as `fn name`.
  bool starts_item = false;
  /// The lexer has reported it.
  bool has_errors = false;
  /// Between the boundaries around this token, some bracket has no partner.
  bool is_amid_unbalanced = false;
  /// Grows from one line with tokens to the next.
  uint32_t line = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
  /// Of the token's line, in bytes.
  uint32_t indentation = 0;
  /// For a bracket of any shape, the index of the other of its pair.
  uint32_t partner = kUnmatched;

  bool is_matched() const { return partner != kUnmatched; }
  bool lacks_partner() const { return (is_opener(kind) || is_closer(kind)) && !is_matched(); }
  /// An item in the first column is believed even where brackets are still open.
  bool is_boundary() const {
    return kind == Kind::End || (starts_item && starts_line && indentation == 0);
  }
};

/// The last is an End.
std::vector<InputToken> prepare_input(std::string_view text, std::span<const Token> tokens);

}  // namespace kera::syntax
