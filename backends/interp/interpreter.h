// The reference interpreter: what a canonical graph means. Every other target must give its bits.
#pragma once

#include "base/memory_size.h"
#include "graph/execution.h"
#include "graph/module.h"

namespace kera {

/// Sets the default floating-point mode for the call. A trap is part of the outcome. Throws
/// UserError when memory or stack runs out, and for an `extern` call.
Outcome interpret(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                  Host& host, int64_t memory_limit = kNoMemoryLimit);

}  // namespace kera
