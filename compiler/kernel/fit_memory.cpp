// Greedy, with the real lowering as its cost model: what a rewrite saves depends on which buffers
// are then written in place, on panels and on threads, and only the passes themselves know that.
#include "kernel/fit_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "ir/rewriter.h"
#include "ir/walk.h"
#include "opt/dead_code.h"
#include "schedule/allocations.h"
#include "schedule/savings.h"

namespace kera::ir {
namespace {

constexpr int kReorderEffort = 1;
constexpr int kTileEffort = 2;

/// A product packs its right operand again for each band, so lower bands are slower.
constexpr std::array<int64_t, 4> kBandHeights{96, 24, 6, 1};
/// Without a limit, the estimated work may grow this much, for a tensor of this share of the peak.
constexpr double kMostSlowdown = 4;
constexpr int64_t kSmallestShare = 32;
/// In instructions lowered, for each technique. It keeps compile time linear.
constexpr size_t kSearchBudget = 400'000;
constexpr size_t kFewestTrials = 8;
constexpr size_t kMostNamed = 5;

struct Attempt {
  Program program;
  MemoryPlan plan;
};

struct Candidate {
  size_t function = 0;
  Value tensor;
  /// Its buffer's place in the plan, then whether it only has the same size as that buffer.
  std::pair<size_t, bool> rank;
};

/// The results of loops and products that may be what the peak holds. A buffer is named after its
/// first occupant, so any tensor of its size might be a later one.
std::vector<Candidate> candidates_of(const Attempt& attempt, int64_t fewest_bytes) {
  const std::vector<PlannedBuffer>& buffers = attempt.plan.buffers;
  std::vector<Candidate> found;
  for (size_t number = 0; number < attempt.program.functions.size(); ++number) {
    const Function& function = attempt.program.functions[number];
    for_each_instr(function.body, [&](const Instr& instr) {
      if (!is_nest(instr)) return;
      for (const Value result : instr.results) {
        const int64_t bytes = tensor_bytes(function, result).value_or(-1);
        const auto buffer = std::ranges::find(buffers, bytes, &PlannedBuffer::bytes);
        if (buffer == buffers.end() || buffer->total_bytes() < fewest_bytes) continue;
        const bool is_named = std::ranges::count(buffers, instr.origin, &PlannedBuffer::origin) > 0;
        found.push_back({number, result, {buffer - buffers.begin(), !is_named}});
      }
    });
  }
  std::ranges::stable_sort(found, {}, &Candidate::rank);
  return found;
}

double work_of(const Program& program) {
  double work = 0;
  for (const Function& function : program.functions)
    work += estimated_work(function, function.body);
  return work;
}

class Search {
 public:
  Search(const Program& program, const KernelOptions& options, const MeasureMemory& measure)
      : options_(options),
        enabled_(options.passes.simplifications()),
        measure_(measure),
        best_{program, measure(program, options.threads)} {
    for (const Function& function : program.functions) {
      most_work_.push_back(kMostSlowdown * estimated_work(function, function.body));
    }
  }

  Attempt run() {
    if (wants(kReorderEffort)) keep_if_better(reordered(best_));
    const Attempt untiled = best_;
    if (wants(kTileEffort)) keep_if_better(tiled(untiled));
    if (wants(kMostMemoryEffort)) {
      // A tensor that is filled in bands can no longer be recomputed, so both orders are tried.
      const bool is_tiled = best_.plan.peak_bytes < untiled.plan.peak_bytes;
      keep_if_better(recomputed(best_));
      if (is_tiled) keep_if_better(tiled(recomputed(untiled)));
    }
    for (int threads = options_.threads; has_limit() && wants(kMostMemoryEffort) && threads > 1;) {
      threads /= 2;
      keep_if_better({best_.program, measure_(best_.program, threads)});
    }
    return std::move(best_);
  }

 private:
  using Rewrite = std::function<std::optional<Function>(const Function&, Data&, Value)>;

  bool has_limit() const { return options_.memory_limit != kNoMemoryLimit; }
  bool fits(const Attempt& attempt) const {
    return has_limit() && attempt.plan.peak_bytes <= options_.memory_limit;
  }
  bool wants(int effort) const { return options_.memory_effort >= effort && !fits(best_); }

  void keep_if_better(Attempt attempt) {
    const bool is_better = fits(best_)
                               ? fits(attempt) && work_of(attempt.program) < work_of(best_.program)
                               : attempt.plan.peak_bytes < best_.plan.peak_bytes;
    if (is_better) best_ = std::move(attempt);
  }

  void tidy(Function& function, Data& data) const {
    remove_dead_code(function);
    function = Rewriter(function, data, enabled_).run();
    remove_dead_code(function);
  }

