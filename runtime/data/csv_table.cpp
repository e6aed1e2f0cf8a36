#include "runtime/data/csv_table.h"

#include <algorithm>
#include <exception>
#include <optional>
#include <utility>

#include "runtime/data/csv.h"
#include "runtime/data/input_error.h"
#include "runtime/data/text.h"
#include "runtime/native/thread_pool.h"

namespace kera::data {
namespace {

constexpr size_t kPartBytes = 1 << 20;

/// Gives the exception of the first task that threw one.
std::exception_ptr share_out(size_t count, const std::function<void(size_t)>& task) {
  std::vector<std::exception_ptr> errors(count);
  auto guarded = [&](int64_t number) {
    try {
      task(number);
    } catch (...) {
      errors[number] = std::current_exception();
    }
  };
  const auto run = [](void* job, int /*thread*/, int64_t number) {
    (*static_cast<decltype(guarded)*>(job))(number);
    return true;
  };
  const int threads = count <= 1 ? 1 : static_cast<int>(std::min<size_t>(count, available_cores()));
  ThreadPool(threads).run(run, &guarded, static_cast<int64_t>(count));
  const auto first =
      std::ranges::find_if(errors, [](const auto& error) { return error != nullptr; });
  return first == errors.end() ? nullptr : *first;
}

CsvLayout find_layout(const TypeTable& types, TypeId type, std::string_view text) {
  check_csv_type(types, type);
  RowReader start(text);
  if (is_column_with_commas(types, type, start)) start.use_separator('\t');
  RowReader reader = start;
  for (Row row; row.used() == 0 && !row.has_quotes;) {
    if (!reader.next(row)) bad_input("the file is empty; for a tensor with no elements, pass `[]`");
  }
  const TypeId element = types.element_of(type);
  if (types[element].kind == TypeKind::Enum) {
    bad_input("in a CSV file an enum must be a field of a struct");
  }
  return is_record(types[element]) ? layout_of_records(types, element, start)
                                   : layout_of_scalars(element, start);
}

}  // namespace

struct CsvTable::Findings {
  std::vector<Tally> tallies;
  std::vector<Totals> totals;
  /// The columns that show the style of numbers.
  std::vector<size_t> numeric;
  NumberStyle style;
  /// The rows of values, and all rows.
  int64_t rows = 0;
  int64_t lines = 0;
  Row last;
  /// Empty rows are missing values, unless nothing follows them.
  std::optional<int64_t> empty_row;
  /// Where the next part must start.
  const char* end = nullptr;

