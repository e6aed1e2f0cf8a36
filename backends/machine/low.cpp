#include "machine/low.h"

namespace kera::machine::low {
namespace {

/// For each block parameter, at the index in its `imm`, the arguments that flow into it.
std::vector<std::vector<Ref>> incoming_arguments(const Function& function) {
  std::vector<std::vector<Ref>> incoming(function.param_count);
  for (size_t b = 0; b < function.blocks.size(); ++b) {
    const FlowBlock& flow = function.flow.blocks[b];
    for (int edge = 0; edge < flow.successor_count(); ++edge) {
      const std::vector<Ref>& params = function.blocks[flow.successors[edge]].params;
      for (size_t i = 0; i < params.size(); ++i) {
        incoming[function[params[i]].imm].push_back(function.blocks[b].arguments[edge][i]);
      }
    }
  }
  return incoming;
}

std::vector<uint8_t> find_live(const Function& function) {
  const auto incoming = incoming_arguments(function);
  std::vector<uint8_t> live(function.nodes.size());
  std::vector<Ref> pending;
  const auto reach = [&](Ref ref) {
    if (!ref || live[ref.index]) return;
    live[ref.index] = 1;
    pending.push_back(ref);
  };
  for (const Ref param : function.blocks.front().params) reach(param);
  for (const Block& block : function.blocks) {
    reach(block.operand);
    for (const Ref ref : block.nodes) {
      if (has_effect(function[ref].op)) reach(ref);
    }
  }
  while (!pending.empty()) {
    const Ref ref = pending.back();
    pending.pop_back();
    for (const Ref operand : function[ref].in) reach(operand);
    if (function[ref].op != Op::Param) continue;
    for (const Ref argument : incoming[function[ref].imm]) reach(argument);
  }
  return live;
}

}  // namespace

void remove_dead_code(Function& function) {
  const std::vector<uint8_t> live = find_live(function);
  for (size_t b = 0; b < function.blocks.size(); ++b) {
    const FlowBlock& flow = function.flow.blocks[b];
    for (int edge = 0; edge < flow.successor_count(); ++edge) {
      const std::vector<Ref>& params = function.blocks[flow.successors[edge]].params;
      std::vector<Ref>& arguments = function.blocks[b].arguments[edge];
      size_t kept = 0;
      for (size_t i = 0; i < params.size(); ++i) {
        if (live[params[i].index]) arguments[kept++] = arguments[i];
      }
      arguments.resize(kept);
    }
  }
  const auto is_dead = [&](Ref ref) { return !live[ref.index]; };
  for (Block& block : function.blocks) {
    std::erase_if(block.params, is_dead);
    std::erase_if(block.nodes, is_dead);
  }
}

}  // namespace kera::machine::low
