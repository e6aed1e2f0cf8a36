#include "interp/layout.h"

#include "interp/places.h"
#include "interp/trap.h"
#include "interp/window.h"

namespace kera::interp {
namespace {

/// The shape of `leaf` with its first `rank` axes replaced.
Shape with_leading(Shape leading, const Datum& leaf, size_t rank) {
  KERA_CHECK(rank <= leaf.shape().size(), "a tensor lacks its axes");
  const auto rest = std::span(leaf.shape()).subspan(rank);
  leading.insert(leading.end(), rest.begin(), rest.end());
  return leading;
}

/// Reads each leaf through the window that `window_of` gives it.
template <typename WindowOf>
Datum rearrange(Heap& heap, const Datum& x, const WindowOf& window_of) {
  return map_leaves([&](const Datum& leaf) { return read_window(heap, leaf, window_of(leaf)); }, x);
}

}  // namespace

Datum stack(Heap& heap, std::span<const Datum> items) {
  const auto room_for = [&](const Datum& leaf) {
    return Datum::zeros(heap, leaf.kind(), with_leading({std::ssize(items)}, leaf, 0));
  };
  Datum result = map_leaves(room_for, items.front());
  for (int64_t i = 0; i < std::ssize(items); ++i) store_item(result, 1, i, items[i]);
  return result;
}

Datum transpose(Heap& heap, const Datum& x, std::span<const int64_t> permutation) {
  return rearrange(heap, x, [&](const Datum& leaf) {
    const Window whole = Window::whole(leaf.shape());
    Window window = whole;
    for (size_t axis = 0; axis < permutation.size(); ++axis) {
      window.shape.at(axis) = whole.shape.at(permutation[axis]);
      window.strides.at(axis) = whole.strides.at(permutation[axis]);
    }
    return window;
  });
}

Datum reshape(Heap& heap, const Datum& x, size_t rank, const Shape& shape) {
  const int64_t before = count_or_trap(leading_shape(x, rank));
  const int64_t after = count_or_trap(shape);
  if (before != after) trap(TrapKind::Reshape, {before, after});
  return rearrange(
      heap, x, [&](const Datum& leaf) { return Window::whole(with_leading(shape, leaf, rank)); });
}

Datum broadcast(Heap& heap, const Datum& x, size_t rank, const Shape& shape) {
  return rearrange(heap, x, [&](const Datum& leaf) {
    return Window::broadcast(leaf.shape(), with_leading(shape, leaf, rank));
  });
}

Datum concat(Heap& heap, const Datum& a, const Datum& b, size_t axis) {
  const auto join = [&](const Datum& first, const Datum& second) {
    Shape shape = first.shape();
    const int64_t first_extent = shape.at(axis);
    const int64_t second_extent = second.shape().at(axis);
    if (__builtin_add_overflow(first_extent, second_extent, &shape[axis])) {
      trap(TrapKind::ExtentOverflow);
    }
    Datum result = Datum::zeros(heap, first.kind(), shape);
    Window part = Window::whole(shape);
    part.shape[axis] = first_extent;
    write_window(result, part, first);
    part.shape[axis] = second_extent;
    part.start = first_extent * part.strides[axis];
    write_window(result, part, second);
    return result;
  };
  return map_leaves(join, a, b);
}

Datum reverse(Heap& heap, const Datum& x, size_t axis) {
  return rearrange(heap, x, [&](const Datum& leaf) {
    Window window = Window::whole(leaf.shape());
    window.start = (window.shape.at(axis) - 1) * window.strides[axis];
    window.strides[axis] = -window.strides[axis];
    return window;
  });
}

Datum select(Heap& heap, const Datum& condition, const Datum& a, size_t a_rank, const Datum& b,
             size_t b_rank) {
  if (condition.is_scalar() && a_rank == 0 && b_rank == 0) return condition.bits() != 0 ? a : b;
  const Shape leading = broadcast_shapes(
      condition.shape(), broadcast_shapes(leading_shape(a, a_rank), leading_shape(b, b_rank)));
  const auto choose = [&](const Datum& if_true, const Datum& if_false) {
    const Shape shape = with_leading(leading, if_true, a_rank);
    Datum result = Datum::zeros(heap, if_true.kind(), shape);
    Shape condition_shape = condition.shape();
    condition_shape.resize(condition_shape.size() + shape.size() - leading.size(), 1);
    Cursor test(Window::broadcast(condition_shape, shape));
    Cursor first(Window::broadcast(if_true.shape(), shape));
    Cursor second(Window::broadcast(if_false.shape(), shape));
    for (int64_t i = 0; i < result.count(); ++i) {
      result.set(i, condition.get(test.position()) != 0 ? if_true.get(first.position())
                                                        : if_false.get(second.position()));
      for (Cursor* cursor : {&test, &first, &second}) cursor->advance();
    }
    return result;
  };
  return map_leaves(choose, a, b);
}

}  // namespace kera::interp
