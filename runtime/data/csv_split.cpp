// Cuts CSV text into cells.
#include <algorithm>
#include <utility>

#include "runtime/data/csv.h"
#include "runtime/data/input_error.h"
#include "runtime/data/text.h"

namespace kera::data {
namespace {

/// The separator that is in most of the first lines, outside quotes. A comma loses a tie, because
/// it may be a decimal mark.
char find_separator(std::string_view text) {
  constexpr size_t kLinesToLookAt = 100;
  char best = ',';
  size_t best_count = 0;
  for (const char candidate : {'\t', ';', '|', ','}) {
    size_t lines = 0;
    size_t count = 0;
    bool is_quoted = false;
    bool is_in_line = false;
    for (size_t at = 0; at < text.size() && lines < kLinesToLookAt; ++at) {
      if (text[at] == '"') is_quoted = !is_quoted;
      if (is_quoted) continue;
      if (text[at] == candidate && !std::exchange(is_in_line, true)) ++count;
      if (text[at] != '\n' && text[at] != '\r') continue;
      is_in_line = false;
      ++lines;
    }
    if (count > best_count) best = candidate;
    best_count = std::max(best_count, count);
  }
  return best;
}

/// Spreadsheets save cells that were once used, and some programs end each line with a separator.
/// A lone `""` stays: it is how a missing value is written in a single column.
void drop_margins(std::vector<Row>& rows) {
  const auto is_unused = [](const Literal& cell) { return cell.text.data() == nullptr; };
  while (!rows.empty() && is_empty(rows.back()) &&
         (rows.back().size() > 1 || is_unused(rows.back()[0])))
    rows.pop_back();
  size_t width = 1;
  for (const Row& row : rows) {
    for (const Literal& cell : row) {
      if (!cell.text.empty()) width = std::max<size_t>(width, cell.column);
    }
  }
  for (Row& row : rows) {
    if (rows.size() > 1 && row.size() > width) row.resize(width);
  }
}

class Splitter {
 public:
  Splitter(std::string_view text, TextPool& pool) : rest_(text), pool_(pool) {}

  Table split() {
    // Excel reads, and some programs write, a first line that names the separator.
    if (rest_.size() > 4 && lower_case(rest_.substr(0, 4)) == "sep=") {
      table_.separator = rest_[4];
      rest_.remove_prefix(5);
      take_line_end();
    } else {
      table_.separator = find_separator(rest_);
    }
    while (!rest_.empty()) {
      Row& row = table_.rows.emplace_back();
      do {
        row.push_back(cell(static_cast<uint32_t>(row.size() + 1)));
      } while (take(table_.separator));
      take_line_end();
    }
    drop_margins(table_.rows);
    return std::move(table_);
  }

 private:
  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void take_line_end() {
    if (rest_.starts_with("\r\r\n")) take('\r');  // A CRLF that Windows translated again.
    take('\r');
    take('\n');
  }

  std::string_view take_unquoted() {
    size_t length = 0;
    const auto ends_cell = [&](char c) { return c == table_.separator || c == '\n' || c == '\r'; };
    while (length < rest_.size() && !ends_cell(rest_[length])) ++length;
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return trimmed(text).empty() ? std::string_view() : trimmed(text);
  }

  Literal cell(uint32_t column) {
    Literal cell{Literal::Kind::Cell, static_cast<uint32_t>(table_.rows.size()), column};
    while (table_.separator != ' ' && take(' ')) {
    }
    cell.text = take('"') ? take_quoted(cell) : take_unquoted();
    return cell;
  }

  std::string_view take_quoted(const Literal& cell) {
    std::string text;
    for (bool is_open = true; is_open;) {
      const size_t quote = rest_.find('"');
      if (quote == std::string_view::npos) {
        bad_input("row {}, column {}: a quote is never closed", cell.line, cell.column);
      }
      text += rest_.substr(0, quote);
      rest_.remove_prefix(quote + 1);
      is_open = take('"');
      if (is_open) text += '"';
    }
    if (const std::string_view extra = take_unquoted(); !extra.empty()) {
      bad_input("row {}, column {}: {} follows the closing quote", cell.line, cell.column,
                excerpt(extra));
    }
    return pool_.keep(std::move(text));
  }

  std::string_view rest_;
  TextPool& pool_;
  Table table_;
};

}  // namespace

bool is_empty(const Row& row) {
  return std::ranges::all_of(row, [](const Literal& cell) { return cell.text.empty(); });
}

Table split_csv(std::string_view text, TextPool& pool) { return Splitter(text, pool).split(); }

}  // namespace kera::data
