// The canonical graph: hash-consed nodes in closed regions.
//
// A node does not belong to a region. `Param 0` is one node, shared by all regions with such a
// parameter, so whatever is known about a node's value is kept for a (region, node) pair.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/id.h"
#include "graph/op.h"
#include "graph/types.h"

namespace kera {

using NodeId = Id<struct NodeTag>;
using RegionId = Id<struct RegionTag>;

struct Node {
  Op op = Op::Param;
  /// Erased.
  TypeId type;
  /// The Order that a node with effects waits for; none on a pure node.
  NodeId order;
  std::vector<NodeId> operands;
  /// Sorted by hash. They are the last parameters of each of the node's regions.
  std::vector<NodeId> captures;
  std::vector<int64_t> ints;
  std::vector<TypeId> types;
  std::vector<RegionId> regions;
  std::string bytes;
  bool operator==(const Node&) const = default;
};

enum class Passing : uint8_t { Borrow, Mutable, Own };

enum class Effect : uint8_t { Console, FsRead, FsWrite, Clock, Entropy, Ffi };
/// Bit `1 << Effect` for each effect.
using Effects = uint32_t;
constexpr Effects effect_bit(Effect effect) { return 1U << static_cast<int>(effect); }

struct Parameter {
  /// Shaped. Variable k of an extent is parameter k of the region: a size, or a declared i64.
  TypeId type;
  Passing passing = Passing::Borrow;
  bool operator==(const Parameter&) const = default;
};

/// A function's region takes its sizes, as i64, then the declared parameters. Its results are the
/// declared result, then the final value of each mutable parameter.
struct Signature {
  std::vector<Bound> type_parameters;
  uint32_t size_count = 0;
  std::vector<Parameter> parameters;
  TypeId result;
  Effects effects = 0;
  bool operator==(const Signature&) const = default;
};

struct Region {
  /// Erased.
  std::vector<TypeId> parameters;
  std::vector<NodeId> results;
  /// An Order: the last effect, and what can fail after it.
  NodeId exit;
  /// Only on a function.
  std::optional<Signature> signature;
  bool operator==(const Region&) const = default;
};

class Graph {
 public:
  TypeTable types;

  /// References stay valid as the graph grows.
  const Node& operator[](NodeId id) const { return nodes_[id.index]; }
  const Region& operator[](RegionId id) const { return regions_[id.index]; }
  size_t node_count() const { return nodes_.size(); }
  size_t region_count() const { return regions_.size(); }

  /// Returns the existing node or region if there is an equal one.
  NodeId intern(Node node);
  RegionId intern(Region region);

  /// The syntactic property that fingerprints depend on.
  bool can_fail(NodeId id) const;
  bool can_fail(RegionId id) const;
  bool has_effects(RegionId id) const;

 private:
  std::deque<Node> nodes_;
  std::deque<Region> regions_;
  std::unordered_multimap<uint64_t, NodeId> nodes_by_hash_;
  std::unordered_multimap<uint64_t, RegionId> regions_by_hash_;
};

/// Every node that a region evaluates, once, each after its inputs. Effects come in program order,
/// each after what it waits for and before whatever can fail later. Where it can, a node that could
/// take over an operand's memory (an Update's or a scatter's target, a loop's carried value, an own
/// or &mut argument) comes after that operand's other readers. Depends on structure alone.
std::vector<NodeId> evaluation_order(const Graph& graph, RegionId region);

}  // namespace kera
