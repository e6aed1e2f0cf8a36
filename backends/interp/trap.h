// How a failed check leaves the interpreter.
#pragma once

#include <exception>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "graph/execution.h"

namespace kera::interp {

/// Gathers positions on its way out through the regions.
struct Trapped : std::exception {
  explicit Trapped(Trap cause) : trap(std::move(cause)) {}
  Trap trap;
};

[[noreturn]] inline void trap(TrapKind kind, std::initializer_list<int64_t> details = {},
                              std::string_view reason = {}) {
  throw Trapped({kind, trap_message(kind, details, reason), {}});
}

inline int64_t count_or_trap(std::span<const int64_t> shape) {
  const std::optional<int64_t> count = element_count(shape);
  if (!count) trap(TrapKind::ExtentOverflow);
  return *count;
}

}  // namespace kera::interp
