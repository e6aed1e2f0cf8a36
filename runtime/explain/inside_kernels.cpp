// What a kernel is made of, and how its iterations are spread over lanes and threads.
#include <map>
#include <set>

#include "ir/walk.h"
#include "kernel/vector_plan.h"
#include "runtime/explain/analysis.h"

namespace kera::explain {
namespace {

using ir::Instr;

/// Arithmetic on sizes, and packing and unpacking, say nothing about what a kernel computes.
bool is_worth_naming(std::optional<Op> op) {
  return op && *op > Op::Extent && op != Op::Tuple && op != Op::Get;
}

class OperationFinder {
 public:
  OperationFinder(const Compilation& compilation, Kernel& into)
      : compilation_(compilation), into_(into) {}

  /// A product's last block comes after the product, and uses its total.
  void visit(const Instr& instr) {
    const bool is_product = instr.op == ir::Op::MatMul;
    ir::Values used = instr.operands;
    for (size_t k = 0; k < instr.blocks.size() - (is_product ? 1 : 0); ++k) {
      for (const Instr& inner : instr.blocks[k].body) visit(inner);
      std::ranges::copy(instr.blocks[k].yields, std::back_inserter(used));
    }
    if (!is_product) return add(instr.origin, used, instr.results);
    const ir::Block& finish = instr.blocks.back();
    add(instr.origin, used, {finish.params.back()});
    for (const Instr& inner : finish.body) visit(inner);
    add(ir::kNoOrigin, finish.yields, instr.results);
  }

 private:
  /// What has no name of its own passes on the maker of its last operand.
  void add(int64_t origin, const ir::Values& used, const ir::Values& results) {
    std::vector<size_t> makers;
    for (const ir::Value value : used) {
      if (const auto at = made_by_.find(value); at != made_by_.end()) makers.push_back(at->second);
    }
    if (is_worth_naming(compilation_.op_at(origin))) {
      const size_t own = index_of(origin);
      for (const size_t maker : makers) {
        if (maker != own && flows_.emplace(maker, own).second) into_.flows.emplace_back(maker, own);
      }
      makers = {own};
    }
    if (makers.empty()) return;
    for (const ir::Value result : results) made_by_[result] = makers.back();
  }

  size_t index_of(int64_t origin) {
    const auto [at, is_new] =
        indices_.emplace(compilation_.operation_at(origin), into_.operations.size());
    if (is_new) into_.operations.push_back(at->first);
    return at->second;
  }

  const Compilation& compilation_;
  Kernel& into_;
  std::map<Operation, size_t> indices_;
  std::unordered_map<ir::Value, size_t> made_by_;
  std::set<std::pair<size_t, size_t>> flows_;
};

/// Later stages rebuild every loop but keep its origin, which leads back to its kernel.
class ParallelismFinder {
 public:
  ParallelismFinder(const Compilation& compilation, const std::vector<const Instr*>& nests,
                    std::vector<Kernel>& kernels)
      : function_(compilation.distributed), options_(compilation.options) {
    for (size_t k = 0; k < nests.size(); ++k) outermost_[nests[k]->origin].push_back(&kernels[k]);
    for (size_t k = 0; k < nests.size(); ++k) {
      for (const ir::Block& block : nests[k]->blocks) {
        ir::for_each_instr(block, [&](const Instr& instr) {
          if (!instr.blocks.empty()) inner_.try_emplace(instr.origin, Owners{&kernels[k]});
        });
      }
    }
  }

  /// `outer` has the lanes and threads of the loops around, which a `for` may have been given.
  void search(const ir::Block& block, const Kernel& outer = {}) const {
    for (const Instr& instr : block.body) {
      if (instr.blocks.empty()) continue;
      const auto& known = outermost_.contains(instr.origin) ? outermost_ : inner_;
      if (const auto owners = known.find(instr.origin); owners != known.end()) {
        for (Kernel* kernel : owners->second) {
          if (kernel->kind == Kernel::Kind::Sequential && instr.op == ir::Op::Parallel) {
            kernel->kind = instr.results.empty() ? Kernel::Kind::Map : Kernel::Kind::Reduction;
          }
          kernel->lanes = std::max(kernel->lanes, outer.lanes);
          kernel->threads = std::max(kernel->threads, outer.threads);
          if (outer.lanes == 1) measure(instr, *kernel);
        }
      } else {
        Kernel around = outer;
        measure_loop(instr, around);
        for (const ir::Block& inner : instr.blocks) search(inner, around);
      }
    }
  }

 private:
  using Owners = std::vector<Kernel*>;

  /// Whether it takes the lanes, and so leaves none to the loops inside it.
  bool measure_loop(const Instr& instr, Kernel& kernel) const {
    if (instr.op != ir::Op::Parallel) return false;
    if (static_cast<ir::Schedule>(instr.imm) == ir::Schedule::Threads)
      kernel.threads = options_.threads;
    const int lanes = ir::choose_lanes(function_, instr, options_);
    kernel.lanes = std::max(kernel.lanes, lanes);
    return lanes > 1;
  }

  void measure(const Instr& instr, Kernel& kernel) const {
    if (measure_loop(instr, kernel)) return;
    // A product's tiles are vector code already.
    for (const ir::Value result : instr.results) {
      kernel.lanes = std::max<int>(kernel.lanes, function_.type(result).lanes);
    }
    for (const ir::Block& block : instr.blocks) {
      for (const Instr& inner : block.body) measure(inner, kernel);
    }
  }

  const ir::Function& function_;
  const ir::KernelOptions& options_;
  std::unordered_map<int64_t, Owners> outermost_;
  /// For a kernel whose outer loop has one iteration, and is gone.
  std::unordered_map<int64_t, Owners> inner_;
};

}  // namespace

void find_operations(const Compilation& compilation, const Instr& nest, Kernel& into) {
  OperationFinder(compilation, into).visit(nest);
  if (into.operations.empty()) into.operations.push_back(compilation.operation_at(nest.origin));
}

void find_parallelism(const Compilation& compilation, const std::vector<const Instr*>& nests,
                      std::vector<Kernel>& into) {
  ParallelismFinder(compilation, nests, into).search(compilation.distributed.body);
}

}  // namespace kera::explain
