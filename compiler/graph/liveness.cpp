// Marks from the results, the effects and what can fail. An output is marked only when something
// live reads it, so a carried value that feeds nothing but itself goes too.
#include "graph/liveness.h"

#include <algorithm>
#include <utility>

#include "graph/limits.h"

namespace kera {
namespace {

bool has_outputs(const DraftNode& node) { return is_branch(node.op) || is_loop(node.op); }

DraftId pop(std::vector<DraftId>& stack) {
  const DraftId top = stack.back();
  stack.pop_back();
  return top;
}

// How many of a node's operands, and of a block's parameters and results, precede the outputs.

size_t leading_operands(const DraftNode& node) {
  if (!is_loop(node.op)) return node.operands.size();
  return node.op == Op::For ? 2 : 0;
}

size_t leading_parameters(const DraftNode& node, const DraftBlock& block) {
  if (!is_loop(node.op)) return block.parameters.size();
  return node.op == Op::For ? 1 : 0;
}

size_t leading_results(const DraftNode& node, const DraftBlock& block) {
  if (is_branch(node.op)) return 0;
  return is_loop(node.op) ? 1 : block.results.size();
}

}  // namespace

Liveness::Liveness(const Draft& draft, const Graph& graph)
    : draft_(draft), graph_(graph), facts_(draft.nodes.size()) {
  const DraftBlock& entry = draft.blocks[draft.entry.index];
  survey(entry, 0);
  keep_unavoidable(entry);
  for (const DraftId result : entry.results) keep_whole(result);
  while (!newly_live_.empty() || !read_whole_.empty()) {
    if (newly_live_.empty()) {
      keep_whole(pop(read_whole_));
    } else {
      keep_inputs(pop(newly_live_));
    }
  }
  for (const DraftId id : entry.body) summarise(id);
}

void Liveness::survey(const DraftBlock& block, uint32_t depth) {
  check_nesting(depth);
  for (const DraftId id : block.parameters) facts_[id.index].depth = depth;
  for (const DraftId id : block.body) survey(id, depth);
}

void Liveness::survey(DraftId id, uint32_t depth) {
  const DraftNode& draft = node(id);
  Facts& facts = facts_[id.index];
  facts.depth = depth;
  facts.is_constant = is_literal(draft.op) || is_aggregate(draft.op);
  for (const DraftId operand : draft.operands) facts.is_constant &= is_constant(operand);
  facts.can_fail = fails_by_itself(graph_.types, draft.op, draft.type, draft.ints) ||
                   (draft.callee && graph_.can_fail(draft.callee));
  facts.has_effects =
      effects_of(draft.op) != 0 || (draft.callee && graph_.has_effects(draft.callee));
  if (has_outputs(draft)) facts.is_output_live.resize(graph_.types[draft.type].members.size());

  for (size_t b = 0; b < draft.blocks.size(); ++b) {
    const DraftBlock& block = block_of(id, b);
    survey(block, depth + 1);
    const size_t leading = leading_parameters(draft, block);
    for (size_t i = leading; i < block.parameters.size(); ++i) {
      facts_[block.parameters[i].index].loop = id;
      facts_[block.parameters[i].index].output = static_cast<uint32_t>(i - leading);
    }
    if (draft.op == Op::Closure) continue;
    for (const DraftId inner : block.body) {
      facts.can_fail |= facts_[inner.index].can_fail;
      facts.has_effects |= facts_[inner.index].has_effects;
    }
  }
}

void Liveness::keep(DraftId id) {
  if (!std::exchange(facts_[id.index].is_live, true)) newly_live_.push_back(id);
}

/// Keeps a value that is read as a whole, with all its outputs.
void Liveness::keep_whole(DraftId id) {
  keep(id);
  Facts& facts = facts_[id.index];
  if (facts.outputs.size() == facts.is_output_live.size()) return;
  for (size_t output = 0; output < facts.is_output_live.size(); ++output) keep_output(id, output);
}

void Liveness::keep_output(DraftId id, size_t output) {
  Facts& facts = facts_[id.index];
  KERA_CHECK(output < facts.is_output_live.size(), "no such output of a branch or loop");
  if (facts.is_output_live[output]) return;
  facts.is_output_live[output] = true;
  facts.outputs.push_back(static_cast<uint32_t>(output));

  const DraftNode& draft = node(id);
  if (is_loop(draft.op)) read_whole_.push_back(draft.operands.at(leading_operands(draft) + output));
  for (size_t b = draft.op == Op::While ? 1 : 0; b < draft.blocks.size(); ++b) {
    const DraftBlock& block = block_of(id, b);
    read_whole_.push_back(block.results.at(leading_results(draft, block) + output));
  }
}

void Liveness::keep_unavoidable(const DraftBlock& block) {
  for (const DraftId id : block.body) {
    if (facts_[id.index].can_fail || facts_[id.index].has_effects) keep(id);
  }
}

void Liveness::keep_inputs(DraftId id) {
  const DraftNode& draft = node(id);
  if (const Facts& facts = facts_[id.index]; facts.loop) keep_output(facts.loop, facts.output);
  if (draft.op == Op::Get && has_outputs(node(draft.operands[0]))) {
    keep(draft.operands[0]);
    keep_output(draft.operands[0], static_cast<size_t>(draft.ints[0]));
    return;
  }
  for (size_t i = 0; i < leading_operands(draft); ++i) keep_whole(draft.operands[i]);
  for (size_t b = 0; b < draft.blocks.size(); ++b) {
    const DraftBlock& block = block_of(id, b);
    keep_unavoidable(block);
    for (size_t i = 0; i < leading_results(draft, block); ++i) keep_whole(block.results.at(i));
  }
}

/// Sorts a live node's outputs and lists its free values, having done so for the nodes inside it.
void Liveness::summarise(DraftId id) {
  const DraftNode& draft = node(id);
  Facts& facts = facts_[id.index];
  if (!facts.is_live || draft.blocks.empty()) return;
  std::ranges::sort(facts.outputs);
  for (size_t b = 0; b < draft.blocks.size(); ++b) {
    for (const DraftId inner : block_of(id, b).body) summarise(inner);
  }

  const auto read = [&](const std::vector<DraftId>& values) {
    for (const DraftId value : values) {
      Facts& source = facts_[value.index];
      if (source.is_constant || source.depth > facts.depth) continue;
      if (std::exchange(source.listed_by, id) != id) facts.free_values.push_back(value);
    }
  };
  for (size_t b = 0; b < draft.blocks.size(); ++b) {
    for (const DraftId inner : block_of(id, b).body) {
      if (!is_live(inner)) continue;
      read(operands(inner));
      read(free_values(inner));
    }
    read(results(id, b));
  }
}

std::vector<DraftId> Liveness::without_dead_outputs(DraftId id, const std::vector<DraftId>& values,
                                                    size_t leading) const {
  if (values.size() == leading) return values;
  std::vector<DraftId> kept(values.begin(), values.begin() + static_cast<ptrdiff_t>(leading));
  for (const uint32_t output : outputs(id)) kept.push_back(values.at(leading + output));
  return kept;
}

std::vector<DraftId> Liveness::operands(DraftId id) const {
  return without_dead_outputs(id, node(id).operands, leading_operands(node(id)));
}

std::vector<DraftId> Liveness::parameters(DraftId owner, size_t block) const {
  const DraftBlock& inner = block_of(owner, block);
  return without_dead_outputs(owner, inner.parameters, leading_parameters(node(owner), inner));
}

std::vector<DraftId> Liveness::results(DraftId owner, size_t block) const {
  const DraftBlock& inner = block_of(owner, block);
  return without_dead_outputs(owner, inner.results, leading_results(node(owner), inner));
}

}  // namespace kera
