#include "base/utf8.h"

#include <array>
#include <bit>

#include "base/source.h"

namespace kera {
namespace {

/// The first value that needs 2, 3 and 4 bytes.
constexpr std::array<char32_t, 3> kSmallest{0x80, 0x800, 0x10000};

}  // namespace

CodePoint decode_utf8(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const auto length = static_cast<uint32_t>(std::countl_one(lead));
  if (length == 0) return {lead, 1};
  if (length == 1 || length > 4 || length > text.size()) return {};
  char32_t value = lead & (0x7FU >> length);
  for (uint32_t i = 1; i < length; ++i) {
    if (!is_continuation_byte(text[i])) return {};
    value = (value << 6) | (text[i] & 0x3F);
  }
  if (value < kSmallest[length - 2] || !is_unicode_scalar(value)) return {};
  return {value, length};
}

std::string encode_utf8(char32_t value) {
  size_t length = 1;
  for (const char32_t smallest : kSmallest) length += value >= smallest ? 1 : 0;
  std::string bytes(length, '\0');
  for (size_t i = length - 1; i > 0; --i, value >>= 6) {
    bytes[i] = static_cast<char>(0x80 | (value & 0x3F));
  }
  bytes[0] = static_cast<char>(length == 1 ? value : (0xFF00U >> length) | value);
  return bytes;
}

}  // namespace kera
