#include "machine/allocate/liveness.h"

#include <algorithm>
#include <numeric>

namespace kera::machine {

template <typename Visit>
void Liveness::for_each_use(bool hot_only, const Visit& visit) const {
  for (uint32_t b = 0; b < code_.blocks.size(); ++b) {
    if (hot_only && code_.flow.blocks[b].is_cold) continue;
    Position at = start_of(b);
    for (const Instr& instr : code_.blocks[b].instrs) {
      ++at;
      for (const VReg value : instr.in) {
        if (value) visit(value, at, b);
      }
    }
    for (const auto& arguments : code_.blocks[b].arguments) {
      for (const VReg value : arguments) visit(value, end_of(b), b);
    }
  }
}

Liveness::Liveness(const Code& code) : code_(code), definition_(code.virtuals.size()) {
  block_start_.push_back(0);
  for (const Block& block : code.blocks) {
    block_start_.push_back(block_start_.back() + block.instrs.size() + 2);
  }
  find_definitions();
  uses_ = collect_uses(false);
  hot_uses_ = collect_uses(true);
  find_last_needs();
  count_pressure();
}

void Liveness::find_definitions() {
  for (uint32_t b = 0; b < code_.blocks.size(); ++b) {
    Position at = start_of(b);
    for (const VReg param : code_.blocks[b].params) definition_[param.index] = at;
    for (const Instr& instr : code_.blocks[b].instrs) {
      ++at;
      if (instr.result) definition_[instr.result.index] = at;
      if (instr.effect == Effect::Call && !code_.flow.blocks[b].is_cold) hot_calls_.push_back(at);
    }
  }
}

Liveness::UseLists Liveness::collect_uses(bool hot_only) const {
  UseLists lists;
  lists.start.resize(code_.virtuals.size() + 2);
  for_each_use(hot_only, [&](VReg value, Position, uint32_t) { ++lists.start[value.index + 2]; });
  std::partial_sum(lists.start.begin(), lists.start.end(), lists.start.begin());
  lists.positions.resize(lists.start.back());
  for_each_use(hot_only, [&](VReg value, Position at, uint32_t) {
    lists.positions[lists.start[value.index + 1]++] = at;
  });
  return lists;
}

void Liveness::find_last_needs() {
  last_needed_ = definition_;
  for_each_use(false, [&](VReg value, Position at, uint32_t block) {
    Position& last = last_needed_[value.index];
    if (at <= last) return;
    last = at;
    const Scope* scope = &code_.flow.scopes[code_.flow.blocks[block].scope];
    while (start_of(scope->first_block) > definition(value)) {
      if (scope->is_loop) last = end_of(scope->end_block - 1);
      scope = &code_.flow.scopes[scope->parent];
    }
  });
}

void Liveness::count_pressure() {
  for (const Bank bank : kBanks) pressure_[bank].resize(block_start_.back());
  for (uint32_t v = 0; v < code_.virtuals.size(); ++v) {
    const Virtual& value = code_.virtuals[v];
    if (value.recipe != Recipe::None) continue;
    ++pressure_[value.bank][definition_[v]];
    --pressure_[value.bank][last_needed_[v]];
  }
  for (std::vector<int>& counts : pressure_.items) {
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
  }
}

uint32_t Liveness::search(std::span<const Position> uses, VReg value, Position at,
                          uint32_t block) const {
  const auto first_from = [&](Position from) {
    const auto found = std::ranges::lower_bound(uses, from);
    return found == uses.end() ? kNever : *found;
  };
  Position next = first_from(at + 1);
  uint32_t penalty = 0;
  for (uint32_t s = code_.flow.blocks[block].scope;; s = code_.flow.scopes[s].parent) {
    const Scope& scope = code_.flow.scopes[s];
    const Position start = start_of(scope.first_block);
    const Position end = start_of(scope.end_block);
    if (next < end) return next - at + penalty;
    if (definition(value) >= start) return kNever;
    if (scope.is_loop) {
      const Position again = first_from(start);
      if (again < end) return (end - at) + (again - start) + penalty;
      penalty = std::min(penalty + kBeyondLoop, 64 * kBeyondLoop);
    }
    if (next < start_of(scope.resume_block)) next = first_from(start_of(scope.resume_block));
  }
}

bool Liveness::is_live_after(VReg value, Position at, uint32_t block) const {
  if (last_needed(value) <= at) return false;
  // Most values begin and end in one block.
  if (definition(value) >= start_of(block) && last_needed(value) <= end_of(block)) return true;
  return search(uses_.of(value), value, at, block) != kNever;
}

uint32_t Liveness::distance_to_use(VReg value, Position at, uint32_t block) const {
  return search((code_.flow.blocks[block].is_cold ? uses_ : hot_uses_).of(value), value, at, block);
}

bool Liveness::crosses_hot_call(VReg value) const {
  if (code_[value].recipe != Recipe::None) return false;
  const auto call = std::ranges::upper_bound(hot_calls_, definition(value));
  return call != hot_calls_.end() && *call < last_needed(value);
}

}  // namespace kera::machine
