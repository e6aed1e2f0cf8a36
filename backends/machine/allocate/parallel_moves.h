// Orders moves that are meant to happen at once, so that none overwrites what another still reads.
#pragma once

#include <cstdint>
#include <vector>

#include "machine/allocate/allocation.h"

namespace kera::machine {

class MoveSequencer {
 public:
  /// Adds two virtual registers, whose slots it uses when no register is free.
  MoveSequencer(Code& code, const Abi& abi);

  /// No two moves have one destination. `kept` are the registers that matter afterwards.
  void sequence(Moves moves, const PerBank<RegSet>& kept, Moves& out);
  std::array<VReg, 2> scratch() const { return {cycle_slot_, borrow_slot_}; }

 private:
  uint32_t& readers(Place place);
  Reg spare_register(Bank bank) const;
  void perform(const Move& move, Moves& out);
  void break_cycle(Moves& moves, Moves& out);

  const Abi& abi_;
  VReg cycle_slot_;
  VReg borrow_slot_;
  /// For each register and then each slot, how many of the remaining moves read it.
  std::vector<uint32_t> readers_;
  /// The registers that hold their final value.
  PerBank<RegSet> settled_;
};

}  // namespace kera::machine
