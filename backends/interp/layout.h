// The operations that rearrange a tensor of any element type. `rank` is the operand's own: further
// axes of a leaf belong to the element.
#pragma once

#include <span>

#include "interp/datum.h"

namespace kera::interp {

Datum stack(Heap& heap, std::span<const Datum> items);
Datum transpose(Heap& heap, const Datum& x, std::span<const int64_t> permutation);
Datum reshape(Heap& heap, const Datum& x, size_t rank, const Shape& shape);
/// With a rank of zero this is `full`.
Datum broadcast(Heap& heap, const Datum& x, size_t rank, const Shape& shape);
Datum concat(Heap& heap, const Datum& a, const Datum& b, size_t axis);
Datum reverse(Heap& heap, const Datum& x, size_t axis);
Datum select(Heap& heap, const Datum& condition, const Datum& a, size_t a_rank, const Datum& b,
             size_t b_rank);

}  // namespace kera::interp
