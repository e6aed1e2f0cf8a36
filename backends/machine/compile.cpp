// The stages from kernels to an image, in order.
#include <algorithm>

#include "base/error.h"
#include "machine/target.h"

namespace kera::machine {
namespace {

constexpr int kFunctionAlignment = 16;

Frame lay_out_frame(const Code& code, const Abi& abi, const Allocation& allocation) {
  Frame frame;
  const auto note = [&](const Moves& moves) {
    for (const Move& move : moves) {
      if (!move.to.is_register()) frame.alignment = std::max<int>(frame.alignment, move.bytes);
    }
  };
  for (size_t b = 0; b < code.blocks.size(); ++b) {
    note(allocation.blocks[b].moves);
    for (const Moves& moves : allocation.blocks[b].edges) note(moves);
    for (const Instr& instr : code.blocks[b].instrs)
      frame.makes_calls |= instr.effect == Effect::Call;
  }
  const int own_alignment = code.frame_bytes > 0 ? kImageAlignment : 1;
  frame.alignment = std::max(frame.alignment, own_alignment);
  frame.own_offset = (allocation.spill_bytes + own_alignment - 1) & -own_alignment;
  frame.bytes = frame.own_offset + code.frame_bytes;
  for (int reg = 0; reg < kRegisterCount; ++reg) {
    const Bank bank = bank_of(reg);
    if ((allocation.written[bank] & abi.callee_saved[bank] & bit_of(reg)) != 0) {
      frame.saved.push_back(reg);
    }
  }
  return frame;
}

}  // namespace

Image compile(const ir::Program& program, const Target& target, const Options& options) {
  KERA_CHECK(!program.functions.empty(), "a program has no entry");
  const std::vector<low::Function> functions = legalise(program, target.capabilities());
  Assembly out(target.linkage(), options.listing);
  std::vector<Label> entries(functions.size());
  std::ranges::generate(entries, [&] { return out.new_label(); });
  std::vector<Label> data;
  for (const std::string& bytes : program.data)
    data.push_back(out.constant(bytes, kImageAlignment));

  for (size_t i = 0; i < functions.size(); ++i) {
    Code code = target.select(functions[i]);
    schedule(code, target.abi());
    const Allocation allocation = allocate(code, target.abi());
    if (options.check_allocation) {
      const std::string error = find_allocation_error(code, target.abi(), allocation);
      KERA_CHECK(error.empty(), "a wrong register allocation: " + error);
    }
    const Frame frame = lay_out_frame(code, target.abi(), allocation);
    const Unit unit{code, allocation, frame, entries, data};
    out.align(kFunctionAlignment);
    out.list("# " + (i < program.functions.size() ? program.functions[i].name : "helper"));
    out.bind(entries[i]);
    write_function(unit, *target.writer(unit, out), out, target.linkage().loop_alignment);
  }
  return out.finish(entries.front());
}

}  // namespace kera::machine
