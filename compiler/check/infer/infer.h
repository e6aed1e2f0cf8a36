// The second pass: the type of every expression, down to ranks but without extents.
//
// Extents wait for a later pass because whether `let n = 4` can be one depends on uses of `n` that
// may come much later.
#pragma once

#include "check/unit.h"

namespace kera::check {

/// Fills the types of the unit's expressions and locals, its type arguments and its axes, and
/// checks effects and that patterns are exhaustive.
void infer_types(Unit& unit);

}  // namespace kera::check
