// Which of a table's columns and rows are data, and the errors for those that could be misread.
#include <algorithm>
#include <span>
#include <utility>

#include "runtime/data/csv_table.h"
#include "runtime/data/input_error.h"
#include "runtime/data/quick_numbers.h"
#include "runtime/data/text.h"

namespace kera::data {
namespace {

bool has_fraction(std::string_view cell) {
  return cell.find_first_of(".,e") != std::string_view::npos;
}

/// Whether the numbers of the first row are at least three, whole and rising, as maturities or the
/// numbers of columns are, and each has only fractions below it.
bool rises_over_fractions(std::span<const Row> rows, size_t width) {
  std::vector<int64_t> numbers;
  for (size_t column = 0; column < width; ++column) {
    const std::string_view cell = rows[0].cells[column];
    if (content_of(cell) != Content::Value) continue;
    int64_t number = 0;
    if (!read_quickly(cell, '.', number) || (!numbers.empty() && number <= numbers.back()))
      return false;
    for (const Row& row : rows.subspan(1)) {
      if (!has_fraction(row.cells[column])) return false;
    }
    numbers.push_back(number);
  }
  return numbers.size() >= 3;
}

}  // namespace

std::vector<Row> CsvTable::first_rows(size_t most) const {
  std::vector<Row> rows;
  for_each_row(whole(), [&](const Row& row) {
    rows.push_back(row);
    return rows.size() < most;
  });
  return rows;
}

std::string_view CsvTable::heading(size_t column) const {
  return column < layout_.header.cells.size() ? layout_.header.cells[column] : "";
}

/// Dates, tickers and the margin of a sheet are no part of a matrix. Numbers that may not be one
/// either are an error.
void CsvTable::leave_out_text(const std::vector<Tally>& tallies) {
  const bool has_header = !layout_.header.cells.empty();
  std::vector<bool> is_left_out(layout_.width);
  for (const Tally& tally : tallies) {
    const bool is_margin =
        has_header && heading(tally.column).empty() && tally[Content::Empty] == rows_;
    is_left_out[tally.column] = tally.is_text() || is_margin;
  }
  if (std::ranges::count(is_left_out, false) > 0) {
    std::erase_if(layout_.fields, [&](const CsvField& field) { return is_left_out[field.column]; });
  }
  if (!has_header || layout_.fields.size() == 1) return;
  for (const CsvField& field : layout_.fields) {
    const std::string name = loosely(heading(field.column));
    if (name.empty()) {
      bad_cell(layout_.header.number, field.column,
               "the cell is empty, so the column may be a saved index; name it or remove it");
    }
    if (name != "date" && name != "unnamed:0") continue;
    bad_cell(layout_.header.number, field.column,
             excerpt(heading(field.column)) +
                 " may be the rows' labels or a part of the data; rename it or remove it");
  }
}

/// A label that every row has is a category, as in a table of national statistics.
void CsvTable::check_for_summaries(const std::vector<Totals>& totals, const Row& last) const {
  const auto refuse = [](int64_t row, size_t column, std::string_view label) {
    bad_cell(row, column,
             excerpt(label) + " suggests a summary of other rows; remove the row, or rename it");
  };
  if (rows_ < 2) return;
  const Row top = first_rows(1).at(0);
  for (const auto& [column, count, first_row, first] : totals) {
    if (count > 0 && count < rows_) refuse(first_row, column, first);
    const std::string_view label = last.cells[column];
    if (label == top.cells[column]) continue;
    // Later columns are more often notes.
    const bool is_leading = column == totals[0].column;
    if (names_total(label) || names_statistic(label) ||
        (is_leading && begins_or_ends_with_total(label))) {
      refuse(last.number, column, label);
    }
  }
}

void CsvTable::check_shape(uint32_t rank) const {
  const size_t columns = rows_ == 0 ? 0 : layout_.fields.size();
  if (has_records_) {
    if (rank == 1 || rows_ == 1) return;
    bad_input("it has {} below the header, but one struct is expected", counted(rows_, "row"));
  }
  if (rank == 2 || (rank == 0 ? rows_ * columns == 1 : rows_ <= 1 || columns == 1)) return;
  const bool may_be_split = columns == 2 && layout_.body.separator() == ',' &&
                            layout_.body.rest().find('.') == std::string_view::npos;
  bad_input("it has {} of {}, but {}{}", counted(rows_, "row"), counted(columns, "column"),
            rank == 0 ? "a scalar is one cell" : "a vector is one column or one row",
            may_be_split ? "; if its commas are decimal marks, begin it with a line `sep=;`" : "");
}

/// A first row of numbers is data, unless the rows below it are so unlike it that it may be a
/// header.
void CsvTable::check_for_numbered_header() const {
  // A lone `0` says less than `0,1,2`, so more rows must differ from it.
  constexpr size_t kRowsOfOneColumn = 100;
  // So do other rising numbers, with which a short table may well begin.
  constexpr size_t kRowsOfRisingNumbers = 10;
  if (!layout_.header.cells.empty() || rows_ < 3) return;
  const std::vector<Row> top = first_rows(layout_.width == 1 ? kRowsOfOneColumn : 3);
  bool has_label_over_dates = false;
  bool counts_columns = true;
  for (size_t column = 0; column < layout_.width; ++column) {
    const std::string_view first = top[0].cells[column];
    const auto holds_below = [&](const auto& test) {
      return std::ranges::all_of(std::span(top).subspan(1),
                                 [&](const Row& row) { return test(row.cells[column]); });
    };
    has_label_over_dates |= content_of(first) != Content::Date && holds_below([](auto cell) {
                              return content_of(cell) == Content::Date;
                            });
    counts_columns &= first == std::to_string(column) && holds_below(has_fraction);
  }
  const bool names_years = holds_years(top[0].cells) && !holds_years(top[1].cells);
  const bool rises = std::cmp_greater_equal(rows_, kRowsOfRisingNumbers) &&
                     rises_over_fractions(first_rows(kRowsOfRisingNumbers), layout_.width);
  if (!has_label_over_dates && !counts_columns && !names_years && !rises) return;
  bad_cell(top[0].number, 0,
           "the row may be a header of numbers; if so remove it, and if not put a row of names "
           "above it");
}

/// Names right below a header are either mistyped values, or the header itself, below a title.
void CsvTable::check_for_second_header() const {
  const Row first = first_rows(1).at(0);
  const auto is_name = [&](const CsvField& field) {
    return content_of(first.cells[field.column]) == Content::Name;
  };
  if (layout_.header.cells.empty() || !std::ranges::all_of(layout_.fields, is_name)) return;
  const size_t column = layout_.fields[0].column;
  bad_cell(first.number, column,
           excerpt(first.cells[column]) +
               " is not a number; if this row is the header, leave a blank line above it");
}

}  // namespace kera::data
