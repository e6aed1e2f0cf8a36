// Which parts of a draft reach the canonical graph, and what each region must capture.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/draft.h"

namespace kera {

/// An *output* is a result of a branch or a carried value of a loop; these live and die one by one.
class Liveness {
 public:
  Liveness(const Draft& draft, const Graph& graph);

  bool is_live(DraftId id) const { return facts_[id.index].is_live; }
  bool is_constant(DraftId id) const { return facts_[id.index].is_constant; }
  bool has_effects(DraftId id) const { return facts_[id.index].has_effects; }

  /// What remains of a live node's operands, and of the parameters and results of its blocks.
  std::vector<DraftId> operands(DraftId id) const;
  std::vector<DraftId> parameters(DraftId owner, size_t block) const;
  std::vector<DraftId> results(DraftId owner, size_t block) const;
  /// The outputs that remain of a branch or a loop, ascending.
  const std::vector<uint32_t>& outputs(DraftId id) const { return facts_[id.index].outputs; }
  /// The values, other than constants, that a node's blocks read from outside.
  const std::vector<DraftId>& free_values(DraftId id) const { return facts_[id.index].free_values; }

 private:
  struct Facts {
    bool is_live = false;
    bool is_constant = false;
    bool can_fail = false;
    bool has_effects = false;
    /// How many blocks are around it.
    uint32_t depth = 0;
    /// For a parameter that is carried: its loop, and which output it is.
    DraftId loop;
    uint32_t output = 0;
    /// The last node that listed it among its free values.
    DraftId listed_by;
    std::vector<bool> is_output_live;
    std::vector<uint32_t> outputs;
    std::vector<DraftId> free_values;
  };

  const DraftNode& node(DraftId id) const { return draft_.nodes[id.index]; }
  const DraftBlock& block_of(DraftId owner, size_t block) const {
    return draft_.blocks[node(owner).blocks[block].index];
  }

  void survey(const DraftBlock& block, uint32_t depth);
  void survey(DraftId id, uint32_t depth);
  void keep(DraftId id);
  void keep_whole(DraftId id);
  void keep_output(DraftId id, size_t output);
  void keep_unavoidable(const DraftBlock& block);
  void keep_inputs(DraftId id);
  void summarise(DraftId id);
  std::vector<DraftId> without_dead_outputs(DraftId id, const std::vector<DraftId>& values,
                                            size_t leading) const;

  const Draft& draft_;
  const Graph& graph_;
  std::vector<Facts> facts_;
  /// Work lists, in place of recursion as long as the program.
  std::vector<DraftId> newly_live_;
  std::vector<DraftId> read_whole_;
};

}  // namespace kera
