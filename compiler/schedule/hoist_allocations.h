// A loop that runs many times should ask for its memory once.
#pragma once

#include "ir/builder.h"

namespace kera::ir {

/// Moves allocations whose size does not change out of sequential loops, as far as the start of
/// their task. Those that are never live together share a block. One stays where it is if moving it
/// would raise the loop's peak by more than a page. Runs once every Parallel is a loop over tasks.
void hoist_allocations(Program& program, Simplifications enabled, int threads);

}  // namespace kera::ir
