// Gives each instruction its registers, with the reloads, spills and copies that come before it.
#include "base/error.h"
#include "machine/allocate/allocator.h"

namespace kera::machine {
namespace {

constexpr bool has_bit(uint8_t set, int position) { return (set >> position & 1) != 0; }

}  // namespace

Place Allocator::memory_of(VReg value) const {
  if (has_recipe(value)) return {Place::Kind::Recipe, value.index};
  return {Place::Kind::Slot, slot_owner_[value.index].index};
}

Place Allocator::place_of(VReg value) const {
  return reg_of(value) == kNoReg ? memory_of(value) : Place::in(reg_of(value));
}

Move Allocator::move_of(VReg value, Place to) const {
  return {to, place_of(value), code_[value].bank, code_[value].bytes};
}

void Allocator::assign(Reg reg, VReg value, bool is_saved) {
  now_.values[reg] = value;
  now_.occupied[bank_of(reg)] |= bit_of(reg);
  if (is_saved) now_.saved[bank_of(reg)] |= bit_of(reg);
  reg_of_[value.index] = reg;
}

void Allocator::release(Reg reg) {
  reg_of_[now_.values[reg].index] = kNoReg;
  now_.values[reg] = {};
  now_.occupied[bank_of(reg)] &= ~bit_of(reg);
  now_.saved[bank_of(reg)] &= ~bit_of(reg);
}

void Allocator::switch_to(const Registers& registers) {
  now_.for_each([&](Reg, VReg value) { reg_of_[value.index] = kNoReg; });
  now_ = registers;
  now_.for_each([&](Reg reg, VReg value) { reg_of_[value.index] = reg; });
}

void Allocator::evict(Reg reg) {
  const VReg value = now_.values[reg];
  if (!now_.is_saved(reg)) result_.blocks[block_].moves.push_back(move_of(value, memory_of(value)));
  release(reg);
}

/// Moves a register's value to a free one of `refuges`, or else to memory.
void Allocator::vacate(Reg reg, RegSet refuges) {
  const VReg value = now_.values[reg];
  refuges &= free_set(bank_of(reg));
  if (refuges == 0 || has_recipe(value)) return evict(reg);
  const Reg refuge = choose_free(value, refuges);
  const bool is_saved = now_.is_saved(reg);
  result_.blocks[block_].moves.push_back(move_of(value, Place::in(refuge)));
  release(reg);
  assign(refuge, value, is_saved);
}

Reg Allocator::hint_for(VReg value) const {
  constexpr int kLongestChain = 6;
  for (int step = 0; value && step < kLongestChain; ++step) {
    if (home_[value.index] != kNoReg) return home_[value.index];
    value = affinity_[value.index];
  }
  return kNoReg;
}

Reg Allocator::choose_free(VReg value, RegSet candidates) const {
  const Bank bank = code_[value].bank;
  const Reg hint = hint_for(value);
  if (hint != kNoReg && (candidates & bit_of(hint)) != 0) return hint;
  const auto prefer = [&](RegSet set) {
    if ((candidates & set) != 0) candidates &= set;
  };
  prefer(~loop_params_[bank]);
  const RegSet kept_by_calls = abi_.callee_saved[bank];
  if (kept_by_calls != 0)
    prefer(liveness_.crosses_hot_call(value) ? kept_by_calls : ~kept_by_calls);
  return make_reg(bank, std::countr_zero(candidates));
}

Reg Allocator::choose_victim(Bank bank) const {
  Reg victim = kNoReg;
  uint64_t furthest = 0;
  for_each_reg(bank, now_.occupied[bank] & ~locked_[bank], [&](Reg reg) {
    const VReg value = now_.values[reg];
    uint64_t distance = uint64_t{liveness_.distance_to_use(value, at_, block_)} + 1;
    // It needs no store, and the loop's next round does not expect it back.
    if (now_.is_saved(reg) && (loop_entry_ == nullptr || loop_entry_->values[reg] != value)) {
      distance *= 4;
    }
    if (distance > furthest) {
      furthest = distance;
      victim = reg;
    }
  });
  KERA_CHECK(victim != kNoReg, "an instruction needs more registers than there are");
  return victim;
}

/// An empty register, locked for the current instruction.
Reg Allocator::take_register(VReg value) {
  const Bank bank = code_[value].bank;
  const Reg hint = hint_for(value);
  if (hint != kNoReg && (loop_params_[bank] & ~locked_[bank] & bit_of(hint)) != 0 &&
      now_.values[hint] && has_recipe(now_.values[hint]) && !has_recipe(value)) {
    release(hint);
  }
  if ((free_set(bank) & ~locked_[bank]) == 0) evict(choose_victim(bank));
  const Reg reg = choose_free(value, free_set(bank) & ~locked_[bank]);
  locked_[bank] |= bit_of(reg);
  return reg;
}

void Allocator::reload(VReg value) {
  const Reg reg = take_register(value);
  result_.blocks[block_].moves.push_back(move_of(value, Place::in(reg)));
  assign(reg, value, true);
}

uint8_t Allocator::dying_operands(const Instr& instr) const {
  uint8_t dying = 0;
  for (int i = 0; i < Instr::kOperands; ++i) {
    if (instr.in[i] && !lives_on(instr.in[i])) dying |= 1 << i;
  }
  return dying;
}

/// Best is an operand that dies here, then one that has to be loaded anyway.
int Allocator::choose_tie(const Instr& instr, uint8_t dying) const {
  int best = -1;
  int best_rank = -1;
  for (int i = 0; (instr.tied >> i) != 0; ++i) {
    if (!has_bit(instr.tied, i) || !instr.in[i]) continue;
    const Reg reg = reg_of(instr.in[i]);
    const int rank = reg == kNoReg                   ? 1
                     : !has_bit(dying, i)            ? 0
                     : reg == hint_for(instr.result) ? 3
                                                     : 2;
    if (rank > best_rank) {
      best_rank = rank;
      best = i;
    }
  }
  return best;
}

int Allocator::choose_fold(const Instr& instr, int tie) const {
  for (int i = Instr::kMask - 1; i >= 0; --i) {
    if (has_bit(instr.foldable, i) && i != tie && instr.in[i] && reg_of(instr.in[i]) == kNoReg) {
      return i;
    }
  }
  return -1;
}

void Allocator::release_operands(const Instr& instr, uint8_t dying) {
  for (int i = 0; (dying >> i) != 0; ++i) {
    if (has_bit(dying, i) && reg_of(instr.in[i]) != kNoReg) release(reg_of(instr.in[i]));
  }
}

void Allocator::allocate_result(Instr& instr, int tie, uint8_t dying) {
  const Bank bank = code_[instr.result].bank;
  if (tie >= 0) {
    const VReg source = instr.in[tie];
    Reg reg = reg_of(source);
    if (reg == kNoReg || !has_bit(dying, tie)) {
      reg = take_register(instr.result);
      result_.blocks[block_].moves.push_back(move_of(source, Place::in(reg)));
    }
    instr.result_reg = instr.regs[tie] = reg;
  } else if (instr.is_early) {
    instr.result_reg = take_register(instr.result);
  } else {
    release_operands(instr, dying);
    locked_[bank] &= now_.occupied[bank];
    if (instr.temporary && bank_of(instr.temporary_reg) == bank) {
      locked_[bank] |= bit_of(instr.temporary_reg);
    }
    instr.result_reg = take_register(instr.result);
  }
}

void Allocator::allocate_instr(Instr& instr) {
  if (instr.effect == Effect::Call) return allocate_call(instr);
  locked_ = {};
  locked_[Bank::General] = instr.clobbers;
  for_each_reg(Bank::General, instr.clobbers & now_.occupied[Bank::General],
               [&](Reg reg) { vacate(reg, ~instr.clobbers); });
  for (const VReg value : instr.in) {
    if (value && reg_of(value) != kNoReg) locked_[code_[value].bank] |= bit_of(reg_of(value));
  }

  const uint8_t dying = dying_operands(instr);
  const int tie = choose_tie(instr, dying);
  const int fold = choose_fold(instr, tie);
  for (int i = 0; i < Instr::kOperands; ++i) {
    const VReg value = instr.in[i];
    if (value && i != tie && i != fold && reg_of(value) == kNoReg) reload(value);
  }
  for (int i = 0; i < Instr::kOperands; ++i) {
    if (instr.in[i]) instr.regs[i] = reg_of(instr.in[i]);
  }

  if (instr.temporary) instr.temporary_reg = take_register(instr.temporary);
  if (instr.result) allocate_result(instr, tie, dying);
  release_operands(instr, dying);
  for (const Bank bank : kBanks) result_.written[bank] |= locked_[bank];
  if (instr.result && lives_on(instr.result)) {
    assign(instr.result_reg, instr.result, false);
    home_[instr.result.index] = instr.result_reg;
  }
}

void Allocator::allocate_call(Instr& instr) {
  // The arguments are read where they are now: saving a register does not change it.
  Moves arguments;
  PerBank<RegSet> kept = abi_.callee_saved;
  for (int i = 0; i < Instr::kOperands; ++i) {
    if (!instr.in[i]) continue;
    instr.regs[i] = abi_.arguments[i];
    kept[Bank::General] |= bit_of(instr.regs[i]);
    arguments.push_back(move_of(instr.in[i], Place::in(instr.regs[i])));
  }
  const bool is_cold = code_.flow.blocks[block_].is_cold;
  for (const Bank bank : kBanks) {
    for_each_reg(bank, now_.occupied[bank] & ~abi_.callee_saved[bank], [&](Reg reg) {
      if (!lives_on(now_.values[reg])) return release(reg);
      vacate(reg, is_cold ? 0 : abi_.callee_saved[bank]);
    });
  }
  sequencer_.sequence(std::move(arguments), kept, result_.blocks[block_].moves);
  release_operands(instr, dying_operands(instr));
  instr.result_reg = abi_.result;
  if (instr.result && lives_on(instr.result)) assign(abi_.result, instr.result, false);
}

}  // namespace kera::machine
