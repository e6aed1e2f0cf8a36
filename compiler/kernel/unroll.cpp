// Several iterations to a branch, in their own order. It pays where a body is so short that
// counting and branching are much of it.
#include <bit>

#include "ir/rewriter.h"
#include "ir/walk.h"
#include "kernel/lowering.h"

namespace kera::ir {
namespace {

constexpr size_t kMostCopies = 4;
constexpr size_t kLargestBody = 128;

int64_t copies_for(const Function& function, const Instr& loop, PassSet passes) {
  if (loop.op != Op::Loop || !passes.at(loop.origin)[Pass::Unroll]) return 1;
  const Block& body = loop.blocks[0];
  const bool is_straight = std::ranges::all_of(body.body, [](const Instr& instr) {
    return instr.blocks.empty() && instr.op != Op::StackSlot && instr.op != Op::Print;
  });
  if (!is_straight || constant_of(function, body.yields[0]) != 1 ||
      facts_of(function, loop.operands[0]).range.low < 0) {
    return 1;
  }
  const auto copies = static_cast<int64_t>(
      std::bit_floor(std::clamp<size_t>(kLargestBody / (body.body.size() + 1), 1, kMostCopies)));
  return estimated_loop_trips(function, loop) >= 2.0 * static_cast<double>(copies) ? copies : 1;
}

class Unroller : public Rewriter {
 public:
  Unroller(const Function& function, Data& data, PassSet passes)
      : Rewriter(function, data, passes.simplifications()), passes_(passes) {}

 private:
  void visit(const Instr& instr) override {
    const int64_t copies = copies_for(source_, instr, passes_);
    if (copies == 1) return copy(instr);
    const auto once = [&](Value i, Values state) {
      state.insert(state.begin(), i);
      state = instantiate(instr.blocks[0], state);
      state.erase(state.begin());
      return state;
    };
    const auto several = [&](Value i, Values state) {
      for (int64_t k = 0; k < copies; ++k) state = once(b_.add(i, k * instr.imm), std::move(state));
      return state;
    };
    const Value begin = map(instr.operands[0]);
    const Value end = b_.apply(Op::Max, {begin, map(instr.operands[1])});
    const int64_t stride = copies * instr.imm;
    const Value middle = b_.add(begin, b_.mul(b_.div(b_.sub(end, begin), stride), stride));
    const Values state = b_.count(begin, middle, stride, map(instr.operands, 2), several);
    bind(instr.results, b_.count(middle, end, instr.imm, state, once));
  }

  PassSet passes_;
};

}  // namespace

bool unroll(Function& function, Data& data, const KernelOptions& options) {
  const auto unrolls = [&](const Instr& i) { return copies_for(function, i, options.passes) > 1; };
  if (!options.passes[Pass::Unroll] || !contains(function.body, unrolls)) return false;
  function = Unroller(function, data, options.passes).run();
  return true;
}

}  // namespace kera::ir
