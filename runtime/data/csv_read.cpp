// Finds the values in a table: below any title and header, and for structs by column name.
#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "runtime/data/csv.h"
#include "runtime/data/input_error.h"
#include "runtime/data/scalar_text.h"
#include "runtime/data/text.h"

namespace kera::data {
namespace {

Literal list(std::vector<Literal> items) {
  return {.kind = Literal::Kind::List, .items = std::move(items)};
}

bool is_blank(const Row& row) { return row.size() == 1 && row[0].text.empty(); }

void check_width(const Row& row, const Row& model) {
  if (row.size() == model.size()) return;
  bad_input("row {} has {}, but row {} has {}", row[0].line, counted(row.size(), "cell"),
            model[0].line, model.size());
}

/// Readies the cells that hold values. Beside semicolons a comma is the decimal mark, and then a
/// point would separate thousands, so a table may use one or the other.
class CellCleaner {
 public:
  CellCleaner(const Table& table, TextPool& pool) : separator_(table.separator), pool_(pool) {}

  Literal clean(Literal cell) {
    cell.text = trimmed(cell.text);
    if (cell.text.empty())
      bad_input("row {}, column {}: the cell is empty", cell.line, cell.column);
    if (separator_ == ',') return cell;
    if (cell.text.find('.') != std::string_view::npos && !with_point_) with_point_ = cell;
    if (const std::optional<std::string> number = with_decimal_point(cell)) {
      if (!with_comma_) with_comma_ = cell;
      cell.text = pool_.keep(*number);
    }
    if (with_point_ && with_comma_) {
      bad_input("row {} has {} but row {} has {}; use one decimal mark and no thousands separators",
                with_point_->line, excerpt(with_point_->text), with_comma_->line,
                excerpt(with_comma_->text));
    }
    return cell;
  }

  /// Beside tabs, `1,234` is a fraction only if some other number shows that commas are marks.
  void finish() const {
    if (!with_comma_ || separator_ == ';' || comma_is_mark_) return;
    bad_input(
        "row {}, column {}: the comma in {} may be a decimal mark or separate thousands; "
        "write a decimal point, and no separators",
        with_comma_->line, with_comma_->column, excerpt(with_comma_->text));
  }

 private:
  std::optional<std::string> with_decimal_point(const Literal& cell) {
    const size_t comma = cell.text.find(',');
    if (comma == std::string_view::npos) return std::nullopt;
    std::string number(cell.text);
    number[comma] = '.';
    if (!natural_kind(number)) return std::nullopt;
    if (number.size() - comma != 4) comma_is_mark_ = true;
    return number;
  }

