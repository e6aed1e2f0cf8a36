#include "syntax/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/utf8.h"
#include "syntax/literals.h"
#include "syntax/names.h"

namespace kera::syntax {
namespace {

constexpr bool is_space(char c) {
  return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f' || c == '\v';
}

/// What word processors, web pages and input methods put in place of ASCII.
std::optional<std::string> plain_form(char32_t c) {
  if (c == 0x00A0 || c == 0x202F || c == 0x3000 || (c >= 0x2000 && c <= 0x200A)) return " ";
  if (c == 0xFEFF || c == 0x00AD || c == 0x2060 || (c >= 0x200B && c <= 0x200D)) return "";
  if (c == 0x2212 || (c >= 0x2010 && c <= 0x2015)) return "-";
  if (c >= 0xFF01 && c <= 0xFF5E) return encode_utf8(c - 0xFF01 + '!');
  switch (c) {
    case U'×':
    case U'·': return "*";
    case U'÷': return "/";
    case U'≤': return "<=";
    case U'≥': return ">=";
    case U'≠': return "!=";
    case U'→': return "->";
    default: return std::nullopt;
  }
}

class Lexer {
 public:
  Lexer(std::string_view text, FileId file, Diagnostics& diagnostics)
      : text_(text), file_(file), diagnostics_(diagnostics) {}

  std::vector<Token> run() {
    std::vector<Token> tokens;
    tokens.reserve(text_.size() / 2);
    while (at_ < text_.size()) {
      begin_ = at_;
      has_errors_ = false;
      const Kind kind = token();
      if (!is_trivia(kind)) previous_ = kind;
      tokens.push_back({kind, has_errors_, static_cast<uint32_t>(at_ - begin_)});
    }
    return tokens;
  }

