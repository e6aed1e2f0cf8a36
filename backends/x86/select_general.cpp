// Operations in the general registers, and the comparisons that set the flags.
#include <bit>
#include <utility>

#include "base/error.h"
#include "x86/encoder.h"
#include "x86/selector.h"

namespace kera::x86 {
namespace {

namespace low = machine::low;

Condition integer_condition(Op op, bool with_sign, bool is_swapped) {
  if (op == Op::Eq || op == Op::Ne) return op == Op::Eq ? kEqual : kNotEqual;
  if (op == Op::Lt) {
    return with_sign ? (is_swapped ? kGreater : kLess) : (is_swapped ? kAbove : kBelow);
  }
  if (with_sign) return is_swapped ? kGreaterOrEqual : kLessOrEqual;
  return is_swapped ? kAboveOrEqual : kBelowOrEqual;
}

Instr when(uint8_t condition, Instr instr) {
  instr.pattern = static_cast<uint8_t>(Pattern::Compare);
  instr.condition = condition;
  return instr;
}

}  // namespace

std::optional<int32_t> Selector::immediate(Ref ref, int size) const {
  const std::optional<uint64_t> bits = known_bits(ref);
  if (!bits || (size == 8 && static_cast<int64_t>(*bits) != static_cast<int32_t>(*bits))) {
    return std::nullopt;
  }
  return static_cast<int32_t>(*bits);
}

Instr Selector::flags_for_comparison(const Node& node) {
  Ref a = node.in[0];
  Ref b = node.in[1];
  const Type type = type_of(a);
  const int size = size_of(type);
  if (type.is_real()) {
    // Only "above" is false for NaN.
    const Form form = type.kind == ScalarKind::F32 ? Form::Ucomiss : Form::Ucomisd;
    return when(node.op == Op::Lt ? kAbove : kAboveOrEqual, make(form, size, {}, {b, a}));
  }
  const bool is_swapped = known_bits(a).has_value();
  if (is_swapped) std::swap(a, b);
  const Condition condition = integer_condition(node.op, is_signed(type.kind), is_swapped);
  const std::optional<int32_t> imm = immediate(b, size);
  if (!imm) return when(condition, make(Form::Cmp, size, {}, {a, b}));
  if (*imm == 0 && source(a).op == Op::And && can_absorb(a)) {
    if (const auto bits = immediate(source(a).in[1], size)) {
      return when(condition, make(Form::TestImm, size, {}, {source(a).in[0]}, *bits));
    }
  }
  return when(condition, make(Form::CmpImm, size, {}, {a}, *imm));
}

Instr Selector::flags_for_any_lane(Ref mask) {
  const Type type = type_of(mask);
  if (has_masks() && type.lanes >= 8) {
    // The carry says that every lane is on.
    const Ref tested = inverted(mask) ? inverted(mask) : mask;
    return when(tested == mask ? kNotEqual : kAboveOrEqual,
                make(Form::Kortestb + size_class(type.lanes / 8), 16, {}, {tested, tested}));
  }
  if (!has_masks() && type.bytes() >= 16 && inverted(mask)) {
    const VReg bits = step(Form::Pmovmskb, size_of(type), low::kU64, {inverted(mask)});
    return when(kNotEqual, make(Form::CmpImm, 4, {}, {bits}, type.bytes() == 16 ? 0xFFFF : -1));
  }
  if (has_masks()) {
    return when(kNotEqual,
                make(Form::Ktestb, 16, {}, {mask, constant(type, (1 << type.lanes) - 1)}));
  }
  const VReg bits = step(Form::Pmovmskb, size_of(type), low::kU64, {mask});
  if (type.bytes() >= 16) return when(kNotEqual, make(Form::Test, 4, {}, {bits, bits}));
  return when(kNotEqual, make(Form::TestImm, 4, {}, {bits}, (1 << type.bytes()) - 1));
}

Instr Selector::test_for(Ref condition) {
  const Node& found = source(condition);
  if (low::is_comparison(found.op)) return flags_for_comparison(found);
  if (found.op == Op::AnyLane) return flags_for_any_lane(found.in[0]);
  if (found.op == Op::Xor && known_bits(found.in[1]) == 1) {
    Instr instr = test_for(found.in[0]);
    instr.condition ^= 1;
    return instr;
  }
  return when(kNotEqual, make(Form::CmpImm, 4, {}, {condition}, 0));
}

/// a + (b << 1, 2 or 3), and a product by 3, 5 or 9, as one lea.
bool Selector::select_scaled_sum(const Node& node, VReg result) {
  const auto lea = [&](Ref base, Ref index, uint64_t scale) {
    Instr instr = make(Form::Lea, size_of(node.type), result, {});
    instr.address_at = 0;
    instr.in[Instr::kBase] = use(base);
    instr.in[Instr::kIndex] = use(index);
    instr.scale = scale;
    emit(instr);
    return true;
  };
  if (node.op == Op::Mul) {
    const uint64_t factor = known_bits(node.in[1]).value_or(0);
    return (factor == 3 || factor == 5 || factor == 9) && lea(node.in[0], node.in[0], factor - 1);
  }
  if (node.op != Op::Add || known_bits(node.in[1])) return false;
  for (const int side : {1, 0}) {
    const Node& shifted = source(node.in[side]);
    if (shifted.op != Op::Shl) continue;
    const uint64_t count = known_bits(shifted.in[1]).value_or(64);
    if (count <= 3) return lea(node.in[1 - side], shifted.in[0], 1 << count);
  }
  return false;
}

void Selector::select_arithmetic(const Node& node, VReg result) {
  const int size = size_of(node.type);
  const Ref a = node.in[0];
  const Ref b = node.in[1];
  if (select_scaled_sum(node, result)) return;
  if (node.op == Op::Sub) return emit(make(Form::Sub, size, result, {a, b}));
  if (node.op == Op::And && known_bits(b) == UINT32_MAX)
    return emit(make(Form::Mov, 4, result, {a}));
  const auto [form, with_immediate] = node.op == Op::Add   ? std::pair{Form::Add, Form::AddImm}
                                      : node.op == Op::Mul ? std::pair{Form::Imul, Form::ImulImm}
                                      : node.op == Op::And ? std::pair{Form::And, Form::AndImm}
                                      : node.op == Op::Or  ? std::pair{Form::Or, Form::OrImm}
                                                           : std::pair{Form::Xor, Form::XorImm};
  if (const auto imm = immediate(b, size)) {
    const Pattern pattern = node.op == Op::Add ? Pattern::Sum : Pattern::Plain;
    return emit(make(with_immediate, size, result, {a}, *imm, pattern));
  }
  const bool is_sum = node.op == Op::Add && !can_absorb_load(a) && !can_absorb_load(b);
  emit(make(form, size, result, {a, b}, 0, is_sum ? Pattern::Sum : Pattern::Commutative));
}

void Selector::select_general_shift(const Node& node, VReg result) {
  const int size = size_of(node.type);
  const int variant = node.op == Op::Rotl         ? 0
                      : node.op == Op::Rotr       ? 1
                      : node.op == Op::Shl        ? 2
                      : is_signed(node.type.kind) ? 4
                                                  : 3;
  Ref count = node.in[1];
  if (const auto imm = immediate(count, size)) {
    return emit(make(Form::RolImm + variant, size, result, {node.in[0]}, *imm));
  }
  // The instruction takes the count modulo the width by itself.
  if (source(count).op == Op::And && known_bits(source(count).in[1]) == node.type.width() - 1) {
    count = source(count).in[0];
  }
  if (variant >= 2 && isa_ != Isa::Sse2) {
    return emit(make(Form::Shlx + (variant - 2), size, result, {node.in[0], count}));
  }
  Instr instr = make(Form::RolCl + variant, size, result, {node.in[0]}, 0, Pattern::ShiftByCl);
  instr.in[1] = use(count);
  instr.clobbers = 1 << kRcx;
  emit(instr);
}

void Selector::select_extension(const Node& node, VReg result) {
  const Type from = type_of(node.in[0]);
  const bool with_sign = is_signed(from.kind);
  Form form = with_sign ? Form::Movsxd : Form::Mov;
  if (from.bytes() < 4) form = (with_sign ? Form::MovsxByte : Form::MovzxByte) + (from.bytes() - 1);
  emit(make(form, with_sign ? size_of(node.type) : 4, result, {node.in[0]}));
}

void Selector::select_general(const Node& node, VReg result) {
  const int size = size_of(node.type);
  const Ref a = node.in[0];
  const auto in_accumulator = [&](Form without_sign, Pattern pattern) {
    Instr instr = make(without_sign + (is_signed(node.type.kind) ? 1 : 0), size, result,
                       {a, node.in[1]}, 0, pattern);
    instr.clobbers = 1 << kRax | 1 << kRdx;
    emit(instr);
  };
  if (low::is_shift(node.op)) return select_general_shift(node, result);
  switch (node.op) {
    case Op::Neg: return emit(make(Form::Neg, size, result, {a}));
    case Op::Clz: return emit(make(Form::Lzcnt, size, result, {a}));
    case Op::Ctz: return emit(make(Form::Tzcnt, size, result, {a}));
    case Op::Popcount: return emit(make(Form::Popcnt, size, result, {a}));
    case Op::MulHi: return in_accumulator(Form::MulWide, Pattern::HighProduct);
    case Op::DivideUnchecked: return in_accumulator(Form::Div, Pattern::Divide);
    case Op::LowBits:
      return emit(make(Form::Bzhi, 8, result, {constant(low::kU64, UINT64_MAX), a}));
    case Op::MaskBits:
      return emit(has_masks() ? make(Form::KmovOut, 16, result, {a})
                              : make(Form::Pmovmskb, size_of(type_of(a)), result, {a}));
    case Op::Select: {
      Instr instr = test_for(a);
      instr.pattern = static_cast<uint8_t>(Pattern::Choose);
      instr.result = result;
      instr.in[2] = use(node.in[1]);
      instr.in[3] = use(node.in[2]);
      instr.tied = 0b1100;
      return emit(instr);
    }
    default: return select_arithmetic(node, result);
  }
}

}  // namespace kera::x86
