// The canonical graph as text, for people debugging the compiler and for tests.
#pragma once

#include <string>

#include "graph/graph.h"

namespace kera {

/// A function in evaluation order, then each function it calls. Depends on structure alone.
std::string print_graph(const Graph& graph, RegionId function);

}  // namespace kera
