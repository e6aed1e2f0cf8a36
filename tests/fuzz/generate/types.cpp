#include "types.h"

#include <algorithm>

namespace kera::fuzz {
namespace {

Extent combined(const Extent& a, const char* sign, const Extent& b, int64_t least, int64_t most) {
  if (a.is_literal() && b.is_literal()) return Extent::of(most);
  return {fill("($0 $1 $2)", {a.text, sign, b.text}), std::max<int64_t>(least, 0), most,
          a.is_local || b.is_local};
}

}  // namespace

Extent operator+(const Extent& a, const Extent& b) {
  if (a == Extent::of(0)) return b;
  return b == Extent::of(0) ? a : combined(a, "+", b, a.least + b.least, a.most + b.most);
}

Extent operator-(const Extent& a, const Extent& b) {
  return b == Extent::of(0) ? a : combined(a, "-", b, a.least - b.most, a.most - b.least);
}

Extent operator*(const Extent& a, const Extent& b) {
  if (a == Extent::of(1)) return b;
  return combined(a, "*", b, a.least * b.least, a.most * b.most);
}

Extent operator/(const Extent& a, int64_t divisor) {
  return combined(a, "/", Extent::of(divisor), a.least / divisor, a.most / divisor);
}

std::string to_string(const Extents& shape) {
  std::vector<Code> texts;
  for (const Extent& extent : shape) texts.push_back(extent.text);
  return fill("[$0]", {join(texts)});
}

bool Type::is_local() const { return std::ranges::any_of(shape, &Extent::is_local); }

int64_t Type::weight() const {
  int64_t count = record == nullptr ? 1 : 0;
  for (size_t k = 0; record != nullptr && k < record->members.size(); ++k) {
    count += record->members[k].weight();
  }
  for (const Extent& extent : shape) count *= std::max<int64_t>(extent.most, 1);
  return count;
}

Type Type::with_axis(size_t axis, const Extent& extent) const {
  Type result = *this;
  result.shape.insert(result.shape.begin() + static_cast<ptrdiff_t>(axis), extent);
  return result;
}

Type Type::with_extent(size_t axis, const Extent& extent) const {
  Type result = *this;
  result.shape[axis] = extent;
  return result;
}

std::string Record::label(size_t member) const {
  if (form == Form::Tuple) return std::to_string(member);
  const char letter = static_cast<char>((form == Form::Struct ? 'x' : 'U') + member);
  return form == Form::Struct ? std::string{letter} : name + "." + letter;
}

Code Record::build(const std::vector<Code>& values) const {
  if (form == Form::Tuple) return fill("($0)", {join(values)});
  std::vector<Code> fields;
  for (const Code& value : values) fields.push_back(label(fields.size()) + ": " + value);
  return fill("($0 { $1 })", {name, join(fields)});
}

std::string to_string(const Type& type) {
  const std::string element(type.record != nullptr ? type.record->spelling : name_of(type.kind));
  return type.shape.empty() ? element : element + to_string(type.shape);
}

std::string literal(ScalarKind kind, const std::string& number) {
  if (kind == ScalarKind::Bool) return number;
  const bool is_word = number.ends_with("inf") || number == "nan";
  const char* pattern = is_word || is_storage_float(kind) ? "$1($0)"
                        : number.starts_with('-')         ? "($0$1)"
                                                          : "$0$1";
  return fill(pattern, {number, name_of(kind)});
}

std::string plain_value(const Type& type) {
  if (type.rank() > 0) {
    return fill("full($0, $1)", {to_string(type.shape), plain_value(type.element())});
  }
  if (type.record == nullptr) {
    return type.is(ScalarKind::Bool) ? "true"
                                     : literal(type.kind, is_float(type.kind) ? "1.0" : "1");
  }
  const Record& record = *type.record;
  if (record.form == Record::Form::Enum) return record.label(record.members.size());
  std::vector<Code> values;
  for (const Type& member : record.members) values.push_back(plain_value(member));
  return record.build(values);
}

}  // namespace kera::fuzz
