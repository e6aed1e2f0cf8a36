// Text as editors and spreadsheets save it, and as messages show it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace kera::data {

/// UTF-8 without a byte-order mark, from UTF-8, UTF-16 or UTF-32; failing those, from Latin-1.
std::string decode_text(std::string bytes);
void append_utf8(std::string& text, char32_t code_point);
/// The code point of a UTF-16 pair, or 0 if the two units are not one.
char32_t from_surrogates(char32_t high, char32_t low);

/// Of ASCII letters.
std::string lower_case(std::string_view text);
/// Without spaces, no-break spaces and tabs at either end.
std::string_view trimmed(std::string_view text);
/// In lower case, with its dot; empty if there is none.
std::string extension_of(std::string_view path);

/// In backquotes, cut short if it is long, and with control characters escaped.
std::string excerpt(std::string_view text);
/// "`a`, `b`, `c`", cut short if there are many.
std::string list_of(std::span<const std::string> names);
/// "1 item", "2 items".
std::string counted(size_t count, std::string_view noun);

}  // namespace kera::data
