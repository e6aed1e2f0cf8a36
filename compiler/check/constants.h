// Constants: from a draft to a value, and from the value to a literal in each function that uses
// it.
#pragma once

#include "check/build/extents.h"
#include "check/build/writer.h"
#include "check/unit.h"

namespace kera::check {

/// Gives the unit's entity its type and value, or reports why it has none.
void evaluate_constant(Unit& unit, const Draft& draft);
DraftId write_constant(const Entity& constant, TypeView& types, Writer& writer, Extents& extents);

}  // namespace kera::check
