// What a CPU back end provides, and the one function that drives it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "machine/allocate/allocation.h"
#include "machine/assembly.h"
#include "machine/code.h"
#include "machine/intrinsics.h"
#include "machine/legal/legalise.h"

namespace kera::machine {

/// From the stack pointer up: spill slots, then the function's own memory.
struct Frame {
  int64_t own_offset = 0;
  int64_t bytes = 0;
  /// What the stack pointer must be a multiple of.
  int alignment = 1;
  bool makes_calls = false;
  /// The callee-saved registers that the function writes.
  std::vector<Reg> saved;
};

/// One function, ready to be written.
struct Unit {
  const Code& code;
  const Allocation& allocation;
  const Frame& frame;
  const std::vector<Label>& functions;
  const std::vector<Label>& data;
};

/// Writes the instructions of one function. The shared code orders them and writes the branches.
class Writer {
 public:
  virtual ~Writer() = default;
  virtual void write_prologue() = 0;
  virtual void write_move(const Move& move) = 0;
  /// For a Return, that includes the epilogue. For a Branch it is all but the branch itself, whose
  /// condition is returned.
  virtual BranchCondition write(const Instr& instr) = 0;

  // For a target whose instructions depend on a mode that earlier ones have set.
  virtual void begin_block(uint32_t /*block*/) {}
  /// Whether `end_edge` would write anything.
  virtual bool adds_to_edge(uint32_t /*from*/, int /*side*/) const { return false; }
  /// These come before and after the edge's moves.
  virtual void begin_edge(uint32_t /*from*/, int /*side*/) {}
  virtual void end_edge(uint32_t /*from*/, int /*side*/) {}
};

class Target {
 public:
  virtual ~Target() = default;
  virtual const Capabilities& capabilities() const = 0;
  virtual const Abi& abi() const = 0;
  virtual const Linkage& linkage() const = 0;
  virtual Code select(const low::Function& function) const = 0;
  virtual std::unique_ptr<Writer> writer(const Unit& unit, Assembly& out) const = 0;
  /// Writes the whole routine, with its return.
  virtual void write_intrinsic(Intrinsic intrinsic, Assembly& out) const = 0;
};

Image compile(const ir::Program& program, const Target& target, const Options& options);
/// With a target for each function: levels of one family, the lowest first.
Image compile(const ir::Program& program, std::span<const Target* const> targets,
              const Options& options);

/// Lays out the blocks, cold ones last, with the moves of each edge where they cost least.
void write_function(const Unit& unit, Writer& writer, Assembly& out, int loop_alignment);

}  // namespace kera::machine
