// Writes random, well-typed programs that end, and that mostly do not trap.
#pragma once

#include <cstdint>

#include "sample.h"

namespace kera::fuzz {

Sample generate(uint64_t seed);

}  // namespace kera::fuzz
