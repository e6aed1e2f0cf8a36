#include "interp/window.h"

#include <algorithm>

#include "interp/trap.h"

namespace kera::interp {

Window Window::whole(const Shape& shape) {
  Window window{shape, Shape(shape.size())};
  // The other extents of an empty tensor may be too large to multiply.
  int64_t stride = count_or_trap(shape) == 0 ? 0 : 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    window.strides[axis] = stride;
    stride *= shape[axis];
  }
  return window;
}

Window Window::broadcast(const Shape& from, const Shape& to) {
  KERA_CHECK(from.size() <= to.size(), "a broadcast loses axes");
  const Window source = whole(from);
  Window window{to, Shape(to.size())};
  const size_t added = to.size() - from.size();
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) continue;
    KERA_CHECK(from[axis] == to[added + axis], "shapes do not broadcast");
    window.strides[added + axis] = source.strides[axis];
  }
  return window;
}

bool Window::is_contiguous() const {
  const Window dense = whole(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != dense.strides[axis]) return false;
  }
  return true;
}

Cursor::Cursor(Window window)
    : window_(std::move(window)), index_(window_.shape.size()), position_(window_.start) {}

void Cursor::advance() {
  for (size_t axis = index_.size(); axis-- > 0;) {
    const int64_t stride = window_.strides[axis];
    position_ += stride;
    if (++index_[axis] < window_.shape[axis]) return;
    position_ -= stride * std::exchange(index_[axis], 0);
  }
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shapes(b, a);
  Shape shape = a;
  const size_t added = a.size() - b.size();
  for (size_t axis = 0; axis < b.size(); ++axis) {
    if (shape[added + axis] == 1) shape[added + axis] = b[axis];
  }
  return shape;
}

Datum read_window(Heap& heap, const Datum& leaf, const Window& window) {
  const int64_t count = count_or_trap(window.shape);
  if (count > 0 && leaf.is_tensor() && !window.shape.empty() && window.is_contiguous()) {
    return {leaf.kind(), std::make_shared<Tensor>(leaf.tensor(), window.start, window.shape)};
  }
  Datum result = Datum::zeros(heap, leaf.kind(), window.shape);
  Cursor source(window);
  for (int64_t i = 0; i < count; ++i, source.advance()) result.set(i, leaf.get(source.position()));
  return result;
}

void write_window(Datum& leaf, const Window& window, const Datum& value) {
  Cursor target(window);
  Cursor source(Window::broadcast(value.shape(), window.shape));
  for (int64_t left = count_or_trap(window.shape); left > 0; --left) {
    leaf.set(target.position(), value.get(source.position()));
    target.advance();
    source.advance();
  }
}

}  // namespace kera::interp
