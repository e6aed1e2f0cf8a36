// A region as a list of instructions over numbered slots, worked out once however often it runs.
// The plan also knows where each value dies, which is what lets an update happen in place.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace kera::interp {

using Slot = uint32_t;

struct Use {
  Slot slot = 0;
  /// Nothing else reads the slot from here on, so its value may be moved out.
  bool is_last = false;
};

/// `part` was read from `whole`, and nothing will look at that place in `whole` before the Update
/// numbered `write_back` overwrites it. So `part` may be changed where it lies.
struct Loan {
  Slot part = 0;
  Slot whole = 0;
  size_t write_back = 0;
};

struct Instruction {
  /// The node's, except for the Tuple that gathers the outputs of a node that has several.
  Op op = Op::Param;
  NodeId id;
  const Node* node = nullptr;
  /// The operands, then the captures.
  std::vector<Use> inputs;
  /// A call, a branch or a loop puts the members of its tuple in consecutive slots.
  Slot output = 0;
  /// To make before it runs.
  std::vector<Loan> loans;
  /// To empty after it has run. Scalars are left where they are.
  std::vector<Slot> dead;
};

/// The parameters are in the first slots.
struct Plan {
  RegionId region;
  size_t parameter_count = 0;
  size_t slot_count = 0;
  std::vector<Slot> unused_parameters;
  std::vector<Instruction> instructions;
  /// Its inputs are the region's results, which it puts in consecutive slots.
  Instruction finish;
};

Plan plan_region(const Graph& graph, RegionId region);

}  // namespace kera::interp
