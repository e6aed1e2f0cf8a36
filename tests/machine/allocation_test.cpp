// The allocator on a machine with three registers, and the checker on allocations that are spoilt.
// The x86 tests exercise both on real code.
#include "machine/allocate/allocation.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace kera::machine {
namespace {

constexpr Abi kTiny{.allocatable = {{0b111, 0, 0}},
                    .callee_saved = {{0b100, 0, 0}},
                    .register_bytes = {{8, 16, 8}},
                    .arguments = {0, 1, 2, 3, 4, 5, 6},
                    .result = 0};

/// A loop that passes its five values round in a circle, then a block that combines them.
class RotatingLoop : public ::testing::Test {
 protected:
  static constexpr int kValues = 5;

  RotatingLoop() {
    code_.flow.blocks = {{0, {1, kNone}}, {1, {1, 2}}, {0}};
    code_.flow.scopes = {{kNone, 0, 3, 3}, {0, 1, 2, 2, true}};
    code_.blocks.resize(3);
    Block& loop = code_.blocks[1];
    for (int i = 0; i < kValues; ++i) {
      code_.blocks[0].arguments[0].push_back(append(0, {}, {}));
      loop.params.push_back(code_.add({}));
    }
    loop.arguments[0] = loop.params;
    std::ranges::rotate(loop.arguments[0], loop.arguments[0].begin() + 1);
    loop.instrs.push_back({.in = {loop.params[0]}, .effect = Effect::Branch});
    loop.arguments[1] = loop.params;
    VReg sum = append(2, {}, {});
    for (int i = 0; i < kValues; ++i) {
      code_.blocks[2].params.push_back(code_.add({}));
      sum = append(2, sum, code_.blocks[2].params.back());
    }
    code_.blocks[2].instrs.push_back({.in = {sum}, .effect = Effect::Return});
    allocation_ = allocate(code_, kTiny);
  }

  VReg append(int block, VReg tied, VReg other) {
    const VReg result = code_.add({});
    code_.blocks[block].instrs.push_back(
        {.result = result, .in = {tied, other}, .tied = static_cast<uint8_t>(tied ? 1 : 0)});
    return result;
  }

  std::string error() const { return find_allocation_error(code_, kTiny, allocation_); }

  Code code_;
  Allocation allocation_;
};

TEST_F(RotatingLoop, IsAllocatedRightly) {
  EXPECT_EQ(error(), "");
  EXPECT_GT(allocation_.spill_bytes, 0);
}

TEST_F(RotatingLoop, EveryMoveOnTheEdgeBackIsNeeded) {
  Moves& moves = allocation_.blocks[1].edges[0];
  const Moves whole = moves;
  ASSERT_GE(whole.size(), kValues);
  for (size_t i = 0; i < whole.size(); ++i) {
    moves = whole;
    moves.erase(moves.begin() + static_cast<ptrdiff_t>(i));
    EXPECT_NE(error(), "") << i;
  }
}

TEST_F(RotatingLoop, AWrongRegisterIsFound) {
  Reg& reg = code_.blocks[2].instrs.back().regs[0];
  reg = (reg + 1) % 3;
  EXPECT_EQ(error(), "block 2, instruction 6: a register holds the wrong value");
}

TEST_F(RotatingLoop, SlotsThatOverlapAreFound) {
  for (int32_t& offset : allocation_.slot_offsets) offset /= 2;
  EXPECT_NE(error(), "");
}

TEST_F(RotatingLoop, ARegisterThatIsNotSavedIsFound) {
  allocation_.written = {};
  EXPECT_NE(error().find("prologue"), std::string::npos);
}

}  // namespace
}  // namespace kera::machine
