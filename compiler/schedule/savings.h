// Rewrites that may lower the peak, at some cost in speed. None changes a bit, and none knows
// whether it helps: kernel/fit_memory.h finds out. Each needs a function without dead code, and may
// leave some.
#pragma once

#include "ir/builder.h"

namespace kera::ir {

/// Finishes with a tensor before starting on independent work. Facts stay true, but the function
/// should be rebuilt before another pass uses it.
void reorder_for_memory(Function& function);

/// Makes `tensor` at most `height` rows at a time, in one loop with everything that reads it, and
/// with as much else as goes row by row. Nothing if some reader needs other rows than its own.
std::optional<Function> compute_in_bands(const Function& function, std::vector<std::string>& data,
                                         Simplifications enabled, Value tensor, int64_t height);

/// Computes an element of `tensor` wherever one is read, however often that is. Nothing if
/// something needs it whole.
std::optional<Function> recompute(const Function& function, std::vector<std::string>& data,
                                  Simplifications enabled, Value tensor);

}  // namespace kera::ir
