// The spelling of numbers and strings. The lexer asks where they end and what is wrong with them,
// and lowering asks what they say.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/scalar.h"

namespace kera::syntax {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

struct NumberLiteral {
  /// The bytes it takes in the source, suffix included.
  size_t length = 0;
  /// Written with a point or an exponent, or as `inf` or `nan`.
  bool is_float = false;
  /// Without underscores or suffix, and with a digit after any point.
  std::string digits;
  std::optional<ScalarKind> suffix;
  /// Empty if it is well formed.
  std::string error;
};

/// `text` starts with a digit.
NumberLiteral scan_number(std::string_view text);
/// `inf` or `nan`, alone or with a float suffix, if `word` is that.
std::optional<NumberLiteral> non_finite_number(std::string_view word);

struct BadEscape {
  size_t begin = 0;
  size_t end = 0;
  std::string reason;
};

struct StringLiteral {
  /// Line ends are LF, however the file has them.
  std::string value;
  std::vector<BadEscape> errors;
};

/// `token` includes both quotes; the offsets of errors count from the first.
StringLiteral unescape(std::string_view token);

}  // namespace kera::syntax
