// Checks a one-argument function at every f32.
#pragma once

#include "checks.h"

namespace kera::maths {

struct Sweep {
  Findings builtin;
  /// Empty unless std.fast has the function.
  Findings fast;
};

Sweep sweep_all_floats(const Function& function, const CompileOptions& options);

}  // namespace kera::maths
