#include "verilog/machine/calls.h"

#include <algorithm>

#include "ir/walk.h"

namespace kera::verilog {

using ir::Op;

Calls::Calls(const ir::Program& program) : program_(program), callees_(program.functions.size()) {
  const Callee entry = survey(0);
  if (entry.is_flat) operations_ = entry.operations;
}

Calls::Callee Calls::survey(size_t function) {
  if (const std::optional<Callee> known = callees_[function]) return *known;
  const ir::Block& body = program_.functions[function].body;
  int64_t operations = 0;
  ir::for_each_instr(body, [&](const ir::Instr& instr) {
    const Callee callee = instr.op == Op::Invoke ? survey(instr.imm) : Callee{};
    // Calls that double at each level would overflow it.
    operations =
        std::min(operations + 1 + (callee.is_flat ? callee.operations : 0), 2 * kMostOperations);
  });
  const Callee found{is_flat(body), operations};
  if (!found.is_flat) operations_ += operations;
  callees_[function] = found;
  return found;
}

bool Calls::is_flat(const ir::Instr& instr) const {
  if (instr.op == Op::Invoke) return callees_[instr.imm].value().is_flat;
  if (instr.op != Op::If) return instr.blocks.empty();
  return is_flat(instr.blocks[0]) && is_flat(instr.blocks[1]);
}

bool Calls::is_flat(const ir::Block& block) const {
  return std::ranges::all_of(block.body, [&](const ir::Instr& instr) { return is_flat(instr); });
}

}  // namespace kera::verilog
