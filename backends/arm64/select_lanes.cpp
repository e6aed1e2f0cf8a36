// Arithmetic and conversions in vector registers, which also hold scalar floats.
#include <algorithm>
#include <utility>

#include "arm64/selector.h"
#include "arm64/support.h"
#include "graph/float_format.h"
#include "graph/scalar_eval.h"

namespace kera::arm64 {

namespace low = machine::low;

void Selector::select_bitwise(const Node& node, VReg result) {
  Ref a = node.in[0];
  Ref b = node.in[1];
  if (node.op == Op::Xor) {
    if (known(b) == node.type.ones()) return put(Form::VNot, 1, result, {use(a)});
    return put(Form::VEor, 1, result, {use(a), use(b)});
  }
  if (inverted(a)) std::swap(a, b);
  const Ref opposite = inverted(b);
  const Form form = node.op == Op::And ? Form::VAnd : Form::VOrr;
  put(opposite ? form + 1 : form, 1, result, {use(a), use(opposite ? opposite : b)});
}

void Selector::select_lane_shift(const Node& node, VReg result) {
  const int size = node.type.lane_bytes();
  const bool with_sign = is_signed(node.type.kind);
  const VReg value = use(node.in[0]);
  const auto count = static_cast<int>(known(node.in[1]).value_or(0));
  if (count == 0) {
    // A negative count shifts to the right.
    const VReg counts =
        node.op == Op::Shl ? use(node.in[1]) : step(Form::VNeg, size, {use(node.in[1])});
    return put(with_sign ? Form::VSshl : Form::VUshl, size, result, {value, counts});
  }
  if (node.op == Op::Shl) return put(Form::VShl, size, result, {value}, count);
  if (node.op == Op::Shr)
    return put(with_sign ? Form::VSshr : Form::VUshr, size, result, {value}, count);
  const int left = node.op == Op::Rotl ? count : 8 * size - count;
  put(Form::VSri, size, result, {step(Form::VShl, size, {value}, left), value}, 8 * size - left);
}

void Selector::select_population(const Node& node, VReg result) {
  const int size = node.type.lane_bytes();
  const auto form_for = [](int bytes) { return bytes == 1 ? Form::VCnt : Form::VUaddlp; };
  VReg counts = use(node.in[0]);
  for (int bytes = 1; bytes < size; bytes *= 2) counts = step(form_for(bytes), bytes, {counts});
  put(form_for(size), size, result, {counts});
}

/// Arithmetic only ever gives a quiet NaN.
bool Selector::is_never_signalling(Ref ref, int depth) const {
  const Node& node = source(ref);
  if (node.type.kind != type_of(ref).kind || depth == 0) return false;
  const auto operand = [&](int position) {
    return is_never_signalling(node.in[position], depth - 1);
  };
  switch (node.op) {
    case Op::Constant: return canonical_bits(node.type.kind, node.imm) == known(root(ref));
    case Op::Neg:
    case Op::Abs: return operand(0);
    case Op::Concat: return operand(0) && operand(1);
    case Op::Select: return operand(1) && operand(2);
    case Op::Fma:
    case Op::Convert: return true;
    default: return !low::is_comparison(node.op) && lane_form(node.op, node.type) != Form::None;
  }
}

/// `fmaxnm` prefers a number to a quiet NaN, and of two quiet NaNs it gives the first.
void Selector::select_canonical(const Node& node, VReg result) {
  constexpr int kDeepestOrigin = 4;
  const Type type = node.type;
  const int size = type.lane_bytes();
  const VReg nan = constant(type, low::repeated(nan_bits(type.kind), size));
  const VReg value = use(node.in[0]);
  if (is_never_signalling(node.in[0], kDeepestOrigin))
    return put(type.lanes == 1 ? Form::Fmaxnm : Form::VFmaxnm, size, result, {nan, value});
  put_blend(result, step(Form::VFcmeq, size, {value, value}), value, nan);
}

void Selector::select_lanes(const Node& node, VReg result) {
  if (low::is_bitwise(node.op)) return select_bitwise(node, result);
  if (low::is_shift(node.op)) return select_lane_shift(node, result);
  if (low::is_comparison(node.op)) return select_comparison(node, result);
  if (node.op == Op::Popcount) return select_population(node, result);
  if (node.op == Op::Canonical) return select_canonical(node, result);
  if (select_product(node, result)) return;
  const Type type = node.type;
  const VReg a = use(node.in[0]);
  const VReg b = use(node.in[1]);
  if (node.op == Op::Copysign)
    return put_blend(result, constant(type, low::repeated(type.sign_bit(), type.lane_bytes())), b,
                     a);
  if (node.op != Op::LookupBytes)
    return put(lane_form(node.op, type), type.lane_bytes(), result, {a, b});
  if (node.in[2]) return put(Form::VTbx, 1, result, {use(node.in[2]), b, a});
  put(Form::VTbl, 1, result, {b, a});
}

Selector::Half Selector::half_of(Ref ref) const {
  const Node& part = source(ref);
  if (part.op == Op::Extract && part.imm * part.type.lane_bytes() == 8 && is_local(ref))
    return {part.in[0], true};
  return {ref};
}

/// Between integers and floats, the conversion itself is done on the wider lanes.
void Selector::select_lane_conversion(const Node& node, VReg result) {
  const Type from = type_of(node.in[0]);
  const Type to = node.type;
  const int size = std::max(from.lane_bytes(), to.lane_bytes());
  const bool keeps_class = is_float(from.kind) == is_float(to.kind);
  const Form convert = is_float(to.kind) ? next_if(is_unsigned(from.kind), Form::VScvtf)
                                         : next_if(is_unsigned(to.kind), Form::VFcvtzs);
  if (from.lane_bytes() < size) {
    const Half half = half_of(node.in[0]);
    const Form extend = is_signed(from.kind) ? Form::VSxtl : Form::VUxtl;
    const Form widen = next_if(half.is_high, is_float(from.kind) ? Form::VFcvtl : extend);
    if (keeps_class) return put(widen, size, result, {use(half.whole)});
    return put(convert, size, result, {step(widen, size, {use(half.whole)})});
  }
  const VReg value = use(node.in[0]);
  if (to.lane_bytes() == size) return put(convert, size, result, {value});
  if (keeps_class) return put(is_float(to.kind) ? Form::VFcvtn : Form::VXtn, size, result, {value});
  put(is_signed(to.kind) ? Form::VSqxtn : Form::VUqxtn, size, result,
      {step(convert, size, {value})});
}

/// The instructions that give integers saturate and take NaN to 0, just as the language does.
void Selector::select_conversion(const Node& node, VReg result) {
  const Type from = type_of(node.in[0]);
  const Type to = node.type;
  if (!to.is_scalar()) return select_lane_conversion(node, result);
  if (from.is_general() && to.is_general()) return select_extension(node, result);
  const VReg value = use(node.in[0]);
  if (from.is_real() && to.is_real())
    return put(to.bytes() == 8 ? Form::FcvtUp : Form::FcvtDown, 8, result, {value});
  const Type integer = to.is_real() ? from : to;
  const Form first = (to.is_real() ? Form::ScvtfW : Form::FcvtzsW) + (integer.bytes() == 8 ? 2 : 0);
  put(next_if(is_unsigned(integer.kind), first), (to.is_real() ? to : from).bytes(), result,
      {value});
}

}  // namespace kera::arm64
