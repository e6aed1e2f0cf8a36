// The outside of an item: a function's signature, a struct's or an enum's type, a constant's.
#pragma once

#include "check/unit.h"

namespace kera::check {

/// Fills the entity's signature and type. False if they have errors.
bool declare(Unit& unit);

}  // namespace kera::check
