// The first pass: what each name stands for, and the rules that need nothing else.
#pragma once

#include "check/unit.h"

namespace kera::check {

/// Fills the unit's meanings, locals, dependencies and repetitions, and checks jumps and that what
/// is changed may be. False if the item is nested too deeply for any other pass to walk it.
bool resolve_names(Unit& unit);

}  // namespace kera::check
