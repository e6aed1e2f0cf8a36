// The last pass: extents, memory spaces and overlaps are checked while the draft is written.
#pragma once

#include "check/unit.h"
#include "graph/draft.h"

namespace kera::check {

/// The draft of a function, a test or a constant. It means nothing if the unit has failed.
Draft build_draft(Unit& unit);

}  // namespace kera::check
