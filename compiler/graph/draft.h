// A function as the checker writes it down: open SSA in nested blocks, in program order.
// Sealing turns it into canonical regions, so the checker needs to know nothing of canonical form.
#pragma once

#include <string>
#include <vector>

#include "base/source.h"
#include "graph/module.h"

namespace kera {

using DraftId = Id<struct DraftTag>;
using DraftBlockId = Id<struct DraftBlockTag>;

/// As a Node, without order or captures: operands may come from any enclosing block.
struct DraftNode {
  Op op = Op::Param;
  /// Erased.
  TypeId type;
  std::vector<DraftId> operands;
  std::vector<int64_t> ints;
  std::vector<TypeId> types;
  std::vector<DraftBlockId> blocks;
  /// Call and Lift.
  RegionId callee;
  std::string bytes;
  Span span;
};

struct DraftBlock {
  /// Param nodes, without `ints`, that are not in `body`.
  std::vector<DraftId> parameters;
  std::vector<DraftId> body;
  std::vector<DraftId> results;
};

struct Draft {
  std::vector<DraftNode> nodes;
  std::vector<DraftBlock> blocks;
  DraftBlockId entry;
  Signature signature;
};

/// Drops unused code that cannot fail, with unused results of branches and loops; closes regions
/// over their captures, repeating literals and constants inside; threads effects through Order
/// nodes; and records positions.
RegionId seal(const Draft& draft, const SourceMap& sources, Module& module);

}  // namespace kera
