// What a cell of a table holds, going by its text alone.
#pragma once

#include <cstdint>
#include <span>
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

/// `Total`, `Sub-total` or `Grand total:`. Quick enough to ask of every row.
bool names_total(std::string_view cell);

/// `Sum`, `Mean` or `Average`. Above the last row these are as likely to be a ticker or a rating.
bool names_statistic(std::string_view cell);

/// `East Total` or `Total (EUR)`, but also the name of a firm or of a measure.
bool begins_or_ends_with_total(std::string_view cell);

/// Whether its numbers are several years, without a sign, each next to the one before.
bool holds_years(std::span<const std::string_view> cells);

}  // namespace kera::data
