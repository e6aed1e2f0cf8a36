// What a program's calls become. Code without loops is *flat*, and each call of a flat function is
// a copy of its logic. Any other function exists once.
#pragma once

#include <optional>
#include <vector>

#include "ir/ir.h"

namespace kera::verilog {

/// Far more than a device holds. Each takes kilobytes of memory to compile.
inline constexpr int64_t kMostOperations = 1 << 20;

class Calls {
 public:
  /// `program` must outlive it.
  explicit Calls(const ir::Program& program);

  bool is_flat(const ir::Instr& instr) const;
  bool is_flat(const ir::Block& block) const;
  /// Whether the circuit would have more than kMostOperations.
  bool is_too_large() const { return operations_ > kMostOperations; }

 private:
  struct Callee {
    bool is_flat = false;
    /// With those of the flat functions that it calls.
    int64_t operations = 0;
  };

  Callee survey(size_t function);

  const ir::Program& program_;
  /// By function; nothing for one that is never called.
  std::vector<std::optional<Callee>> callees_;
  int64_t operations_ = 0;
};

}  // namespace kera::verilog
