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
std::string format_value(const TypeTable& types, const Value& value,
                         std::optional<int> precision = {});
/// One `print`, of a well-formed format with the right number of values.
std::string format_line(const TypeTable& types, std::string_view format,
                        std::span<const Value> values);

}  // namespace kera
