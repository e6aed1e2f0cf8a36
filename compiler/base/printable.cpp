#include "base/printable.h"

#include <fmt/core.h>

#include "base/utf8.h"

namespace kera {

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const CodePoint c = decode_utf8(text);
    if (!c.is_valid()) {
      shown += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    } else if (c.value == '\n' || c.value == '\t') {
      shown += c.value == '\n' ? "\\n" : "\\t";
    } else if (is_unsafe_to_show(c.value)) {
      shown += fmt::format("\\u{{{:x}}}", uint32_t{c.value});
    } else {
      shown += text.substr(0, c.length);
    }
    text.remove_prefix(c.length);
  }
  return shown;
}

}  // namespace kera
