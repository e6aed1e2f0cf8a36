// Conditions: the flags for a scalar, and for a vector a mask with all ones in each true lane.
#include <algorithm>
#include <utility>

#include "arm64/selector.h"
#include "arm64/support.h"

namespace kera::arm64 {
namespace {

namespace low = machine::low;

Instr testing(Instr instr, uint8_t condition) {
  instr.pattern = static_cast<uint8_t>(Pattern::Compare);
  instr.condition = condition;
  return instr;
}

/// With `is_reversed`, for a comparison of the second operand with the first.
Condition condition_for(Op op, ScalarKind kind, bool is_reversed) {
  if (op == Op::Eq || op == Op::Ne) return op == Op::Eq ? Equal : NotEqual;
  const bool is_strict = op == Op::Lt;
  if (is_reversed && is_unsigned(kind)) return is_strict ? Higher : HigherOrSame;
  if (is_reversed) return is_strict ? Greater : GreaterOrEqual;
  if (is_signed(kind)) return is_strict ? Less : LessOrEqual;
  return !is_strict ? LowerOrSame : is_float(kind) ? Minus : Lower;
}

}  // namespace

Instr Selector::test_for(Ref condition) {
  const Node& node = source(condition);
  if (is_local(condition) && node.op == Op::Xor && known(node.in[1]) == 1) {
    const Instr opposite = test_for(node.in[0]);
    return testing(opposite, opposite.condition ^ 1);
  }
  const bool is_compared = low::is_comparison(node.op) && is_local(condition);
  if (is_compared || (node.op == Op::AnyLane && can_absorb(condition))) return flags_of(node);
  return testing(make(Form::CmpImm, 4, {}, {use(condition)}), NotEqual);
}

Instr Selector::flags_of(const Node& condition) {
  if (condition.op == Op::AnyLane) return flags_for_any_lane(condition.in[0]);
  const Type type = type_of(condition.in[0]);
  const bool is_reversed = known(condition.in[0]).has_value();
  const Ref a = condition.in[is_reversed ? 1 : 0];
  const Ref b = condition.in[is_reversed ? 0 : 1];
  const Condition holds = condition_for(condition.op, type.kind, is_reversed);
  if (!type.is_real()) return testing(compare_integers(a, b, holds <= NotEqual), holds);
  if (known(b) == 0) return testing(make(Form::FcmpZero, type.bytes(), {}, {use(a)}), holds);
  return testing(make(Form::Fcmp, type.bytes(), {}, {use(a), use(b)}), holds);
}

Instr Selector::compare_integers(Ref a, Ref b, bool is_equality) {
  const int size = std::max(type_of(a).bytes(), 4);
  const std::optional<int64_t> value = signed_constant(b);
  if (const Node* both = absorbed(a, Op::And); both != nullptr && is_equality && value == 0) {
    const std::optional<int64_t> mask = signed_constant(both->in[1]);
    if (mask && encode_bitmask(*mask, size))
      return make(Form::TstImm, size, {}, {use(both->in[0])}, *mask);
    return make(Form::Tst, size, {}, {use(both->in[0]), use(both->in[1])});
  }
  if (value && *value != INT64_MIN && is_imm12(std::abs(*value)))
    return make(*value < 0 ? Form::CmnImm : Form::CmpImm, size, {}, {use(a)}, std::abs(*value));
  return make(Form::Cmp, size, {}, {use(a), use(b)});
}

/// The mask's bytes as one integer, after a step that folds 16 into 8.
Instr Selector::flags_for_any_lane(Ref mask) {
  const Ref opposite = inverted(mask);
  const int bytes = std::min(type_of(mask).bytes(), 8);
  const bool tests_all = opposite && bytes >= 4;
  VReg lanes = use(tests_all ? opposite : mask);
  if (type_of(mask).bytes() > bytes)
    lanes = step(tests_all ? Form::VUminp : Form::VUmaxp, 1, {lanes, lanes});
  const VReg bits = general_step(next_if(bytes == 8, Form::UmovW), bytes, {lanes});
  return testing(make(tests_all ? Form::CmnImm : Form::CmpImm, std::max(bytes, 4), {}, {bits},
                      tests_all ? 1 : 0),
                 NotEqual);
}

void Selector::select_truth(const Node& condition, VReg result) {
  Instr instr = flags_of(condition);
  instr.pattern = static_cast<uint8_t>(Pattern::Set);
  instr.result = result;
  emit(instr);
}

void Selector::select_choice(const Node& node, VReg result) {
  Instr instr = test_for(node.in[0]);
  instr.pattern = static_cast<uint8_t>(Pattern::Choose);
  instr.result = result;
  instr.in[2] = use_or_zero(node.in[1]);
  instr.in[3] = use_or_zero(node.in[2]);
  emit(instr);
}

void Selector::select_comparison(const Node& node, VReg result) {
  const Ref a = node.in[0];
  const Ref b = node.in[1];
  const Type type = type_of(a);
  const int size = type.lane_bytes();
  if (node.op != Op::Ne) return put(lane_form(node.op, type), size, result, {use(b), use(a)});
  if (type.is_real() || known(b) != 0)
    return put(Form::VNot, 1, result, {step(lane_form(Op::Eq, type), size, {use(a), use(b)})});
  const Node* both = absorbed(a, Op::And);
  if (both == nullptr) return put(Form::VCmtst, size, result, {use(a), use(a)});
  put(Form::VCmtst, size, result, {use(both->in[0]), use(both->in[1])});
}

void Selector::put_blend(VReg result, VReg mask, VReg if_set, VReg if_clear) {
  Instr instr = make(Form::VBsl, 1, result, {mask, if_set, if_clear});
  instr.pattern = static_cast<uint8_t>(Pattern::Blend);
  instr.tied = 0b111;
  emit(instr);
}

void Selector::select_blend(const Node& node, VReg result) {
  const Node* unequal = absorbed(node.in[0], Op::Ne);
  if (unequal == nullptr || known(unequal->in[1]) == 0)
    return put_blend(result, use(node.in[0]), use(node.in[1]), use(node.in[2]));
  const Type type = type_of(unequal->in[0]);
  const VReg equal =
      step(lane_form(Op::Eq, type), type.lane_bytes(), {use(unequal->in[0]), use(unequal->in[1])});
  put_blend(result, equal, use(node.in[2]), use(node.in[1]));
}

/// Each byte keeps a bit of its own, and three rounds of sums bring eight together.
void Selector::select_mask_bits(const Node& node, VReg result) {
  const Ref mask = node.in[0];
  VReg bits = step(Form::VAnd, 1, {use(mask), constant(type_of(mask), 0x8040201008040201)});
  for (int round = 0; round < 3; ++round) bits = step(Form::VAddp, 1, {bits, bits});
  put(Form::UmovW, 2, result, {bits});
}

}  // namespace kera::arm64
