// Values as they cross into and out of a program, on any target.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/scalar.h"
#include "graph/types.h"

namespace kera {

using Shape = std::vector<int64_t>;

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
  Bits get(int64_t index) const;
  void set(int64_t index, Bits bits);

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
