// Which elements each iteration of a loop touches. Different pointer values never overlap.
#pragma once

#include <optional>
#include <unordered_map>

#include "ir/facts.h"

namespace kera::ir {

/// Iteration i touches only elements `fixed + stride * i + r` with r in `reach`.
struct Footprint {
  Linear fixed;
  int64_t stride = 0;
  Range reach;
};

/// The accesses of a loop's body through one pointer from outside it.
struct Traffic {
  std::optional<Footprint> loads;
  std::optional<Footprint> stores;
  bool is_written = false;
  /// Otherwise the accesses have no footprint in common.
  bool is_regular = true;
};

/// `body` takes the loop's index first.
std::unordered_map<Value, Traffic> traffic_of(const Function& function, const Block& body);

/// How many iterations apart two footprints can share an element; nothing if there is no bound.
std::optional<int64_t> overlap_distance(const Footprint& a, const Footprint& b);

int64_t factor_of(const Linear& form, Value atom);

}  // namespace kera::ir
