// Proves that a graph is canonical, well typed and safe to run, whoever made it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "graph/module.h"

namespace kera {

/// The first rule that an export, a test or anything they call breaks; nothing if all is well.
/// Throws LimitExceeded, since a correct compiler can produce a graph that is too large.
std::optional<std::string> validate(const Module& module);
/// The same for `functions` of the module's graph, exported or not.
std::optional<std::string> validate(const Module& module, std::span<const RegionId> functions);

}  // namespace kera
