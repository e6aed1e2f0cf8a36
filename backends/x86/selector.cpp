// Sends each node to its family, and builds instructions from their forms.
#include "x86/selector.h"

#include <algorithm>

#include "base/error.h"
#include "x86/support.h"

namespace kera::x86 {

using machine::Bank;
using machine::Effect;
namespace low = machine::low;

Selector::Selector(const low::Function& function, Isa isa)
    : Selection(function, isa == Isa::Avx512), isa_(isa) {}

int Selector::size_of(Type type) { return std::max(type.bytes(), type.is_general() ? 4 : 16); }

std::optional<uint64_t> Selector::known_bits(Ref ref) const {
  const Node& found = source(ref);
  if (found.op != Op::Constant) return std::nullopt;
  return found.type.is_general() ? found.imm : low::repeated(found.imm, found.type.lane_bytes());
}

bool Selector::prefers_memory(Ref ref) const { return known_bits(ref) || can_absorb_load(ref); }

void Selector::set_address(Instr& instr, int position, const Node& access) {
  const Ref base = access.in[low::kBase];
  const Ref index = access.in[low::kIndex];
  const Op origin = source(base).op;
  const bool is_fixed = origin == Op::FrameAddress || (origin == Op::DataAddress && !index);
  (is_fixed ? instr.fixed_base : instr.in[Instr::kBase]) = use(base);
  instr.in[Instr::kIndex] = use(index);
  instr.scale = access.scale;
  instr.displacement = static_cast<int32_t>(access.imm);
  instr.address_at = static_cast<int8_t>(position);
  instr.foldable = 0;
  instr.effect = low::has_effect(access.op) ? Effect::Writes : Effect::Reads;
}

bool Selector::absorb_load(Instr& instr, int position, Ref ref) {
  const FormInfo& form = info(static_cast<Form>(instr.opcode));
  const bool is_broadcast = has_masks() && source(ref).op == Op::Splat && can_absorb(ref) &&
                            source(ref).type.lane_bytes() == form.broadcast_bytes;
  if (is_broadcast) ref = source(ref).in[0];
  if (!can_absorb_load(ref) || source(ref).in[low::kMask]) return false;
  const int bytes =
      is_broadcast ? form.broadcast_bytes : form.operands[form.memory_operand()].bytes(instr.size);
  // SSE2 wants its vectors aligned.
  if (bytes > source(ref).type.bytes() || (isa_ == Isa::Sse2 && bytes == 16)) return false;
  set_address(instr, position, source(ref));
  if (is_broadcast) instr.modifiers |= kBroadcast;
  return true;
}

Instr Selector::make(Form form, int size, VReg result, Sources sources, int imm, Pattern pattern) {
  KERA_CHECK(form != Form::None, "the legaliser has left an operation that x86 lacks");
  const FormInfo& spec = info(form);
  Instr instr;
  instr.result = result;
  instr.opcode = static_cast<uint16_t>(form);
  instr.pattern = static_cast<uint8_t>(pattern);
  instr.size = size;
  instr.imm = imm;

  const int count = static_cast<int>(sources.size());
  const int memory = spec.memory_operand() - (spec.operand_count - count);
  const bool is_symmetric = pattern == Pattern::Commutative || pattern == Pattern::Sum ||
                            pattern == Pattern::Fused || pattern == Pattern::Ternary;
  const int all = (1 << count) - 1;
  if (spec.memory_operand() >= 0 && memory >= 0) instr.foldable = is_symmetric ? all : 1 << memory;
  const bool is_destructive =
      spec.has_field('v') && (spec.is_general ? spec.has_legacy : isa_ == Isa::Sse2);
  if (pattern == Pattern::Fused || pattern == Pattern::Ternary || pattern == Pattern::InPlace ||
      (is_destructive && pattern != Pattern::Merging && pattern != Pattern::Sum)) {
    instr.tied = is_symmetric ? all : 1;
  }

  for (int i = count - 1; i >= 0; --i) {
    const Source& operand = sources.begin()[i];
    if (operand.ref && (instr.foldable >> i & 1) != 0 && absorb_load(instr, i, operand.ref)) {
      instr.tied &= ~(1 << i);
    } else {
      instr.in[i] = operand.ref ? use(operand.ref) : operand.reg;
    }
  }
  return instr;
}

VReg Selector::step(Form form, int size, Type type, Sources sources, int imm) {
  const VReg result = fresh(type);
  emit(make(form, size, result, sources, imm));
  return result;
}

void Selector::select(Ref ref) {
  const Node& found = node_at(ref);
  if (found.op == Op::Store) return select_store(found);
  if (found.op == Op::Scatter) return select_indexed(found, {});
  if (found.op == Op::Prefetch) {
    Instr instr = make(Form::Prefetch, 4, {}, {});
    set_address(instr, 0, found);
    // It orders nothing, so loads may still be absorbed and moved across it.
    instr.effect = Effect::None;
    return emit(instr);
  }
  const VReg result = use(ref);
  switch (found.op) {
    case Op::Load: return select_load(found, result);
    case Op::Gather: return select_indexed(found, result);
    case Op::Call:
    case Op::CallIndirect: return select_call(found, result);
    case Op::Bitcast: return select_bitcast(found, result);
    case Op::Splat: return select_splat(found, result);
    case Op::Extract: return select_extract(found, result);
    case Op::Concat: return select_concat(found, result);
    case Op::Interleave:
    case Op::AlternateBlocks:
    case Op::InterleaveBlocks: return select_interleave(found, result);
    case Op::Convert:
    case Op::ConvertOrLowest: return select_conversion(found, result);
    default: break;
  }
  if (found.type == low::kBool && (low::is_comparison(found.op) || found.op == Op::AnyLane)) {
    Instr instr = test_for(ref);
    instr.pattern = static_cast<uint8_t>(Pattern::Set);
    instr.result = result;
    return emit(instr);
  }
  switch (bank_for(found.type)) {
    case Bank::General: return select_general(found, result);
    case Bank::Real:
    case Bank::Vector: return select_lanes(found, result);
    case Bank::Mask: return select_mask_logic(found, result);
  }
}

}  // namespace kera::x86
