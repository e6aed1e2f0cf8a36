// From a 64-bit hash to a value, in one flat array, so that a lookup touches one cache line.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "ir/ir.h"

namespace kera::ir {

/// Hashes may collide, so the caller must check that what it finds is what it wants.
class ValueTable {
 public:
  Value find(uint64_t hash) const { return slots_[place_of(hash)].value; }

  void set(uint64_t hash, Value value) {
    Slot& slot = slots_[place_of(hash)];
    const bool is_new = !slot.value;
    slot = {hash, value};
    if (!is_new || 2 * ++count_ <= slots_.size()) return;
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(4 * slots_.size()))) {
      if (old.value) slots_[place_of(old.hash)] = old;
    }
  }

 private:
  struct Slot {
    uint64_t hash = 0;
    Value value;
  };

  size_t place_of(uint64_t hash) const {
    size_t place = hash & (slots_.size() - 1);
    while (slots_[place].value && slots_[place].hash != hash)
      place = (place + 1) & (slots_.size() - 1);
    return place;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(256);
  size_t count_ = 0;
};

}  // namespace kera::ir
