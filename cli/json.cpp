#include "cli/json.h"

#include <fmt/core.h>

#include "base/utf8.h"

namespace kera::cli {

Json::Json(std::string_view text) : text_("\"") {
  while (!text.empty()) {
    const CodePoint c = decode_utf8(text);
    if (c.value == '"' || c.value == '\\') text_ += '\\';
    if (c.value == '\n') {
      text_ += "\\n";
    } else if (c.value < ' ') {
      text_ += fmt::format("\\u{:04x}", uint32_t{c.value});
    } else {
      text_ += c.is_valid() ? text.substr(0, c.length) : "\uFFFD";
    }
    text.remove_prefix(c.length);
  }
  text_ += '"';
}

Json::Json(double value) : text_(fmt::format("{}", value)) {}

Json::Json(const std::vector<Json>& items) : text_("[") {
  for (const Json& item : items) text_.append(text_.size() > 1 ? ", " : "").append(item.text_);
  text_ += ']';
}

Json Json::verbatim(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

JsonObject& JsonObject::add(std::string_view key, const Json& value) {
  members_.append(members_.empty() ? "" : ", ").append(Json(key).text());
  members_.append(": ").append(value.text());
  return *this;
}

}  // namespace kera::cli
