// Checks an allocation by abstract interpretation: which values does each register and each slot
// hold on every path to here?
#include <algorithm>
#include <optional>
#include <set>

#include "machine/allocate/allocation.h"
#include "machine/allocate/liveness.h"

namespace kera::machine {
namespace {

/// A register, or kRegisterCount plus an offset in the frame.
using Cell = uint32_t;

/// A cell holds the low bytes of a value.
struct Fact {
  Cell cell;
  uint32_t value;
  int bytes;

  auto operator<=>(const Fact&) const = default;
};
using Facts = std::vector<Fact>;

class Checker {
 public:
  Checker(const Code& code, const Abi& abi, const Allocation& allocation)
      : code_(code),
        abi_(abi),
        allocation_(allocation),
        liveness_(code),
        at_entry_(code.blocks.size()) {}

  std::string run() {
    const std::vector<VReg>& params = code_.blocks.front().params;
    for (size_t i = 0; i < params.size(); ++i) define(params[i], abi_.arguments[i]);
    merge_into(0);
    // What is known only shrinks, so an error in an early round is one in the last.
    while (!pending_.empty() && error_.empty()) {
      block_ = pending_.extract(pending_.begin()).value();
      check_block();
    }
    return error_;
  }

 private:
  void require(bool condition, const char* what) {
    if (condition || !error_.empty()) return;
    error_ =
        "block " + std::to_string(block_) + ", instruction " + std::to_string(instr_) + ": " + what;
  }

  Cell cell_of(Place place) const {
    return place.is_register() ? place.index
                               : kRegisterCount + allocation_.slot_offsets[place.index];
  }

  bool holds(Cell cell, VReg value, int bytes) const {
    return std::ranges::any_of(now_, [&](const Fact& fact) {
      return fact.cell == cell && fact.value == value.index && fact.bytes >= bytes;
    });
  }

  /// A loop defines a value again, which makes the old copies wrong.
  void define(VReg value, Cell cell) {
    std::erase_if(now_, [&](const Fact& fact) { return fact.value == value.index; });
    now_.push_back({cell, value.index, code_[value].bytes});
  }

  void overwrite(Reg reg) {
    const Bank bank = bank_of(reg);
    require((abi_.allocatable[bank] & bit_of(reg)) != 0, "writes a reserved register");
    require((abi_.callee_saved[bank] & ~allocation_.written[bank] & bit_of(reg)) == 0,
            "writes a register that the prologue does not save");
    std::erase_if(now_, [&](const Fact& fact) { return fact.cell == reg; });
  }

  void perform(const Move& move) {
    require(move.to.is_register() || move.from.is_register(), "moves from memory to memory");
    const Cell to = cell_of(move.to);
    if (move.to.is_register()) {
      overwrite(move.to.reg());
    } else {
      std::erase_if(now_, [&](const Fact& fact) {
        return fact.cell >= kRegisterCount && fact.cell < to + move.bytes &&
               to < fact.cell + fact.bytes;
      });
    }
    if (move.from.kind == Place::Kind::Recipe)
      return now_.push_back({to, move.from.index, move.bytes});
    const Cell from = cell_of(move.from);
    for (size_t i = now_.size(); i-- > 0;) {
      if (now_[i].cell == from)
        now_.push_back({to, now_[i].value, std::min<int>(now_[i].bytes, move.bytes)});
    }
  }