 private:
  char peek(size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  std::string_view rest() const { return text_.substr(at_); }
  std::string_view lexeme() const { return text_.substr(begin_, at_ - begin_); }
  size_t line_end() const { return std::min(text_.find_first_of("\r\n", at_), text_.size()); }
  Span span(size_t begin, size_t end) const {
    return {file_, static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
  }
  Diagnostic& error(Code code, size_t begin, size_t end, std::string message) {
    has_errors_ = true;
    return diagnostics_.error(code, span(begin, end), std::move(message));
  }

  Kind token() {
    if (at_ == 0) {
      if (const std::optional<Kind> kind = encoding_mark()) return *kind;
    }
    const char c = peek();
    if (is_space(c)) return whitespace();
    if (is_digit(c)) return number();
    if (c == '"') return string();
    if (c == '/' && peek(1) == '/') return line_comment();
    if (c == '/' && peek(1) == '*') return block_comment();
    if (c == '#' && !attribute_follows()) return hash_comment();
    if (starts_name(decode_utf8(rest()).value)) return word();
    if (const std::optional<Kind> kind = leading_punctuation(rest())) {
      at_ += spelling_of(*kind).size();
      return *kind;
    }
    return unknown();
  }

  std::optional<Kind> encoding_mark() {
    if (text_.starts_with(kByteOrderMark)) {
      at_ = kByteOrderMark.size();
      return Kind::ByteOrderMark;
    }
    // A comment may hold any character.
    const bool is_comment = text_.starts_with("//") || text_.starts_with("/*");
    const bool is_wide = text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF") ||
                         (!is_comment && text_.substr(0, 4).find('\0') != std::string_view::npos);
    if (!is_wide) return std::nullopt;
    error(Code::InvalidUtf8, 0, 0, "this file is UTF-16 or binary, not UTF-8")
        .help("save it as UTF-8");
    at_ = text_.size();
    return Kind::Unknown;
  }

  Kind whitespace() {
    for (; is_space(peek()); ++at_) {
      if (peek() == '\r') check_carriage_return(at_);
    }
    return Kind::Whitespace;
  }

  /// One is enough to report: the cure is the same for all.
  void check_carriage_return(size_t at) {
    const char next = at + 1 < text_.size() ? text_[at + 1] : '\n';
    if (next == '\n' || next == '\r' || std::exchange(saw_carriage_return_, true)) return;
    error(Code::StrayCarriageReturn, at, at + 1, "a carriage return without a line feed")
        .help("save the file with LF or CRLF line ends");
  }

  /// Reports what even a comment or a string may not hold, from the token's start to here.
  void check_contents() {
    bool saw_invalid = false;
    bool saw_control = false;
    for (size_t at = begin_; at < at_; ++at) {
      if (text_[at] == '\r') check_carriage_return(at);
      if ((text_[at] & 0x80) == 0) continue;
      const CodePoint c = decode_utf8(text_.substr(at));
      if (!c.is_valid() && !std::exchange(saw_invalid, true)) {
        error(Code::InvalidUtf8, at, at + 1,
              fmt::format("the byte 0x{:02X} is not valid UTF-8", static_cast<uint8_t>(text_[at])))
            .help("save the file as UTF-8");
      } else if (is_bidirectional_control(c.value) && !std::exchange(saw_control, true)) {
        error(Code::BidirectionalControl, at, at + c.length,
              fmt::format("bidirectional control character U+{:04X}", uint32_t{c.value}))
            .suggest("remove it", span(at, at + c.length), "");
      }
      at += c.length - 1;
    }
  }

  Kind line_comment() {
    at_ = line_end();
    check_contents();
    const bool documents = lexeme().starts_with("///") && !lexeme().starts_with("////");
    return documents ? Kind::DocComment : Kind::LineComment;
  }

  Kind block_comment() {
    size_t depth = 0;
    do {
      const bool opens = peek() == '/' && peek(1) == '*';
      const bool closes = peek() == '*' && peek(1) == '/';
      if (opens) ++depth;
      if (closes) --depth;
      at_ += opens || closes ? 2 : 1;
    } while (depth > 0 && at_ < text_.size());
    check_contents();
    if (depth == 0) return Kind::BlockComment;
    error(Code::UnterminatedComment, begin_, begin_ + 2, "this comment is never closed")
        .help("end it with `*/`; comments nest, so each `/*` inside needs its own");
    return Kind::Unknown;
  }

  bool attribute_follows() const {
    const size_t next = text_.find_first_not_of(" \t", at_ + 1);
    return next != std::string_view::npos && text_[next] == '[';
  }

  Kind hash_comment() {
    error(Code::UnexpectedCharacter, at_, at_ + 1, "`#` does not start a comment")
        .suggest("write", span(at_, at_ + 1), "//");
    return line_comment();
  }

  Kind word() {
    while (at_ < text_.size()) {
      const CodePoint c = decode_utf8(rest());
      if (!continues_name(c.value)) break;
      at_ += c.length;
    }
    if (non_finite_number(lexeme())) return Kind::NonFinite;
    return keyword_named(lexeme()).value_or(Kind::Identifier);
  }

  Kind number() {
    // `t.0.1` is two fields, not a field and a float.
    if (previous_ == Kind::Dot) {
      while (is_digit(peek())) ++at_;
      return Kind::Integer;
    }
    NumberLiteral literal = scan_number(rest());
    at_ += literal.length;
    if (!literal.error.empty()) error(Code::InvalidNumber, begin_, at_, std::move(literal.error));
    return literal.is_float ? Kind::Float : Kind::Integer;
  }

  /// Whether a string that has run over a line end can be believed to close at `quote`. If not,
  /// that quote opens another string, and the first lacks its end.
  bool ends_plausibly(size_t quote) const {
    const size_t next = text_.find_first_not_of(" \t", quote + 1);
    return next == std::string_view::npos ||
           std::string_view(",;)]}{/\r\n").find(text_[next]) != std::string_view::npos;
  }

  std::optional<size_t> closing_quote() {
    bool spans_lines = false;
    size_t at = begin_ + 1;
    for (; at < text_.size() && text_[at] != '"'; ++at) {
      if (text_[at] == '\\') {
        at += text_.substr(at + 1, 2) == "\r\n" ? 2 : 1;
      } else if (text_[at] == '\n') {
        if (begin_ < searched_in_vain_) return std::nullopt;
        spans_lines = true;
      }
    }
    if (at < text_.size() && (!spans_lines || ends_plausibly(at))) return at;
    searched_in_vain_ = at;
    return std::nullopt;
  }

  Kind string() {
    const std::optional<size_t> quote = closing_quote();
    at_ = quote ? *quote + 1 : line_end();
    check_contents();
    if (!quote) {
      error(Code::UnterminatedString, begin_, at_, "this string is never closed")
          .help("end it with `\"`");
      return Kind::Unknown;
    }
    for (BadEscape& bad : unescape(lexeme()).errors) {
      error(Code::InvalidEscape, begin_ + bad.begin, begin_ + bad.end, std::move(bad.reason));
    }
    return Kind::String;
  }

  /// A string in single or typographic quotes is one mistake, not two.
  bool misquoted_string() {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kQuotes{
        {{"'", "'"}, {"“", "”"}, {"‘", "’"}, {"„", "“"}}};
    constexpr size_t kLongest = 500;
    for (const auto& [open, close] : kQuotes) {
      if (!rest().starts_with(open)) continue;
      std::string_view body = rest().substr(open.size(), kLongest);
      body = body.substr(0, body.find('\n'));
      if (body.find(close) == std::string_view::npos) continue;
      body = body.substr(0, body.find(close));
      at_ += open.size() + body.size() + close.size();
      error(Code::UnexpectedCharacter, begin_, at_, "a string goes in straight double quotes")
          .suggest("write", span(begin_, at_), fmt::format("\"{}\"", body));
      return true;
    }
    return false;
  }

  Kind unknown() {
    if (misquoted_string()) return Kind::Unknown;
    const CodePoint first = decode_utf8(rest());
    do {
      at_ += first.length;
    } while (at_ < text_.size() && decode_utf8(rest()).value == first.value);
    check_contents();
    if (has_errors_) return Kind::Unknown;

    const bool is_printable = first.value > ' ' && first.value < 0x7F;
    Diagnostic& diagnostic =
        error(Code::UnexpectedCharacter, begin_, at_,
              is_printable ? fmt::format("unexpected character `{}`", text_[begin_])
                           : fmt::format("unexpected character U+{:04X}", uint32_t{first.value}));
    if (first.value == '?') diagnostic.help("a choice is written `if c { a } else { b }`");
    const std::optional<std::string> plain = plain_form(first.value);
    if (!plain) return Kind::Unknown;
    if (*plain == " ") {
      diagnostic.suggest("use plain spaces", diagnostic.span,
                         std::string(lexeme().size() / first.length, ' '));
      return Kind::Whitespace;
    }
    diagnostic.suggest(plain->empty() ? "remove it" : "write", diagnostic.span, *plain);
    return Kind::Unknown;
  }

  std::string_view text_;
  FileId file_;
  Diagnostics& diagnostics_;
  size_t at_ = 0;
  size_t begin_ = 0;
  bool has_errors_ = false;
  Kind previous_ = Kind::End;
  bool saw_carriage_return_ = false;
  /// No string that opens before here closes on a later line; remembered to keep lexing linear.
  size_t searched_in_vain_ = 0;
};

}  // namespace

std::vector<Token> lex(std::string_view text, FileId file, Diagnostics& diagnostics) {
  return Lexer(text, file, diagnostics).run();
}

}  // namespace kera::syntax
