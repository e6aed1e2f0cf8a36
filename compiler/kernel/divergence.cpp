#include "kernel/divergence.h"

#include <algorithm>

#include "ir/facts.h"
#include "ir/walk.h"

namespace kera::ir {

Divergence::Divergence(const Block& block, const Values& seeds)
    : varying_(seeds.begin(), seeds.end()) {
  for (size_t before = SIZE_MAX; before != varying_.size();) {
    before = varying_.size();
    propagate(block);
  }
}

bool Divergence::splits(const Instr& instr) const {
  switch (instr.op) {
    case Op::Loop:
      return varies(instr.operands[0]) || varies(instr.operands[1]) ||
             varies(instr.blocks[0].yields[0]);
    case Op::Repeat: return varies(instr.blocks[0].yields[0]);
    default: return varies(instr.operands[0]);
  }
}

void Divergence::propagate_loop(const Instr& loop) {
  const bool all = splits(loop);
  if (loop.op == Op::Loop && varies(loop.operands[0])) mark(loop.blocks[0].params[0]);
  for (size_t back = 0; back < loop.results.size(); ++back) {
    const auto column = [&](const Values& values) { return values[values.size() - 1 - back]; };
    if (all || varies(column(loop.operands)) || varies(column(loop.blocks.back().yields))) {
      mark(column(loop.blocks[0].params));
      mark(column(loop.results));
    }
  }
}

void Divergence::propagate(const Block& block) {
  const auto is_varying = [&](Value value) { return varies(value); };
  for (const Instr& instr : block.body) {
    const bool is_loop = is_sequential_loop(instr);
    if (is_loop) propagate_loop(instr);
    for (const Block& inner : instr.blocks) propagate(inner);
    if (is_loop) {
      propagate_loop(instr);
      continue;
    }
    const bool all = instr.op == Op::StackSlot || instr.op == Op::Parallel ||
                     std::ranges::any_of(instr.operands, is_varying);
    for (size_t k = 0; k < instr.results.size(); ++k) {
      const auto yields_varying = [&](const Block& arm) { return varies(arm.yields[k]); };
      if (all || std::ranges::any_of(instr.blocks, yields_varying)) mark(instr.results[k]);
    }
  }
}

namespace {

/// Operands may be shared, so following them all could take exponential time.
constexpr int kMostFollowed = 256;

Access classify_index(const Function& function, Value value, Value index,
                      const Divergence& divergence, int& steps_left) {
  if (steps_left-- <= 0) return Access::Scattered;
  Access kind = Access::Uniform;
  for (const Linear::Term& term : form_of(function, value).terms) {
    if (!divergence.varies(term.atom)) continue;
    // Away from the edges of rows and clamps, these stand still or count as their operand does.
    const Facts& atom = facts_of(function, term.atom);
    const bool divides = atom.is(Op::Div) || atom.is(Op::Rem);
    const bool clamps = atom.is(Op::Min) || atom.is(Op::Max);
    if (divides || clamps) {
      const size_t moving = clamps && divergence.varies(atom.operands[1]) ? 1 : 0;
      const Value other = atom.operands[1 - moving];
      if (divergence.varies(other) ||
          (divides && facts_of(function, other).range.high < kMaxLanes)) {
        return Access::Scattered;
      }
      const Access inner =
          classify_index(function, atom.operands[moving], index, divergence, steps_left);
      if (inner == Access::Scattered) return inner;
      if (atom.is(Op::Div) || inner == Access::Uniform) continue;
    } else if (term.atom != index) {
      return Access::Scattered;
    }
    if (term.factor != 1) return Access::Scattered;
    kind = Access::Contiguous;
  }
  return kind;
}

}  // namespace

Access classify(const Function& function, const Instr& access, Value index,
                const Divergence& divergence) {
  if (divergence.varies(access.operands[0])) {
    return divergence.varies(access.operands[1]) ? Access::Scattered : Access::Contiguous;
  }
  int steps_left = kMostFollowed;
  return classify_index(function, access.operands[1], index, divergence, steps_left);
}

int count_scattered(const Function& function, const Block& block, Value index,
                    const Divergence& divergence) {
  int count = 0;
  for_each_instr(block, [&](const Instr& instr) {
    if (instr.op != Op::Load && instr.op != Op::Store) return;
    count += classify(function, instr, index, divergence) == Access::Scattered ? 1 : 0;
  });
  return count;
}

}  // namespace kera::ir
