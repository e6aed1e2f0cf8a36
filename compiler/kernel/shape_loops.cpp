#include <algorithm>

#include "ir/rewriter.h"
#include "ir/walk.h"
#include "kernel/dependence.h"
#include "kernel/lowering.h"
#include "kernel/nests.h"
#include "kernel/reductions.h"
#include "opt/tensor_builder.h"

namespace kera::ir {
namespace {

constexpr int64_t kShortestVectorised = 8;
constexpr size_t kMostUnrolled = 600;

/// Whether `form` has the outer index only as part of outer * length + inner.
bool walks_in_order(const Function& function, const Linear& form, const Instr& outer,
                    const Instr& inner) {
  const Value i = outer.blocks[0].params[0];
  const Value length = inner.operands[0];
  const int64_t step = factor_of(form, inner.blocks[0].params[0]);
  if (const std::optional<int64_t> known = constant_of(function, length)) {
    return Wide{factor_of(form, i)} == Wide{step} * *known;
  }
  int64_t rows = 0;
  for (const Linear::Term& term : form.terms) {
    const Facts& atom = facts_of(function, term.atom);
    if (atom.is(Op::Mul) && std::ranges::is_permutation(atom.operands, Values{i, length})) {
      rows = term.factor;
    }
  }
  return rows == step && factor_of(form, i) == 0;
}

/// Whether every use of the nest's indices is in an address that a single index could give.
bool is_flat(const Function& function, const std::vector<const Instr*>& nest) {
  const auto is_constant = [&](const Instr* loop) {
    return function[loop->operands[0]].is_constant;
  };
  if (nest.size() > 2 && !std::ranges::all_of(nest, is_constant)) return false;
  const uint32_t depth = facts_of(function, nest[0]->blocks[0].params[0]).depth;
  for (const Instr* loop : nest) {
    if (facts_of(function, loop->operands[0]).depth >= depth) return false;
  }
  const auto in_order = [&](Value value) {
    if (function.type(value) != kIndex) return true;
    const Linear form = form_of(function, value);
    for (size_t k = 0; k + 1 < nest.size(); ++k) {
      if (!walks_in_order(function, form, *nest[k], *nest[k + 1])) return false;
    }
    return true;
  };
  const Value length = nest[1]->operands[0];
  return !contains(nest[0]->blocks[0], [&](const Instr& instr) {
    const auto yields_in_order = [&](const Block& b) {
      return std::ranges::all_of(b.yields, in_order);
    };
    if (!std::ranges::all_of(instr.blocks, yields_in_order)) return true;
    if (instr.results.size() == 1 && !facts_of(function, instr.result()).form.terms.empty()) {
      return false;
    }
    const bool is_row_start =
        instr.op == Op::Mul && std::ranges::count(instr.operands, length) != 0;
    return !is_row_start && !std::ranges::all_of(instr.operands, in_order);
  });
}

/// Whether `block` depends on anything that `body` defines.
bool varies_with(const Function& function, const Block& block, const Block& body) {
  const uint32_t depth = facts_of(function, body.params[0]).depth;
  return std::ranges::any_of(free_values(function, block),
                             [&](Value value) { return facts_of(function, value).depth >= depth; });
}

class LoopShaper : public Rewriter {
 public:
  LoopShaper(const Function& function, Data& data, const KernelOptions& options)
      : Rewriter(function, data, options.passes.simplifications()), passes_(options.passes) {}

 private:
  void visit(const Instr& instr) override {
    if (instr.op == Op::MatMul) return emit_product(instr, nullptr, is_column(instr));
    if (instr.op != Op::Parallel) return copy(instr);
    const std::optional<int64_t> count = b_.known(map(instr.operands[0]));
    if (count && *count <= 1) return emit_trivial(instr, *count);
    if (b_.inside_parallel()) return shape(instr);
    const auto run = [&] {
      shape(instr);
      return map(instr.results);
    };
    const auto skip = [&] { return identities(b_, outputs_of(source_, instr)); };
    bind(instr.results, b_.branch(inner_extents_are_positive(instr), run, skip));
  }

  /// An empty tensor's other extents may be huge, so a nest over it must not start at all.
  Value inner_extents_are_positive(const Instr& outer) {
    const uint32_t depth = facts_of(source_, outer.blocks[0].params[0]).depth;
    Value all = b_.boolean(true);
    for (const Instr* level = &outer;;) {
      const Instr* inner = sole_inner(level->blocks[0]);
      if (inner == nullptr || inner->op != Op::Parallel || inner->ints != level->ints ||
          inner->results != level->blocks[0].yields ||
          facts_of(source_, inner->operands[0]).depth >= depth) {
        return all;
      }
      all = b_.both(all, b_.less(b_.index(0), map(inner->operands[0])));
      level = inner;
    }
  }

