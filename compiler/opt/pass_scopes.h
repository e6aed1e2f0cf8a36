// Where the source asks for a pass with `#[pass(NAME)]`: in what is marked, and in all it calls.
#pragma once

#include <unordered_map>
#include <vector>

#include "opt/specialise.h"

namespace kera {

class PassScopes final : public ir::SimplificationsByOrigin {
 public:
  /// `sites` may grow meanwhile.
  PassScopes(const Module& module, RegionId entry, const std::vector<Site>& sites, PassSet passes);

  /// The passes it was made with, which now answer `at` and `around` from the source's marks.
  PassSet passes() const;
  /// A bit for each pass asked for. Code without an origin belongs to the entry as a whole.
  uint32_t requested_at(int64_t origin) const;
  ir::Simplifications at(int64_t origin) const override;

 private:
  uint32_t requested_in(RegionId function, const std::optional<Position>& position) const;

  const Module& module_;
  RegionId entry_;
  const std::vector<Site>& sites_;
  PassSet passes_;
  std::unordered_multimap<RegionId, const PassRequest*> requests_;
  /// For the first so many sites.
  mutable std::vector<uint32_t> requested_;
};

}  // namespace kera
