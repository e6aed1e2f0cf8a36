// List scheduling within each block. Whatever frees as much as it makes runs as soon as it can;
// the rest runs depth first, when something needs it. Effects keep their order, and nothing that
// a check may guard moves above it.
#include <algorithm>
#include <queue>
#include <unordered_map>

#include "ir/facts.h"
#include "ir/walk.h"
#include "schedule/allocations.h"
#include "schedule/savings.h"

namespace kera::ir {
namespace {

/// Whether it is pure, or a nest of constant extents around pure work.
bool needs_no_guard(const Function& function, const Instr& instr) {
  if (!is_nest(instr)) return is_pure(instr);
  return constant_count(function, instr.operands).has_value() &&
         std::ranges::all_of(instr.blocks, [&](const Block& block) {
           return std::ranges::all_of(
               block.body, [&](const Instr& inner) { return needs_no_guard(function, inner); });
         });
}

class BlockScheduler {
 public:
  BlockScheduler(const Function& function, Block& block)
      : function_(function), block_(block), steps_(block.body.size()) {}

  void run() {
    for (size_t k = 0; k < steps_.size(); ++k) link(k);
    weigh();
    rank();
    std::vector<Instr> body;
    for (const size_t k : order()) body.push_back(std::move(block_.body[k]));
    block_.body = std::move(body);
  }

 private:
  struct Step {
    /// Ascending.
    std::vector<size_t> needs;
    std::vector<size_t> enables;
    /// The bytes it makes, less its share of those that die when all their readers have run.
    double growth = 0;
    size_t rank = 0;
  };

  void link(size_t k) {
    const Instr& instr = block_.body[k];
    std::vector<size_t>& needs = steps_[k].needs;
    const auto need = [&](Value value) {
      if (const auto maker = makers_.find(value); maker != makers_.end()) {
        needs.push_back(maker->second);
      }
    };
    // An update stays after its target's readers, or it would have to copy.
    for (const Value target : consumed_tensors(function_, instr)) {
      std::ranges::copy(readers_[target], std::back_inserter(needs));
    }
    for_each_use(instr, [&](Value value) {
      need(value);
      if (!function_.type(value).is_tensor()) return;
      std::vector<size_t>& readers = readers_[value];
      if (readers.empty() || readers.back() != k) readers.push_back(k);
    });
    for (const Value result : instr.results) {
      std::ranges::for_each(shape_of(function_, result), need);
      makers_[result] = k;
    }
    if (last_effect_ && !needs_no_guard(function_, instr)) needs.push_back(*last_effect_);
    if (has_effect(instr)) last_effect_ = k;
    std::ranges::sort(needs);
    needs.erase(std::ranges::unique(needs).begin(), needs.end());
    for (const size_t earlier : needs) steps_[earlier].enables.push_back(k);
  }

  void weigh() {
    for (size_t k = 0; k < steps_.size(); ++k) {
      const Instr& instr = block_.body[k];
      if (instr.op == Op::Borrow || instr.op == Op::Table) continue;
      for (const Value result : instr.results) {
        const auto bytes = static_cast<double>(tensor_bytes(function_, result).value_or(0));
        steps_[k].growth += bytes;
        if (bytes == 0 || std::ranges::count(block_.yields, result) != 0) continue;
        const std::vector<size_t>& readers = readers_[result];
        for (const size_t reader : readers) {
          steps_[reader].growth -= bytes / static_cast<double>(readers.size());
        }
      }
    }
  }

  /// Numbers the steps from 1, in post-order from those that nothing needs.
  void rank() {
    size_t ranked = 0;
    std::vector<std::pair<size_t, size_t>> path;
    for (size_t root = 0; root < steps_.size(); ++root) {
      if (steps_[root].enables.empty()) path.emplace_back(root, 0);
      while (!path.empty()) {
        Step& step = steps_[path.back().first];
        const size_t next = path.back().second++;
        if (next == step.needs.size()) {
          step.rank = ++ranked;
          path.pop_back();
        } else if (steps_[step.needs[next]].rank == 0) {
          path.emplace_back(step.needs[next], 0);
        }
      }
    }
  }

  std::vector<size_t> order() const {
    const auto is_later = [&](size_t a, size_t b) {
      const auto key = [](const Step& step) { return std::pair(step.growth > 0, step.rank); };
      return key(steps_[a]) > key(steps_[b]);
    };
    std::priority_queue<size_t, std::vector<size_t>, decltype(is_later)> ready(is_later);
    std::vector<size_t> waiting;
    for (const Step& step : steps_) {
      if (step.needs.empty()) ready.push(waiting.size());
      waiting.push_back(step.needs.size());
    }
    std::vector<size_t> done;
    while (!ready.empty()) {
      done.push_back(ready.top());
      ready.pop();
      for (const size_t later : steps_[done.back()].enables) {
        if (--waiting[later] == 0) ready.push(later);
      }
    }
    return done;
  }

  const Function& function_;
  Block& block_;
  std::vector<Step> steps_;
  std::unordered_map<Value, size_t> makers_;
  std::unordered_map<Value, std::vector<size_t>> readers_;
  std::optional<size_t> last_effect_;
};

void reorder_within(const Function& function, Block& block) {
  size_t makers = 0;
  for (Instr& instr : block.body) {
    for (Block& inner : instr.blocks) reorder_within(function, inner);
    makers += !instr.blocks.empty() && makes_tensor(function, instr);
  }
  if (makers > 0) BlockScheduler(function, block).run();
}

}  // namespace

void reorder_for_memory(Function& function) { reorder_within(function, function.body); }

}  // namespace kera::ir
