// The kernel IR does not say how wide a mask's lanes are, and changing that costs shuffles. Masks
// that meet in a logical operation or a loop are given the width that most of them need.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/ir.h"

namespace kera::machine {

/// In bytes, for each value; meaningless for those that are not masks.
std::vector<uint8_t> choose_mask_widths(const ir::Function& function);

}  // namespace kera::machine
