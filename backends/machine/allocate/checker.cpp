// Checks an allocation by abstract interpretation: which values does each register and each slot
// hold on every path to here?
#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "machine/allocate/allocation.h"

namespace kera::machine {
namespace {

/// A register, or kRegisterCount plus an offset in the frame.
using Cell = uint32_t;
using Contents = std::map<Cell, std::set<uint32_t>>;

class Checker {
 public:
  Checker(const Code& code, const Abi& abi, const Allocation& allocation)
      : code_(code), abi_(abi), allocation_(allocation), at_entry_(code.blocks.size()) {}

  std::string run() {
    Contents& start = at_entry_.front().emplace();
    const std::vector<VReg>& params = code_.blocks.front().params;
    for (size_t i = 0; i < params.size(); ++i) start[abi_.arguments[i]] = {params[i].index};
    // What is known only shrinks, so an error in an early round is one in the last.
    pending_.insert(0);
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

  bool holds(Place place, VReg value) const {
    const auto found = now_.find(cell_of(place));
    return found != now_.end() && found->second.contains(value.index);
  }

  void forget(VReg value) {
    for (auto& [cell, values] : now_) values.erase(value.index);
  }

  void overwrite(Reg reg) {
    const Bank bank = bank_of(reg);
    require((abi_.allocatable[bank] & bit_of(reg)) != 0, "writes a reserved register");
    require((abi_.callee_saved[bank] & ~allocation_.written[bank] & bit_of(reg)) == 0,
            "writes a register that the prologue does not save");
    now_.erase(reg);
    kept_bytes_.erase(reg);
  }

  void perform(const Move& move) {
    require(move.to.is_register() || move.from.is_register(), "moves from memory to memory");
    std::set<uint32_t> values{move.from.index};
    int bytes = move.bytes;
    if (move.from.kind != Place::Kind::Recipe) {
      values = now_[cell_of(move.from)];
      bytes = std::min(bytes, bytes_in(cell_of(move.from)));
    }
    if (move.to.is_register()) overwrite(move.to.reg());
    now_[cell_of(move.to)] = std::move(values);
    kept_bytes_[cell_of(move.to)] = bytes;
  }

  int bytes_in(Cell cell) const {
    const auto found = kept_bytes_.find(cell);
    return found == kept_bytes_.end() ? INT32_MAX : found->second;
  }

  /// A move may keep only part of a value, if it is for a narrower parameter of the next block.
  void drop_partial_values() {
    for (auto& entry : now_) {
      const int bytes = bytes_in(entry.first);
      std::erase_if(entry.second, [&](uint32_t v) { return code_.virtuals[v].bytes > bytes; });
    }
    kept_bytes_.clear();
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
        require(
            code_[value].recipe != Recipe::None || holds({Place::Kind::Slot, value.index}, value),
            "a slot holds the wrong value");
        continue;
      }
      require(holds(Place::in(reg), value), "a register holds the wrong value");
      require(bank_of(reg) != Bank::General || (instr.clobbers & bit_of(reg)) == 0,
              "an operand is in a clobbered register");
      require(reg != instr.temporary_reg && !(instr.is_early && reg == instr.result_reg),
              "an operand is overwritten before it is read");
      require(instr.effect != Effect::Call || reg == abi_.arguments[i], "an argument is misplaced");
      is_tied |= (instr.tied >> i & 1) != 0 && reg == instr.result_reg;
    }
    require(is_tied, "the result is tied to no operand");
  }

  void check_instr(const Instr& instr) {
    check_operands(instr);
    for (int reg = 0; reg < kRegisterCount; ++reg) {
      const Bank bank = bank_of(reg);
      const RegSet lost = instr.effect == Effect::Call ? ~abi_.callee_saved[bank]
                          : bank == Bank::General      ? instr.clobbers
                                                       : 0;
      if ((lost & bit_of(reg)) != 0) now_.erase(reg);
    }
    if (instr.temporary) overwrite(instr.temporary_reg);
    if (!instr.result) return;
    require(bank_of(instr.result_reg) == code_[instr.result].bank, "a result is in the wrong bank");
    forget(instr.result);
    overwrite(instr.result_reg);
    now_[instr.result_reg] = {instr.result.index};
  }

  void follow_edge(int side) {
    const uint32_t next = code_.flow.blocks[block_].successors[side];
    const std::vector<VReg>& params = code_.blocks[next].params;
    const std::vector<Place>& places = allocation_.blocks[next].params;
    for (const Move& move : allocation_.blocks[block_].edges[side]) perform(move);
    for (size_t i = 0; i < params.size(); ++i) {
      require(holds(places[i], code_.blocks[block_].arguments[side][i]) &&
                  bytes_in(cell_of(places[i])) >= code_[params[i]].bytes,
              "an edge does not pass its argument");
    }
    drop_partial_values();
    for (const VReg param : params) forget(param);
    for (size_t i = 0; i < params.size(); ++i) now_[cell_of(places[i])].insert(params[i].index);
    merge_into(next);
  }

  void merge_into(uint32_t block) {
    std::optional<Contents>& known = at_entry_[block];
    if (!known) {
      known = now_;
      pending_.insert(block);
    }
    for (auto& entry : *known) {
      const std::set<uint32_t>& here = now_[entry.first];
      if (std::erase_if(entry.second, [&](uint32_t v) { return !here.contains(v); }) > 0) {
        pending_.insert(block);
      }
    }
  }

  void check_block() {
    const BlockAllocation& allocated = allocation_.blocks[block_];
    const std::vector<Instr>& instrs = code_.blocks[block_].instrs;
    now_ = at_entry_[block_].value_or(Contents{});
    uint32_t move = 0;
    for (instr_ = 0; instr_ < instrs.size(); ++instr_) {
      if (move < allocated.moves_end[instr_]) {
        while (move < allocated.moves_end[instr_]) perform(allocated.moves[move++]);
        drop_partial_values();
      }
      check_instr(instrs[instr_]);
    }
    const Contents at_exit = now_;
    for (int side = 0; side < code_.flow.blocks[block_].successor_count(); ++side) {
      now_ = at_exit;
      follow_edge(side);
    }
  }

  const Code& code_;
  const Abi& abi_;
  const Allocation& allocation_;
  std::vector<std::optional<Contents>> at_entry_;
  std::set<uint32_t> pending_;
  uint32_t block_ = 0;
  size_t instr_ = 0;
  Contents now_;
  /// How much of their values the cells that the latest moves wrote have kept.
  std::map<Cell, int> kept_bytes_;
  std::string error_;
};

}  // namespace

std::string find_allocation_error(const Code& code, const Abi& abi, const Allocation& allocation) {
  return Checker(code, abi, allocation).run();
}

}  // namespace kera::machine
