// A float sum walks a tensor flat, as its order demands, and the other reductions take a loop for
// each axis. Beside such a sum they are flattened too, so that one pass serves them all.
#include <set>
#include <unordered_map>

#include "ir/rewriter.h"
#include "ir/walk.h"
#include "opt/tensor_builder.h"
#include "schedule/fusion.h"

namespace kera::ir {
namespace {

using Nest = std::vector<const Instr*>;

bool reduces(const Function& function, const Instr& instr) {
  return instr.op == Op::Parallel && instr.results.size() == 1 &&
         !function.type(instr.result()).is_tensor();
}

/// Loops of one combiner over constant extents, with only pure scalar work beside them.
Nest nest_of(const Function& function, const Instr& outer) {
  Nest nest;
  for (const Instr* loop = &outer; loop != nullptr;) {
    if (!function[loop->operands[0]].is_constant) return {};
    nest.push_back(loop);
    const Block& body = loop->blocks[0];
    loop = nullptr;
    for (const Instr& instr : body.body) {
      if (reduces(function, instr) && instr.results == body.yields && instr.ints == outer.ints) {
        loop = &instr;
      } else if (!is_pure(instr) && instr.op != Op::Read) {
        return {};
      }
    }
  }
  return nest;
}

Values extents_of(const Nest& nest) {
  Values extents;
  for (const Instr* loop : nest) extents.push_back(loop->operands[0]);
  return extents;
}

class Flattener : public Rewriter {
 public:
  using Rewriter::Rewriter;

  Function run_on(std::unordered_map<const Instr*, Nest> nests) {
    nests_ = std::move(nests);
    return run();
  }

 private:
  void visit(const Instr& instr) override {
    const auto found = nests_.find(&instr);
    if (found == nests_.end()) return copy(instr);
    const Nest& nest = found->second;
    const Values shape = map(extents_of(nest));
    const auto item = [&](Value flat) {
      const Values at = TensorBuilder(b_, false).unflatten(flat, shape);
      for (size_t axis = 0; axis < nest.size(); ++axis) {
        const Block& body = nest[axis]->blocks[0];
        bind(body.params[0], at[axis]);
        for (const Instr& inner : body.body) {
          if (inner.op != Op::Parallel) rewrite(inner);
        }
      }
      return map(nest.back()->blocks[0].yields);
    };
    bind(instr.results, b_.parallel(b_.product(shape), item, combiners_of(instr)));
  }

  std::unordered_map<const Instr*, Nest> nests_;
};

void find_nests(const Function& function, const Block& block, PassSet passes,
                std::unordered_map<const Instr*, Nest>& nests) {
  // Each tensor that a flat sum reads, with the sum's length.
  std::set<std::pair<uint32_t, int64_t>> summed;
  for (const Instr& instr : block.body) {
    for (const Block& inner : instr.blocks) find_nests(function, inner, passes, nests);
    if (!reduces(function, instr) || !is_ordered(function, instr, 0)) continue;
    const int64_t count = constant_of(function, instr.operands[0]).value_or(0);
    for (const Instr& read : instr.blocks[0].body) {
      if (read.op == Op::Read && read.operands.size() > 2) {
        summed.emplace(read.operands[0].index, count);
      }
    }
  }
  if (summed.empty()) return;
  for (const Instr& instr : block.body) {
    if (!reduces(function, instr) || is_ordered(function, instr, 0)) continue;
    Nest nest = nest_of(function, instr);
    if (nest.size() < 2 || !passes.at(instr.origin)[Pass::Fuse]) continue;
    const Values extents = extents_of(nest);
    const int64_t count = constant_count(function, extents).value_or(0);
    const auto is_summed = [&](const Instr& read) {
      return read.op == Op::Read && shape_of(function, read.operands[0]) == extents &&
             summed.contains({read.operands[0].index, count});
    };
    if (count > 0 && contains(instr.blocks[0], is_summed)) nests.emplace(&instr, std::move(nest));
  }
}

}  // namespace

bool flatten_reductions(Function& function, std::vector<std::string>& data, PassSet passes) {
  std::unordered_map<const Instr*, Nest> nests;
  find_nests(function, function.body, passes, nests);
  if (nests.empty()) return false;
  function = Flattener(function, data, passes.simplifications()).run_on(std::move(nests));
  return true;
}

}  // namespace kera::ir
