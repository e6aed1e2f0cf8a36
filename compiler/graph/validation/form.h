// The rules that hold of a region wherever it is used: layout, canonical form, order and nesting.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "graph/validation/common.h"

namespace kera::validation {

struct Form {
  /// Each after its inputs.
  std::vector<NodeId> nodes;
  /// Where each node is in `nodes`.
  std::unordered_map<NodeId, uint32_t> places;
  std::vector<bool> uses_parameter;
  Effects effects = 0;
  /// How many regions, calls included, can be running inside one another.
  uint64_t depth = 0;
  /// The same, without calls.
  uint64_t nesting = 0;
};

using Forms = std::unordered_map<RegionId, Form>;

/// `forms` has every region that the nodes of `region` refer to. Afterwards each node has as many
/// operands, attributes and regions as its opcode demands.
Form check_form(const Graph& graph, RegionId region, const Forms& forms, Budget& budget);

}  // namespace kera::validation
