#include "kernel/divergence.h"

#include <algorithm>

#include "ir/facts.h"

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
    const bool is_loop = instr.op == Op::Loop || instr.op == Op::Repeat;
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

Access classify(const Function& function, const Instr& access, Value index,
                const Divergence& divergence) {
  if (divergence.varies(access.operands[0])) {
    return divergence.varies(access.operands[1]) ? Access::Scattered : Access::Contiguous;
  }
  Access kind = Access::Uniform;
  for (const Linear::Term& term : form_of(function, access.operands[1]).terms) {
    if (!divergence.varies(term.atom)) continue;
    // A quotient and a remainder of the index change only between vectors, as a rule.
    const Facts& atom = facts_of(function, term.atom);
    const bool splits_rows = (atom.is(Op::Div) || atom.is(Op::Rem)) &&
                             constant_of(function, atom.operands[1]).value_or(1) % kMaxLanes == 0;
    if (splits_rows && atom.is(Op::Div)) continue;
    if ((term.atom != index && !splits_rows) || term.factor != 1) return Access::Scattered;
    kind = Access::Contiguous;
  }
  return kind;
}

}  // namespace kera::ir
