// When each value is next needed. Control flow is structured, so sorted lists of uses and the tree
// of scopes answer that exactly, with no data-flow analysis and no sets.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "machine/code.h"

namespace kera::machine {

/// A block has one for its parameters, one for each instruction, and one for its edges.
using Position = uint32_t;

class Liveness {
 public:
  static constexpr uint32_t kNever = UINT32_MAX;
  /// Added to a distance for each loop that must end first.
  static constexpr uint32_t kBeyondLoop = 1 << 22;

  explicit Liveness(const Code& code);

  Position start_of(uint32_t block) const { return block_start_[block]; }
  Position end_of(uint32_t block) const { return block_start_[block + 1] - 1; }
  Position definition(VReg value) const { return definition_[value.index]; }
  /// The last position at which any path may still need the value.
  Position last_needed(VReg value) const { return last_needed_[value.index]; }

  bool is_live_after(VReg value, Position at, uint32_t block) const;
  /// From hot code, uses in cold code do not count.
  uint32_t distance_to_use(VReg value, Position at, uint32_t block) const;
  bool crosses_hot_call(VReg value) const;
  /// The values without recipes that are live just after a position.
  int pressure(Bank bank, Position at) const { return pressure_[bank][at]; }

 private:
  struct UseLists {
    std::vector<uint32_t> start;
    std::vector<Position> positions;

    std::span<const Position> of(VReg value) const {
      return {positions.data() + start[value.index], positions.data() + start[value.index + 1]};
    }
  };

  template <typename Visit>
  void for_each_use(bool hot_only, const Visit& visit) const;
  UseLists collect_uses(bool hot_only) const;
  void find_definitions();
  void find_last_needs();
  void count_pressure();
  uint32_t search(std::span<const Position> uses, VReg value, Position at, uint32_t block) const;

  const Code& code_;
  std::vector<Position> block_start_;
  std::vector<Position> definition_;
  std::vector<Position> last_needed_;
  std::vector<Position> hot_calls_;
  UseLists uses_;
  UseLists hot_uses_;
  PerBank<std::vector<int>> pressure_;
};

}  // namespace kera::machine
