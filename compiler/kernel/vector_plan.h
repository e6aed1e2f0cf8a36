// The cost model of the vectoriser. It looks only at the code and the target, so it is the same on
// every run.
#pragma once

#include "kernel/lowering.h"

namespace kera::ir {

/// How many iterations of a Parallel to run at once: 1 to leave the lanes to the loops inside it.
int choose_lanes(const Function& function, const Instr& loop, const KernelOptions& options);

/// Whether the loop clamps, wraps or guards its index, and is long enough that most vectors are far
/// from where that matters and deserve a body of their own.
bool has_edges(const Function& function, const Instr& loop, int lanes);

}  // namespace kera::ir
