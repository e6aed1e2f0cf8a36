// Splitting a wide vector interleaves its parts, which hides latency but multiplies the registers
// that a calculation needs. This list scheduler works from the bottom of a block up. It keeps the
// source order while registers last, and otherwise finishes one chain before it starts another.
#include <algorithm>
#include <bit>
#include <climits>
#include <numeric>
#include <queue>

#include "machine/code.h"

namespace kera::machine {
namespace {

using Order = std::vector<uint32_t>;
using Counts = PerBank<int>;

/// How many of the instructions that last became ready are compared.
constexpr size_t kWindow = 12;

class Scheduler {
 public:
  Scheduler(Code& code, const Abi& abi) : code_(code), values_(code.virtuals.size()) {
    for (const Bank bank : kBanks) registers_[bank] = std::popcount(abi.allocatable[bank]);
    find_definitions();
    find_escapes();
  }

  void run() {
    for (block_ = 0; block_ < code_.blocks.size(); ++block_) schedule_block();
  }

 private:
  struct ValueState {
    uint32_t block = kNone;
    uint32_t instr = kNone;
    bool escapes = false;
    bool is_live = false;
  };

  std::vector<Instr>& instrs() { return code_.blocks[block_].instrs; }
  bool is_local(VReg value) const { return value && values_[value.index].block == block_; }
  static bool is_exit(const Instr& instr) { return instr.effect >= Effect::Branch; }

  void find_definitions() {
    for (uint32_t b = 0; b < code_.blocks.size(); ++b) {
      const Block& block = code_.blocks[b];
      for (const VReg param : block.params) values_[param.index].block = b;
      for (uint32_t i = 0; i < block.instrs.size(); ++i) {
        if (const VReg result = block.instrs[i].result) values_[result.index] = {b, i};
      }
    }
  }

  void find_escapes() {
    for (block_ = 0; block_ < code_.blocks.size(); ++block_) {
      for (const Instr& instr : instrs()) {
        for (const VReg value : instr.in) {
          if (value && (is_exit(instr) || !is_local(value))) values_[value.index].escapes = true;
        }
      }
      for (const auto& arguments : code_.blocks[block_].arguments) {
        for (const VReg value : arguments) values_[value.index].escapes = true;
      }
    }
  }

  void set_live(VReg value, bool is_live) {
    if (!is_local(value) || values_[value.index].is_live == is_live) return;
    values_[value.index].is_live = is_live;
    live_[code_[value].bank] += is_live ? 1 : -1;
  }

  void start_at_bottom() {
    live_ = {};
    const auto reset = [&](VReg value) {
      if (!value) return;
      values_[value.index].is_live = false;
      set_live(value, values_[value.index].escapes);
    };
    for (const VReg param : code_.blocks[block_].params) reset(param);
    for (const Instr& instr : instrs()) reset(instr.result);
  }

  void step_over(const Instr& instr) {
    set_live(instr.result, false);
    for (const VReg value : instr.in) set_live(value, true);
  }

  /// The shortage of registers, summed over the instructions.
  int64_t shortage(const Order& bottom_up) {
    start_at_bottom();
    int64_t total = 0;
    for (const uint32_t i : bottom_up) {
      step_over(instrs()[i]);
      for (const Bank bank : kBanks) total += std::max(0, live_[bank] - registers_[bank]);
    }
    return total;
  }

  void find_dependences(uint32_t count) {
    needs_.clear();
    needs_start_.assign(1, 0);
    uint32_t last_write = kNone;
    Order reads;
    for (uint32_t i = 0; i < count; ++i) {
      const Instr& instr = instrs()[i];
      for (const VReg value : instr.in) {
        if (is_local(value) && values_[value.index].instr != kNone) {
          needs_.push_back(values_[value.index].instr);
        }
      }
      if (instr.effect != Effect::None && last_write != kNone) needs_.push_back(last_write);
      if (instr.effect == Effect::Reads) reads.push_back(i);
      if (instr.effect > Effect::Reads) {
        needs_.insert(needs_.end(), reads.begin(), reads.end());
        reads.clear();
        last_write = i;
      }
      needs_start_.push_back(needs_.size());
    }
  }

