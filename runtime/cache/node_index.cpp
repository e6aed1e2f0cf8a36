#include "runtime/cache/node_index.h"

#include "graph/walk.h"

namespace kera::cache {

void NodeIndex::add(RegionId function) {
  const auto table = [&]<typename Tag>(Id<Tag>) -> auto& {
    if constexpr (std::is_same_v<Id<Tag>, NodeId>) {
      return nodes_;
    } else {
      return regions_;
    }
  };
  walk_post_order(
      graph_, function, [&](auto id) { return table(id).contains(graph_.hash(id)); },
      [&](auto id) { table(id).emplace(graph_.hash(id), id); });
}

NodeId NodeIndex::node(const Digest& hash) const {
  const auto found = nodes_.find(hash);
  return found == nodes_.end() ? NodeId() : found->second;
}

RegionId NodeIndex::region(const Digest& hash) const {
  const auto found = regions_.find(hash);
  return found == regions_.end() ? RegionId() : found->second;
}

}  // namespace kera::cache
