// Tables in text, however a spreadsheet or a script saved them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/value.h"
#include "runtime/data/literal.h"

namespace kera::data {

/// Cells. A blank line is one empty cell.
using Row = std::vector<Literal>;
/// Whether none of its cells holds any text.
bool is_empty(const Row& row);

struct Table {
  char separator = ',';
  /// Without the empty rows below the table and the empty columns to its right.
  std::vector<Row> rows;
};

/// A table of these has a header, and a row for each.
inline bool is_record(const Type& type) {
  return type.kind == TypeKind::Struct || type.kind == TypeKind::Tuple;
}

/// Finds the separator and undoes quoting. Cells view `text` or `pool`.
Table split_csv(std::string_view text, TextPool& pool);

/// The table in the form that a literal of the shaped `type` would have.
Literal csv_as_literal(const TypeTable& types, TypeId type, Table table, TextPool& pool);

/// Throws UserError for a type that a table cannot hold.
void check_csv_type(const TypeTable& types, TypeId type);
std::string write_csv(const TypeTable& types, const Value& value);

}  // namespace kera::data