  void add(const Findings& later) {
    for (size_t k = 0; k < tallies.size(); ++k) {
      std::ranges::transform(tallies[k].counts, later.tallies[k].counts, tallies[k].counts.begin(),
                             std::plus());
    }
    for (size_t k = 0; k < totals.size(); ++k) {
      const int64_t earlier = totals[k].count;
      if (earlier == 0) {
        totals[k] = later.totals[k];
        totals[k].first_row += lines;
      }
      totals[k].count = earlier + later.totals[k].count;
    }
    style.add(later.style, lines);
    if (later.rows > 0) {
      last = later.last;
      last.number += lines;
    }
    if (!empty_row) empty_row = later.empty_row;
    rows += later.rows;
    lines += later.lines;
    end = later.end;
  }
};

CsvTable::CsvTable(const TypeTable& types, TypeId type, std::string_view text)
    : has_records_(is_record(types[types.element_of(type)])),
      layout_(find_layout(types, type, text)) {
  if (!survey(kPartBytes)) survey(text.size());
  check_shape(types[type].rank);
}

/// Spreadsheets save cells that were once used, and some programs end each line with a separator.
void CsvTable::check_width(const Row& row) const {
  const size_t count = row.cells.size();
  if (count >= layout_.width && row.used() <= layout_.width) return;
  if (has_records_ && count == layout_.header.cells.size()) return;
  bad_input("row {} has {}, but row {} has {}", row.number,
            counted(count < layout_.width ? count : row.used(), "cell"), layout_.model.number,
            layout_.width);
}

/// A column whose first cell is no number is text, or else an error.
CsvTable::Findings CsvTable::sort_columns() const {
  Findings none{.end = layout_.body.rest().data()};
  RowReader reader = layout_.body;
  Row first;
  while (first.used() == 0 && reader.next(first)) {
  }
  for (const CsvField& field : layout_.fields) {
    if (field.column >= first.cells.size()) continue;
    const std::string_view cell = first.cells[field.column];
    const Content content = content_of(cell);
    const bool ends_as_number = !cell.empty() && (is_digit(cell.back()) || cell.back() == ',');
    if (content == Content::Value || (content == Content::Doubtful && ends_as_number)) {
      none.numeric.push_back(field.column);
    } else if (!has_records_) {
      none.tallies.push_back({field.column});
    }
  }

  std::vector<bool> is_read(layout_.width);
  for (const CsvField& field : layout_.fields) is_read[field.column] = true;
  for (const Tally& tally : none.tallies) is_read[tally.column] = false;
  for (size_t column = 0; column < layout_.width; ++column) {
    if (!is_read[column]) none.totals.push_back({column});
  }
  return none;
}

/// Each part is taken to start a row, with no empty row before it. False if that proves wrong, or
/// if one of several parts has a fault: none but the first knows its rows' numbers.
bool CsvTable::survey(size_t part_bytes) {
  std::vector<RowReader> starts;
  for (RowReader reader = layout_.body; !reader.rest().empty(); reader.skip_lines(part_bytes)) {
    starts.push_back(reader);
  }
  Findings total = sort_columns();
  std::vector<Findings> found(starts.size(), total);
  const std::exception_ptr error = share_out(starts.size(), [&](size_t k) {
    const size_t after = k + 1 < starts.size() ? starts[k + 1].rest().size() : 0;
    // A copy, so that threads do not write to one line of the cache.
    Findings own = total;
    survey_part(starts[k], starts[k].rest().size() - after, own);
    found[k] = std::move(own);
  });
  if (error && starts.size() == 1) std::rethrow_exception(error);
  if (error) return false;

  parts_.clear();
  for (size_t k = 0; k < starts.size(); ++k) {
    if (total.end != starts[k].rest().data() || (total.empty_row && found[k].rows > 0))
      return false;
    starts[k].add_to_row_numbers(total.lines);
    parts_.push_back({starts[k], total.rows, found[k].rows});
    total.add(found[k]);
  }
  rows_ = total.rows;
  if (rows_ == 0) return true;
  if (!has_records_) {
    check_for_numbered_header();
    leave_out_text(total.tallies);
    check_for_second_header();
  }
  check_for_summaries(total.totals, total.last);
  style_ = total.style;
  style_.decide(layout_.body.separator());
  return true;
}

void CsvTable::survey_part(RowReader reader, size_t bytes, Findings& found) const {
  const std::string_view text = reader.rest().substr(0, bytes);
  const bool has_points = text.find('.') != std::string_view::npos;
  const bool has_commas = text.find(',') != std::string_view::npos;
  for (Row row; reader.rest().data() < text.data() + bytes && reader.next(row);) {
    ++found.lines;
    if (is_spacing(row)) continue;
    if (row.used() == 0 && (row.cells.size() > 1 || row.is_blank())) {
      found.empty_row = found.empty_row.value_or(row.number);
      continue;
    }
    if (found.empty_row) {
      bad_cell(*found.empty_row, 0,
               fmt::format("the {} is empty, which may be missing data; remove the row, or fill it",
                           layout_.width > 1 ? "row" : "cell"));
    }
    if (layout_.width == 0) bad_cell(row.number, 0, "the cell is empty");
    check_width(row);
    ++found.rows;
    for (Tally& tally : found.tallies) {
      ++tally.counts[static_cast<size_t>(content_of(row.cells[tally.column]))];
    }
    for (Totals& totals : found.totals) {
      const std::string_view cell = row.cells[totals.column];
      if (names_total(cell) && totals.count++ == 0) totals = {totals.column, 1, row.number, cell};
    }
    const bool may_hold_comma = has_commas && (reader.separator() != ',' || row.has_quotes);
    if (found.style.can_learn(has_points, may_hold_comma)) {
      for (const size_t column : found.numeric) {
        found.style.observe(row.cells[column], row.number, column);
      }
    }
    std::swap(found.last, row);
  }
  found.end = reader.rest().data();
}

void CsvTable::for_each_part(const std::function<void(const Part&)>& use) const {
  const std::exception_ptr error = share_out(parts_.size(), [&](size_t k) { use(parts_[k]); });
  if (error) std::rethrow_exception(error);
}

}  // namespace kera::data
