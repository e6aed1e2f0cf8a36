// The bounds that let every stage recurse over types and regions, whatever the input.
#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"

namespace kera {

/// The axes of a tensor and of all the tensors that it is an element of.
inline constexpr uint32_t kMaxRank = 32;
inline constexpr uint32_t kMaxTypeDepth = 512;
/// The parts and axes of a type written out in full, a shared member counting each time.
inline constexpr uint32_t kMaxTypeSize = 1U << 18;
/// Branches, loops and comprehensions inside one another, in one function.
inline constexpr uint32_t kMaxNesting = 2048;
/// The same, through calls. Whatever follows calls this deep needs a large stack.
inline constexpr uint32_t kMaxCallDepth = 16384;
/// The terms and factors of an extent, those inside quotients included.
inline constexpr uint32_t kMaxPolynomialSize = 4096;
inline constexpr uint32_t kMaxQuotientDepth = 64;

/// A program that may be well formed, but is too large in some direction.
class LimitExceeded : public UserError {
 public:
  explicit LimitExceeded(const std::string& what)
      : UserError(ExitStatus::Rejected, "the program exceeds a limit: " + what) {}
};

inline void check_nesting(uint64_t depth) {
  if (depth <= kMaxNesting) return;
  throw LimitExceeded("branches and loops nest more than " + std::to_string(kMaxNesting) + " deep");
}

}  // namespace kera
