// The lengths that fix the order of a sum and of a product (spec/numerics.md). The interpreter
// has its own, since it is what these are checked against.
#pragma once

#include "ir/ir.h"

namespace kera::ir {

/// A float sum is cut into blocks of this length, and each block is dealt to this many lanes.
inline constexpr int64_t kSumBlock = 4096;
inline constexpr int kSumLanes = 64;
/// A product's k is cut into blocks of this length, each one chain.
inline constexpr int64_t kChainLength = 256;

/// Whether a reduction's bits depend on its order.
inline bool is_ordered(Combiner combiner, ScalarKind kind) {
  return combiner == Combiner::Sum && is_float(kind);
}
inline bool is_ordered(const Function& function, const Instr& parallel, size_t item) {
  return is_ordered(static_cast<Combiner>(parallel.ints[item]),
                    function.type(parallel.results[item]).kind);
}

}  // namespace kera::ir
