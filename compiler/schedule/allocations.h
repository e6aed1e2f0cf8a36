// The memory that a function asks for, in program order, and for how long it holds each piece.
#pragma once

#include <span>

#include "ir/builder.h"
#include "schedule/memory_plan.h"

namespace kera::ir {

/// An Allocate, or with `stack_bytes` a StackSlot, whose `ints` are the kind and then the extents,
/// with -1 for one that is not constant.
Value allocate_tensor(Builder& b, ScalarKind kind, const Values& extents,
                      std::optional<int64_t> stack_bytes = {});

/// Nothing unless it is a tensor of constant shape.
std::optional<int64_t> tensor_bytes(const Function& function, Value value);
/// For an Allocate or a StackSlot.
PlannedBuffer describe_buffer(const Function& function, const Instr& instr);

/// Memory in use only rises at an allocation, so time is counted in those.
struct Allocation {
  /// An Allocate or a StackSlot, or an Invoke, which stands for whatever its callee needs.
  const Instr* instr = nullptr;
  /// The first later allocation that it is not live at.
  size_t end = 0;
  /// How many threads may hold one at once.
  int copies = 1;
};

/// `op` is Allocate or StackSlot.
std::vector<Allocation> list_allocations(const Function& function, Op op, int threads);

/// The bytes in use just after each allocation, given those of each with all its copies.
std::vector<Wide> bytes_in_use(std::span<const Allocation> allocations,
                               std::span<const int64_t> bytes);

inline int64_t saturated(Wide bytes) {
  return bytes > INT64_MAX ? INT64_MAX : static_cast<int64_t>(bytes);
}

}  // namespace kera::ir
