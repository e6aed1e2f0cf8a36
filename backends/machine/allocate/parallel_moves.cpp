#include "machine/allocate/parallel_moves.h"

#include <algorithm>
#include <bit>

namespace kera::machine {

MoveSequencer::MoveSequencer(Code& code, const Abi& abi)
    : abi_(abi),
      cycle_slot_(code.add({Bank::Vector, static_cast<uint8_t>(abi.register_bytes[Bank::Vector])})),
      borrow_slot_(code.add(Virtual(code[cycle_slot_]))),
      readers_(kRegisterCount + code.virtuals.size()) {}

uint32_t& MoveSequencer::readers(Place place) {
  return readers_[place.index + (place.is_register() ? 0 : kRegisterCount)];
}

Reg MoveSequencer::spare_register(Bank bank) const {
  for (RegSet set = abi_.allocatable[bank] & ~settled_[bank]; set != 0; set &= set - 1) {
    const Reg reg = make_reg(bank, std::countr_zero(set));
    if (readers_[reg] == 0) return reg;
  }
  return kNoReg;
}

void MoveSequencer::perform(const Move& move, Moves& out) {
  if (move.to.is_register() || move.from.is_register()) return out.push_back(move);
  const Reg spare = spare_register(move.bank);
  const bool must_borrow = spare == kNoReg;
  const Place through = Place::in(
      must_borrow ? make_reg(move.bank, std::countr_zero(abi_.allocatable[move.bank])) : spare);
  const Place slot{Place::Kind::Slot, borrow_slot_.index};
  const auto whole = static_cast<uint8_t>(abi_.register_bytes[move.bank]);
  if (must_borrow) out.push_back({slot, through, move.bank, whole});
  out.push_back({through, move.from, move.bank, move.bytes});
  out.push_back({move.to, through, move.bank, move.bytes});
  if (must_borrow) out.push_back({through, slot, move.bank, whole});
}

/// Only simple cycles remain, so each place has one reader. Sets one source aside.
void MoveSequencer::break_cycle(Moves& moves, Moves& out) {
  Move& move = moves.front();
  const Reg spare = spare_register(move.bank);
  const Place aside =
      spare == kNoReg ? Place{Place::Kind::Slot, cycle_slot_.index} : Place::in(spare);
  perform({aside, move.from, move.bank, move.bytes}, out);
  --readers(move.from);
  ++readers(aside);
  move.from = aside;
}

void MoveSequencer::sequence(Moves moves, const PerBank<RegSet>& kept, Moves& out) {
  std::erase_if(moves, [](const Move& move) { return move.to == move.from; });
  // Stores first: they free the registers that loads will fill.
  std::ranges::stable_partition(moves, [](const Move& move) { return !move.to.is_register(); });
  settled_ = kept;
  for (const Move& move : moves) {
    ++readers(move.from);
    if (move.to.is_register()) settled_[move.bank] &= ~bit_of(move.to.reg());
  }
  while (!moves.empty()) {
    size_t blocked = 0;
    for (const Move& move : moves) {
      if (readers(move.to) != 0) {
        moves[blocked++] = move;
        continue;
      }
      perform(move, out);
      --readers(move.from);
      if (move.to.is_register()) settled_[move.bank] |= bit_of(move.to.reg());
    }
    if (blocked == moves.size()) break_cycle(moves, out);
    moves.resize(blocked);
  }
}

}  // namespace kera::machine
