#include "kernel/pipeline.h"

#include <unordered_set>

#include "ir/rewriter.h"
#include "ir/verify.h"
#include "ir/walk.h"
#include "kernel/abi.h"
#include "kernel/fit_memory.h"
#include "kernel/prepare_products.h"
#include "opt/dead_code.h"
#include "opt/pass_scopes.h"
#include "schedule/bufferise.h"
#include "schedule/canonical_results.h"
#include "schedule/fusion.h"
#include "schedule/hoist_allocations.h"

namespace kera {
namespace ir {
namespace {

/// Fusion stops at a fixed point, when it comes back to where it has been, or after this many
/// rounds.
constexpr size_t kMostFusionRounds = 16;

uint64_t outline_hash(const Function& function) {
  constexpr uint64_t kPrime = 0x100000001B3;
  uint64_t hash = 0;
  for_each_instr(function.body, [&](const Instr& instr) {
    hash = (hash ^ static_cast<uint64_t>(instr.op)) * kPrime + instr.results.size();
    for (const Block& block : instr.blocks) hash = (hash ^ block.body.size()) * kPrime;
  });
  return hash;
}

class Pipeline {
 public:
  Pipeline(Program& program, const Loans& loans, const KernelOptions& options,
           const StageObserver& observe)
      : program_(program),
        data_(program.data),
        loans_(loans),
        options_(options),
        observe_(observe) {}

  Remarks take_remarks() { return std::move(remarks_); }

  /// With `suits_caches`, it also takes products in the bands that a CPU's cache holds.
  void run_to_fusion(bool suits_caches, const std::function<void()>& partition) {
    stage("specialise", [](Function&) {});
    stage("simplify", [&](Function& f) {
      if (contains_op(f.body, Op::Concat) || !canonicalise(f)) simplify(f);
    });
    // A search for less memory chooses its own bands.
    const auto make_bands = [&](Function& f) {
      if (suits_caches && options_.memory_effort == 0)
        fuse_row_reductions(f, data_, options_.passes);
    };
    stage("fuse", [&](Function& f) {
      fuse(f);
      if (!partition) make_bands(f);
    });
    if (!partition) return;
    partition();
    stage("partition", make_bands);
  }

  void run_to_loops() {
    fit();
    make_loops();
  }

  MemoryPlan run_to_kernels() {
    fit();
    MemoryPlan plan = run_from_fusion();
    apply_abi(program_, options_);
    finish_stage("abi");
    return plan;
  }

 private:
  void fit() {
    if (options_.memory_effort > 0) {
      options_.threads = fit_memory(program_, options_, [&](Program trial, int threads) {
        KernelOptions options = options_;
        options.threads = threads;
        return Pipeline(trial, loans_, options, {}).run_from_fusion();
      });
    }
    if (observe_) observe_("fit-memory", program_);
  }

  void make_loops() {
    const PassSet passes = options_.passes;
    stage("bufferise", [&](Function& f) {
      // Remarks name values, whose numbers mean something else in each function.
      Remarks of_callee;
      f = bufferise(f, data_, passes, loans_of(f), is_entry(f) ? remarks_ : of_callee);
      remove_dead_code(f);
      simplify(f);
    });
    try_stage("parallelise", parallelise);
    rebuild("shape-loops", Op::Parallel, shape_loops);
  }

  MemoryPlan run_from_fusion() {
    const PassSet passes = options_.passes;
    make_loops();
    try_stage("prepare-products", prepare_products);
    try_stage("tile-stencils", tile_stencils);
    try_stage("tile-transposes", tile_transposes);
    try_stage("pack-narrow", pack_narrow_products);
    rebuild("tile-products", Op::MatMul, tile_products);
    if (passes[Pass::Threads] && options_.threads > 1) {
      rebuild("distribute", Op::Parallel, distribute);
    }
    rebuild("vectorise", Op::Parallel, vectorise);
    try_stage("unroll", unroll);
    if (passes[Pass::ReuseBuffers]) {
      hoist_allocations(program_, passes.simplifications(), options_.threads);
    }
    finish_stage("hoist");
    return plan_memory(program_, options_.threads);
  }

  void stage(std::string_view name, const std::function<void(Function&)>& pass) {
    for (Function& function : program_.functions) {
      pass(function);
      remove_dead_code(function);
    }
    finish_stage(name);
  }

  void finish_stage(std::string_view name) const {
    if (observe_) observe_(name, program_);
    for (const Function& function : program_.functions) verify(function, name);
  }

  /// Skips the functions that have nothing for the pass to work on.
  void rebuild(std::string_view name, Op subject,
               Function (*pass)(const Function&, Data&, const KernelOptions&)) {
    try_stage(name, [=](Function& function, Data& data, const KernelOptions& options) {
      const auto is_subject = [&](const Instr& i) { return i.op == subject || i.op == Op::MatMul; };
      if (!contains(function.body, is_subject)) return false;
      function = pass(function, data, options);
      return true;
    });
  }

  void try_stage(std::string_view name,
                 const std::function<bool(Function&, Data&, const KernelOptions&)>& pass) {
    bool changed = false;
    for (Function& function : program_.functions) {
      if (!pass(function, data_, options_)) continue;
      remove_dead_code(function);
      changed = true;
    }
    if (changed) return finish_stage(name);
    if (observe_) observe_(name, program_);
  }

