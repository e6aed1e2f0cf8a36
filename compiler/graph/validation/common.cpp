// Checks on the text that a graph carries.
#include "graph/validation/common.h"

#include "base/printable.h"
#include "base/utf8.h"

namespace kera::validation {

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const CodePoint next = decode_utf8(text);
    if (!next.is_valid()) return false;
    text.remove_prefix(next.length);
  }
  return true;
}

bool is_name(std::string_view text) { return !text.empty() && printable(text) == text; }

}  // namespace kera::validation
