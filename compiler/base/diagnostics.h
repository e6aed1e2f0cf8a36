// What the front end tells the user about a program it rejects.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/source.h"

namespace kera {

enum class Code : uint16_t {
#define KERA_DIAGNOSTIC(name, code, explanation) name,
#include "base/check_codes.def"
#include "base/syntax_codes.def"
#undef KERA_DIAGNOSTIC
};

struct CodeInfo {
  Code code;
  /// The enumerator: "UnterminatedString".
  std::string_view name;
  /// "E0004".
  std::string_view number;
  /// What `kera check --explain` prints.
  std::string_view explanation;
};

/// In the order of the enumeration.
std::span<const CodeInfo> all_codes();
inline const CodeInfo& info_of(Code code) { return all_codes()[static_cast<size_t>(code)]; }
inline std::string_view code_name(Code code) { return info_of(code).name; }
inline std::string_view code_number(Code code) { return info_of(code).number; }

inline constexpr size_t kCodeCount =
    std::initializer_list<Code>{
#define KERA_DIAGNOSTIC(name, code, explanation) Code::name,
#include "base/check_codes.def"
#include "base/syntax_codes.def"
#undef KERA_DIAGNOSTIC
    }
        .size();

struct Label {
  Span span;
  std::string text;
};

/// Replacing `span` with `replacement` would cure the error.
struct Fix {
  std::string title;
  Span span;
  std::string replacement;
};

struct Diagnostic {
  Code code{};
  Span span;
  std::string message;
  /// Shown under `span`.
  std::string caption;
  std::vector<Label> notes;
  std::string advice;
  std::optional<Fix> fix;

  Diagnostic& label(std::string text) {
    caption = std::move(text);
    return *this;
  }
  Diagnostic& note(Span where, std::string text) {
    notes.push_back({where, std::move(text)});
    return *this;
  }
  Diagnostic& help(std::string text) {
    advice = std::move(text);
    return *this;
  }
  Diagnostic& suggest(std::string title, Span where, std::string replacement) {
    fix = Fix{std::move(title), where, std::move(replacement)};
    return *this;
  }
};

class Diagnostics {
 public:
  Diagnostic& error(Code code, Span span, std::string message) {
    return all_.emplace_back(Diagnostic{code, span, std::move(message)});
  }
  size_t count() const { return all_.size(); }
  const std::deque<Diagnostic>& all() const { return all_; }
  bool has_errors() const { return !all_.empty(); }
  /// Puts all but the earliest `first` in source order.
  void sort_from(size_t first);

 private:
  std::deque<Diagnostic> all_;
};

/// For a terminal: the message, the source lines with their labels, then the help and the fix.
std::string render(const SourceMap& sources, const Diagnostic& diagnostic, bool colour = false);

}  // namespace kera
