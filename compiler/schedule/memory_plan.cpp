#include "schedule/memory_plan.h"

#include <algorithm>
#include <map>

#include "schedule/allocations.h"

namespace kera::ir {
namespace {

/// Of one function with its callees, on the heap or on the stack.
struct Peak {
  int64_t bytes = 0;
  int64_t exact_bytes = 0;
  Certainty certainty = Certainty::Exact;
  std::vector<Allocation> live;
};

class Planner {
 public:
  Planner(const Program& program, Op op) : program_(program), op_(op) {}

  const Peak& peak_of(int64_t function, int threads) {
    const std::pair key(function, threads);
    if (!peaks_.contains(key)) peaks_.emplace(key, measure(program_.functions[function], threads));
    return peaks_.at(key);
  }

  void add_buffers(int64_t function, int threads, int copies, std::vector<PlannedBuffer>& buffers) {
    for (const Allocation& one : peak_of(function, threads).live) {
      if (one.instr->op == Op::Invoke) {
        add_buffers(one.instr->imm, callee_threads(one, threads), copies * one.copies, buffers);
        continue;
      }
      PlannedBuffer buffer = describe_buffer(program_.functions[function], *one.instr);
      buffer.copies = copies * one.copies;
      if (buffer.certainty != Certainty::Unknown) buffers.push_back(std::move(buffer));
    }
  }

  /// Those of the functions measured so far.
  const std::map<std::pair<int64_t, std::string>, PlannedBuffer>& unknown() const {
    return unknown_;
  }

 private:
  /// A task runs its own tasks itself.
  static int callee_threads(const Allocation& call, int threads) {
    return call.copies > 1 ? 1 : threads;
  }

  Peak size_of(const Function& function, const Allocation& one, int threads) {
    if (one.instr->op == Op::Invoke) {
      const Peak& callee = peak_of(one.instr->imm, callee_threads(one, threads));
      return {callee.bytes, callee.exact_bytes, callee.certainty};
    }
    PlannedBuffer buffer = describe_buffer(function, *one.instr);
    buffer.copies = one.copies;
    if (buffer.certainty == Certainty::Unknown) unknown_[{buffer.origin, buffer.type}] = buffer;
    const bool is_exact = buffer.certainty == Certainty::Exact;
    return {buffer.bytes, is_exact ? buffer.bytes : 0, buffer.certainty};
  }

  Peak measure(const Function& function, int threads) {
    const std::vector<Allocation> list = list_allocations(function, op_, threads);
    Peak peak;
    if (list.empty()) return peak;
    std::vector<int64_t> bytes;
    std::vector<int64_t> exact_bytes;
    for (const Allocation& one : list) {
      const Peak size = size_of(function, one, threads);
      bytes.push_back(saturated(Wide{size.bytes} * one.copies));
      exact_bytes.push_back(saturated(Wide{size.exact_bytes} * one.copies));
      peak.certainty = std::max(peak.certainty, size.certainty);
    }
    const std::vector<Wide> in_use = bytes_in_use(list, bytes);
    const size_t highest = std::ranges::max_element(in_use) - in_use.begin();
    peak.bytes = saturated(in_use[highest]);
    peak.exact_bytes = saturated(std::ranges::max(bytes_in_use(list, exact_bytes)));
    for (size_t k = 0; k <= highest; ++k) {
      if (list[k].end > highest && bytes[k] > 0) peak.live.push_back(list[k]);
    }
    return peak;
  }

  const Program& program_;
  Op op_;
  std::map<std::pair<int64_t, int>, Peak> peaks_;
  std::map<std::pair<int64_t, std::string>, PlannedBuffer> unknown_;
};

}  // namespace

int64_t PlannedBuffer::total_bytes() const { return saturated(Wide{bytes} * copies); }

MemoryPlan plan_memory(const Program& program, int threads) {
  Planner heap(program, Op::Allocate);
  Planner stack(program, Op::StackSlot);
  const Peak& on_heap = heap.peak_of(0, threads);
  const int64_t stack_bytes = stack.peak_of(0, threads).bytes;
  MemoryPlan plan{saturated(Wide{on_heap.bytes} + stack_bytes),
                  saturated(Wide{on_heap.exact_bytes} + stack_bytes), stack_bytes,
                  on_heap.certainty, threads};
  heap.add_buffers(0, threads, 1, plan.buffers);
  stack.add_buffers(0, threads, 1, plan.buffers);
  std::ranges::stable_sort(plan.buffers, std::greater(), &PlannedBuffer::total_bytes);
  for (const auto& entry : heap.unknown()) plan.buffers.push_back(entry.second);
  return plan;
}

std::vector<int64_t> heap_peaks(const Program& program, int threads) {
  Planner heap(program, Op::Allocate);
  std::vector<int64_t> peaks(program.functions.size());
  for (int64_t k = 0; k < std::ssize(peaks); ++k) peaks[k] = heap.peak_of(k, threads).bytes;
  return peaks;
}

}  // namespace kera::ir
