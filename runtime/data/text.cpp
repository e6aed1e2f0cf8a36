#include "runtime/data/text.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/source.h"
#include "base/utf8.h"
#include "runtime/data/input_error.h"

namespace kera::data {
namespace {

using namespace std::string_view_literals;

bool is_utf8(std::string_view bytes) {
  constexpr uint64_t kHighBits = 0x8080808080808080;
  for (size_t at = 0; at < bytes.size();) {
    for (uint64_t word = 0; bytes.size() - at > sizeof word; at += sizeof word) {
      std::memcpy(&word, &bytes[at], sizeof word);
      if ((word & kHighBits) != 0) break;
    }
    const int length = std::countl_one(static_cast<uint8_t>(bytes[at++]));
    if (length == 1 || length > 4) return false;
    for (int i = 1; i < length; ++i, ++at) {
      if (at == bytes.size() || !is_continuation_byte(bytes[at])) return false;
    }
  }
  return true;
}

std::string decode_units(std::string_view bytes, size_t width, std::endian order) {
  if (bytes.size() % width != 0) bad_input("the UTF-{} text ends inside a character", 8 * width);
  const auto unit_at = [&](size_t at) {
    char32_t unit = 0;
    for (size_t i = 0; i < width && at < bytes.size(); ++i) {
      const size_t byte = order == std::endian::big ? i : width - 1 - i;
      unit = (unit << 8) | static_cast<uint8_t>(bytes[at + byte]);
    }
    return unit;
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += width) {
    const char32_t pair = from_surrogates(unit_at(at), unit_at(at + width));
    append_utf8(text, pair != 0 ? pair : unit_at(at));
    if (pair != 0) at += width;
  }
  return text;
}

std::string to_utf8(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return decode_units(bytes, 4, std::endian::little);
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return decode_units(bytes, 4, std::endian::big);
  // Without a mark, UTF-16 shows itself by the zero half of an ASCII character.
  if (bytes.starts_with("\xFF\xFE") || bytes.substr(0, 2).find('\0') == 1) {
    return decode_units(bytes, 2, std::endian::little);
  }
  if (bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0')) {
    return decode_units(bytes, 2, std::endian::big);
  }
  return is_utf8(bytes) ? std::move(bytes) : decode_units(bytes, 1, std::endian::little);
}

bool is_packed(std::string_view bytes) {
  return bytes.starts_with("PK\x03\x04") || bytes.starts_with("\x1F\x8B");
}

std::string_view without_marks(std::string_view text) {
  while (text.starts_with("\uFEFF")) text.remove_prefix("\uFEFF"sv.size());
  if (text.ends_with('\x1A')) text.remove_suffix(1);  // The end-of-file mark of DOS.
  return text;
}

}  // namespace

std::string decode_text(std::string bytes) {
  if (is_packed(bytes)) {
    bad_input("this is a compressed file or a workbook, not text; unpack or export it first");
  }
  std::string text = to_utf8(std::move(bytes));
  if (text.find('\0') != std::string::npos) bad_input("this is a binary file, not text");
  const std::string_view bare = without_marks(text);
  if (bare.size() < text.size()) return std::string(bare);
  return text;
}

std::optional<std::string_view> as_plain_text(std::string_view bytes) {
  const bool is_plain =
      !is_packed(bytes) && bytes.find('\0') == std::string_view::npos && is_utf8(bytes);
  return is_plain ? std::optional(without_marks(bytes)) : std::nullopt;
}

void append_utf8(std::string& text, char32_t code_point) {
  text += encode_utf8(is_unicode_scalar(code_point) ? code_point : U'\uFFFD');
}

char32_t from_surrogates(char32_t high, char32_t low) {
  if (high >> 10 != 0xD800 >> 10 || low >> 10 != 0xDC00 >> 10) return 0;
  return 0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string loosely(std::string_view name) {
  std::string loose = lower_case(name);
  std::erase_if(loose, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return loose;
}

std::string_view trimmed(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" "sv, "\t"sv, "\u00A0"sv}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string extension_of(std::string_view path) {
  const size_t dot = path.find_last_of("./");
  return dot == std::string_view::npos || path[dot] != '.' ? "" : lower_case(path.substr(dot));
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 40;
  std::string shown;
  for (const char c : text) {
    if (shown.size() >= kLongest && !is_continuation_byte(c)) return "`" + shown + "...`";
    const auto byte = static_cast<uint8_t>(c);
    shown += byte < ' ' || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return "`" + shown + "`";
}

std::string list_of(std::span<const std::string> names) {
  constexpr size_t kMost = 12;
  std::string list;
  for (const std::string& name : names.first(std::min(names.size(), kMost))) {
    list += (list.empty() ? "" : ", ") + excerpt(name);
  }
  return names.size() > kMost ? list + ", ..." : list;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace kera::data
