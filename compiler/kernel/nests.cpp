#include "kernel/nests.h"

#include "ir/walk.h"

namespace kera::ir {

bool is_innermost(const Instr& loop) { return !contains(loop.blocks[0], is_nest); }

const Instr* sole_inner(const Block& block) {
  if (block.body.empty() || !is_nest(block.body.back())) return nullptr;
  return std::all_of(block.body.begin(), block.body.end() - 1, is_pure) ? &block.body.back()
                                                                        : nullptr;
}

std::vector<const Instr*> perfect_nest(const Instr& loop) {
  std::vector<const Instr*> nest;
  for (const Instr* level = &loop;
       level != nullptr && level->op == Op::Parallel && level->results.empty();
       level = sole_inner(level->blocks[0])) {
    nest.push_back(level);
  }
  return nest;
}

}  // namespace kera::ir
