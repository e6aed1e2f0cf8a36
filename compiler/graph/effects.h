// The effects, as `uses` and `--allow` spell them.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace kera {

/// In the order of Effect.
inline constexpr auto kEffectNames =
    std::to_array<std::string_view>({"console", "fs_read", "fs_write", "clock", "entropy", "ffi"});
static_assert(kAllEffects + 1 == 1U << kEffectNames.size());

std::vector<std::string> effect_names(Effects effects);

}  // namespace kera
