// Where in the source a site is.
#pragma once

#include "opt/specialise.h"

namespace kera {

/// The site's position and then those of its callers, as far as they are known.
inline std::vector<Position> trace_of(const Positions& positions, const std::vector<Site>& sites,
                                      int64_t site) {
  std::vector<Position> found;
  for (; site != Site::kNone; site = sites[site].caller) {
    const Site& at = sites[site];
    if (auto position = positions.find(at.function, at.region, at.node)) {
      found.push_back(std::move(*position));
    }
  }
  return found;
}

}  // namespace kera
