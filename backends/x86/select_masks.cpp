// Comparisons of vectors, operations on masks, and the instructions that a mask governs.
#include <string>
#include <utility>

#include "x86/selector.h"
#include "x86/support.h"

namespace kera::x86 {
namespace {

namespace low = machine::low;

/// The same numbers serve floats and, with AVX-512, integers.
constexpr int kNegated = 4;
/// Each comparison of a conjunction waits for the one before.
constexpr int kLongestConjunction = 1;

int predicate(Op op, bool is_real, bool is_swapped) {
  if (op == Op::Eq || op == Op::Ne) return op == Op::Eq ? 0 : kNegated;
  if (!is_swapped) return op == Op::Lt ? 1 : 2;
  return (op == Op::Lt ? 6 : 5) + (is_real ? 8 : 0);
}

}  // namespace

Ref Selector::inverted(Ref ref) const {
  const Node& found = source(ref);
  return found.op == Op::Xor && known_bits(found.in[1]) == UINT64_MAX ? found.in[0] : Ref{};
}

bool Selector::absorbs_comparison(Ref ref) const {
  return low::is_comparison(source(ref).op) && can_absorb(ref);
}

Instr Selector::make_comparison(const Node& node, VReg result, bool is_inverted) {
  Ref a = node.in[0];
  Ref b = node.in[1];
  const Type type = type_of(a);
  const int size = size_of(type);
  const Form form = lane_form(node.op, type, isa_);
  const bool is_equality = node.op == Op::Eq || node.op == Op::Ne;
  const Pattern pattern = is_equality ? Pattern::Commutative : Pattern::Plain;
  if (!type.is_real() && !has_masks()) return make(form, size, result, {b, a}, 0, pattern);
  if (is_equality && !type.is_real() && type.width() >= 32 && known_bits(b) == 0 &&
      source(a).op == Op::And && can_absorb(a)) {
    const Form test = (node.op == Op::Ne) != is_inverted ? Form::Ptestmd : Form::Ptestnmd;
    return make(test + (type.width() == 64 ? 1 : 0), size, result,
                {source(a).in[0], source(a).in[1]}, 0, pattern);
  }
  const bool is_swapped = isa_ != Isa::Sse2 && prefers_memory(a);
  if (is_swapped) std::swap(a, b);
  const int imm = predicate(node.op, type.is_real(), is_swapped) ^ (is_inverted ? kNegated : 0);
  return make(form, size, result, {a, b}, imm, pattern);
}

/// Whether it is one comparison, or the conjunction of several.
bool Selector::absorbs_conjunction(Ref ref, int depth) const {
  if (absorbs_comparison(ref)) return true;
  const Node& found = source(ref);
  return depth > 0 && found.op == Op::And && can_absorb(ref) &&
         absorbs_conjunction(found.in[0], depth - 1) && absorbs_conjunction(found.in[1], depth - 1);
}

void Selector::compare_under(VReg mask, Ref conjunction, VReg result) {
  const Node& found = source(conjunction);
  if (found.op == Op::And) {
    const VReg first = fresh(found.type);
    compare_under(mask, found.in[0], first);
    return compare_under(first, found.in[1], result);
  }
  Instr instr = make_comparison(found, result, false);
  instr.in[Instr::kMask] = mask;
  emit(instr);
}

void Selector::select_mask_logic(const Node& node, VReg result) {
  const Ref a = node.in[0];
  const Ref b = node.in[1];
  if (node.op == Op::MaskFromBits) return emit(make(Form::KmovIn, 16, result, {a}));
  if (low::is_comparison(node.op)) return emit(make_comparison(node, result, false));
  if (node.op == Op::Or) return emit(make(Form::Kor, 16, result, {a, b}));
  if (node.op == Op::Xor) {
    if (known_bits(b) != UINT64_MAX) return emit(make(Form::Kxor, 16, result, {a, b}));
    return emit(absorbs_comparison(a) ? make_comparison(source(a), result, true)
                                      : make(Form::Knot, 16, result, {a}));
  }
  for (const auto& [one, other] : {std::pair{b, a}, std::pair{a, b}}) {
    if (absorbs_conjunction(one, kLongestConjunction))
      return compare_under(use(other), one, result);
    if (inverted(one)) return emit(make(Form::Kandn, 16, result, {inverted(one), other}));
  }
  emit(make(Form::Kand, 16, result, {a, b}));
}

/// Select(mask, operation, other) as that operation under the mask.
bool Selector::select_masked(const Node& node, VReg result) {
  const Node& operation = source(node.in[1]);
  const Ref other = node.in[2];
  const bool zeroes = known_bits(other) == 0;
  if (!can_absorb(node.in[1]) || operation.type.width() != node.type.width() ||
      operation.type.lanes != node.type.lanes || node.type.lanes == 1) {
    return false;
  }
  std::optional<Instr> instr;
  if (operation.op == Op::Fma) {
    // It can keep only one of its own operands.
    const auto is_other = [&](int i) {
      return root(operation.in[i]) == root(other) && source(other).op != Op::Neg;
    };
    if (!zeroes && !is_other(0) && !is_other(1) && !is_other(2)) return false;
    instr = make_fused(operation, result, zeroes ? Ref{} : other);
  } else {
    instr = make_arithmetic(operation, result);
    if (!instr) return false;
    if (!zeroes) {
      instr->in[kMerged] = use(other);
      instr->tied = 1 << kMerged;
    }
  }
  instr->in[Instr::kMask] = use(node.in[0]);
  if (zeroes) instr->modifiers |= kZeroes;
  emit(*instr);
  return true;
}

void Selector::select_blend(const Node& node, VReg result) {
  const int size = size_of(node.type);
  const int variant = size_class(node.type.lane_bytes());
  if (!has_masks()) {
    const Form form = node.type.is_real() ? Form::Blendvps : Form::Pblendvb;
    return emit(make(form, size, result, {node.in[2], node.in[1], node.in[0]}));
  }
  if (select_masked(node, result)) return;
  const bool zeroes = known_bits(node.in[2]) == 0;
  Instr instr = zeroes ? make(Form::Movdqu8 + variant, size, result, {node.in[1]})
                       : make(Form::Pblendmb + variant, size, result, {node.in[2], node.in[1]});
  instr.in[Instr::kMask] = use(node.in[0]);
  if (zeroes) instr.modifiers |= kZeroes;
  emit(instr);
}

/// The mask, if any, of an access to less than a register, with the lanes beyond it turned off.
VReg Selector::exact_mask(Ref mask, Type type) {
  const Type mask_type = type.condition();
  const VReg lanes = has_masks() ? constant(mask_type, (1 << type.lanes) - 1)
                                 : table(mask_type, std::string(type.bytes(), '\xFF'));
  return mask ? step(has_masks() ? Form::Kand : Form::Andd, 16, mask_type, {mask, lanes}) : lanes;
}

}  // namespace kera::x86
