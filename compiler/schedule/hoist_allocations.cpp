#include "schedule/hoist_allocations.h"

#include <algorithm>
#include <unordered_map>

#include "ir/rewriter.h"
#include "ir/walk.h"
#include "opt/dead_code.h"
#include "schedule/allocations.h"

namespace kera::ir {
namespace {

constexpr int64_t kPage = 4096;
/// What may be allocated for a loop that never runs, and for a branch that is never taken.
constexpr int64_t kMostForLoop = int64_t{1} << 30;
constexpr int64_t kMostForBranch = 16 << 20;
/// Keeps the pass linear.
constexpr size_t kMostCandidates = 256;
/// A size known only at run time leaves one loop in each round.
constexpr int kMostRounds = 4;

class Hoister : public Rewriter {
 public:
  Hoister(const Function& function, std::vector<std::string>& data, Simplifications enabled,
          int threads, const std::vector<int64_t>& callee_peaks)
      : Rewriter(function, data, enabled),
        list_(list_allocations(function, Op::Allocate, threads)) {
    survey(function.body, {});
    for (const Allocation& one : list_) {
      const Instr& instr = *one.instr;
      const int64_t bytes = instr.op == Op::Invoke ? callee_peaks[instr.imm] : weight(instr);
      bytes_.push_back(saturated(Wide{bytes} * one.copies));
    }
  }

  bool has_work() const { return !loops_.empty(); }
  bool moved_run_time_size() const { return moved_run_time_size_; }

 private:
  struct Surroundings {
    const Instr* task = nullptr;
    const Block* block = nullptr;
    bool is_in_branch = false;
  };
  /// The allocations inside a loop.
  struct Stretch {
    size_t begin = 0;
    size_t end = 0;
    const Instr* task = nullptr;
  };
  /// Allocations that take turns in one block, largest first.
  using Slot = std::vector<size_t>;

  /// Gives whether the block has an Allocate.
  bool survey(const Block& block, Surroundings around) {
    around.block = &block;
    bool allocates = false;
    for (const Instr& instr : block.body) {
      if (instr.op == Op::Allocate || instr.op == Op::Invoke) surroundings_.push_back(around);
      Surroundings inside = around;
      if (instr.op == Op::Parallel) inside.task = &instr;
      inside.is_in_branch = instr.op == Op::If;
      const size_t begin = surroundings_.size();
      bool holds_one = false;
      for (const Block& inner : instr.blocks) holds_one = survey(inner, inside) || holds_one;
      if (holds_one && is_sequential_loop(instr)) {
        loops_[&instr] = {begin, surroundings_.size(), around.task};
      }
      allocates = allocates || holds_one || instr.op == Op::Allocate;
    }
    return allocates;
  }

  bool is_constant(size_t k) const { return source_[list_[k].instr->operands[0]].is_constant; }

  /// Where the size is not constant, a tensor is taken to be large and working space small.
  int64_t weight(const Instr& allocate) const {
    if (source_[allocate.operands[0]].is_constant) return describe_buffer(source_, allocate).bytes;
    if (allocate.ints.empty()) return allocate.imm;
    const double guess = estimated_trips(source_, allocate.operands[0]) * kPage;
    return static_cast<int64_t>(std::min(guess, 0x1p48)) * allocate.imm;
  }

  void visit(const Instr& instr) override {
    if (instr.op == Op::Allocate && hoisted_.contains(instr.result())) {
      return bind(instr.result(), hoisted_.at(instr.result()));
    }
    if (instr.op == Op::Release && hoisted_.contains(instr.operands[0])) return;
    if (!loops_.contains(&instr)) return copy(instr);
    Values blocks;
    for (const Slot& slot : affordable(loops_.at(&instr), share(candidates(instr)))) {
      blocks.push_back(allocate(instr, slot));
      for (const size_t k : slot) {
        hoisted_[list_[k].instr->result()] = blocks.back();
        bytes_[k] = 0;
      }
    }
    copy(instr);
    for (const Value block : blocks) b_.emit(Op::Release, {block}, {});
  }

  bool is_invariant(Value value, const Instr& loop) const {
    return facts_of(source_, value).depth < facts_of(source_, loop.blocks[0].params[0]).depth;
  }

  bool can_leave(size_t k, const Instr& loop) const {
    const Instr& instr = *list_[k].instr;
    const Surroundings& around = surroundings_[k];
    if (instr.op != Op::Allocate || around.task != loops_.at(&loop).task ||
        hoisted_.contains(instr.result())) {
      return false;
    }
    if (is_constant(k)) {
      return weight(instr) <= (around.is_in_branch ? kMostForBranch : kMostForLoop);
    }
    return loop.op == Op::Loop && around.block == loop.blocks.data() &&
           is_invariant(instr.operands[0], loop) && !follows_effect(instr, loop);
  }

