// Which passes run: those of the level, overridden one at a time by `--pass`.
#pragma once

#include "opt/passes.h"
#include "runtime/executable.h"

namespace kera {

/// Throws UserError for an unknown pass or mode.
PassSet chosen_passes(const CompileOptions& options);

}  // namespace kera
