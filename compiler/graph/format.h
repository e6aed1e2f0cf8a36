// The text that `print` writes, and that results are shown as.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/value.h"

namespace kera {

/// Literal text, and then perhaps a `{}` or `{:.3}`.
struct FormatPiece {
  std::string text;
  bool takes_value = false;
  std::optional<int> precision;
};

struct ParsedFormat {
  std::vector<FormatPiece> pieces;
  /// Why the format is malformed; empty if it is not.
  std::string error;
};

ParsedFormat parse_format(std::string_view format);
/// `[1.0, 2.5]`, `(1, true)`, `{x: 1.0, y: 2.0}`, `Call(1.0)`; a str is quoted only inside another
/// value. `precision` is the number of decimals of every float.
std::string format_value(const TypeTable& types, const Value& value,
                         std::optional<int> precision = {});
/// As an argument would be written. Infinities and NaN are strings.
std::string format_json(const TypeTable& types, const Value& value);
/// One `print`, of a well-formed format with the right number of values.
std::string format_line(const TypeTable& types, std::string_view format,
                        std::span<const Value> values);

}  // namespace kera
