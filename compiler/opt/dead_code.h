// Removes what no result and no effect depends on.
#pragma once

#include "ir/ir.h"

namespace kera::ir {

/// Works result by result: an unused output of a branch or loop goes with all that feeds only it.
/// Values keep their ids and facts.
void remove_dead_code(Function& function);

}  // namespace kera::ir
