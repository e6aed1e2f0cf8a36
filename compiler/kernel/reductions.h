// The order of a sum, spelt out once for scalar loops, vector loops and loops inside vector lanes.
#pragma once

#include "ir/builder.h"
#include "ir/orders.h"

namespace kera::ir {

/// One result of a Parallel.
struct Output {
  Combiner combiner;
  Type type;

  /// Otherwise any order gives the same bits.
  bool is_ordered() const { return ir::is_ordered(combiner, type.kind); }
};
using Outputs = std::vector<Output>;

Outputs outputs_of(const Function& function, const Instr& loop, int lanes = 1);
Values identities(Builder& b, const Outputs& outputs);

/// Gives the outputs of the `length` items from `begin`.
using BlockReducer = std::function<Values(Value begin, Value length)>;

/// Cuts `count` items into the blocks of a sum, if there is one and it may need more than one, and
/// combines what `block` gives for each.
Values reduce_in_blocks(Builder& b, Value count, const Outputs& outputs, const BlockReducer& block);

/// One item after another. The items may be vectors, each lane a reduction of its own.
Values reduce_in_sequence(Builder& b, Value count, const Outputs& outputs,
                          const Builder::Body& item);

/// As reduce_in_sequence, without a loop. Items are made as the tree of a sum needs them, so few
/// are live at once.
Values reduce_unrolled(Builder& b, int64_t count, const Outputs& outputs,
                       const Builder::Body& item);

/// Combines a vector's lanes in halves.
Value fold_lanes(Builder& b, Combiner combiner, Value vector);

}  // namespace kera::ir