  /// A size that turns out absurd must not fail ahead of a print, or of a trap that `is_reached`
  /// cannot foresee.
  bool follows_effect(const Instr& target, const Instr& loop) const {
    const auto is_seen = [&](const Instr& instr) {
      if (instr.op == Op::Invoke) return has_own_effect(instr);
      return instr.op == Op::Print || instr.op == Op::Check;
    };
    return std::any_of(loop.blocks[0].body.data(), &target, [&](const Instr& instr) {
      if (instr.op == Op::Check) return !is_invariant(instr.operands[0], loop);
      return is_seen(instr) || std::ranges::any_of(instr.blocks, [&](const Block& b) {
               return contains(b, is_seen);
             });
    });
  }

  std::vector<size_t> candidates(const Instr& loop) const {
    const Stretch& stretch = loops_.at(&loop);
    std::vector<size_t> found;
    for (size_t k = stretch.begin; k < stretch.end; ++k) {
      if (can_leave(k, loop)) found.push_back(k);
    }
    std::ranges::stable_sort(found, std::greater(), [&](size_t k) { return bytes_[k]; });
    found.resize(std::min(found.size(), kMostCandidates));
    return found;
  }

  std::vector<Slot> share(const std::vector<size_t>& largest_first) const {
    std::vector<Slot> slots;
    for (const size_t k : largest_first) {
      const auto is_apart = [&](size_t other) {
        return list_[k].end <= other || list_[other].end <= k;
      };
      const auto has_room = [&](const Slot& slot) {
        const Instr& own = *list_[k].instr;
        const Instr& largest = *list_[slot[0]].instr;
        const bool fits = (is_constant(k) && is_constant(slot[0])) ||
                          (own.operands == largest.operands && own.imm <= largest.imm);
        return fits && std::ranges::all_of(slot, is_apart);
      };
      const auto found = std::ranges::find_if(slots, has_room);
      (found == slots.end() ? slots.emplace_back() : *found).push_back(k);
    }
    return slots;
  }

  std::vector<Slot> affordable(const Stretch& stretch, const std::vector<Slot>& slots) const {
    std::vector<Allocation> inside;
    std::vector<int64_t> bytes;
    for (size_t k = stretch.begin; k < stretch.end; ++k) {
      inside.push_back({list_[k].instr, list_[k].end - stretch.begin});
      bytes.push_back(bytes_[k]);
    }
    Wide room = std::ranges::max(bytes_in_use(inside, bytes)) + kPage;
    std::vector<Slot> chosen;
    for (const Slot& slot : slots) {
      std::vector<int64_t> rest = bytes;
      for (const size_t k : slot) rest[k - stretch.begin] = 0;
      if (bytes_[slot[0]] + std::ranges::max(bytes_in_use(inside, rest)) > room) continue;
      room -= bytes_[slot[0]];
      bytes = std::move(rest);
      chosen.push_back(slot);
    }
    return chosen;
  }

  Value allocate(const Instr& loop, const Slot& slot) {
    const Instr& largest = *list_[slot[0]].instr;
    Value count = map(largest.operands[0]);
    if (!is_constant(slot[0])) {
      count = b_.select(is_reached(loop, *list_[std::ranges::min(slot)].instr), count, b_.index(0));
      moved_run_time_size_ = true;
    }
    const int64_t outer = b_.set_origin(largest.origin);
    const Value block =
        b_.emit(Op::Allocate, {count}, {Type::pointer()}, largest.imm, largest.ints)[0];
    b_.set_origin(outer);
    return block;
  }

  /// A size may be absurd if the loop does not run, or if a check on it is about to fail.
  Value is_reached(const Instr& loop, const Instr& target) {
    const Value begin = map(loop.operands[0]);
    Value reached = b_.less(begin, map(loop.operands[1]));
    for (const Instr* instr = loop.blocks[0].body.data(); instr != &target; ++instr) {
      if (instr->op == Op::Check && is_invariant(instr->operands[0], loop)) {
        reached = b_.both(reached, map(instr->operands[0]));
      }
    }
    return reached;
  }

  std::vector<Allocation> list_;
  /// For each of `list_`.
  std::vector<Surroundings> surroundings_;
  std::vector<int64_t> bytes_;
  std::unordered_map<const Instr*, Stretch> loops_;
  std::unordered_map<Value, Value> hoisted_;
  bool moved_run_time_size_ = false;
};

}  // namespace

void hoist_allocations(Program& program, Simplifications enabled, int threads) {
  const std::vector<int64_t> callee_peaks = heap_peaks(program, threads);
  for (Function& function : program.functions) {
    for (int round = 0; round < kMostRounds; ++round) {
      Hoister hoister(function, program.data, enabled, threads, callee_peaks);
      if (!hoister.has_work()) break;
      function = hoister.run();
      remove_dead_code(function);
      if (!hoister.moved_run_time_size()) break;
    }
  }
}

}  // namespace kera::ir
