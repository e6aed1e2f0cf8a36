// Look-ups in a module's side tables.
#include "graph/module.h"

#include <algorithm>

#include "graph/encoding.h"

namespace kera {

size_t Positions::SiteHash::operator()(const Site& site) const {
  QuickHash hash;
  hash.reference(site.function);
  hash.reference(site.region);
  hash.reference(site.node);
  return hash.value();
}

void Positions::record(RegionId function, RegionId region, NodeId node, Position position) {
  const Site site{function, region, node};
  if (index_.emplace(site, entries_.size()).second) {
    entries_.emplace_back(site, std::move(position));
  }
}

std::optional<Position> Positions::find(RegionId function, RegionId region, NodeId node) const {
  const auto found = index_.find({function, region, node});
  if (found == index_.end()) return std::nullopt;
  return entries_[found->second].second;
}

bool PassRequest::covers(const std::optional<Position>& position) const {
  if (end == LineAndColumn()) return true;
  if (!position) return false;
  const LineAndColumn place(position->line, position->column);
  return begin <= place && place < end;
}

const Export* Module::find_export(std::string_view name) const {
  const auto found = std::ranges::find(exports, name, &Export::name);
  return found == exports.end() ? nullptr : &*found;
}

}  // namespace kera
