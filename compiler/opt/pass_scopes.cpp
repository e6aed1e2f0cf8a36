#include "opt/pass_scopes.h"

namespace kera {

PassScopes::PassScopes(const Module& module, RegionId entry, const std::vector<Site>& sites,
                       PassSet passes)
    : module_(module), entry_(entry), sites_(sites), passes_(passes) {
  if (passes.explicit_ == 0) return;
  for (const PassRequest& request : module.pass_requests) {
    requests_.emplace(request.function, &request);
  }
}

PassSet PassScopes::passes() const {
  PassSet passes = passes_;
  if (passes.explicit_ != 0) passes.scopes_ = this;
  return passes;
}

uint32_t PassScopes::requested_in(RegionId function,
                                  const std::optional<Position>& position) const {
  uint32_t bits = 0;
  for (auto [at, end] = requests_.equal_range(function); at != end; ++at) {
    const PassRequest& request = *at->second;
    const std::optional<Pass> pass = pass_named(request.pass);
    if (pass && request.covers(position)) bits |= PassSet::bit(*pass);
  }
  return bits;
}

uint32_t PassScopes::requested_at(int64_t origin) const {
  if (origin == ir::kNoOrigin) return requested_in(entry_, std::nullopt);
  // A call's site comes before those of its callee.
  while (std::ssize(requested_) <= origin) {
    const Site& site = sites_[requested_.size()];
    const uint32_t own =
        requested_in(site.function, module_.positions.find(site.function, site.region, site.node));
    requested_.push_back(site.caller == Site::kNone ? own : own | requested_[site.caller]);
  }
  return requested_[origin];
}

ir::Simplifications PassScopes::at(int64_t origin) const {
  ir::Simplifications enabled = passes().at(origin).simplifications();
  enabled.by_origin = this;
  return enabled;
}

}  // namespace kera
