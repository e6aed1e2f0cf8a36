// How generated code and the runtime call each other.
//
// Every function is `int64_t f(Context*, const Word* inputs, X)`, where X is `Word* outputs`, or a
// task's number. It returns 0, or 1 after a service has recorded why the run must stop. A scalar or
// a pointer is in the first bytes of its word. A context starts with a pointer to each Service.
#pragma once

#include "kernel/lowering.h"

namespace kera::ir {

/// Each takes the context first, and returns as generated functions do.
enum class Service : uint8_t {
  /// (count, bytes in an element, void** result)
  Allocate,
  /// (pointer)
  Release,
  /// (function, inputs, number of tasks)
  RunTasks,
  /// (site, three i64 details)
  Trap,
  /// (site, words)
  Print,
};
inline constexpr size_t kServiceCount = 5;
inline constexpr int64_t kWordBytes = 8;

/// Leaves only the operations that a back end sees. Each loop over tasks becomes a new function.
void apply_abi(Program& program, const KernelOptions& options);

}  // namespace kera::ir
