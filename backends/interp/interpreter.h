// The reference interpreter: what a canonical graph means. Every other target must give its bits.
#pragma once

#include <exception>
#include <optional>
#include <stop_token>

#include "base/memory_size.h"
#include "graph/execution.h"
#include "graph/module.h"

namespace kera {

class RanTooLong : public std::exception {};

/// Sets the default floating-point mode for the call. A trap is part of the outcome. Throws
/// UserError when memory or stack runs out, or `host` refuses an effect. Throws RanTooLong once
/// `stop` says so, or if it would take more than `step_limit` steps, as spec/limits.md counts them.
Outcome interpret(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                  Host& host, int64_t memory_limit = kNoMemoryLimit,
                  std::optional<int64_t> step_limit = {}, std::stop_token stop = {});

}  // namespace kera
