#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/rewriter.h"
#include "ir/walk.h"
#include "schedule/fusion.h"
#include "schedule/outline.h"

namespace kera::ir {
namespace {

/// A nest of loops that makes one tensor, each element from the product's at the same place.
struct Epilogue {
  const Instr* product = nullptr;
  MatMulAxes axes = MatMulAxes::Both;
  /// Outermost first.
  std::vector<const Instr*> loops;
  /// The nest's rows are the product's columns, so the operands change places.
  bool is_transposed = false;
};

/// The loops of a nest that holds nothing else but scalar work; none if it is not one.
std::vector<const Instr*> plain_nest(const Function& function, const Instr& outer) {
  std::vector<const Instr*> loops;
  for (const Instr* loop = &outer; loop != nullptr;) {
    if (loop->op != Op::Parallel || loop->results.size() != 1 || !makes_tensor(function, *loop)) {
      return {};
    }
    loops.push_back(loop);
    const Block& body = loop->blocks[0];
    loop = nullptr;
    for (const Instr& instr : body.body) {
      if (instr.op == Op::Parallel && instr.results == body.yields) {
        loop = &instr;
      } else if (!instr.blocks.empty() || has_effect(instr) || makes_tensor(function, instr)) {
        return {};
      }
    }
    if (loop == nullptr && function.type(body.yields[0]).is_tensor()) return {};
  }
  return loops;
}

std::optional<MatMulAxes> matching_axes(const Function& function, const Instr& product,
                                        const Values& shape) {
  const Value rows = product.operands[0];
  const Value columns = product.operands[1];
  if (shape == Values{rows, columns}) return MatMulAxes::Both;
  if (shape == Values{rows} && constant_of(function, columns) == 1) return MatMulAxes::Rows;
  if (shape == Values{columns} && constant_of(function, rows) == 1) return MatMulAxes::Columns;
  return std::nullopt;
}

bool reads_in_place(const Function& function, const Instr& read, const Epilogue& epilogue) {
  if (read.op != Op::Read) return false;
  const Values& shape = shape_of(function, read.operands[0]);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (constant_of(function, shape[axis]) == 1) continue;
    const bool is_inner = (axis + 1 == shape.size()) != epilogue.is_transposed;
    const Instr& loop = is_inner ? *epilogue.loops.back() : *epilogue.loops[0];
    if (read.operands[axis + 1] != loop.blocks[0].params[0]) return false;
  }
  return true;
}

/// Whether something between the two places would have to copy what the product reads.
bool blocks_sinking(const Function& function, const Outline& outline, Place from, Place to) {
  std::unordered_set<Value> inputs;
  for_each_use(*outline[from].instr, [&](Value value) { inputs.insert(value); });
  for (Place at = outline[from].end; at < to; at = outline[at].end) {
    const Values consumed = consumed_tensors(function, *outline[at].instr);
    if (std::ranges::any_of(consumed, [&](Value v) { return inputs.contains(v); })) return true;
  }
  return false;
}

std::optional<Epilogue> find_epilogue(const Function& function, const Outline& outline,
                                      Place place) {
  const Instr& product = *outline[place].instr;
  const std::vector<Place>& uses = outline.uses(product.result());
  if (uses.empty()) return std::nullopt;
  Place consumer = uses[0];
  while (outline[consumer].parent != outline[place].parent) consumer = outline[consumer].parent;
  if (outline[consumer].instr == nullptr || outline[consumer].block != outline[place].block ||
      uses.back() >= outline[consumer].end) {
    return std::nullopt;
  }
  Epilogue epilogue{&product, {}, plain_nest(function, *outline[consumer].instr)};
  if (epilogue.loops.empty()) return std::nullopt;
  const auto is_in_place = [&](Place use) {
    return outline[use].instr != nullptr && reads_in_place(function, *outline[use].instr, epilogue);
  };
  Values shape = shape_of(function, epilogue.loops[0]->result());
  if (shape.size() == 2 && !std::ranges::all_of(uses, is_in_place)) {
    epilogue.is_transposed = true;
    std::swap(shape[0], shape[1]);
  }
  const std::optional<MatMulAxes> axes = matching_axes(function, product, shape);
  if (!axes || !std::ranges::all_of(uses, is_in_place) ||
      blocks_sinking(function, outline, place, consumer)) {
    return std::nullopt;
  }
  epilogue.axes = *axes;
  return epilogue;
}

class EpilogueFuser : public Rewriter {
 public:
  using Rewriter::Rewriter;

  /// A nest that reads two products takes the later one.
  bool plan(PassSet passes) {
    const Outline outline(source_);
    for (auto place = static_cast<Place>(outline.size()); place-- > 0;) {
      const Instr* instr = outline[place].instr;
      if (instr == nullptr || instr->op != Op::MatMul) continue;
      if (!passes.at(instr->origin)[Pass::Fuse]) continue;
      const std::optional<Epilogue> epilogue = find_epilogue(source_, outline, place);
      if (!epilogue) continue;
      const bool allows_views = passes.at(epilogue->loops[0]->origin)[Pass::VirtualTensors];
      if (epilogue->is_transposed && !allows_views) continue;
      if (epilogues_.emplace(epilogue->loops[0], *epilogue).second) {
        elements_.emplace(instr->result(), Value());
      }
    }
    return !epilogues_.empty();
  }

 private:
  void visit(const Instr& instr) override {
    if (instr.op == Op::MatMul && elements_.contains(instr.result())) return;
    if (instr.op == Op::Read && elements_.contains(instr.operands[0])) {
      return bind(instr.result(), elements_[instr.operands[0]]);
    }
    const auto found = epilogues_.find(&instr);
    if (found == epilogues_.end()) return copy(instr);
    const Epilogue& epilogue = found->second;
    const Instr& product = *epilogue.product;
    const auto finish = [&](Value i, Value j, Value total) {
      const Values own = epilogue.is_transposed ? Values{j, i, total} : Values{i, j, total};
      elements_[product.result()] = instantiate(product.blocks[2], own)[0];
      const Values at = kept_axes(epilogue.axes, i, j);
      for (size_t axis = 0; axis < at.size(); ++axis) {
        const Block& body = epilogue.loops[axis]->blocks[0];
        bind(body.params[0], at[axis]);
        for (const Instr& inner : body.body) {
          if (inner.op != Op::Parallel) rewrite(inner);
        }
      }
      return map(epilogue.loops.back()->blocks[0].yields);
    };
    b_.set_origin(product.origin);
    if (!epilogue.is_transposed)
      return bind(instr.results, copy_matmul(product, finish, epilogue.axes));
    const auto swapped = [&](size_t operand) {
      return [&, operand](Value a, Value b) {
        return instantiate(product.blocks[operand], {b, a})[0];
      };
    };
    const Values sizes = map(product.operands);
    bind(instr.results, b_.matmul(sizes[1], sizes[0], sizes[2], swapped(1), swapped(0), finish));
  }

  std::unordered_map<const Instr*, Epilogue> epilogues_;
  /// For each fused product, its element in the epilogue being built.
  std::unordered_map<Value, Value> elements_;
};

}  // namespace

bool fuse_epilogues(Function& function, std::vector<std::string>& data, PassSet passes) {
  EpilogueFuser fuser(function, data, passes.simplifications());
  if (!fuser.plan(passes)) return false;
  function = fuser.run();
  return true;
}

}  // namespace kera::ir
