// Finds the loops of a nest that can run in parts, and the reads that stay within a part.
#include <algorithm>

#include "ir/facts.h"
#include "ir/walk.h"
#include "partition/steps.h"

namespace kera::partition {
namespace {

using namespace ir;

constexpr double kNanosecondsPerOperation = 0.1;
/// A product's operations are fused, and keep every vector unit busy.
constexpr double kNanosecondsPerProduct = 0.02;

class NestReader {
 public:
  NestReader(const Function& function, Step& step) : function_(function), step_(step) {}

  void read() {
    const Instr& nest = *step_.instr;
    const bool is_fixed = std::ranges::all_of(
        nest.results, [&](Value result) { return fixed_bytes(function_, result) > 0; });
    if (is_fixed) {
      add_levels(nest, 0);
      add_depth(nest);
    }
    for (const Block& block : nest.blocks) outside_.push_back(free_values(function_, block));
    for (size_t k = 0; k < nest.blocks.size(); ++k) walk(nest.blocks[k], k == 2);
  }

 private:
  void add(const Instr& loop, size_t operand, int axis, int64_t block, Values indices) {
    const int64_t extent = constant_of(function_, loop.operands[operand]).value_or(0);
    if (extent < 2 || extent > kMostElements) return;
    step_.dimensions.push_back({&loop, operand, extent, axis, block});
    indices_.push_back(std::move(indices));
  }

  /// The loop inside `outer` whose results are all that it yields, and go nowhere else.
  const Instr* next_level(const Instr& outer) const {
    const Block& body = outer.blocks[0];
    const auto inner = std::ranges::find_if(body.body, [&](const Instr& instr) {
      return is_nest(instr) && !instr.results.empty() &&
             std::ranges::is_permutation(instr.results, body.yields);
    });
    if (inner == body.body.end() || inner + 1 != body.body.end()) return nullptr;
    for (size_t k = 0; k < body.yields.size(); ++k) {
      const auto combiner = static_cast<Combiner>(outer.ints[k]);
      const size_t item =
          std::ranges::find(inner->results, body.yields[k]) - inner->results.begin();
      const bool is_same = inner->op == Op::Parallel ? inner->ints[item] == outer.ints[k]
                                                     : function_.type(body.yields[k]).is_tensor();
      if (!is_same || (combiner != Combiner::Collect && is_ordered(function_, outer, k)))
        return nullptr;
    }
    return &*inner;
  }

  void add_levels(const Instr& loop, int axis) {
    const auto index = [&](size_t block, size_t k) { return loop.blocks[block].params[k]; };
    if (loop.op == Op::MatMul) {
      const auto axes = static_cast<MatMulAxes>(loop.imm);
      if (axes != MatMulAxes::Columns) add(loop, 0, axis++, 1, {index(0, 0), index(2, 0)});
      if (axes != MatMulAxes::Rows) add(loop, 1, axis, 1, {index(1, 1), index(2, 1)});
      return;
    }
    int64_t block = 1;
    for (size_t k = 0; k < loop.results.size(); ++k) {
      if (is_ordered(function_, loop, k)) block = kSumBlock;
    }
    add(loop, 0, axis, block, {index(0, 0)});
    if (const Instr* inner = next_level(loop)) add_levels(*inner, axis + 1);
  }

  /// That of a product, or of the one reduction in each item of a vector.
  void add_depth(const Instr& nest) {
    if (nest.op == Op::MatMul) {
      return add(nest, 2, kNone, kChainLength,
                 {nest.blocks[0].params[1], nest.blocks[1].params[0]});
    }
    const auto is_vector = [&](Value result) { return function_.type(result).rank == 1; };
    const auto is_scalar = [&](Value result) { return !function_.type(result).is_tensor(); };
    const auto is_simple = [](const Instr& i) { return is_scalar_op(i.op) || i.op == Op::Read; };
    const std::vector<Instr>& body = nest.blocks[0].body;
    const auto inner = std::ranges::find_if_not(body, is_simple);
    if (nest.results.empty() || !std::ranges::all_of(nest.results, is_vector) ||
        inner == body.end() || inner->op != Op::Parallel || inner->results.empty() ||
        !std::ranges::all_of(inner->results, is_scalar)) {
      return;
    }
    add(*inner, 0, kNone, kSumBlock, {inner->blocks[0].params[0]});
    reduction_ = &*inner;
  }

  /// Whether `index` is `(factor * counter + less than factor) / divisor`, and so takes each part
  /// of the counter's range to the same part of an axis of this extent.
  bool follows(Value index, Value counter, int64_t counts, int64_t extent) const {
    Wide length = extent;
    while (facts_of(function_, index).is(Op::Div) && length <= INT64_MAX) {
      const Values& operands = facts_of(function_, index).operands;
      length *= constant_of(function_, operands[1]).value_or(0);
      index = operands[0];
    }
    if (length <= 0 || length > INT64_MAX || length % counts != 0) return false;
    const auto factor = static_cast<int64_t>(length / counts);
    const Linear rest = add_scaled(form_of(function_, index), {0, {{counter, 1}}}, -factor);
    return range_of(function_, rest).within({0, factor - 1});
  }

  int axis_along(const Instr& read, size_t dimension) const {
    const Values& shape = shape_of(function_, read.operands[0]);
    if (fixed_bytes(function_, read.operands[0]) == 0) return kNone;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      for (const Value counter : indices_[dimension]) {
        if (follows(read.operands[axis + 1], counter, step_.dimensions[dimension].extent,
                    constant_of(function_, shape[axis]).value_or(0))) {
          return static_cast<int>(axis);
        }
      }
    }
    return kNone;
  }

  void note(Value value, const Instr* read, bool is_late) {
    const auto has = [&](const Values& free) { return std::ranges::count(free, value) != 0; };
    if (!function_.type(value).is_tensor() || std::ranges::none_of(outside_, has)) return;
    std::vector<int> axes(step_.dimensions.size(), kNone);
    for (size_t k = 0; read != nullptr && k < axes.size(); ++k) axes[k] = axis_along(*read, k);
    const auto known = std::ranges::find(step_.uses, value, &Use::tensor);
    if (known == step_.uses.end()) return step_.uses.push_back({value, std::move(axes), is_late});
    known->is_late = known->is_late && is_late;
    for (size_t k = 0; k < axes.size(); ++k) {
      if (known->axes[k] != axes[k]) known->axes[k] = kNone;
    }
  }

  void walk(const Block& block, bool is_late) {
    for (const Instr& instr : block.body) {
      for (const Value operand : instr.operands)
        note(operand, instr.op == Op::Read ? &instr : nullptr, is_late);
      for (const Block& inner : instr.blocks) walk(inner, is_late);
      is_late = is_late || &instr == reduction_;
    }
    for (const Value yielded : block.yields) note(yielded, nullptr, is_late);
  }

  const Function& function_;
  Step& step_;
  /// For each dimension, the block parameters that count it.
  std::vector<Values> indices_;
  std::vector<Values> outside_;
  const Instr* reduction_ = nullptr;
};

}  // namespace

void describe_nest(const Function& function, Step& step) {
  const Instr& nest = *step.instr;
  const bool is_product = nest.op == Op::MatMul || contains_op(nest.blocks[0], Op::MatMul);
  step.time = estimated_work(function, nest) *
              (is_product ? kNanosecondsPerProduct : kNanosecondsPerOperation);
  NestReader(function, step).read();
}

}  // namespace kera::partition
