// Tells debuggers and profilers how to find a function's caller, as DWARF call frame instructions.
#pragma once

#include <cstdint>
#include <string>

namespace kera::machine {

/// The factor of the offsets at which registers are saved. That of code addresses is 1.
inline constexpr int kUnwindDataFactor = -8;

/// One fact that holds from a point in the code onwards. Registers have their DWARF numbers. The
/// "frame" is what the stack pointer was before the call, which every function knows on entry.
class Unwind {
 public:
  static Unwind frame_at(int reg, int64_t offset);
  /// For a realigned stack: the frame is `offset` more than the word at `reg + word_offset`.
  static Unwind frame_behind(int reg, int64_t word_offset, int64_t offset);
  /// The caller's `reg` is at the frame plus `offset`, a negative multiple of 8.
  static Unwind saved(int reg, int64_t offset);
  /// There is no caller: `reg` is that of the return address.
  static Unwind outermost(int reg);
  /// These two bracket an epilogue and its return, so later code is described as before.
  static Unwind remember();
  static Unwind recall();

  const std::string& bytes() const { return bytes_; }
  /// The same for GNU as.
  std::string directive() const;

 private:
  explicit Unwind(std::string bytes) : bytes_(std::move(bytes)) {}

  std::string bytes_;
};

/// Makes the facts that follow in `program` hold from `bytes` further on.
void advance_unwind(std::string& program, int64_t bytes);

}  // namespace kera::machine
