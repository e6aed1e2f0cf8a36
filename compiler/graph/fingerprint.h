// The identity of a function or a module: a hash of its canonical graph. See spec/graph.md.
#pragma once

#include "base/sha3.h"
#include "graph/module.h"

namespace kera {

Digest fingerprint(const Graph& graph, RegionId function);
/// Covers the exports' names and fingerprints.
Digest fingerprint(const Module& module);

}  // namespace kera
