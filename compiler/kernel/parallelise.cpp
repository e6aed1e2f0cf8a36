// A `for` statement whose iterations are independent is a comprehension in all but spelling.
#include <unordered_set>

#include "ir/rewriter.h"
#include "ir/walk.h"
#include "kernel/dependence.h"
#include "kernel/lowering.h"
#include "opt/tensor_builder.h"

namespace kera::ir {
namespace {

/// In simple operations; a smaller loop gains nothing from lanes or threads.
constexpr double kLeastWork = 64;
/// Every thread would have its own copy, which the author of a sequential loop has not asked for.
constexpr int64_t kLargestTemporary = 1 << 20;

/// The combiners whose order cannot matter.
std::optional<Combiner> combiner_of(Op op, ScalarKind kind) {
  if (op == Op::Max) return Combiner::Max;
  if (op == Op::Min) return Combiner::Min;
  if ((op == Op::Add || op == Op::Sub) && is_integer(kind)) return Combiner::Sum;
  if (op == Op::Or && kind == ScalarKind::Bool) return Combiner::Any;
  if (op == Op::And && kind == ScalarKind::Bool) return Combiner::All;
  return std::nullopt;
}

/// How the body accumulates into a carried value, if it does nothing else with it.
std::optional<Combiner> accumulation(const Function& function, const Block& body, size_t column) {
  std::unordered_set<Value> chain{body.params[column]};
  std::optional<Combiner> found;
  const auto in_chain = [&](Value value) { return chain.contains(value); };
  for (const Instr& instr : body.body) {
    int uses = 0;
    for_each_use(instr, [&](Value value) { uses += in_chain(value) ? 1 : 0; });
    if (uses == 0) continue;
    if (instr.op == Op::Select) {
      if (uses != 2 || in_chain(instr.operands[0])) return std::nullopt;
    } else {
      if (!is_scalar_op(instr.op) || uses != 1) return std::nullopt;
      const std::optional<Combiner> own = combiner_of(instr.op, function.type(instr.result()).kind);
      const bool negates = instr.op == Op::Sub && in_chain(instr.operands[1]);
      if (!own || negates || (found && found != own)) return std::nullopt;
      found = own;
    }
    chain.insert(instr.result());
  }
  const bool is_own =
      in_chain(body.yields[column]) && std::ranges::count_if(body.yields, in_chain) == 1;
  return is_own ? found : std::nullopt;
}

bool are_independent(const Function& function, const Block& body) {
  return std::ranges::all_of(traffic_of(function, body), [](const auto& entry) {
    const Traffic& traffic = entry.second;
    if (!traffic.is_written) return true;
    return traffic.is_regular && traffic.stores &&
           overlap_distance(*traffic.stores, *traffic.stores) == 0 &&
           (!traffic.loads || overlap_distance(*traffic.loads, *traffic.stores) == 0);
  });
}

class Paralleliser : public Rewriter {
 public:
  Paralleliser(const Function& function, Data& data, const KernelOptions& options)
      : Rewriter(function, data, options.passes.simplifications()), passes_(options.passes) {}

  /// Inside a comprehension a loop of varying length stays, so that the lanes can stay outside.
  bool plan(const Block& block, bool in_comprehension) {
    for (const Instr& instr : block.body) {
      if (instr.op == Op::Loop && (!in_comprehension || is_long(instr))) consider(instr);
      if (instr.op == Op::MatMul) continue;
      for (const Block& inner : instr.blocks) {
        plan(inner, in_comprehension || instr.op == Op::Parallel);
      }
    }
    return !plans_.empty();
  }

 private:
  bool is_long(const Instr& loop) const {
    return source_[loop.operands[0]].is_constant && source_[loop.operands[1]].is_constant &&
           estimated_loop_trips(source_, loop) >= kMaxLanes;
  }

  void consider(const Instr& loop) {
    const Block& body = loop.blocks[0];
    const auto needs_much_memory = [&](const Instr& instr) {
      return instr.op == Op::Allocate &&
             facts_of(source_, instr.operands[0]).range.high * instr.imm > kLargestTemporary;
    };
    if (loop.imm != 1 || !passes_.at(loop.origin)[Pass::Parallelise] ||
        constant_of(source_, body.yields[0]) != 1 ||
        facts_of(source_, loop.operands[0]).range.low < 0 ||
        estimated_work(source_, loop) < kLeastWork || contains_op(body, Op::Print) ||
        contains(body, needs_much_memory)) {
      return;
    }
    std::vector<Combiner> combiners;
    for (size_t column = 1; column < body.params.size(); ++column) {
      const std::optional<Combiner> combiner = accumulation(source_, body, column);
      if (!combiner) return;
      combiners.push_back(*combiner);
    }
    if (are_independent(source_, body)) plans_[&loop] = std::move(combiners);
  }

  void visit(const Instr& instr) override {
    const auto found = plans_.find(&instr);
    if (found == plans_.end()) return copy(instr);
    const std::vector<Combiner>& combiners = found->second;
    const Values operands = map(instr.operands);
    const auto items = [&](Value offset) {
      Values arguments{b_.add(operands[0], offset)};
      for (size_t k = 0; k < combiners.size(); ++k) {
        arguments.push_back(identity(b_, combiners[k], b_.type(operands[k + 2])));
      }
      const Values yields = instantiate(instr.blocks[0], arguments);
      return Values(yields.begin() + 1, yields.end());
    };
    const Value end = b_.apply(Op::Max, {operands[0], operands[1]});
    Values totals = b_.parallel(b_.sub(end, operands[0]), items, combiners);
    for (size_t k = 0; k < totals.size(); ++k) {
      totals[k] = combine(b_, combiners[k], operands[k + 2], totals[k]);
    }
    bind(instr.results, totals);
  }

  PassSet passes_;
  std::unordered_map<const Instr*, std::vector<Combiner>> plans_;
};

}  // namespace

bool parallelise(Function& function, Data& data, const KernelOptions& options) {
  Paralleliser paralleliser(function, data, options);
  if (!paralleliser.plan(function.body, false)) return false;
  function = paralleliser.run();
  return true;
}

}  // namespace kera::ir