  void check_operands(const Instr& instr) {
    int in_memory = 0;
    bool is_tied = instr.tied == 0;
    for (int i = 0; i < Instr::kOperands; ++i) {
      const VReg value = instr.in[i];
      const Reg reg = instr.regs[i];
      if (!value) continue;
      if (reg == kNoReg) {
        require((instr.foldable >> i & 1) != 0 && ++in_memory == 1,
                "an operand is not in a register");
        require(code_[value].recipe != Recipe::None ||
                    holds(cell_of({Place::Kind::Slot, value.index}), value, code_[value].bytes),
                "a slot holds the wrong value");
        continue;
      }
      require(holds(reg, value, code_[value].bytes), "a register holds the wrong value");
      require(bank_of(reg) != Bank::General || (instr.clobbers & bit_of(reg)) == 0,
              "an operand is in a clobbered register");
      require(reg != instr.temporary_reg && !(instr.is_early && reg == instr.result_reg),
              "an operand is overwritten before it is read");
      require(instr.effect != Effect::Call || reg == abi_.arguments[i], "an argument is misplaced");
      is_tied |= (instr.tied >> i & 1) != 0 && reg == instr.result_reg;
    }
    require(is_tied, "the result is tied to no operand");
  }

  bool destroys(const Instr& instr, Reg reg) const {
    if (instr.effect == Effect::Call) return (abi_.callee_saved[bank_of(reg)] & bit_of(reg)) == 0;
    return bank_of(reg) == Bank::General && (instr.clobbers & bit_of(reg)) != 0;
  }

  void check_instr(const Instr& instr) {
    check_operands(instr);
    // Forgetting is always safe, so a wrong liveness can only raise a false alarm.
    const Position at = liveness_.start_of(block_) + instr_ + 1;
    std::erase_if(now_, [&](const Fact& fact) {
      return liveness_.last_needed(VReg(fact.value)) < at ||
             (fact.cell < kRegisterCount && destroys(instr, fact.cell));
    });
    if (instr.temporary) overwrite(instr.temporary_reg);
    if (!instr.result) return;
    require(bank_of(instr.result_reg) == code_[instr.result].bank, "a result is in the wrong bank");
    overwrite(instr.result_reg);
    define(instr.result, instr.result_reg);
  }

  void follow_edge(int side) {
    const uint32_t next = code_.flow.blocks[block_].successors[side];
    const std::vector<VReg>& params = code_.blocks[next].params;
    const std::vector<Place>& places = allocation_.blocks[next].params;
    for (const Move& move : allocation_.blocks[block_].edges[side]) perform(move);
    for (size_t i = 0; i < params.size(); ++i) {
      require(holds(cell_of(places[i]), code_.blocks[block_].arguments[side][i],
                    code_[params[i]].bytes),
              "an edge does not pass its argument");
    }
    for (size_t i = 0; i < params.size(); ++i) define(params[i], cell_of(places[i]));
    merge_into(next);
  }

  void merge_into(uint32_t block) {
    std::ranges::sort(now_);
    std::optional<Facts>& known = at_entry_[block];
    const auto is_lost = [&](const Fact& fact) { return !std::ranges::binary_search(now_, fact); };
    if (!known) {
      known = now_;
      pending_.insert(block);
    } else if (std::erase_if(*known, is_lost) > 0) {
      pending_.insert(block);
    }
  }

  void check_block() {
    const BlockAllocation& allocated = allocation_.blocks[block_];
    const std::vector<Instr>& instrs = code_.blocks[block_].instrs;
    now_ = at_entry_[block_].value_or(Facts{});
    uint32_t move = 0;
    for (instr_ = 0; instr_ < instrs.size(); ++instr_) {
      while (move < allocated.moves_end[instr_]) perform(allocated.moves[move++]);
      check_instr(instrs[instr_]);
    }
    const Facts at_exit = now_;
    for (int side = 0; side < code_.flow.blocks[block_].successor_count(); ++side) {
      now_ = at_exit;
      follow_edge(side);
    }
  }

  const Code& code_;
  const Abi& abi_;
  const Allocation& allocation_;
  Liveness liveness_;
  std::vector<std::optional<Facts>> at_entry_;
  std::set<uint32_t> pending_;
  uint32_t block_ = 0;
  uint32_t instr_ = 0;
  Facts now_;
  std::string error_;
};

}  // namespace

std::string find_allocation_error(const Code& code, const Abi& abi, const Allocation& allocation) {
  return Checker(code, abi, allocation).run();
}

}  // namespace kera::machine
