// Which characters make a name, and when two names are the same.
#pragma once

#include <string>
#include <string_view>

namespace kera::syntax {

/// A letter or `_`.
bool starts_name(char32_t c);
/// Also a digit, a combining mark or connecting punctuation.
bool continues_name(char32_t c);

/// `name` in NFC; unchanged if it is not valid UTF-8.
std::string normalise_name(std::string_view name);

}  // namespace kera::syntax
