// What the front end tells the user about a program it rejects.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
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

enum class Severity : uint8_t { Error, Warning };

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
  Severity severity = Severity::Error;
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

 private:
  std::deque<Diagnostic> all_;
};

}  // namespace kera
