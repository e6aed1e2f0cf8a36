// A fused function as the steps that make and use its tensors, and the ways to split each.
//
// Only what lies outside every nest is a step; its scalars are the same on every rank. Dimensions
// that walk the same axis of some tensor form a group, such as the batch or a hidden layer, and a
// placement cuts whole groups.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/ir.h"
#include "ir/orders.h"
#include "partition/exchange.h"

namespace kera::partition {

// Not those of the graph.
using ir::Op;
using ir::Type;
using ir::Value;

/// Anything larger is left whole, so that no arithmetic on a cut overflows.
inline constexpr int64_t kMostElements = int64_t{1} << 44;

/// Zero unless the tensor's shape is constant, and so can be cut.
double fixed_bytes(const ir::Function& function, ir::Value tensor);

struct Dimension {
  /// The Parallel or the MatMul that runs over it, if the step is a nest.
  const ir::Instr* loop = nullptr;
  /// Which of that loop's operands is the extent.
  size_t operand = 0;
  int64_t extent = 0;
  /// Of the step's tensor results. None for a depth, which is summed before the step is finished.
  int axis = kNone;
  /// Unless it is cut at multiples of this, its parts cannot be reduced apart.
  int64_t block = 1;
  size_t group = 0;

  bool is_depth() const { return axis == kNone; }
};

struct Use {
  ir::Value tensor;
  /// For each dimension, the axis of the tensor that is read only in step with it, or none.
  std::vector<int> axes;
  /// Whether it is read only once the depth has been summed.
  bool is_late = false;
  /// Where it would be exchanged: the tensor's own block, or the nearest arm around the step.
  const ir::Block* home = nullptr;
  double repeats = 1;
};

struct Step {
  enum class Kind : uint8_t {
    Nest,
    /// An Update or an Undefined.
    Box,
    /// One tensor that a loop carries or a branch gives.
    Column,
    Argument,
    /// Done by rank 0 alone. The function's results are one too.
    Effect,
    /// Done by every rank.
    Other,
  };

  Kind kind = Kind::Other;
  /// Null for the function's results.
  const ir::Instr* instr = nullptr;
  /// Of one run, in nanoseconds.
  double time = 0;
  double repeats = 1;
  std::vector<Dimension> dimensions;
  std::vector<Use> uses;
  /// The tensors that it defines.
  ir::Values results;

  bool is_carried() const { return kind == Kind::Column && instr->op != ir::Op::If; }
};

struct Group {
  /// The greatest common divisor of its extents. A cut is of these, scaled to each.
  int64_t atoms = 0;
  /// Of the steps that have it.
  double time = 0;
  bool cuts_carried = false;
  bool cuts_argument = false;
};

struct Steps {
  struct Tensor {
    size_t maker = 0;
    /// A step, and one of its uses.
    std::vector<std::pair<size_t, size_t>> users;
  };

  explicit Steps(const ir::Function& function);

  const ir::Function& function;
  /// In program order.
  std::vector<Step> all;
  std::vector<Group> groups;
  std::unordered_map<ir::Value, Tensor> tensors;
  /// Of each instruction that is one step.
  std::unordered_map<const ir::Instr*, size_t> numbers;

  /// Nothing unless every extent is constant.
  std::optional<std::vector<int64_t>> shape(ir::Value tensor) const;
  double bytes(ir::Value tensor) const { return fixed_bytes(function, tensor); }
};

/// The dimensions of a nest, and what it reads along them.
void describe_nest(const ir::Function& function, Step& step);

}  // namespace kera::partition
