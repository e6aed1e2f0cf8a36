// The graph keeps no names of locals, so they are read from the line that an operation is on.
#pragma once

#include <vector>

#include "opt/specialise.h"
#include "verilog/interface.h"

namespace kera::verilog {

/// Gives the innermost place outside the standard library. `sources` may be null; it and
/// `positions` must outlive the result.
Describe describer(const Positions& positions, std::vector<Site> sites, const SourceMap* sources);

}  // namespace kera::verilog
