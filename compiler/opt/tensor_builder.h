// Whole-tensor operations in terms of Parallel and Read, or of plain scalars when they are tiny.
#pragma once

#include "ir/builder.h"
#include "ir/orders.h"

namespace kera::ir {

class TensorBuilder {
 public:
  using Items = std::function<Values(const Values& indices)>;
  using Item = std::function<Value(const Values& indices)>;

  TensorBuilder(Builder& builder, bool scalarises) : b_(builder), scalarises_(scalarises) {}
  void set_scalarises(bool scalarises) { scalarises_ = scalarises; }

  /// Whether a tensor of this shape is better kept in registers.
  bool is_tiny(const Values& shape) const;
  /// Whether `copies` of code of about `size` instructions are affordable here.
  bool can_unroll(int64_t copies, size_t size) const;
  /// Runs `body` for each of 0..count, which counts against what may be unrolled inside it.
  void unrolled(int64_t count, const std::function<void(int64_t)>& body);

  /// A tensor for each item. The axes of an item that is a tensor follow those of `shape`.
  Values generate_all(const Values& shape, const Items& items, bool unroll);
  /// `size` is roughly how many instructions an item takes.
  Value generate(const Values& shape, const Item& item, size_t size = 1);
  /// With every NaN replaced by the one NaN.
  Value canonical(Value tensor);
  Value reduce(Value count, Combiner combiner, const std::function<Value(Value)>& item);
  Value stack(const Values& items, std::vector<int64_t> shape);

  Values broadcast_shape(const Values& a, const Values& b);
  /// Reads `tensor` as if it were broadcast to `shape`.
  Value broadcast_read(Value tensor, const Values& shape, const Values& indices);
  /// The indices of element `flat`, in row-major order.
  Values unflatten(Value flat, const Values& shape);
  /// The part of `tensor` at these leading indices.
  Value part(Value tensor, const Values& leading);
  /// `lengths` has an extent for each sliced axis and none for a single index. Later axes are
  /// whole.
  Value slice(Value tensor, Values starts, Values lengths);
  /// The inverse of `slice`; `value` is broadcast.
  Value update(Value target, Values starts, Values lengths, Value value);

  /// Replaces tiny tensors by their elements, so that branches and loops carry registers.
  /// `models` decide which are tiny, and `gather` undoes it.
  Values scatter(const Values& values, const Values& models);
  Values gather(const Values& scalars, const Values& models);

 private:
  Values elements(Value tensor, const Values& shape);
  std::vector<int64_t> constant_shape(const Values& shape) const;
  void pad(Value tensor, Values& starts, Values& lengths);
  Value update_tiny(Value target, const Values& starts, const Values& lengths, const Item& item);

  Builder& b_;
  bool scalarises_;
  int64_t copies_ = 1;
};

ScalarKind unsigned_of_width(ScalarKind kind);
Value combine(Builder& builder, Combiner combiner, Value a, Value b);
/// One step of a matrix product's chain: fused for floats, wrapping for integers.
Value multiply_add(Builder& builder, Value a, Value b, Value total);
/// What no items combine to.
Value identity(Builder& builder, Combiner combiner, Type type);

}  // namespace kera::ir
