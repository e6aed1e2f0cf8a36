// A walk over nodes and regions that needs no stack in proportion to the graph's depth.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "graph/graph.h"

namespace kera {

/// Calls `finish` on each node and region under `root` for which `is_done` is false, after all that
/// it refers to, taking references in the order of the canonical bytes. `finish` makes it done.
template <typename Root, typename IsDone, typename Finish>
void walk_post_order(const Graph& graph, Root root, IsDone is_done, Finish finish) {
  struct Frame {
    NodeId node;
    RegionId region;
    bool is_expanded = false;
  };
  std::vector<Frame> stack;
  const auto push = [&]<typename Tag>(Id<Tag> id) {
    if (!id || is_done(id)) return;
    if constexpr (std::is_same_v<Id<Tag>, NodeId>) {
      stack.push_back({.node = id});
    } else {
      stack.push_back({.region = id});
    }
  };
  const auto push_all = [&](const auto& ids) { std::for_each(ids.rbegin(), ids.rend(), push); };

  push(root);
  while (!stack.empty()) {
    const Frame frame = stack.back();
    stack.back().is_expanded = true;
    if (frame.node ? is_done(frame.node) : is_done(frame.region)) {
      stack.pop_back();
    } else if (frame.is_expanded) {
      frame.node ? finish(frame.node) : finish(frame.region);
    } else if (frame.node) {
      const Node& node = graph[frame.node];
      push_all(node.regions);
      push_all(node.captures);
      push_all(node.operands);
      push(node.order);
    } else {
      push(graph[frame.region].exit);
      push_all(graph[frame.region].results);
    }
  }
}

}  // namespace kera