  void simplify(Function& function) {
    function = Rewriter(function, data_, options_.passes.simplifications()).run();
  }

  bool is_entry(const Function& function) const { return &function == program_.functions.data(); }

  const Loans& loans_of(const Function& function) const {
    static const Loans kNone;
    return is_entry(function) ? loans_ : kNone;
  }

  bool canonicalise(Function& function) {
    return make_writes_canonical(function, data_, options_.passes, loans_of(function));
  }

  bool take_views(Function& function) {
    return virtualise(function, data_, options_.passes, loans_of(function), remarks_.conflicts);
  }

  /// Inlining goes first, until it is done, since a merged loop is harder to inline.
  void fuse(Function& function) {
    const PassSet passes = options_.passes;
    if (contains_op(function.body, Op::Concat)) {
      take_views(function);
      remove_dead_code(function);
      if (canonicalise(function)) remove_dead_code(function);
    }
    std::unordered_set<uint64_t> seen;
    while (seen.size() < kMostFusionRounds && seen.insert(outline_hash(function)).second) {
      if (!take_views(function)) {
        if (!passes[Pass::Fuse]) return;
        if (!fuse_epilogues(function, data_, passes) &&
            !flatten_reductions(function, data_, passes)) {
          if (!merge_loops(function, passes)) return;
          simplify(function);
        }
      }
      remove_dead_code(function);
    }
  }

  Program& program_;
  Data& data_;
  const Loans& loans_;
  KernelOptions options_;
  const StageObserver& observe_;
  Remarks remarks_;
};

/// The entry's results are the declared one, then the final value of each &mut parameter.
Loans find_loans(const Graph& graph, RegionId function, const Lowered& lowered) {
  const std::vector<Parameter>& parameters = graph[function].signature.value().parameters;
  std::vector<size_t> first_leaves(parameters.size());
  size_t leaves = 0;
  for (size_t k = 0, result = 0; k < parameters.size(); ++k) {
    if (parameters[k].passing != Passing::Mutable) continue;
    leaves += graph.types.leaves(lowered.result_types[result++]).size();
    first_leaves[k] = leaves;
  }
  const Function& entry = lowered.program.functions[0];
  Loans loans;
  for (size_t k = 0; k < lowered.inputs.size(); ++k) {
    const EntryInput& input = lowered.inputs[k];
    if (entry.type(entry.body.params[k]).is_pointer() &&
        parameters[input.index].passing == Passing::Mutable) {
      loans.push_back({k, first_leaves[input.index] + input.leaf});
    }
  }
  return loans;
}

/// A tensor that is kept in registers is written whole, which would change NaNs of the caller's.
Kernels specialise_entry(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                         KernelOptions& options) {
  Kernels lowered{specialise(module, builtins, invocation, options.passes)};
  if (!options.updates_in_place) return lowered;
  lowered.loans = find_loans(module.graph, invocation.function, lowered);
  const Function& entry = lowered.program.functions[0];
  const auto is_in_registers = [&](const Loan& loan) {
    const Value result = entry.body.yields[loan.result];
    return is_float(entry.type(result).kind) && facts_of(entry, result).is(Op::Pack);
  };
  if (!options.passes[Pass::Scalarise] || std::ranges::none_of(lowered.loans, is_in_registers)) {
    return lowered;
  }
  options.passes.set(Pass::Scalarise, false);
  return specialise_entry(module, builtins, invocation, options);
}

enum class StopAfter : uint8_t { Fusion, Loops, Kernels };

Kernels lower(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
              KernelOptions options, const StageObserver& observe, StopAfter last) {
  Kernels lowered = specialise_entry(module, builtins, invocation, options);
  const PassScopes scopes(module, invocation.function, lowered.sites, options.passes);
  options.passes = scopes.passes();
  Pipeline pipeline(lowered.program, lowered.loans, options, observe);
  std::function<void()> partition;
  if (options.partition) partition = [&] { options.partition(lowered, options.passes); };
  pipeline.run_to_fusion(last == StopAfter::Kernels, partition);
  if (last == StopAfter::Loops) pipeline.run_to_loops();
  if (last != StopAfter::Kernels) return lowered;
  lowered.memory = pipeline.run_to_kernels();
  lowered.remarks = pipeline.take_remarks();
  require_fit(lowered.memory, options, module, lowered.sites);
  return lowered;
}

}  // namespace
}  // namespace ir

Kernels lower_to_kernels(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                         const ir::KernelOptions& options, const StageObserver& observe) {
  return ir::lower(module, builtins, invocation, options, observe, ir::StopAfter::Kernels);
}

Lowered lower_to_loops(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                       const ir::KernelOptions& options, const StageObserver& observe) {
  return ir::lower(module, builtins, invocation, options, observe, ir::StopAfter::Loops);
}

Lowered lower_to_fusion(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                        PassSet passes) {
  return ir::lower(module, builtins, invocation, {passes}, {}, ir::StopAfter::Fusion);
}

}  // namespace kera
