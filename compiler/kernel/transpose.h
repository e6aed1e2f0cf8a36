// Transposes in registers.
#pragma once

#include "ir/builder.h"
#include "ir/target.h"

namespace kera::ir {

/// The lanes of the largest square that is worth holding in registers.
inline int square_width(const TargetInfo& target, ScalarKind kind) {
  constexpr int kWidest = 16;
  return std::min(target.vector_bytes / byte_size(kind), kWidest);
}

/// As many vectors as each has lanes. Each round of perfect shuffles rotates the bits of an
/// element's place by one.
inline void transpose_square(Builder& b, Values& square) {
  const size_t half = square.size() / 2;
  for (size_t round = 1; round < square.size(); round *= 2) {
    Values next;
    for (size_t k = 0; k < square.size(); ++k) {
      next.push_back(b.pure(Op::Interleave, b.type(square[0]),
                            {square[k / 2], square[k / 2 + half]}, static_cast<int64_t>(k % 2)));
    }
    square = std::move(next);
  }
}

}  // namespace kera::ir
