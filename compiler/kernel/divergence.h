// Which values differ between the lanes of a widened block.
#pragma once

#include <unordered_set>

#include "ir/ir.h"

namespace kera::ir {

class Divergence {
 public:
  /// `seeds` are the block's parameters that vary.
  Divergence(const Block& block, const Values& seeds);

  /// A stack slot varies too: each lane has a copy of it.
  bool varies(Value value) const { return varying_.contains(value); }
  /// Whether lanes may take different arms of an If, or leave a loop at different times.
  bool splits(const Instr& instr) const;

 private:
  void mark(Value value) { varying_.insert(value); }
  void propagate(const Block& block);
  void propagate_loop(const Instr& loop);

  std::unordered_set<Value> varying_;
};

enum class Access : uint8_t { Uniform, Contiguous, Scattered };

/// How a Load or Store moves through memory as `index`, the seed of `divergence`, counts up.
Access classify(const Function& function, const Instr& access, Value index,
                const Divergence& divergence);

/// How many accesses in and below `block` are scattered.
int count_scattered(const Function& function, const Block& block, Value index,
                    const Divergence& divergence);
inline int count_scattered(const Function& function, const Block& block, Value index) {
  return count_scattered(function, block, index, Divergence(block, {index}));
}

}  // namespace kera::ir
