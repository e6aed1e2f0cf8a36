// A concat is virtual on one side or the other. Either its readers choose between the parts, or the
// parts' producers write straight into its buffer.
#include "ir/rewriter.h"
#include "ir/walk.h"
#include "opt/tensor_builder.h"
#include "schedule/fusion.h"
#include "schedule/outline.h"

namespace kera::ir {
namespace {

/// Most vectors of a shorter run would straddle the seam, and read both parts under masks.
constexpr double kShortestRun = 128;

class ConcatExpander : public Rewriter {
 public:
  ConcatExpander(const Function& function, std::vector<std::string>& data, PassSet passes)
      : Rewriter(function, data, passes.simplifications()),
        passes_(passes),
        outline_(function),
        tensors_(b_, false) {}

 private:
  /// Such a part is written to memory whatever happens, so it may as well be the concat's.
  bool is_written_anyway(Value part) const {
    const Instr* maker = outline_.producer(part);
    if (maker == nullptr || maker->op != Op::Parallel) return maker && maker->op == Op::MatMul;
    return has_effect(*maker) || contains(maker->blocks[0], [&](const Instr& instr) {
             const bool reduces = instr.op == Op::Parallel && !instr.results.empty() &&
                                  !source_.type(instr.result()).is_tensor();
             return reduces || instr.op == Op::MatMul;
           });
  }

  bool suits_readers(const Instr& concat) const {
    const auto is_read = [&](Place use) {
      return outline_[use].instr != nullptr && outline_[use].instr->op == Op::Read;
    };
    const Values& shape = shape_of(source_, concat.result());
    const bool has_short_runs = concat.imm + 1 == std::ssize(shape) &&
                                estimated_trips(source_, shape.back()) < 2 * kShortestRun;
    return passes_.at(concat.origin)[Pass::VirtualTensors] && !has_short_runs &&
           std::ranges::all_of(outline_.uses(concat.result()), is_read) &&
           std::ranges::none_of(concat.operands,
                                [&](Value part) { return is_written_anyway(part); });
  }

  void visit(const Instr& instr) override {
    if (instr.op != Op::Concat) return copy(instr);
    const Values parts = map(instr.operands);
    const Values shape = map(shape_of(source_, instr.result()));
    const Value seam = b_.shape(parts[0])[instr.imm];
    if (suits_readers(instr)) {
      return bind(instr.result(), tensors_.generate(shape, [&](Values at) {
        const auto first = [&] { return Values{b_.read(parts[0], at)}; };
        const auto second = [&] {
          at[instr.imm] = b_.sub(at[instr.imm], seam);
          return Values{b_.read(parts[1], at)};
        };
        return b_.branch(b_.less(at[instr.imm], seam), first, second)[0];
      }));
    }
    Value whole = b_.undefined(b_.type(parts[0]).kind, shape);
    Values starts(shape.size(), b_.index(0));
    for (const Value part : parts) {
      whole = tensors_.update(whole, starts, b_.shape(part), part);
      starts[instr.imm] = seam;
    }
    bind(instr.result(), whole);
  }

  PassSet passes_;
  Outline outline_;
  TensorBuilder tensors_;
};

}  // namespace

bool expand_concats(Function& function, std::vector<std::string>& data, PassSet passes) {
  if (!contains_op(function.body, Op::Concat)) return false;
  function = ConcatExpander(function, data, passes).run();
  return true;
}

}  // namespace kera::ir