  Attempt reordered(const Attempt& start) const {
    Program program = start.program;
    for (Function& function : program.functions) {
      reorder_for_memory(function);
      tidy(function, program.data);
    }
    return {program, measure_(program, options_.threads)};
  }

  Attempt tiled(const Attempt& start) const {
    Attempt lowest = start;
    for (const int64_t height : kBandHeights) {
      Attempt next = descend(start, [&](const Function& function, Data& data, Value tensor) {
        return compute_in_bands(function, data, enabled_, tensor, height);
      });
      if (next.plan.peak_bytes < lowest.plan.peak_bytes) lowest = std::move(next);
      if (!has_limit() || fits(lowest)) break;
    }
    return lowest;
  }

  Attempt recomputed(const Attempt& start) const {
    return descend(start, [&](const Function& function, Data& data, Value tensor) {
      return recompute(function, data, enabled_, tensor);
    });
  }

  std::optional<Attempt> apply(const Attempt& from, const Candidate& candidate,
                               const Rewrite& rewrite) const {
    Program program = from.program;
    Function& function = program.functions[candidate.function];
    std::optional<Function> changed = rewrite(function, program.data, candidate.tensor);
    if (!changed) return std::nullopt;
    function = std::move(*changed);
    tidy(function, program.data);
    if (!has_limit() && estimated_work(function, function.body) > most_work_[candidate.function]) {
      return std::nullopt;
    }
    return Attempt{program, measure_(program, options_.threads)};
  }

  /// Rewrites one tensor after another. A step that leaves the peak as it is may still be needed,
  /// when the peak is reached in two places, so such steps are kept if a later one lowers it.
  Attempt descend(Attempt current, const Rewrite& rewrite) const {
    Attempt lowest = current;
    size_t trials = 0;
    size_t spent = 0;
    for (bool has_moved = true; has_moved && !fits(lowest);) {
      has_moved = false;
      const int64_t fewest_bytes = has_limit() ? 0 : current.plan.peak_bytes / kSmallestShare;
      for (const Candidate& candidate : candidates_of(current, fewest_bytes)) {
        if (++trials > kFewestTrials && spent > kSearchBudget) return lowest;
        for (const Function& function : current.program.functions) spent += size_of(function.body);
        std::optional<Attempt> next = apply(current, candidate, rewrite);
        has_moved = next && next->plan.peak_bytes <= current.plan.peak_bytes;
        if (has_moved) {
          current = std::move(*next);
          break;
        }
      }
      if (current.plan.peak_bytes < lowest.plan.peak_bytes) lowest = current;
    }
    return lowest;
  }

  const KernelOptions& options_;
  Simplifications enabled_;
  const MeasureMemory& measure_;
  Attempt best_;
  /// For each function.
  std::vector<double> most_work_;
};

std::string describe(const PlannedBuffer& buffer, const Module& module,
                     const std::vector<Site>& sites) {
  std::string text = fmt::format("\n  {:>10}  {}", memory_size_text(buffer.total_bytes()),
                                 buffer.type.empty() ? "working space" : buffer.type);
  if (buffer.copies > 1) text += fmt::format(" for each of {} threads", buffer.copies);
  const char* relation = "at";
  for (int64_t at = buffer.origin; at != Site::kNone; at = sites[at].caller) {
    if (const auto place =
            module.positions.find(sites[at].function, sites[at].region, sites[at].node)) {
      text += fmt::format(", {} {}:{}:{}", relation, place->file, place->line, place->column);
      relation = "called from";
    }
  }
  return text;
}

}  // namespace

int fit_memory(Program& program, const KernelOptions& options, const MeasureMemory& measure) {
  Attempt best = Search(program, options, measure).run();
  program = std::move(best.program);
  return best.plan.threads;
}

void require_fit(const MemoryPlan& plan, const KernelOptions& options, const Module& module,
                 const std::vector<Site>& sites) {
  if (plan.exact_bytes <= options.memory_limit) return;
  std::string message = fmt::format(
      "the program needs {} of memory ({} bytes), and --memory-limit is {}; its largest buffers "
      "are",
      memory_size_text(plan.exact_bytes), plan.exact_bytes, memory_size_text(options.memory_limit));
  size_t named = 0;
  for (const PlannedBuffer& buffer : plan.buffers) {
    if (buffer.bytes > 0 && named++ < kMostNamed) message += describe(buffer, module, sites);
  }
  if (options.memory_effort < kMostMemoryEffort) {
    message += fmt::format("\n--memory-effort {} may find a plan that fits", kMostMemoryEffort);
  }
  throw UserError(ExitStatus::MachineFailure, message);
}

}  // namespace kera::ir
