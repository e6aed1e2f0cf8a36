// Turns the live part of a draft into closed, hash-consed regions.
//
// Regions close from the outside in: a node's captures are sorted by their hashes in the enclosing
// region, and only then do the parameters that stand for them inside have indices, and hashes.
#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "graph/draft.h"
#include "graph/liveness.h"

namespace kera {
namespace {

/// A region under construction.
struct OpenRegion {
  Region region;
  NodeId last_effect;
  /// What can fail and is not yet in an Order, and all that ever could.
  std::vector<NodeId> unordered;
  std::unordered_set<NodeId> checks;
  std::vector<std::pair<NodeId, Span>> spans;
};

class Sealer {
 public:
  Sealer(const Draft& draft, Graph& graph)
      : draft_(draft), graph_(graph), liveness_(draft, graph), values_(draft.nodes.size()) {}

  RegionId seal_function() {
    const DraftBlock& entry = draft_.blocks[draft_.entry.index];
    OpenRegion open;
    open.region.signature = draft_.signature;
    for (const DraftId id : entry.parameters) values_[id.index] = add_parameter(open, type_of(id));
    return finish(open, entry.body, entry.results);
  }

  void record_positions(RegionId function, const SourceMap& sources, Positions& positions) const {
    for (const auto& [region, spans] : spans_) {
      for (const auto& [node, span] : spans) {
        positions.record(function, region, node, sources.position(span));
      }
    }
  }

 private:
  TypeId type_of(DraftId id) const { return draft_.nodes[id.index].type; }

  /// A constant has no parameter under it, so it is the same node in every region.
  std::vector<NodeId> values_of(const std::vector<DraftId>& ids) const {
    std::vector<NodeId> values;
    values.reserve(ids.size());
    for (const DraftId id : ids) {
      KERA_CHECK(values_[id.index], "a draft node is used before its definition");
      values.push_back(values_[id.index]);
    }
    return values;
  }

  auto by_hash() const {
    return [this](NodeId a, NodeId b) { return a != b && graph_.hash(a) < graph_.hash(b); };
  }

  NodeId add_parameter(OpenRegion& open, TypeId type) {
    const auto index = static_cast<int64_t>(open.region.parameters.size());
    open.region.parameters.push_back(type);
    return graph_.intern(Node{.op = Op::Param, .type = type, .ints = {index}});
  }

  /// An Order for all that has happened since the last effect.
  NodeId close_interval(OpenRegion& open) {
    std::vector<NodeId> awaited = std::exchange(open.unordered, {});
    std::sort(awaited.begin(), awaited.end(), by_hash());
    if (open.last_effect) awaited.insert(awaited.begin(), open.last_effect);
    return graph_.intern(
        Node{.op = Op::Order, .type = graph_.types.unit(), .operands = std::move(awaited)});
  }

  RegionId finish(OpenRegion& open, const std::vector<DraftId>& body,
                  const std::vector<DraftId>& results) {
    for (const DraftId id : body) {
      if (liveness_.is_live(id)) seal_node(open, id);
    }
    open.region.results = values_of(results);
    open.region.exit = close_interval(open);
    const RegionId region = graph_.intern(std::move(open.region));
    spans_.emplace_back(region, std::move(open.spans));
    return region;
  }

  void seal_node(OpenRegion& open, DraftId id) {
    const DraftNode& draft = draft_.nodes[id.index];
    Node node{.op = draft.op,
              .type = draft.type,
              .operands = values_of(liveness_.operands(id)),
              .ints = draft.ints,
              .types = draft.types,
              .bytes = draft.bytes};
    renumber_outputs(id, node);
    if (draft.callee) node.regions.push_back(draft.callee);
    if (!draft.blocks.empty()) seal_blocks(id, node);
    if (liveness_.has_effects(id)) node.order = close_interval(open);

    const NodeId sealed = graph_.intern(std::move(node));
    values_[id.index] = sealed;
    if (liveness_.has_effects(id)) {
      open.last_effect = sealed;
    } else if (graph_.can_fail(sealed) && open.checks.insert(sealed).second) {
      open.unordered.push_back(sealed);
    }
    if (draft.span.file) open.spans.emplace_back(sealed, draft.span);
  }

  /// Closes the gaps that dead outputs leave in a branch or a loop, and in a Get of one.
  void renumber_outputs(DraftId id, Node& node) {
    const DraftNode& draft = draft_.nodes[id.index];
    if (is_branch(draft.op) || is_loop(draft.op)) {
      std::vector<TypeId> members;
      for (const uint32_t output : liveness_.outputs(id)) {
        members.push_back(graph_.types[draft.type].members[output]);
      }
      node.type = graph_.types.tuple(std::move(members));
    } else if (draft.op == Op::Get) {
      const std::vector<uint32_t>& outputs = liveness_.outputs(draft.operands[0]);
      if (outputs.empty()) return;
      node.ints[0] = std::ranges::lower_bound(outputs, draft.ints[0]) - outputs.begin();
    }
  }

  void seal_blocks(DraftId id, Node& node) {
    const std::vector<DraftId>& free = liveness_.free_values(id);
    const std::vector<NodeId> outside = values_of(free);
    std::vector<NodeId>& captures = node.captures;
    captures = outside;
    std::sort(captures.begin(), captures.end(), by_hash());
    captures.erase(std::unique(captures.begin(), captures.end()), captures.end());

    const std::vector<DraftBlockId>& blocks = draft_.nodes[id.index].blocks;
    for (size_t b = 0; b < blocks.size(); ++b) {
      OpenRegion open;
      for (const DraftId parameter : liveness_.parameters(id, b)) {
        values_[parameter.index] = add_parameter(open, type_of(parameter));
      }
      std::unordered_map<NodeId, NodeId> inside;
      for (const NodeId capture : captures) {
        inside.emplace(capture, add_parameter(open, graph_[capture].type));
      }
      for (size_t i = 0; i < free.size(); ++i) values_[free[i].index] = inside.at(outside[i]);
      const DraftBlock& block = draft_.blocks[blocks[b].index];
      node.regions.push_back(finish(open, block.body, liveness_.results(id, b)));
    }
    for (size_t i = 0; i < free.size(); ++i) values_[free[i].index] = outside[i];
  }

  const Draft& draft_;
  Graph& graph_;
  const Liveness liveness_;
  /// What each draft node is in the region being sealed.
  std::vector<NodeId> values_;
  std::vector<std::pair<RegionId, std::vector<std::pair<NodeId, Span>>>> spans_;
};

}  // namespace

RegionId seal(const Draft& draft, const SourceMap& sources, Module& module) {
  Sealer sealer(draft, module.graph);
  const RegionId function = sealer.seal_function();
  sealer.record_positions(function, sources, module.positions);
  return function;
}

}  // namespace kera
