// Stepping through UTF-8 that may not be valid.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kera {

struct CodePoint {
  static constexpr char32_t kInvalid = 0xFFFFFFFF;
  char32_t value = kInvalid;
  /// In bytes; 1 for an invalid byte.
  uint32_t length = 1;

  bool is_valid() const { return value != kInvalid; }
};

/// The first code point of `text`, which is not empty. Overlong forms and surrogates are invalid.
CodePoint decode_utf8(std::string_view text);
std::string encode_utf8(char32_t value);

constexpr bool is_unicode_scalar(char32_t c) { return c <= 0x10FFFF && (c < 0xD800 || c > 0xDFFF); }

/// Unicode's Bidi_Control: these can make text read differently from how it parses.
constexpr bool is_bidirectional_control(char32_t c) {
  return c == 0x061C || c == 0x200E || c == 0x200F || (c >= 0x202A && c <= 0x202E) ||
         (c >= 0x2066 && c <= 0x2069);
}

/// Whether it could steer a terminal, or make a line read differently.
constexpr bool is_unsafe_to_show(char32_t c) {
  return c < ' ' || (c >= 0x7F && c < 0xA0) || is_bidirectional_control(c);
}

}  // namespace kera