  void shape(const Instr& instr) {
    const Block& body = instr.blocks[0];
    const std::optional<int64_t> count = b_.known(map(instr.operands[0]));
    const PassSet passes = passes_.around(instr);
    if (!instr.results.empty() || !passes[Pass::Vectorise]) return copy(instr);

    const Instr* product = sole_inner(body);
    if (product != nullptr && product->op == Op::MatMul) {
      for (const bool swapped : {false, true}) {
        const bool is_worthwhile = !swapped || is_column(*product);
        if (is_worthwhile && shares_operand(*product, body, swapped)) {
          return emit_product(*product, &instr, swapped);
        }
      }
    }
    const std::vector<const Instr*> nest = perfect_nest(instr);
    if (nest.size() > 1 && is_innermost(*nest.back()) && is_flat(source_, nest)) {
      return emit_flat(nest);
    }
    if (count && *count < kShortestVectorised && passes[Pass::Scalarise] && is_innermost(instr) &&
        *count * size_of(body) <= kMostUnrolled) {
      for (int64_t i = 0; i < *count; ++i) instantiate(body, {b_.index(i)});
      return;
    }
    copy(instr);
  }

  void emit_trivial(const Instr& loop, int64_t count) {
    const Values items = count == 1 ? instantiate(loop.blocks[0], {b_.index(0)}) : Values();
    for (size_t k = 0; k < loop.results.size(); ++k) {
      const auto combiner = static_cast<Combiner>(loop.ints[k]);
      const Value start = identity(b_, combiner, source_.type(loop.results[k]));
      bind(loop.results[k], count == 1 ? combine(b_, combiner, items[k], start) : start);
    }
  }

  void emit_flat(const std::vector<const Instr*>& nest) {
    Values shape;
    for (const Instr* loop : nest) shape.push_back(map(loop->operands[0]));
    b_.parallel(b_.product(shape), [&](Value flat) {
      const Values indices = TensorBuilder(b_, false).unflatten(flat, shape);
      for (size_t k = 0; k < nest.size(); ++k) enter(nest[k]->blocks[0], indices[k]);
      return Values();
    });
  }

  /// Visits all but the loop or product that the block holds.
  void enter(const Block& block, Value index) {
    bind(block.params[0], index);
    for (const Instr& instr : block.body) {
      if (!is_nest(instr)) rewrite(instr);
    }
  }

  /// Vector lanes run along columns, so a product with one column is computed transposed.
  bool is_column(const Instr& product) const {
    return constant_of(source_, product.operands[1]) == 1 &&
           constant_of(source_, product.operands[0]) != 1;
  }

  bool shares_operand(const Instr& product, const Block& body, bool swapped) const {
    const uint32_t depth = facts_of(source_, body.params[0]).depth;
    return !varies_with(source_, product.blocks[swapped ? 0 : 1], body) &&
           std::ranges::all_of(product.operands,
                               [&](Value size) { return facts_of(source_, size).depth < depth; });
  }

  /// With a `batch`, its iterations become further rows. No element's chain changes.
  void emit_product(const Instr& product, const Instr* batch, bool swapped) {
    const Values sizes = map(product.operands);
    const Value rows = sizes[swapped ? 1 : 0];
    const auto own_row = [&](Value row) {
      if (batch == nullptr) return row;
      enter(batch->blocks[0], b_.apply(Op::Div, {row, rows}));
      return b_.apply(Op::Rem, {row, rows});
    };
    const auto run = [&](size_t block, Values arguments) {
      if (swapped) std::swap(arguments[0], arguments[1]);
      return instantiate(product.blocks[block], arguments);
    };
    b_.matmul(
        batch != nullptr ? b_.mul(map(batch->operands[0]), rows) : rows, sizes[swapped ? 0 : 1],
        sizes[2], [&](Value i, Value k) { return run(swapped ? 1 : 0, {own_row(i), k})[0]; },
        [&](Value k, Value j) { return run(swapped ? 0 : 1, {k, j})[0]; },
        [&](Value i, Value j, Value total) { return run(2, {own_row(i), j, total}); });
  }

  PassSet passes_;
};

}  // namespace

Function shape_loops(const Function& function, Data& data, const KernelOptions& options) {
  return LoopShaper(function, data, options).run();
}

}  // namespace kera::ir
