// The search for a plan that needs less memory, and the refusal when none fits.
#pragma once

#include <functional>

#include "kernel/lowering.h"
#include "opt/specialise.h"
#include "schedule/memory_plan.h"

namespace kera::ir {

/// Takes a fused program through the remaining passes, and says what it would need.
using MeasureMemory = std::function<MemoryPlan(Program program, int threads)>;

/// Tries ever dearer rewrites of a fused program, up to the effort, until its peak is within the
/// limit; without a limit, for as long as they lower the peak. Gives the number of threads to use.
int fit_memory(Program& program, const KernelOptions& options, const MeasureMemory& measure);

/// Throws UserError, naming the largest buffers, if those of exact size already pass the limit.
void require_fit(const MemoryPlan& plan, const KernelOptions& options, const Module& module,
                 const std::vector<Site>& sites);

}  // namespace kera::ir
