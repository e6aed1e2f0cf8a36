// The shapes of loop nests.
#pragma once

#include "ir/ir.h"

namespace kera::ir {

/// Whether a Parallel has no Parallel or MatMul inside it.
bool is_innermost(const Instr& loop);
/// The Parallel or MatMul that ends a block of otherwise pure instructions, if it is such a block.
const Instr* sole_inner(const Block& block);
/// `loop`, and each Parallel without results that is the sole inner of the one before.
std::vector<const Instr*> perfect_nest(const Instr& loop);

}  // namespace kera::ir
