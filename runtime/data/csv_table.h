// A first pass over a table, which learns its shape and its style of numbers and keeps no cell.
// A long table is cut into parts, which threads share in this pass and the next.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "runtime/data/csv_cells.h"
#include "runtime/data/csv_layout.h"
#include "runtime/data/csv_numbers.h"

namespace kera::data {

class CsvTable {
 public:
  /// Consecutive rows of values.
  struct Part {
    RowReader start;
    /// Counted among the rows of values, from 0.
    int64_t first = 0;
    int64_t count = 0;
  };

  /// `type` is shaped, and `text` must outlive the table. Throws UserError.
  CsvTable(const TypeTable& types, TypeId type, std::string_view text);

  bool has_records() const { return has_records_; }
  int64_t rows() const { return rows_; }
  const std::vector<CsvField>& fields() const { return layout_.fields; }
  const std::vector<CsvAxis>& axes() const { return layout_.axes; }
  char separator() const { return layout_.body.separator(); }
  const NumberStyle& style() const { return style_; }
  Part whole() const { return {layout_.body, 0, rows_}; }

  /// On several threads. Of the exceptions that `use` throws, the earliest part's goes on.
  void for_each_part(const std::function<void(const Part&)>& use) const;

  /// Each row has a cell for every field. Stops when `use` gives false.
  template <typename Use>
  void for_each_row(const Part& part, const Use& use) const {
    RowReader reader = part.start;
    Row row;
    for (int64_t left = part.count; left > 0 && reader.next(row);) {
      if (is_spacing(row)) continue;
      // A mapped file may have changed since the first pass.
      if (row.cells.size() < layout_.width) check_width(row);
      if (!use(row)) return;
      --left;
    }
  }

 private:
  /// What a column of a matrix holds, if its first cell is no value.
  struct Tally {
    size_t column = 0;
    std::array<int64_t, static_cast<size_t>(Content::Doubtful) + 1> counts{};

    int64_t operator[](Content content) const { return counts[static_cast<size_t>(content)]; }
    /// One name alone may be a mistyped value.
    bool is_text() const {
      const int64_t dates = (*this)[Content::Date];
      const int64_t texts = dates + (*this)[Content::Name];
      return (*this)[Content::Value] == 0 && texts > (*this)[Content::Doubtful] &&
             (texts > 1 || dates > 0);
    }
  };

  /// The cells that name a total, in a column that is not read.
  struct Totals {
    size_t column = 0;
    int64_t count = 0;
    int64_t first_row = 0;
    std::string_view first;
  };

  struct Findings;

  /// In one column a blank line is a missing value; in several it is only spacing.
  bool is_spacing(const Row& row) const { return row.is_blank() && layout_.width > 1; }
  std::string_view heading(size_t column) const;

  std::vector<Row> first_rows(size_t most) const;

  Findings sort_columns() const;
  bool survey(size_t part_bytes);
  void survey_part(RowReader reader, size_t bytes, Findings& found) const;
  void leave_out_text(const std::vector<Tally>& tallies);
  void check_width(const Row& row) const;
  void check_for_numbered_header() const;
  void check_for_second_header() const;
  void check_for_summaries(const std::vector<Totals>& totals, const Row& last) const;
  void check_shape(uint32_t rank) const;

  bool has_records_;
  CsvLayout layout_;
  NumberStyle style_;
  std::vector<Part> parts_;
  int64_t rows_ = 0;
};

}  // namespace kera::data
