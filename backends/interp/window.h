// Slicing, transposing, reversing and broadcasting all visit a leaf's elements in another order.
// A window says which order.
#pragma once

#include <span>

#include "interp/datum.h"

namespace kera::interp {

/// Element [i, j, ...] of the window is element start + i * strides[0] + j * strides[1] + ... of
/// the leaf.
struct Window {
  Shape shape;
  Shape strides;
  int64_t start = 0;

  /// All of a leaf, in order.
  static Window whole(const Shape& shape);
  /// All of a leaf of shape `from`, repeated by NumPy's rule to fill `to`.
  static Window broadcast(const Shape& from, const Shape& to);
  bool is_contiguous() const;
};

/// Visits a window in row-major order.
class Cursor {
 public:
  explicit Cursor(Window window);
  int64_t position() const { return position_; }
  std::span<const int64_t> index() const { return index_; }
  void advance();

 private:
  Window window_;
  Shape index_;
  int64_t position_;
};

Shape broadcast_shapes(const Shape& a, const Shape& b);

/// A view if the window is contiguous, else a copy.
Datum read_window(Heap& heap, const Datum& leaf, const Window& window);
/// `leaf` is ready for writing; `value` is broadcast.
void write_window(Datum& leaf, const Window& window, const Datum& value);

}  // namespace kera::interp
