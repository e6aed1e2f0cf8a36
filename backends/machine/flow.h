// The shape of a function's control flow, which is fixed by the legaliser and shared by every later
// stage. Blocks are numbered in source order, so each loop and each arm is one run of blocks.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace kera::machine {

inline constexpr uint32_t kNone = UINT32_MAX;

/// The whole function, a loop, or one arm of a branch.
struct Scope {
  uint32_t parent = kNone;
  uint32_t first_block = 0;
  uint32_t end_block = 0;
  /// The first block that can follow this scope: after a first arm, that skips the second.
  uint32_t resume_block = 0;
  bool is_loop = false;
  bool has_inner_loop = false;
};

struct FlowBlock {
  uint32_t scope = 0;
  /// None to return; one to jump; two to branch, to the first if the condition holds.
  std::array<uint32_t, 2> successors{kNone, kNone};
  bool is_cold = false;

  int successor_count() const {
    return successors[0] == kNone ? 0 : successors[1] == kNone ? 1 : 2;
  }
};

struct Flow {
  std::vector<FlowBlock> blocks;
  std::vector<Scope> scopes;
  /// The order in memory, except that cold blocks go last.
  std::vector<uint32_t> layout;

  bool is_loop_header(uint32_t block) const {
    const Scope& scope = scopes[blocks[block].scope];
    return scope.is_loop && scope.first_block == block;
  }
};

}  // namespace kera::machine
