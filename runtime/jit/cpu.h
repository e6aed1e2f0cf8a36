// Which x86 levels this processor and its operating system can run.
#pragma once

#include <optional>

#include "x86/x86.h"

namespace kera::jit {

/// False for every level on a host that is not x86-64.
bool host_supports(x86::Isa isa);
std::optional<x86::Isa> best_host_isa();

}  // namespace kera::jit
