// Integers in general registers. One of 8 or 16 bits is worked on as one of 32.
#include <algorithm>
#include <utility>

#include "arm64/selector.h"
#include "base/error.h"

namespace kera::arm64 {
namespace {

int size_of(Type type) { return std::max(type.bytes(), 4); }

}  // namespace

std::optional<int64_t> Selector::signed_constant(Ref ref) const {
  const std::optional<Bits> bits = known(ref);
  if (!bits || type_of(ref) == machine::low::kBool) return bits;
  return integer_value(machine::low::integer_kind(type_of(ref).bytes(), true), *bits);
}

Selector::Shifted Selector::shifted(Ref ref) const {
  for (const Op op : {Op::Shl, Op::Shr}) {
    const Node* node = local(ref, op);
    const Bits count = node != nullptr ? known(node->in[1]).value_or(0) : 0;
    if (count == 0) continue;
    const Shift right = is_signed(node->type.kind) ? Shift::RightWithSign : Shift::Right;
    return {node->in[0], static_cast<int>(count), op == Op::Shl ? Shift::Left : right};
  }
  return {ref};
}

/// An addition or an access can also extend a 32-bit index, unless that is a load's job.
Selector::Shifted Selector::as_index(Shifted operand) const {
  constexpr int kLargestScale = 4;
  const Node* wide = absorbed(operand.value, Op::Convert);
  if (wide == nullptr || type_of(wide->in[0]) != Type{ScalarKind::I32} ||
      wide->type.width() != 64 || operand.shift != Shift::Left || operand.count > kLargestScale) {
    return operand;
  }
  return {wide->in[0], operand.count, Shift::Left, true};
}

void Selector::put_shifted(Form form, int size, VReg result, Ref first, Shifted second) {
  Instr instr = make(second.is_signed_word ? Form::AddSxtw : form, size, result,
                     {use(first), use(second.value)}, second.count);
  instr.modifiers = static_cast<uint8_t>(second.shift);
  emit(instr);
}

void Selector::select_sum(const Node& node, VReg result) {
  const int size = size_of(node.type);
  const bool is_add = node.op == Op::Add;
  Ref a = node.in[0];
  Ref b = node.in[1];
  if (const auto value = signed_constant(b);
      value && is_add && *value != INT64_MIN && is_imm12(std::abs(*value)))
    return put(*value < 0 ? Form::SubImm : Form::AddImm, size, result, {use(a)}, std::abs(*value));
  const auto is_compound = [&](Ref ref) {
    return absorbed(ref, Op::Mul) != nullptr || shifted(ref).count != 0;
  };
  if (is_add && is_compound(a) && !is_compound(b)) std::swap(a, b);
  if (const Node* product = absorbed(b, Op::Mul))
    return put(is_add ? Form::Madd : Form::Msub, size, result,
               {use(product->in[0]), use(product->in[1]), use(a)});
  put_shifted(is_add ? Form::Add : Form::Sub, size, result, a,
              is_add ? as_index(shifted(b)) : shifted(b));
}

void Selector::select_logic(const Node& node, VReg result) {
  const int size = size_of(node.type);
  const int which = static_cast<int>(node.op) - static_cast<int>(Op::And);
  Ref a = node.in[0];
  Ref b = node.in[1];
  if (const auto value = signed_constant(b)) {
    if (node.op == Op::Xor && *value == -1) return put(Form::Mvn, size, result, {use(a)});
    if (encode_bitmask(*value, size))
      return put(Form::AndImm + which, size, result, {use(a)}, *value);
  }
  if (inverted(a) || (shifted(a).count != 0 && !inverted(b))) std::swap(a, b);
  const Ref opposite = inverted(b);
  const Form form = Form::And + 2 * which;
  if (opposite) return put(form + 1, size, result, {use(a), use(opposite)});
  put_shifted(form, size, result, a, shifted(b));
}

void Selector::select_general_shift(const Node& node, VReg result) {
  const int size = size_of(node.type);
  const Form right = is_signed(node.type.kind) ? Form::Asr : Form::Lsr;
  const Form form = node.op == Op::Shl ? Form::Lsl : node.op == Op::Shr ? right : Form::Ror;
  const VReg value = use(node.in[0]);
  if (const auto count = signed_constant(node.in[1]))
    return put(form + 1, size, result, {value},
               (node.op == Op::Rotl ? -*count : *count) & (8 * size - 1));
  // The instruction itself ignores the count's higher bits.
  const Node* masked = absorbed(node.in[1], Op::And);
  const bool is_needless = masked != nullptr && known(masked->in[1]) == 8 * size - 1;
  VReg count = use(is_needless ? masked->in[0] : node.in[1]);
  if (node.op == Op::Rotl) count = general_step(Form::Neg, size, {count});
  put(form, size, result, {value, count});
}

void Selector::select_extension(const Node& node, VReg result) {
  const Ref value = node.in[0];
  const Type from = type_of(value);
  const bool with_sign = is_signed(from.kind);
  if (machine::low::is_comparison(node_at(value).op) && can_absorb(value))
    return select_truth(node_at(value), result);
  if (can_absorb_load(value)) {
    const Node& load = source(value);
    const int bytes = std::min(from.bytes(), load.type.bytes());
    const Form with_its_sign = bytes == 4 ? Form::Ldrsw : Form::Ldrs;
    return put_access(with_sign && bytes == from.bytes() ? with_its_sign : Form::Ldr, bytes, result,
                      {}, load);
  }
  if (with_sign) return put(Form::Sxtb + size_class(from.bytes()), 8, result, {use(value)});
  const bool is_word = from.bytes() == 4 || from == machine::low::kBool;
  put(is_word ? Form::Mov : Form::Uxtb + size_class(from.bytes()), 4, result, {use(value)});
}

void Selector::select_general(const Node& node, VReg result) {
  if (node.op == Op::Add || node.op == Op::Sub) return select_sum(node, result);
  if (machine::low::is_bitwise(node.op)) return select_logic(node, result);
  if (machine::low::is_shift(node.op)) return select_general_shift(node, result);
  const int size = size_of(node.type);
  const bool with_sign = is_signed(node.type.kind);
  const VReg a = use(node.in[0]);
  const VReg b = use(node.in[1]);
  switch (node.op) {
    case Op::Neg: return put(Form::Neg, size, result, {a});
    case Op::Mul: return put(Form::Mul, size, result, {a, b});
    case Op::MulHi: return put(with_sign ? Form::Smulh : Form::Umulh, size, result, {a, b});
    case Op::Div: return put(with_sign ? Form::Sdiv : Form::Udiv, size, result, {a, b});
    case Op::Clz: return put(Form::Clz, size, result, {a});
    case Op::Ctz: return put(Form::Clz, size, result, {general_step(Form::Rbit, size, {a})});
    case Op::Popcount: {
      const VReg bytes = step(Form::VCnt, 1, {step(next_if(size == 8, Form::FmovW), size, {a})});
      return put(Form::UmovW, 1, result, {step(Form::VAddv, 1, {bytes})});
    }
    default: internal_error("the legaliser has left an operation that ARM64 lacks");
  }
}

}  // namespace kera::arm64
