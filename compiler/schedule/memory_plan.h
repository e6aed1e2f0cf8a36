// How much memory a program will need, worked out before it runs.
#pragma once

#include <string>
#include <vector>

#include "ir/ir.h"

namespace kera::ir {

enum class Certainty : uint8_t {
  Exact,
  /// Known only at run time, but ranges give an upper bound.
  Bounded,
  /// Known only at run time. It counts as no bytes.
  Unknown,
};

struct PlannedBuffer {
  /// Of one copy.
  int64_t bytes = 0;
  Certainty certainty = Certainty::Exact;
  /// One for each thread that runs the loop around it.
  int copies = 1;
  bool is_on_stack = false;
  /// A site, or kNoOrigin.
  int64_t origin = kNoOrigin;
  /// Such as `f32[512, _]`. Empty for working space: a product's panels, a reduction's partials.
  std::string type;

  int64_t total_bytes() const;
};

/// Temporaries and results, not arguments. Either arm of a branch may run, and every loop does.
struct MemoryPlan {
  /// The most on the heap at once, plus `stack_bytes`. Unless `certainty` is Unknown, no run's
  /// `peak_bytes` is higher.
  int64_t peak_bytes = 0;
  /// Likewise, counting only the buffers whose size is exact.
  int64_t exact_bytes = 0;
  /// The most in stack slots at once. A stack does not shrink, so this counts for the whole run.
  int64_t stack_bytes = 0;
  /// That of the least certain buffer.
  Certainty certainty = Certainty::Exact;
  int threads = 1;
  /// Those that make up the peak, largest first, then all whose size is Unknown.
  std::vector<PlannedBuffer> buffers;
};

/// `program` has buffers and no ABI yet. Panels, tasks and lanes count once their passes have run.
MemoryPlan plan_memory(const Program& program, int threads);

/// For each function, the most that it and its callees hold on the heap at once.
std::vector<int64_t> heap_peaks(const Program& program, int threads);

}  // namespace kera::ir
