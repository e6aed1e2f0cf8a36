// The allocator's state, which its parts share: instructions.cpp allocates within a block,
// blocks.cpp chooses what each block starts with and joins the edges, and slots.cpp packs the
// frame.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "machine/allocate/allocation.h"
#include "machine/allocate/liveness.h"
#include "machine/allocate/parallel_moves.h"

namespace kera::machine {

template <typename Visit>
void for_each_reg(Bank bank, RegSet set, const Visit& visit) {
  for (; set != 0; set &= set - 1) visit(make_reg(bank, std::countr_zero(set)));
}

/// What the registers hold at one point. A live value that is in none is in its slot.
struct Registers {
  std::array<VReg, kRegisterCount> values;
  PerBank<RegSet> occupied;
  /// Those whose value is in its slot too.
  PerBank<RegSet> saved;

  bool is_saved(Reg reg) const { return (saved[bank_of(reg)] & bit_of(reg)) != 0; }

  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (const Bank bank : kBanks) {
      for_each_reg(bank, occupied[bank], [&](Reg reg) { visit(reg, values[reg]); });
    }
  }
};

class Allocator {
 public:
  Allocator(Code& code, const Abi& abi);
  Allocation run();

 private:
  struct Edge {
    uint32_t from;
    int side;
  };
  /// What a loop needs from one bank.
  struct LoopNeeds {
    /// The most registers that the values defined inside it take at once.
    int own = 0;
    int params = 0;
    /// The values from outside that it uses, those that gain most from a register first.
    std::vector<VReg> invariants;
    bool has_call = false;
    bool is_crowded = false;
  };

  // The current registers.
  bool has_recipe(VReg value) const { return code_[value].recipe != Recipe::None; }
  Reg reg_of(VReg value) const { return reg_of_[value.index]; }
  RegSet free_set(Bank bank) const { return abi_.allocatable[bank] & ~now_.occupied[bank]; }
  Place memory_of(VReg value) const;
  Place place_of(VReg value) const;
  Move move_of(VReg value, Place to) const;
  void assign(Reg reg, VReg value, bool is_saved);
  void release(Reg reg);
  void switch_to(const Registers& registers);
  bool lives_on(VReg value) const { return liveness_.is_live_after(value, at_, block_); }

  // instructions.cpp
  void allocate_instr(Instr& instr);
  void allocate_call(Instr& instr);
  int choose_tie(const Instr& instr, uint8_t dying) const;
  int choose_fold(const Instr& instr, int tie) const;
  uint8_t dying_operands(const Instr& instr) const;
  void allocate_result(Instr& instr, int tie, uint8_t dying);
  void release_operands(const Instr& instr, uint8_t dying);
  void reload(VReg value);
  void vacate(Reg reg, RegSet refuges);
  void evict(Reg reg);
  Reg hint_for(VReg value) const;
  Reg choose_free(VReg value, RegSet candidates) const;
  Reg choose_victim(Bank bank) const;
  Reg take_register(VReg value);

  // blocks.cpp
  void find_affinities();
  void aim_at_convention(const Instr& instr);
  void allocate_block();
  void enter_function();
  void enter_join();
  void enter_loop();
  PerBank<LoopNeeds> survey_loop();
  void weigh_use(VReg value, uint32_t weight, PerBank<LoopNeeds>& needs);
  void keep_invariants(Bank bank, LoopNeeds& needs);
  void place_params(const std::vector<Reg>& argument_regs, PerBank<int> allowed);
  std::vector<Reg> arrive_by(const Edge& edge);
  void find_enclosing_loop(uint32_t block);
  void resolve_edge(uint32_t from, int side);

  // slots.cpp
  void share_slots();
  void pack_slots();

  Code& code_;
  const Abi& abi_;
  MoveSequencer sequencer_;
  Liveness liveness_;
  Allocation result_;

  /// From the reachable blocks that come earlier.
  std::vector<std::vector<Edge>> incoming_;
  std::vector<Registers> at_entry_;
  std::vector<Registers> at_exit_;

  /// The parameter, or later value, whose register each value had best be in.
  std::vector<VReg> affinity_;
  /// The register that each value was last given.
  std::vector<Reg> home_;
  std::vector<VReg> slot_owner_;
  std::vector<uint32_t> weight_;

  uint32_t block_ = 0;
  Position at_ = 0;
  Registers now_;
  std::vector<Reg> reg_of_;
  /// The registers that the current instruction uses.
  PerBank<RegSet> locked_;
  /// How the innermost loop starts each round, and which of those registers are its parameters'.
  const Registers* loop_entry_ = nullptr;
  PerBank<RegSet> loop_params_;
};

}  // namespace kera::machine
