// Values as they cross into and out of a program, on any target.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/scalar.h"
#include "graph/types.h"

namespace kera {

using Shape = std::vector<int64_t>;

/// The product of extents that are not negative; nothing if it is beyond i64.
std::optional<int64_t> element_count(std::span<const int64_t> shape);
/// "[2, 3]".
std::string shape_to_string(std::span<const int64_t> shape);

/// Zeroed memory for `count` scalars, aligned and padded to `Array::kAlignment`; on huge pages if
/// it is large. Throws UserError when memory runs out.
std::shared_ptr<std::byte> allocate_scalars(ScalarKind kind, int64_t count);
Bits load_scalar(ScalarKind kind, const std::byte* data, int64_t index);
void store_scalar(ScalarKind kind, std::byte* data, int64_t index, Bits bits);

/// Row-major scalars. A scalar has an empty shape.
class Array {
 public:
  static constexpr size_t kAlignment = 64;

  Array() = default;
  /// Zero-filled. Throws UserError when memory runs out.
  Array(ScalarKind kind, Shape shape);
  /// Over memory that `storage` keeps alive and releases.
  Array(ScalarKind kind, Shape shape, std::shared_ptr<std::byte> storage);
  static Array of_scalar(ScalarKind kind, Bits bits);
  /// The leaf of a str.
  static Array of_text(std::string_view text);

  Array(Array&&) = default;
  Array& operator=(Array&&) = default;
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() = default;
  Array clone() const;

  ScalarKind kind() const { return kind_; }
  const Shape& shape() const { return shape_; }
  int64_t count() const { return count_; }
  size_t size_in_bytes() const { return static_cast<size_t>(count_) * byte_size(kind_); }
  std::byte* data() { return storage_.get(); }
  const std::byte* data() const { return storage_.get(); }
  Bits get(int64_t index) const { return load_scalar(kind_, data(), index); }
  void set(int64_t index, Bits bits) { store_scalar(kind_, data(), index, bits); }
  std::string_view text() const;
  /// Replaces every NaN by the one NaN.
  void canonicalize();

 private:
  ScalarKind kind_ = ScalarKind::Bool;
  Shape shape_;
  int64_t count_ = 0;
  std::shared_ptr<std::byte> storage_;
};

/// One array for each of `TypeTable::leaves(type)`: a tensor of structs is a struct of tensors.
struct Value {
  /// Erased, and without type parameters.
  TypeId type;
  std::vector<Array> leaves;

  Value clone() const;
};

}  // namespace kera