  /// How many more registers of the banks that are short would be live above the instruction.
  int growth(const Instr& instr, const Counts& limit) const {
    const auto counts = [&](VReg value) {
      return is_local(value) && live_[code_[value].bank] >= limit[code_[value].bank];
    };
    int change = counts(instr.result) ? -1 : 0;
    for (const auto* value = instr.in.begin(); value != instr.in.end(); ++value) {
      if (counts(*value) && !values_[value->index].is_live &&
          std::find(instr.in.begin(), value, *value) == value) {
        ++change;
      }
    }
    return change;
  }

  uint32_t thriftiest(Order& recent, const std::vector<uint32_t>& waiting, const Counts& limit) {
    const auto window = recent.end() - std::min<ptrdiff_t>(std::ssize(recent), kWindow);
    recent.erase(
        std::remove_if(window, recent.end(), [&](uint32_t i) { return waiting[i] == kNone; }),
        recent.end());
    while (waiting[recent.back()] == kNone) recent.pop_back();
    uint32_t best = recent.back();
    int least = INT_MAX;
    for (size_t back = 1; back <= std::min(recent.size(), kWindow); ++back) {
      const uint32_t i = recent[recent.size() - back];
      if (waiting[i] == kNone) continue;
      // Anything that frees a register goes first; otherwise the current chain goes on.
      const int change = growth(instrs()[i], limit) < 0 ? -1 : 0;
      if (change < least) {
        least = change;
        best = i;
      }
    }
    return best;
  }

  Order list_schedule(uint32_t count, const Counts& limit) {
    // How many users of each instruction are not yet placed; kNone once it is placed itself.
    std::vector<uint32_t> waiting(count);
    for (const uint32_t need : needs_) ++waiting[need];
    std::priority_queue<uint32_t> latest;
    Order recent;
    const auto make_ready = [&](uint32_t i) {
      latest.push(i);
      recent.push_back(i);
    };
    for (uint32_t i = 0; i < count; ++i) {
      if (waiting[i] == 0) make_ready(i);
    }
    start_at_bottom();
    Order order;
    while (order.size() < count) {
      while (waiting[latest.top()] == kNone) latest.pop();
      const bool is_free = growth(instrs()[latest.top()], limit) <= 0;
      const uint32_t chosen =
          is_free && !is_short(limit) ? latest.top() : thriftiest(recent, waiting, limit);
      waiting[chosen] = kNone;
      order.push_back(chosen);
      step_over(instrs()[chosen]);
      for (uint32_t at = needs_start_[chosen]; at < needs_start_[chosen + 1]; ++at) {
        if (--waiting[needs_[at]] == 0) make_ready(needs_[at]);
      }
    }
    return order;
  }

  bool is_short(const Counts& limit) const {
    return std::ranges::any_of(kBanks, [&](Bank bank) { return live_[bank] > limit[bank]; });
  }

  void schedule_block() {
    const uint32_t count =
        instrs().size() - (!instrs().empty() && is_exit(instrs().back()) ? 1 : 0);
    Order best(count);
    std::iota(best.rbegin(), best.rend(), 0);
    int64_t least = shortage(best);
    if (least == 0) return;
    find_dependences(count);
    for (const int quarters : {3, 2, 0}) {
      Counts limit;
      for (const Bank bank : kBanks) limit[bank] = registers_[bank] * quarters / 4;
      Order order = list_schedule(count, limit);
      if (const int64_t cost = shortage(order); cost < least) {
        least = cost;
        best = std::move(order);
      }
      if (least == 0) break;
    }
    const std::vector<Instr> before = instrs();
    for (uint32_t i = 0; i < count; ++i) instrs()[i] = before[best[count - 1 - i]];
  }

  Code& code_;
  Counts registers_;
  std::vector<ValueState> values_;
  uint32_t block_ = 0;
  Counts live_;
  /// The instructions that each must follow, end to end.
  Order needs_;
  Order needs_start_;
};

}  // namespace

void schedule(Code& code, const Abi& abi) { Scheduler(code, abi).run(); }

}  // namespace kera::machine
