// Register allocation: one pass over the blocks that evicts the value used furthest ahead, decides
// at each loop's entry what the loop keeps in registers, and reconciles the blocks on their edges.
// A value is stored where it is evicted, so a cold path pays for its own calls.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "machine/code.h"

namespace kera::machine {

struct Place {
  enum class Kind : uint8_t { Register, Slot, Recipe };

  Kind kind = Kind::Register;
  /// A register, or the virtual register that owns the slot or has the recipe.
  uint32_t index = 0;

  static Place in(Reg reg) { return {Kind::Register, reg}; }
  bool is_register() const { return kind == Kind::Register; }
  Reg reg() const { return static_cast<Reg>(index); }
  bool operator==(const Place&) const = default;
};

/// Once allocation is over, at least one end is a register.
struct Move {
  Place to;
  Place from;
  Bank bank = Bank::General;
  uint8_t bytes = 8;
};
using Moves = std::vector<Move>;

struct BlockAllocation {
  bool is_reachable = false;
  std::vector<Place> params;
  Moves moves;
  /// For each instruction, the end of the moves that come before it.
  std::vector<uint32_t> moves_end;
  std::array<Moves, 2> edges;
};

struct Allocation {
  std::vector<BlockAllocation> blocks;
  /// For each virtual register, where it is spilled: aligned to its size.
  std::vector<int32_t> slot_offsets;
  int32_t spill_bytes = 0;
  PerBank<RegSet> written;
};

/// Also fills in the registers of each instruction.
Allocation allocate(Code& code, const Abi& abi);

/// Follows every value through every path, trusting nothing that the allocator knew. Gives the
/// first instruction that would read the wrong one or break a constraint, or an empty string.
std::string find_allocation_error(const Code& code, const Abi& abi, const Allocation& allocation);

}  // namespace kera::machine
