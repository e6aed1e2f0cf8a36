// The last step before a back end: loops in the two forms that need no knowledge of scopes.
#pragma once

#include "ir/ir.h"

namespace kera::ir {

/// Turns each Loop, which must never leave early, into a For, and each Repeat into a While.
/// The function has no facts afterwards.
void make_loops_plain(Function& function);

}  // namespace kera::ir
