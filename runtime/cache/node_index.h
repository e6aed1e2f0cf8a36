// Finds a graph's nodes and regions by hash, the only name for them that holds in every module.
#pragma once

#include <map>

#include "graph/graph.h"

namespace kera::cache {

class NodeIndex {
 public:
  explicit NodeIndex(const Graph& graph) : graph_(graph) {}

  /// With all that it contains and calls.
  void add(RegionId function);
  /// None unless it has been added.
  NodeId node(const Digest& hash) const;
  RegionId region(const Digest& hash) const;

 private:
  const Graph& graph_;
  std::map<Digest, NodeId> nodes_;
  std::map<Digest, RegionId> regions_;
};

}  // namespace kera::cache
