// Counts a sample's clocks by following its control, which works as long as no data steers it.
#include <unordered_map>

#include "graph/scalar_eval.h"
#include "ir/facts.h"
#include "verilog/machine/machine.h"

namespace kera::verilog {
namespace {

/// Iterations that differ in length are counted one by one, up to this many.
constexpr int64_t kMostFollowed = 2'000'000;

class Counter {
 public:
  explicit Counter(const Machine& machine) : machine_(machine) {}

  Cycles run() {
    const std::optional<int64_t> count = total(machine_.steps);
    return {count, count ? ir::kNoOrigin : culprit_};
  }

 private:
  using Count = std::optional<int64_t>;

  static Count checked(ir::Wide count) {
    return count <= INT64_MAX ? Count(static_cast<int64_t>(count)) : std::nullopt;
  }

  /// A missing value is zero, the start of a Parallel.
  std::optional<Bits> value_of(const ir::Function& function, ir::Value value, int depth = 0) const {
    if (!value) return 0;
    if (function[value].is_constant) return function[value].bits;
    const ir::Facts& facts = ir::facts_of(function, value);
    if (const auto index = indices_.find(&facts); index != indices_.end()) return index->second;
    if (facts.origin != ir::Facts::Origin::Pure || !ir::is_scalar_op(facts.op) || depth > 12) {
      return std::nullopt;
    }
    std::array<Bits, 3> operands{};
    for (size_t k = 0; k < facts.operands.size(); ++k) {
      const std::optional<Bits> operand = value_of(function, facts.operands[k], depth + 1);
      if (!operand) return std::nullopt;
      operands.at(k) = *operand;
    }
    return kera::evaluate(ir::graph_op(facts.op), function.type(facts.operands.back()).kind,
                          function.type(value).kind, operands[0], operands[1], operands[2]);
  }

  Count total(const std::vector<Step>& steps) {
    Count sum = 0;
    for (const Step& step : steps) {
      const Count count = of(step);
      sum = count ? checked(ir::Wide{*sum} + *count) : std::nullopt;
      if (!sum) break;
    }
    return sum;
  }

  Count unknown(const Step& step) {
    culprit_ = step.origin;
    return std::nullopt;
  }

  Count of(const Step& step) {
    switch (step.kind) {
      case Step::Kind::Kernel: return machine_.kernels[step.number].schedule.depth;
      case Step::Kind::Loop: return of_loop(step);
      case Step::Kind::While: return unknown(step);
      case Step::Kind::Call: return of_call(step.number);
      case Step::Kind::Branch: break;
    }
    if (const std::optional<Bits> holds = value_of(*step.function, step.values[0])) {
      return total(*holds != 0 ? step.body : step.otherwise);
    }
    const Count taken = total(step.body);
    return taken && taken == total(step.otherwise) ? taken : unknown(step);
  }

  /// A subroutine sees none of its caller's indices, so every call takes as long.
  Count of_call(size_t subroutine) {
    if (!calls_.contains(subroutine)) {
      const Count count = total(machine_.subroutines[subroutine]);
      calls_[subroutine] = {count, culprit_};
    }
    const Cycles& known = calls_[subroutine];
    if (!known.count) culprit_ = known.origin;
    return known.count;
  }

  Count of_loop(const Step& step) {
    std::optional<Bits> begin = 0;
    std::optional<Bits> end = step.trips;
    if (step.function != nullptr) {
      begin = value_of(*step.function, step.values[0]);
      end = value_of(*step.function, step.values[1]);
    }
    if (!begin || !end) return unknown(step);
    const ir::Wide trips = ir::Wide{static_cast<int64_t>(*end)} - static_cast<int64_t>(*begin);
    if (trips <= 0) return 0;
    const Kernel& first = machine_.kernels[step.body[0].number];
    if (first.role == Kernel::Role::Loop) {
      return checked((trips - 1) * first.schedule.interval + first.schedule.depth);
    }
    if (const Count each = total(step.body)) return checked(trips * *each);
    if (followed_ + trips > kMostFollowed) return unknown(step);
    const ir::Facts* index = &ir::facts_of(*step.function, step.values[2]);
    Count sum = 0;
    for (Bits i = *begin; i != *end && sum; ++i, ++followed_) {
      indices_[index] = i;
      const Count count = total(step.body);
      sum = count ? checked(ir::Wide{*sum} + *count) : std::nullopt;
    }
    indices_.erase(index);
    return sum;
  }

  const Machine& machine_;
  std::unordered_map<const ir::Facts*, Bits> indices_;
  std::unordered_map<size_t, Cycles> calls_;
  int64_t followed_ = 0;
  int64_t culprit_ = ir::kNoOrigin;
};

}  // namespace

Cycles count_cycles(const Machine& machine) { return Counter(machine).run(); }

}  // namespace kera::verilog
