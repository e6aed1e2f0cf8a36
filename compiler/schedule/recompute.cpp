// The producer stays where it was, and dead code removal leaves only its checks and its other
// results. So the copies need no checks of their own, and a trap happens exactly as before.
#include <algorithm>

#include "ir/rewriter.h"
#include "ir/walk.h"
#include "opt/dead_code.h"
#include "opt/tensor_builder.h"
#include "schedule/outline.h"
#include "schedule/savings.h"

namespace kera::ir {
namespace {

constexpr size_t kMostCopiedInstrs = 20000;

class Recomputer : public Rewriter {
 public:
  Recomputer(const Function& function, std::vector<std::string>& data, Simplifications enabled,
             const Outline& outline, Value tensor)
      : Rewriter(function, data, enabled), outline_(outline), tensor_(tensor) {}

 private:
  void visit(const Instr& instr) override {
    if (instr.op == Op::Check && is_in_copy_) return;
    if (instr.op != Op::Read || instr.operands[0] != tensor_) return copy(instr);
    is_in_copy_ = true;
    bind(instr.result(), element(tensor_, map(instr.operands, 1)));
    is_in_copy_ = false;
  }

  Value element(Value tensor, Values indices) {
    const Instr* maker = outline_.producer(tensor);
    const bool is_part = maker != nullptr && !indices.empty() &&
                         outline_.definition(tensor) >= outline_.definition(tensor_);
    if (is_part && maker->op == Op::MatMul) return product_element(*maker, indices);
    if (!is_part || maker->op != Op::Parallel) return b_.read(map(tensor), indices);
    const Block& body = maker->blocks[0];
    instantiate(body, {indices[0]});
    indices.erase(indices.begin());
    return element(body.yields[result_index(*maker, tensor)], std::move(indices));
  }

  Value product_element(const Instr& product, const Values& indices) {
    const auto axes = static_cast<MatMulAxes>(product.imm);
    const Value i = axes == MatMulAxes::Columns ? b_.index(0) : indices.front();
    const Value j = axes == MatMulAxes::Rows ? b_.index(0) : indices.back();
    const Value depth = map(product.operands[2]);
    const Values zero{b_.constant(source_.type(product.blocks[0].yields[0]), 0)};
    const auto extend = [&](Value k, const Values& chain) {
      const Value left = instantiate(product.blocks[0], {i, k})[0];
      return Values{multiply_add(b_, left, instantiate(product.blocks[1], {k, j})[0], chain[0])};
    };
    const auto add_chain = [&](Value begin, const Values& total) {
      const Value end = b_.min(b_.add(begin, kChainLength), depth);
      return Values{b_.add(total[0], b_.count(begin, end, 1, zero, extend)[0])};
    };
    const Value total = b_.count(b_.index(0), depth, kChainLength, zero, add_chain)[0];
    return instantiate(product.blocks[2], {i, j, total})[0];
  }

  const Outline& outline_;
  Value tensor_;
  bool is_in_copy_ = false;
};

/// A product's operands must be code that the vectoriser can always widen.
bool has_nest_in_product(const Function& function) {
  const auto is_rich = [&](const Instr& instr) { return needs_memory(function, instr); };
  return contains(function.body, [&](const Instr& instr) {
    return instr.op == Op::MatMul && std::ranges::any_of(instr.blocks, [&](const Block& block) {
             return contains(block, is_rich);
           });
  });
}

}  // namespace

std::optional<Function> recompute(const Function& function, std::vector<std::string>& data,
                                  Simplifications enabled, Value tensor) {
  const Outline outline(function);
  const Place place = outline.definition(tensor);
  const std::vector<Place>& uses = outline.uses(tensor);
  const auto is_read = [&](Place use) {
    return outline[use].instr != nullptr && outline[use].instr->op == Op::Read;
  };
  if (!std::ranges::all_of(uses, is_read) ||
      uses.size() * (outline[place].end - place) > kMostCopiedInstrs ||
      contains_op(outline[place].instr->blocks[0], Op::Print)) {
    return std::nullopt;
  }
  Function result = Recomputer(function, data, enabled, outline, tensor).run();
  remove_dead_code(result);
  if (has_nest_in_product(result)) return std::nullopt;
  return result;
}

}  // namespace kera::ir
