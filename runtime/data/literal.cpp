#include "runtime/data/literal.h"

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "runtime/data/input_error.h"
#include "runtime/data/text.h"

namespace kera::data {
namespace {

constexpr int kDeepestNesting = 600;
constexpr std::string_view kWordEnds = " \t\r\n,:[]{}()\"'/";

class Parser {
 public:
  Parser(std::string_view text, TextPool& pool) : text_(text), pool_(pool) {}

  Literal document() {
    Literal root = value(0);
    skip_space();
    if (!at_end()) fail("expected the end of the value");
    return root;
  }

 private:
  bool at_end() const { return at_ == text_.size(); }
  uint32_t column() const { return static_cast<uint32_t>(at_ - line_start_ + 1); }

  [[noreturn]] void fail(std::string_view expectation) const {
    const std::string_view rest = text_.substr(at_, text_.find_first_of("\r\n", at_) - at_);
    bad_input("line {}, column {}: {}, found {}", line_, column(), expectation,
              rest.empty() ? std::string(at_end() ? "the end" : "a line end") : excerpt(rest));
  }

  bool take(std::string_view token) {
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  void advance() {
    if (text_[at_++] != '\n') return;
    ++line_;
    line_start_ = at_;
  }

  void skip_space() {
    while (!at_end()) {
      const char c = text_[at_];
      if (c == ' ' || c == '\t' || c == '\r' || c == '\n') {
        advance();
      } else if (take("//")) {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (take("/*")) {
        for (; !take("*/"); advance()) {
          if (at_end()) fail("expected `*/`");
        }
      } else {
        return;
      }
    }
  }

  Literal value(int depth) {
    skip_space();
    if (depth > kDeepestNesting) bad_input("values nest more than {} deep", kDeepestNesting);
    Literal literal{.kind = Literal::Kind::List, .line = line_, .column = column()};
    if (take("[")) {
      items(literal, "]", depth);
    } else if (take("(")) {
      items(literal, ")", depth);
    } else if (take("{")) {
      literal.kind = Literal::Kind::Object;
      items(literal, "}", depth);
      check_keys(literal);
    } else {
      literal = atom();
      // That is how a result is printed.
      if (literal.kind == Literal::Kind::Word && text_.substr(at_).starts_with('('))
        fail("a variant with a payload is written as `{Call: [1.0]}`");
    }
    return literal;
  }

  void items(Literal& container, std::string_view close, int depth) {
    for (skip_space(); !take(close); skip_space()) {
      if (container.kind == Literal::Kind::Object) {
        container.items.push_back(atom());
        skip_space();
        if (!take(":")) fail("expected `:`");
      }
      container.items.push_back(value(depth + 1));
      skip_space();
      if (take(close)) return;
      if (!take(",")) fail(fmt::format("expected `,` or `{}`", close));
    }
  }

  static void check_keys(const Literal& object) {
    std::unordered_set<std::string_view> keys;
    for (size_t i = 0; i < object.items.size(); i += 2) {
      const Literal& key = object.items[i];
      if (keys.insert(key.text).second) continue;
      bad_input("line {}, column {}: {} is given twice", key.line, key.column, excerpt(key.text));
    }
  }

  Literal atom() {
    Literal literal{.kind = Literal::Kind::String, .line = line_, .column = column()};
    if (take("\"") || take("'")) {
      literal.text = string(text_.substr(at_ - 1, 1));
      return literal;
    }
    literal.kind = Literal::Kind::Word;
    literal.text = text_.substr(at_, text_.find_first_of(kWordEnds, at_) - at_);
    if (literal.text.empty()) fail("expected a value");
    at_ += literal.text.size();
    return literal;
  }

  std::string_view string(std::string_view quote) {
    const size_t start = at_;
    std::string decoded;
    while (!take(quote)) {
      if (at_end() || text_[at_] == '\n') fail("expected the closing quote");
      if (take("\\")) {
        append_utf8(decoded, escape());
      } else {
        decoded += text_[at_++];
      }
    }
    const std::string_view written = text_.substr(start, at_ - 1 - start);
    return decoded == written ? written : pool_.keep(std::move(decoded));
  }

  char32_t escape() {
    constexpr std::string_view kLetters = "\"'\\/bfnrt";
    constexpr std::string_view kMeanings = "\"'\\/\b\f\n\r\t";
    for (size_t i = 0; i < kLetters.size(); ++i) {
      if (take(kLetters.substr(i, 1))) return kMeanings[i];
    }
    if (!take("u")) fail("expected an escape after `\\`");
    const char32_t unit = code_unit();
    if (unit < 0xD800 || unit >= 0xE000) return unit;
    const char32_t pair = take("\\u") ? from_surrogates(unit, code_unit()) : 0;
    if (pair == 0) fail("expected both halves of a surrogate pair");
    return pair;
  }

  char32_t code_unit() {
    const std::string_view digits = text_.substr(at_, 4);
    uint32_t unit = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16).ptr;
    if (end - digits.data() != 4) fail("expected four hexadecimal digits");
    at_ += 4;
    return unit;
  }

  std::string_view text_;
  TextPool& pool_;
  size_t at_ = 0;
  size_t line_start_ = 0;
  uint32_t line_ = 1;
};

}  // namespace

const Literal* Literal::find(std::string_view key) const {
  for (size_t i = 0; kind == Kind::Object && i < items.size(); i += 2) {
    if (items[i].text == key) return &items[i + 1];
  }
  return nullptr;
}

Literal parse_literal(std::string_view text, TextPool& pool) {
  return Parser(text, pool).document();
}

}  // namespace kera::data
