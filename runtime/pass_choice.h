// Which passes run: those of the level, overridden one at a time by `--pass`.
#pragma once

#include "kernel/lowering.h"
#include "runtime/executable.h"

namespace kera {

/// Throws UserError for an unknown pass or mode.
PassSet chosen_passes(const CompileOptions& options);

/// All that the pipeline is told, for `run` and `explain` alike.
ir::KernelOptions kernel_options(const CompileOptions& options, ir::TargetInfo target);

}  // namespace kera
