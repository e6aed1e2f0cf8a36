// Writing JSON. Results arrive already as text, with digits that no library may round again.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kera::cli {

/// The text of one value.
class Json {
 public:
  Json() = default;
  /// Bytes that are not UTF-8 become U+FFFD.
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(std::integral auto value) : text_(std::to_string(value)) {}
  /// It is finite.
  Json(double value);
  Json(const std::vector<Json>& items);
  static Json verbatim(std::string text);

  const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

template <typename Item>
Json or_null(const std::optional<Item>& item) {
  return item ? Json(*item) : Json();
}

class JsonObject {
 public:
  JsonObject& add(std::string_view key, const Json& value);
  operator Json() const { return Json::verbatim("{" + members_ + "}"); }

 private:
  std::string members_;
};

}  // namespace kera::cli
