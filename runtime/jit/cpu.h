// Which x86 levels this processor and its operating system can run.
#pragma once

#include <optional>

#include "x86/x86.h"

namespace kera::jit {

/// False for every level on a host that is not x86-64.
bool host_supports(x86::Isa isa);
std::optional<x86::Isa> best_host_isa();
/// A level that the host supports, with the extras that the host has at that level.
x86::Processor host_processor(x86::Isa isa);

}  // namespace kera::jit
