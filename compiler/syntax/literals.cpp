#include "syntax/literals.h"

#include <algorithm>
#include <utility>

#include "base/utf8.h"
#include "syntax/names.h"

namespace kera::syntax {
namespace {

constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }

/// 16 for what is not a digit in any base.
constexpr int digit_value(char c) {
  if (is_digit(c)) return c - '0';
  return lower(c) >= 'a' && lower(c) <= 'f' ? lower(c) - 'a' + 10 : 16;
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

 protected:
  char peek(size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  std::string_view text_;
  size_t at_ = 0;
};

class NumberScanner : Scanner {
 public:
  using Scanner::Scanner;

  NumberLiteral scan() {
    const int base = prefix();
    if (digits(base) == 0) fail(base == 2 ? "`0b` needs binary digits" : "`0x` needs digits");
    if (base == 2 && digits(10) > 0) fail("a binary number has only the digits 0 and 1");
    if (base != 2) fraction_and_exponent(base);
    suffix(base);
    number_.length = at_;
    return std::move(number_);
  }

 private:
  void fail(std::string reason) {
    if (number_.error.empty()) number_.error = std::move(reason);
  }

  int prefix() {
    const char mark = peek() == '0' ? lower(peek(1)) : '\0';
    // `0bf16` is a zero with a suffix.
    if (mark != 'x' && (mark != 'b' || peek(2) == 'f')) return 10;
    number_.digits = {'0', mark};
    at_ = 2;
    return mark == 'x' ? 16 : 2;
  }

  size_t digits(int base) {
    const size_t before = number_.digits.size();
    for (; peek() == '_' || digit_value(peek()) < base; ++at_) {
      if (peek() != '_') number_.digits += peek();
    }
    return number_.digits.size() - before;
  }

  void fraction_and_exponent(int base) {
    if (peek() == '.' && peek(1) != '.') {
      number_.is_float = true;
      number_.digits += text_[at_++];
      if (digits(base) == 0) number_.digits += '0';
    }
    const char mark = base == 16 ? 'p' : 'e';
    if (lower(peek()) != mark) {
      if (base == 16 && number_.is_float) fail("a hexadecimal float needs an exponent, as `p0`");
      return;
    }
    number_.is_float = true;
    number_.digits += mark;
    ++at_;
    if (peek() == '+' || peek() == '-') number_.digits += text_[at_++];
    if (digits(10) == 0) fail("the exponent has no digits");
  }

  void suffix(int base) {
    const size_t begin = at_;
    while (at_ < text_.size()) {
      const CodePoint next = decode_utf8(text_.substr(at_));
      const bool second_point = peek() == '.' && is_digit(peek(1)) && number_.is_float;
      if (!continues_name(next.value) && !second_point) break;
      at_ += next.length;
    }
    if (at_ == begin) return;
    const std::string word(text_.substr(begin, at_ - begin));
    const ScalarKind kind = scalar_kind_named(word).value_or(ScalarKind::Bool);
    if (kind == ScalarKind::Bool) {
      fail("`" + word + "` is not a numeric type, so it cannot end a number");
    } else if (number_.is_float && !is_float(kind)) {
      fail("a float cannot have the integer suffix `" + word + "`");
    } else if (base == 16 && !number_.is_float && is_float(kind)) {
      fail("a hexadecimal integer takes only integer suffixes");
    } else {
      number_.suffix = kind;
    }
  }

  NumberLiteral number_;
};

class Unescaper : Scanner {
 public:
  using Scanner::Scanner;

  StringLiteral run() {
    for (at_ = 1; at_ < text_.size();) {
      const char c = text_[at_++];
      if (c == '\\') {
        escape();
      } else if (c != '\r') {
        string_.value += c;
      }
    }
    return std::move(string_);
  }

 private:
  void fail(std::string reason) { string_.errors.push_back({begin_, at_, std::move(reason)}); }

  void escape() {
    begin_ = at_ - 1;
    const char c = peek();
    if (at_ < text_.size()) at_ += decode_utf8(text_.substr(at_)).length;
    switch (c) {
      case 'n': string_.value += '\n'; break;
      case 'r': string_.value += '\r'; break;
      case 't': string_.value += '\t'; break;
      case '0': string_.value += '\0'; break;
      case '\\':
      case '\'':
      case '"': string_.value += c; break;
      case 'x': ascii_escape(); break;
      case 'u': unicode_escape(); break;
      case '\r':
      case '\n': at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); break;
      default: fail("unknown escape; a backslash itself is written `\\\\`");
    }
  }

  /// The value of up to `most` hexadecimal digits, and how many there were.
  std::pair<char32_t, int> hexadecimal(int most) {
    char32_t value = 0;
    int count = 0;
    for (; count < most && digit_value(peek()) < 16; ++count) {
      value = (value * 16) + digit_value(text_[at_++]);
      while (most > 2 && peek() == '_') ++at_;
    }
    return {value, count};
  }

  void ascii_escape() {
    const auto [value, count] = hexadecimal(2);
    if (count == 2 && value < 0x80) {
      string_.value += static_cast<char>(value);
    } else {
      fail("`\\x` takes two hexadecimal digits, up to 7F");
    }
  }

  bool eat(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }

  void unicode_escape() {
    const bool opened = eat('{');
    const auto [value, count] = hexadecimal(6);
    if (!opened || count == 0 || !eat('}')) {
      fail("`\\u` takes one to six hexadecimal digits in braces, as `\\u{e9}`");
    } else if (!is_unicode_scalar(value)) {
      fail("no Unicode character has this number");
    } else {
      string_.value += encode_utf8(value);
    }
  }

  StringLiteral string_;
  size_t begin_ = 0;
};

}  // namespace

NumberLiteral scan_number(std::string_view text) { return NumberScanner(text).scan(); }

std::optional<NumberLiteral> non_finite_number(std::string_view word) {
  if (!word.starts_with("inf") && !word.starts_with("nan")) return std::nullopt;
  const std::optional<ScalarKind> suffix = scalar_kind_named(word.substr(3));
  if (word.size() > 3 && !(suffix && is_float(*suffix))) return std::nullopt;
  return NumberLiteral{word.size(), true, std::string(word.substr(0, 3)), suffix};
}

StringLiteral unescape(std::string_view token) {
  token.remove_suffix(1);
  return Unescaper(token).run();
}

}  // namespace kera::syntax