  char separator_;
  TextPool& pool_;
  std::optional<Literal> with_point_;
  std::optional<Literal> with_comma_;
  bool comma_is_mark_ = false;
};

/// Whether a cell is surely a name, rather than a value that is mistyped or missing.
bool is_label(const Literal& cell) {
  constexpr std::array<std::string_view, 6> kMissing{"na", "n/a", "#n/a", "null", "none", "?"};
  const std::string text = lower_case(trimmed(cell.text));
  const size_t first = text.find_first_not_of("+-.,($'= ");
  const bool has_letter = std::ranges::any_of(text, [](uint8_t c) { return c >= 'a'; });
  const bool is_error = text.starts_with('#') && text.ends_with('!');
  return has_letter && (text[first] < '0' || text[first] > '9') && !is_error &&
         std::ranges::find(kMissing, text) == kMissing.end();
}

bool is_heading(const Row& row) {
  const auto is_value = [](const Literal& cell) {
    return natural_kind(trimmed(cell.text)).has_value();
  };
  return std::ranges::none_of(row, is_value) && std::ranges::any_of(row, is_label);
}

/// Drops the title and the header, and returns the header if there is one. Text that could as well
/// be the first row of values stays, so that it is reported.
Row take_header(std::vector<Row>& rows) {
  const auto is_text = [](const Row& row) { return is_heading(row) || is_empty(row); };
  const auto values = std::ranges::find_if_not(rows, is_text);
  const size_t width = values == rows.end() ? 1 : values->size();
  const auto is_full_header = [&](const Row& row) {
    return row.size() == width && !row[0].text.starts_with('#') &&
           std::ranges::all_of(row, is_label);
  };
  Row header;
  auto end = rows.begin();
  for (auto row = rows.begin(); row != values; ++row) {
    if (is_empty(*row)) continue;
    if (row == end && is_full_header(header) && row->size() == width) break;
    header = *row;
    end = row + 1;
  }
  rows.erase(rows.begin(), end);
  return header;
}

/// The rows of a table of scalars, all of one width.
std::vector<Row> rows_of_scalars(Table table, TextPool& pool) {
  std::vector<Row>& rows = table.rows;
  const Row header = take_header(rows);
  if (rows.empty()) return {};
  // In one column a blank line is a missing value; in several it is only spacing.
  if (rows.back().size() > 1) std::erase_if(rows, is_blank);
  CellCleaner cleaner(table, pool);
  if (header.size() > 1) {
    check_width(rows[0], header);
    // An unnamed column is most often an index, which is no part of the data.
    for (const Literal& name : header) CellCleaner(table, pool).clean(name);
  }
  for (Row& row : rows) {
    check_width(row, rows[0]);
    for (Literal& cell : row) cell = cleaner.clean(cell);
  }
  cleaner.finish();
  return std::move(rows);
}

Literal read_scalars(uint32_t rank, std::vector<Row> rows) {
  const size_t width = rows.empty() ? 0 : rows[0].size();
  if ((rank == 0 && rows.size() * width != 1) || (rank == 1 && rows.size() > 1 && width > 1)) {
    bad_input("it has {} of {}, but {}", counted(rows.size(), "row"), counted(width, "column"),
              rank == 0 ? "a scalar is one cell" : "a vector is one column or one row");
  }
  if (rank == 0) return rows[0][0];
  if (rank == 1 && rows.size() == 1) return list(std::move(rows[0]));
  std::vector<Literal> items;
  items.reserve(rows.size());
  for (Row& row : rows) items.push_back(rank == 1 ? row[0] : list(std::move(row)));
  return list(std::move(items));
}

/// `pos[0]` and `pos.0` name the same column.
std::string column_name(std::string_view text) {
  text = trimmed(text);
  std::string name(text.starts_with('#') ? trimmed(text.substr(1)) : text);
  std::erase(name, ']');
  std::ranges::replace(name, '[', '.');
  return name;
}

/// A name as a person might have typed it differently: `Unit Price` for `unit_price`.
std::string loosely(std::string_view name) {
  std::string loose = lower_case(name);
  std::erase_if(loose, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return loose;
}

/// Matches a struct's fields to a header's columns.
class Header {
 public:
  Header(const TypeTable& types, const Row& row) : types_(types) {
    for (const Literal& cell : row) {
      names_.push_back(column_name(cell.text));
      columns_.emplace(loosely(names_.back()), cell.column);
    }
  }

  const std::vector<std::string>& names() const { return names_; }
  const std::vector<std::string>& missing() const { return missing_; }
  size_t found_count() const { return found_count_; }

  /// A literal of the type, whose cells say only which column they stand for.
  Literal pattern(TypeId id, const std::string& path, uint32_t axis = 0) {
    const Type& type = types_[id];
    const std::string prefix = path.empty() ? "" : path + ".";
    Literal literal = list({});
    if (type.kind == TypeKind::Tensor) {
      if (axis == type.rank) return pattern(type.element, path);
      const int64_t least = type.extents[axis].as_constant() == 0 ? 0 : 1;
      for (int64_t i = 0; i < least || has_part(prefix + std::to_string(i)); ++i) {
        literal.items.push_back(pattern(id, prefix + std::to_string(i), axis + 1));
      }
      return literal;
    }
    if (!is_record(type)) return cell_for(path);
    if (type.kind == TypeKind::Struct) literal.kind = Literal::Kind::Object;
    for (size_t i = 0; i < type.members.size(); ++i) {
      const bool is_named = type.kind == TypeKind::Struct;
      if (is_named) literal.items.push_back({.kind = Literal::Kind::String, .text = type.names[i]});
      literal.items.push_back(
          pattern(type.members[i], prefix + (is_named ? type.names[i] : std::to_string(i))));
    }
    return literal;
  }

 private:
  bool has_part(const std::string& path) const {
    const std::string loose = loosely(path);
    const auto next = columns_.lower_bound(loose + ".");
    return columns_.contains(loose) ||
           (next != columns_.end() && next->first.starts_with(loose + "."));
  }

  Literal cell_for(const std::string& path) {
    std::vector<uint32_t> similar;
    std::vector<uint32_t> exact;
    for (auto [entry, end] = columns_.equal_range(loosely(path)); entry != end; ++entry) {
      (names_[entry->second - 1] == path ? exact : similar).push_back(entry->second);
    }
    const std::vector<uint32_t>& matches = exact.empty() ? similar : exact;
    if (matches.size() > 1) {
      bad_input("columns {} and {} are both named `{}`", matches[0], matches[1], path);
    }
    if (matches.empty()) {
      missing_.push_back(path);
      return {};
    }
    ++found_count_;
    return {.kind = Literal::Kind::Cell, .column = matches[0]};
  }

  const TypeTable& types_;
  std::vector<std::string> names_;
  std::multimap<std::string, uint32_t> columns_;
  std::vector<std::string> missing_;
  size_t found_count_ = 0;
};

void fill_pattern(Literal& part, const Row& row, CellCleaner& cleaner) {
  for (Literal& item : part.items) fill_pattern(item, row, cleaner);
  if (part.kind == Literal::Kind::Cell) part = cleaner.clean(row[part.column - 1]);
}

/// The first row that names every column, by its index, and the pattern that it gives.
std::pair<size_t, Literal> find_header(const TypeTable& types, TypeId record, const Table& table) {
  constexpr size_t kLongestTitle = 100;
  std::string complaint;
  std::optional<size_t> most_found;
  for (size_t row = 0; row < std::min(table.rows.size(), kLongestTitle); ++row) {
    Header header(types, table.rows[row]);
    Literal pattern = header.pattern(record, "");
    if (header.missing().empty()) return {row, std::move(pattern)};
    if (most_found >= header.found_count()) continue;
    most_found = header.found_count();
    complaint = fmt::format("the header lacks {}; row {} has {}", list_of(header.missing()),
                            row + 1, list_of(header.names()));
  }
  bad_input("{}", complaint);
}

std::vector<Literal> read_records(const TypeTable& types, TypeId record, const Table& table,
                                  TextPool& pool) {
  const auto [header_index, pattern] = find_header(types, record, table);
  const Row& header = table.rows[header_index];
  CellCleaner cleaner(table, pool);
  std::vector<Literal> records;
  for (const Row& row : std::span(table.rows).subspan(header_index + 1)) {
    if (is_blank(row) && header.size() > 1) continue;
    check_width(row, header);
    fill_pattern(records.emplace_back(pattern), row, cleaner);
  }
  cleaner.finish();
  return records;
}

}  // namespace

Literal csv_as_literal(const TypeTable& types, TypeId type, Table table, TextPool& pool) {
  check_csv_type(types, type);
  if (table.rows.empty()) bad_input("the file is empty; for a tensor with no elements, pass `[]`");
  const uint32_t rank = types[type].rank;
  const TypeId element = types.element_of(type);
  if (types[element].kind == TypeKind::Enum)
    bad_input("in a CSV file an enum must be a field of a struct");
  if (!is_record(types[element]))
    return read_scalars(rank, rows_of_scalars(std::move(table), pool));
  std::vector<Literal> records = read_records(types, element, table, pool);
  if (rank == 1) return list(std::move(records));
  if (records.size() != 1) {
    bad_input("it has {} below the header, but one struct is expected",
              counted(records.size(), "row"));
  }
  return std::move(records[0]);
}

}  // namespace kera::data
