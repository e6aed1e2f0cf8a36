#include "verilog/machine/lowering.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "ir/facts.h"
#include "ir/walk.h"
#include "verilog/netlist/names.h"

namespace kera::verilog {

using ir::Op;

Lowering::Frame::Frame(const ir::Function& source)
    : function(source), bindings(source.values.size()) {
  survey(*this);
}

Lowering::Lowering(const Lowered& lowered, Machine& machine, const Describe& describe, Pace pace,
                   bool shares_units)
    : lowered_(lowered),
      calls_(lowered.program),
      machine_(machine),
      describe_(describe),
      pace_(pace),
      operations_(machine.units, shares_units),
      steps_(&machine.steps) {}

void Lowering::mark(int64_t origin, std::string_view what) {
  const std::string name = describe_(origin).name;
  logic().label((name.empty() ? name : name + "_") + lower_case(what));
  logic().set_origin(origin);
}

int64_t Lowering::add_variable(std::string name, int width) {
  machine_.variables.push_back({std::move(name), width});
  return std::ssize(machine_.variables) - 1;
}

Signal Lowering::read(int64_t variable) {
  const Variable& wanted = machine_.variables[variable];
  Signal bits = logic().share(CellKind::Variable, wanted.width, {}, variable);
  machine_.kernels[kernel_].netlist.cells[bits[0].cell].name = wanted.name;
  return bits;
}

void Lowering::assign(int64_t variable, Signal value, Bit enable) {
  logic().place(CellKind::Assign, 0, {std::move(value), {enable}}, variable);
}

Signal Lowering::fetch(Binding& binding) {
  if (!binding.bits.empty() && (binding.kernel == kernel_ || value_of(binding.bits))) {
    return binding.bits;
  }
  if (!binding.variable) {
    Signal kept;
    for (const Bit bit : binding.bits) {
      const auto place = static_cast<uint32_t>(std::ranges::find(kept, bit) - kept.begin());
      if (!bit.is_constant() && place == kept.size()) kept.push_back(bit);
      binding.layout.push_back(bit.is_constant() ? bit : Bit{1, place});
    }
    KERA_CHECK(!kept.empty(), "a value is used before it is defined");
    Netlist& home = machine_.kernels[binding.kernel].netlist;
    binding.variable = add_variable(home.cells[kept.back().cell].name + "_held", width_of(kept));
    home.add({CellKind::Assign, 0, {kept, {kOne}}, *binding.variable});
  }
  const Signal held = read(*binding.variable);
  Signal bits = binding.layout;
  for (Bit& bit : bits) bit = bit.is_constant() ? bit : held[bit.index];
  return bits;
}

Signal Lowering::get(ir::Value value) {
  const ir::ValueInfo& info = frame_->function[value];
  if (info.is_constant) return constant(width_of(info.type.kind), info.bits);
  return fetch(frame_->bindings[value.index]);
}

Lowering::Signals Lowering::get(const ir::Values& values, size_t first) {
  Signals signals;
  for (size_t k = first; k < values.size(); ++k) signals.push_back(get(values[k]));
  return signals;
}

Signal Lowering::narrowed(const Signal& bits, const ir::Range& range) {
  const auto needed = [](ir::Wide bound) {
    return static_cast<int>(std::bit_width(static_cast<uint64_t>(bound < 0 ? ~bound : bound)));
  };
  const bool is_signed = range.low < 0;
  const int width = std::max(needed(range.low), needed(range.high)) + (is_signed ? 1 : 0);
  return width < width_of(bits) ? resized(resized(bits, width), width_of(bits), is_signed) : bits;
}

void Lowering::set(ir::Value value, const Signal& bits) {
  const ir::Function& function = frame_->function;
  const bool has_range = is_integer(function.type(value).kind);
  frame_->bindings[value.index] = {
      has_range ? narrowed(bits, ir::facts_of(function, value).range) : bits, kernel_};
}

void Lowering::set(const ir::Values& values, const Signals& signals) {
  for (size_t k = 0; k < values.size(); ++k) set(values[k], signals[k]);
}

void Lowering::set_variable(ir::Value value, int64_t variable) {
  Signal layout(machine_.variables[variable].width);
  for (uint32_t k = 0; k < layout.size(); ++k) layout[k] = {1, k};
  set(value, layout);
  Binding& binding = frame_->bindings[value.index];
  binding = {.variable = variable, .layout = std::move(binding.bits)};
}

Lowering::Signals Lowering::lower(const ir::Block& block) {
  const bool was_flat = std::exchange(in_flat_block_, in_flat_block_ || calls_.is_flat(block));
  for (const ir::Instr& instr : block.body) lower(instr);
  in_flat_block_ = was_flat;
  return get(block.yields);
}

Lowering::Signals Lowering::lower_under(Bit condition, const ir::Block& block) {
  const Bit outer = std::exchange(condition_, logic().both(condition_, condition));
  Signals yields = lower(block);
  condition_ = outer;
  return yields;
}

void Lowering::lower(const ir::Instr& instr) {
  mark(instr.origin, ir::name_of(instr.op));
  const auto storage = [&]() -> Storage& { return *frame_->storages.at(instr.operands[0]); };
  const auto address = [&] { return ir::form_of(frame_->function, instr.operands[1]); };
  switch (instr.op) {
    case Op::If: return lower_branch(instr);
    case Op::Loop:
    case Op::Parallel: return lower_loop(instr);
    case Op::Repeat: return lower_repeat(instr);
    case Op::Invoke: return lower_invoke(instr);
    case Op::Check: return lower_check(instr);
    case Op::Allocate:
    case Op::StackSlot: return lower_allocation(instr);
    case Op::ConstantData: return lower_table(instr);
    case Op::Release: return;
    case Op::Load: return set(instr.result(), load(storage(), get(instr.operands[1]), address()));
    case Op::Store: {
      const Signals operands = get(instr.operands, 1);
      return store(storage(), operands[0], operands[1], address());
    }
    default: return lower_operation(instr);
  }
}

void Lowering::lower_operation(const ir::Instr& instr) {
  KERA_CHECK(ir::is_scalar_op(instr.op) || instr.op == Op::Bitcast || instr.op == Op::Canonical,
             "no circuit for " + std::string(ir::name_of(instr.op)));
  const ir::Function& function = frame_->function;
  Signals operands = get(instr.operands);
  if (instr.op == Op::Canonical) {
    const ir::Facts& maker = ir::facts_of(function, instr.operands[0]);
    for (const Op op : {Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::Fma, Op::Sqrt, Op::Min,
                        Op::Max, Op::Convert, Op::Floor, Op::Ceil, Op::Trunc, Op::Round}) {
      if (maker.is(op)) return set(instr.result(), operands[0]);
    }
  }
  const Operation operation{instr.op, function.type(instr.operands.back()).kind,
                            function.type(instr.result()).kind};
  set(instr.result(), operations_.apply(logic(), operation, std::move(operands)));
}

void Lowering::lower_check(const ir::Instr& instr) {
  const Bit fails = logic().unless(condition_, get(instr.operands[0])[0]);
  if (fails == kZero) return;
  Check check{instr.imm};
  Signal report = constant(32, machine_.interface.checks.size() + 1);
  for (size_t k = 1; k < instr.operands.size(); ++k) {
    const ir::Value detail = instr.operands[k];
    const Signal bits = resized(get(detail), 64, is_signed(frame_->function.type(detail).kind));
    const std::optional<Word> known = value_of(bits);
    check.details.at(k - 1) = known ? std::optional(static_cast<int64_t>(*known)) : std::nullopt;
    if (!known) report = joined({report, bits});
  }
  machine_.interface.checks.push_back(check);
  failures_.emplace_back(fails, resized(report, 32 + 64 * std::ssize(check.details)));
}

Bit Lowering::has_failed() { return failures_.empty() ? kZero : logic().first_of(failures_).first; }

Machine make_machine(const Lowered& lowered, Interface interface, const Describe& describe,
                     Pace pace, bool is_pipeline, bool shares_units) {
  if (Calls(lowered.program).is_too_large()) {
    throw Refusal{
        fmt::format("with logic for each call, it has more than {} operations", kMostOperations)};
  }
  Machine machine{std::move(interface)};
  Lowering lowering(lowered, machine, describe, pace, shares_units);
  is_pipeline ? lowering.lower_pipeline() : lowering.lower_state_machine();
  add_trap_ports(machine.interface);
  return machine;
}

}  // namespace kera::verilog
