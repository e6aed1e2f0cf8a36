// Sends each node to its family, and holds what the families use to look at operands.
#include "arm64/selector.h"

#include <algorithm>

#include "arm64/support.h"

namespace kera::arm64 {

namespace low = machine::low;

Instr Selector::make(Form form, int size, VReg result, Sources sources, int64_t imm) {
  Instr instr;
  instr.result = result;
  instr.opcode = static_cast<uint16_t>(form);
  instr.size = size;
  instr.tied = form != Form::None && info(form).is_in_place ? 1 : 0;
  std::ranges::copy(sources, instr.in.begin());
  set_immediate(instr, imm);
  return instr;
}

void Selector::put(Form form, int size, VReg result, Sources sources, int64_t imm) {
  emit(make(form, size, result, sources, imm));
}

VReg Selector::general_step(Form form, int size, Sources sources, int64_t imm) {
  const VReg result = fresh(low::kI64);
  put(form, size, result, sources, imm);
  return result;
}

VReg Selector::step(Form form, int size, Sources sources, int64_t imm) {
  const VReg result = fresh(Type::vector(ScalarKind::U8, kVectorBytes));
  put(form, size, result, sources, imm);
  return result;
}

std::optional<Bits> Selector::known(Ref ref) const {
  if (!ref || node_at(ref).op != Op::Constant) return std::nullopt;
  return node_at(ref).imm;
}

const Node* Selector::local(Ref ref, Op op) const {
  const Node& found = source(ref);
  const Type seen = type_of(ref);
  const bool is_alike =
      found.type.width() == seen.width() && is_float(found.type.kind) == is_float(seen.kind);
  return found.op == op && is_alike && is_local(ref) ? &found : nullptr;
}

const Node* Selector::absorbed(Ref ref, Op op) const {
  return can_absorb(ref) ? local(ref, op) : nullptr;
}

Ref Selector::inverted(Ref ref) const {
  const Node& found = source(ref);
  const bool inverts =
      found.op == Op::Xor && found.type != low::kBool && known(found.in[1]) == found.type.ones();
  return inverts && is_local(ref) ? found.in[0] : Ref{};
}

VReg Selector::use_or_zero(Ref ref) {
  return known(ref) == 0 && type_of(ref).is_general() ? VReg{} : use(ref);
}

void Selector::select(Ref ref) {
  const Node& found = node_at(ref);
  if (found.op == Op::Load) return select_load(ref);
  if (found.op == Op::Store) return select_store(found);
  if (found.op == Op::Prefetch) return put_access(Form::Prfm, 8, {}, {}, found);
  const VReg result = use(ref);
  const Type type = found.type;
  switch (found.op) {
    case Op::Call:
    case Op::CallIndirect: return select_call(found, result);
    case Op::Bitcast: return select_bitcast(found, result);
    case Op::Splat: return select_splat(found, result);
    case Op::Extract:
      return put(Form::VDup, type.bytes(), result, {use(found.in[0])}, found.imm / type.lanes);
    case Op::Concat: return select_concat(found, result);
    case Op::Interleave: return select_interleave(found, result);
    case Op::Convert: return select_conversion(found, result);
    case Op::Select:
      return type.is_scalar() ? select_choice(found, result) : select_blend(found, result);
    case Op::MaskBits: return select_mask_bits(found, result);
    default: break;
  }
  if (type == low::kBool && (low::is_comparison(found.op) || found.op == Op::AnyLane))
    return select_truth(found, result);
  if (type.is_general()) return select_general(found, result);
  select_lanes(found, result);
}

}  // namespace kera::arm64
