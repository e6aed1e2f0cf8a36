// What a cell of a table holds, going by its text alone.
#pragma once

#include <cstdint>
#include <string_view>

namespace kera::data {

enum class Content : uint8_t {
  Empty,
  /// A number as Kera writes one, or a truth value.
  Value,
  /// A date or a time of day.
  Date,
  /// Words, a ticker or a code.
  Name,
  /// What may be a value that is missing, mistyped or decorated: `n/a`, `1O`, `$5`, `EUR 5`.
  Doubtful,
};

Content content_of(std::string_view cell);

/// Whether a cell of a header is surely a name, rather than a value that is mistyped or missing.
bool is_label(std::string_view cell);

/// `Total`, `Subtotal`, `Grand total:` or `East Total`. Quick enough to ask of every row.
bool names_total(std::string_view cell);

}  // namespace kera::data
