// Writes a value as a table: a row for each item of its first axis.
#include <algorithm>

#include "base/float_mode.h"
#include "graph/numbers.h"
#include "runtime/data/csv.h"
#include "runtime/data/csv_cells.h"
#include "runtime/data/input_error.h"

namespace kera::data {
namespace {

bool has_payload(const TypeTable& types, TypeId id) {
  const Type& type = types[types.element_of(id)];
  return std::ranges::any_of(type.members, [&](TypeId member) {
    return type.kind == TypeKind::Enum ? !types[member].members.empty()
                                       : has_payload(types, member);
  });
}

/// Item `offset` of the `stride` that a leaf has in each row.
struct Column {
  std::string name;
  const Type* type;
  const Array* leaf;
  int64_t offset;
  int64_t stride;

  std::string cell(int64_t row) const {
    const Bits bits = leaf->get((row * stride) + offset);
    return type->kind == TypeKind::Enum ? type->names.at(bits) : format_scalar(type->scalar, bits);
  }
};

struct ColumnFinder {
  /// A part of a row: as Column, with the number of axes that the tensors around it have.
  struct Part {
    std::string name;
    size_t leaf = 0;
    size_t axes = 0;
    int64_t offset = 0;
    int64_t stride = 1;
  };

  const TypeTable& types;
  const Value& value;
  std::vector<Column> columns;

  /// The part is a tensor of `element` with `rank` axes.
  void add(TypeId element, uint32_t rank, Part part) {
    const Type& type = types[element];
    const std::string prefix = part.name.empty() ? "" : part.name + ".";
    if (rank > 0) {
      const int64_t extent = value.leaves.at(part.leaf).shape()[part.axes];
      for (int64_t i = 0; i < extent; ++i) {
        add(element, rank - 1,
            {prefix + std::to_string(i), part.leaf, part.axes + 1, (part.offset * extent) + i,
             part.stride * extent});
      }
    } else if (is_record(type)) {
      for (size_t i = 0; i < type.members.size(); ++i) {
        const TypeId member = type.members[i];
        part.name = prefix + (type.kind == TypeKind::Struct ? type.names[i] : std::to_string(i));
        add(types.element_of(member), types[member].rank, part);
        part.leaf += types.leaves(member).size();
      }
    } else {
      columns.push_back({part.name, &type, &value.leaves[part.leaf], part.offset, part.stride});
    }
  }
};

template <typename CellOf>
void append_row(std::string& text, const std::vector<Column>& columns, char separator,
                const CellOf& cell_of) {
  for (const Column& column : columns) {
    if (&column != columns.data()) text += separator;
    text += cell_of(column);
  }
  text += '\n';
}

bool starts_with_years(const std::vector<Column>& columns) {
  std::vector<std::string> cells;
  for (const Column& column : columns) cells.push_back(column.cell(0));
  return holds_years(std::vector<std::string_view>(cells.begin(), cells.end()));
}

}  // namespace

void check_csv_type(const TypeTable& types, TypeId type) {
  const uint32_t rank = types[type].rank;
  // With only numbers and names in it, no cell needs quotes or can pass for a formula.
  if (types.contains(type, TypeKind::Str)) bad_input("a CSV file cannot hold a str; use .json");
  if (has_payload(types, type)) bad_input("a CSV file cannot hold an enum's payload; use .json");
  if (rank > (is_record(types[types.element_of(type)]) ? 1 : 2)) {
    bad_input(
        "a CSV file holds a matrix or a vector of structs at most, and this has {} axes; "
        "use .npy or .json",
        rank);
  }
}

std::string write_csv(const TypeTable& types, const Value& value, char separator) {
  const DefaultFloatMode mode;
  const uint32_t row_axes = std::min(types[value.type].rank, 1U);
  const int64_t row_count = row_axes == 0 ? 1 : value.leaves.at(0).shape()[0];
  const TypeId element = types.element_of(value.type);
  const bool has_header = is_record(types[element]);
  if (row_count == 0 && !has_header) return "";
  ColumnFinder finder{types, value, {}};
  finder.add(element, types[value.type].rank - row_axes, {.axes = row_axes});
  std::string text;
  if (has_header) {
    append_row(text, finder.columns, separator, [](const Column& column) { return column.name; });
  } else if (row_count > 2 && starts_with_years(finder.columns)) {
    // Without the sign, the row would be refused as a header.
    text = "+";
  }
  for (int64_t row = 0; row < row_count; ++row) {
    append_row(text, finder.columns, separator,
               [row](const Column& column) { return column.cell(row); });
  }
  return text;
}

}  // namespace kera::data
