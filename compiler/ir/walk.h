// Walks over nested blocks, and estimates of what they cost.
#pragma once

#include <algorithm>

#include "ir/ir.h"

namespace kera::ir {

/// Calls `visit` on every instruction in and below `block`, each before those inside it.
template <typename BlockType, typename Visit>
void for_each_instr(BlockType& block, const Visit& visit) {
  for (auto& instr : block.body) {
    visit(instr);
    for (auto& inner : instr.blocks) for_each_instr(inner, visit);
  }
}

/// Calls `visit` on every operand and yield in and below `instr`.
template <typename InstrType, typename Visit>
void for_each_use(InstrType& instr, const Visit& visit) {
  for (auto& operand : instr.operands) visit(operand);
  for (auto& block : instr.blocks) {
    for (auto& inner : block.body) for_each_use(inner, visit);
    for (auto& yielded : block.yields) visit(yielded);
  }
}

/// Whether `test` holds for some instruction in or below `block`.
template <typename Test>
bool contains(const Block& block, const Test& test) {
  return std::ranges::any_of(block.body, [&](const Instr& instr) {
    return test(instr) ||
           std::ranges::any_of(instr.blocks, [&](const Block& b) { return contains(b, test); });
  });
}

inline bool is_nest(const Instr& instr) {
  return instr.op == Op::Parallel || instr.op == Op::MatMul;
}

inline bool is_sequential_loop(const Instr& instr) {
  return instr.op == Op::Loop || instr.op == Op::Repeat;
}
/// The parameters of a Loop or a Repeat, without the index.
inline Values carried_parameters(const Instr& loop) {
  const Values& all = loop.blocks[0].params;
  return {all.end() - std::ssize(loop.results), all.end()};
}

bool contains_op(const Block& block, Op op);

/// Whether the instruction itself must stay even if its results are unused.
bool has_own_effect(const Instr& instr);
/// Likewise for it or anything inside it.
bool has_effect(const Instr& instr);
/// Whether it may run anywhere its operands exist.
bool is_pure(const Instr& instr);
/// Likewise for a Parallel: everything inside it is pure, or is such a Parallel.
bool is_movable(const Instr& loop);

bool makes_tensor(const Function& function, const Instr& instr);
/// Whether it needs loops or memory of its own, which the vectoriser cannot always widen.
bool needs_memory(const Function& function, const Instr& instr);

/// The values, other than constants, that `block` uses and does not define, in order of first use.
Values free_values(const Function& function, const Block& block);
/// Whether anything in or below `block` uses `value`.
bool uses(const Block& block, Value value);
/// For each value, how many operands and yields name it.
std::vector<uint32_t> count_uses(const Function& function);

/// The tensors whose memory `instr`, or something inside it, would like to take over.
Values consumed_tensors(const Function& function, const Instr& instr);

/// How many instructions are in and below `block`.
size_t size_of(const Block& block);
/// A loop's trip count: exact if it is constant, otherwise a guess.
double estimated_trips(const Function& function, Value count);
/// Likewise for a Loop or a Repeat.
double estimated_loop_trips(const Function& function, const Instr& loop);
/// Roughly how many simple operations one run takes.
double estimated_work(const Function& function, const Instr& instr);
double estimated_work(const Function& function, const Block& block);

}  // namespace kera::ir
