// Sends each node to its family, and builds instructions from their forms.
#include "riscv/selector.h"

#include <algorithm>
#include <bit>

namespace kera::riscv {

using machine::Bank;
namespace low = machine::low;

Selector::Selector(const low::Function& function, int vector_bytes)
    : Selection(function, true, Bank::Vector, Bank::Real), vector_bytes_(vector_bytes) {}

Instr Selector::make(Form form, VReg result, Operands operands, int64_t imm) {
  Instr instr;
  instr.opcode = static_cast<uint16_t>(form);
  instr.result = result;
  std::ranges::copy(operands, instr.in.begin());
  instr.imm = static_cast<int32_t>(imm);
  return instr;
}

Instr Selector::make(Form form, Type type, VReg result, Operands operands) {
  Instr instr = make(form, result, operands);
  instr.lanes = type.lanes;
  instr.size = type.lane_bytes();
  return instr;
}

VReg Selector::step(Type type, Instr instr) {
  instr.result = fresh(type);
  emit(instr);
  return instr.result;
}

std::optional<int64_t> Selector::known(Ref ref) const {
  const Node& found = source(ref);
  if (found.op != Op::Constant) return std::nullopt;
  const Type type = type_of(ref);
  if (type.is_scalar() && found.type.is_scalar()) return sign_extended(found.imm, type.width());
  const uint64_t bits = low::repeated(found.imm, found.type.lane_bytes());
  if (std::rotl(bits, type.width()) != bits) return std::nullopt;
  return sign_extended(bits, type.width());
}

const Node* Selector::defined_by(Op op, Ref ref) const {
  const Node& found = source(ref);
  return found.op == op && found.type == type_of(ref) ? &found : nullptr;
}

Selector::Fused Selector::without_signs(const Node& fma) const {
  Fused fused;
  for (int i = 0; i < 3; ++i) {
    const Node* negation = defined_by(Op::Neg, fma.in[i]);
    fused.in[i] = negation == nullptr ? fma.in[i] : negation->in[0];
    if (negation != nullptr) fused.distance ^= i < 2 ? 4 : 2;
  }
  return fused;
}

VReg Selector::real_constant(int bytes, Bits bits) {
  const Type type{bytes == 4 ? ScalarKind::F32 : ScalarKind::F64};
  return constant(type, low::repeated(bits & type.ones(), bytes));
}

VReg Selector::integer_constant(int64_t value) {
  return value == 0 ? VReg{} : constant(low::kI64, value);
}

void Selector::select(Ref ref) {
  const Op op = node_at(ref).op;
  const bool has_result = !low::has_effect(op) || op == Op::Call || op == Op::CallIndirect;
  select_into(node_at(ref), has_result ? use(ref) : VReg{});
}

void Selector::select_into(const Node& node, VReg result) {
  if (node.op >= Op::Load && node.op <= Op::Prefetch) return select_access(node, result);
  if (node.op == Op::Call || node.op == Op::CallIndirect) return select_call(node, result);
  if (node.op == Op::Bitcast) return select_bitcast(node, result);
  if (node.op == Op::Canonical && gives_canonical_nan(node.in[0]) && can_absorb(node.in[0]))
    return select_into(source(node.in[0]), result);
  if (node.type.is_mask()) return select_mask(node, result);
  if (!node.type.is_scalar()) return select_lanes(node, result);
  if (node.op == Op::Select) return select_choice(node, result);
  if (node.op == Op::Convert) return select_scalar_conversion(node, result);
  if (type_of(node.in[0]).is_real()) return select_real(node, result);
  select_general(node, result);
}

}  // namespace kera::riscv
