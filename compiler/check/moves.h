// The third pass: no value is used after it has moved, and only owners move.
#pragma once

#include "check/unit.h"

namespace kera::check {

void check_moves(Unit& unit);

}  // namespace kera::check
