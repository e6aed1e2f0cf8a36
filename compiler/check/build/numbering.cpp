#include "check/build/numbering.h"

namespace kera::check {
namespace {

void mix(uint64_t& hash, uint64_t word) {
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
  hash = (hash + word + 1) * kOdd;
  hash ^= hash >> 32;
}

void append(std::string& key, uint64_t word) { key += std::to_string(word) + ","; }

}  // namespace

uint32_t Numbering::number(DraftId id) {
  // Operands precede their users, so catching up in order needs no recursion.
  while (numbers_.size() <= id.index) {
    const auto own = static_cast<uint32_t>(numbers_.size());
    const DraftNode& node = draft_.nodes[own];
    const bool has_effects =
        node.op == Op::Call && (!node.callee || graph_[node.callee].signature->effects != 0);
    if (node.op == Op::Param || !node.blocks.empty() || has_effects) {
      numbers_.push_back(own);
      continue;
    }
    std::string key;
    for (const uint64_t word : {uint64_t{node.type.index}, uint64_t{node.callee.index},
                                static_cast<uint64_t>(node.op), uint64_t{node.operands.size()}}) {
      append(key, word);
    }
    for (const DraftId operand : node.operands) append(key, numbers_[operand.index]);
    for (const int64_t word : node.ints) append(key, static_cast<uint64_t>(word));
    for (const TypeId type : node.types) append(key, type.index);
    numbers_.push_back(by_structure_.try_emplace(key + ";" + node.bytes, own).first->second);
  }
  return numbers_[id.index];
}

void Numbering::place(DraftId parameter, size_t depth, size_t position) {
  uint64_t& rank = ranks_[parameter];
  mix(rank, depth);
  mix(rank, position);
}

std::vector<DraftId> Numbering::inputs(const DraftNode& node) const {
  std::vector<DraftId> all = node.operands;
  for (const DraftBlockId block : node.blocks) {
    const std::vector<DraftId>& results = draft_.blocks[block.index].results;
    all.insert(all.end(), results.begin(), results.end());
  }
  return all;
}

uint64_t Numbering::hash(const DraftNode& node) const {
  uint64_t result = 0;
  const auto mix_digest = [&](const Digest& digest) {
    for (const auto byte : digest.bytes()) mix(result, static_cast<uint8_t>(byte));
  };
  mix(result, static_cast<uint64_t>(node.op));
  mix(result, static_cast<uint64_t>(graph_.types[graph_.types.element_of(node.type)].scalar));
  for (const DraftId input : inputs(node)) mix(result, ranks_.at(input));
  for (const int64_t word : node.ints) mix(result, static_cast<uint64_t>(word));
  for (const char byte : node.bytes) mix(result, static_cast<uint8_t>(byte));
  for (const TypeId type : node.types) mix_digest(graph_.hash(type));
  if (node.callee) mix_digest(graph_.hash(node.callee));
  return result;
}

uint64_t Numbering::rank(DraftId id) {
  std::vector<DraftId> pending{id};
  while (!pending.empty()) {
    const DraftId next = pending.back();
    const size_t height = pending.size();
    if (!ranks_.contains(next)) {
      for (const DraftId input : inputs(draft_.nodes[next.index])) {
        if (!ranks_.contains(input)) pending.push_back(input);
      }
      if (pending.size() > height) continue;
      ranks_[next] = hash(draft_.nodes[next.index]);
    }
    pending.pop_back();
  }
  return ranks_[id];
}

}  // namespace kera::check
