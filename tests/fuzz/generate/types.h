// The generator's view of types. It knows the sizes of the run, so it knows the bounds of every
// extent and can keep indices and slices inside them, although the compiler may not see that.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/scalar.h"
#include "code.h"

namespace kera::fuzz {

struct Extent {
  /// A name, a number, or in parentheses.
  std::string text;
  int64_t least = 0;
  int64_t most = 0;
  /// Mentions a loop index or a `let`, so no signature can hold it.
  bool is_local = false;

  static Extent of(int64_t number) { return {std::to_string(number), number, number}; }
  bool is_literal() const { return text.find_first_not_of("0123456789") == std::string::npos; }
  bool operator==(const Extent& other) const { return text == other.text; }
};
Extent operator+(const Extent& a, const Extent& b);
/// `b` must not be the larger.
Extent operator-(const Extent& a, const Extent& b);
Extent operator*(const Extent& a, const Extent& b);
Extent operator/(const Extent& a, int64_t divisor);

using Extents = std::vector<Extent>;
/// "[A, 3]".
std::string to_string(const Extents& shape);

struct Record;

struct Type {
  ScalarKind kind = ScalarKind::Bool;
  Extents shape;
  /// If there is one, it is the element and `kind` means nothing.
  const Record* record = nullptr;

  size_t rank() const { return shape.size(); }
  bool is_scalar() const { return record == nullptr && shape.empty(); }
  bool is(ScalarKind wanted) const { return record == nullptr && kind == wanted; }
  bool is_integer() const { return record == nullptr && kera::is_integer(kind); }
  /// `f32` or `f64`.
  bool is_real() const { return is(ScalarKind::F32) || is(ScalarKind::F64); }
  bool is_number() const { return is_integer() || is_real(); }
  bool is_local() const;
  /// The most scalars that it holds, counting an empty axis as one.
  int64_t weight() const;

  Type with_shape(Extents other) const { return {kind, std::move(other), record}; }
  Type with_kind(ScalarKind other) const { return {other, shape}; }
  Type element() const { return with_shape({}); }
  Type with_axis(size_t axis, const Extent& extent) const;
  Type with_extent(size_t axis, const Extent& extent) const;
  bool operator==(const Type&) const = default;
};

struct Record {
  enum class Form : uint8_t { Struct, Tuple, Enum };

  Form form = Form::Struct;
  std::string name;
  /// With its size parameters, or for a tuple its members.
  std::string spelling;
  /// An enum has a variant for each, and then one without a payload.
  std::vector<Type> members;

  /// The name of a field or a variant.
  std::string label(size_t member) const;
  /// For a struct or a tuple.
  Code build(const std::vector<Code>& values) const;
};

std::string to_string(const Type& type);
/// `number` is as `random_number` spells it.
std::string literal(ScalarKind kind, const std::string& number);
/// The simplest expression of the type.
std::string plain_value(const Type& type);

}  // namespace kera::fuzz
