// Arithmetic, bit operations and conversions in the vector registers.
#include <algorithm>

#include "graph/float_format.h"
#include "x86/selector.h"
#include "x86/support.h"

namespace kera::x86 {
namespace {

namespace low = machine::low;
using Second = machine::Query::Second;

bool commutes(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::Min || op == Op::Max || op == Op::MulHi ||
         op == Op::MulLow32 || op == Op::PairProducts;
}

/// The mode, and the bit that keeps it from reporting an inexact result.
int rounding_control(Op op) {
  return 8 | (op == Op::Floor ? 1 : op == Op::Ceil ? 2 : op == Op::Trunc ? 3 : 0);
}

}  // namespace

Instr Selector::make_fused(const Node& node, VReg result, Ref merged) {
  constexpr int kFormsOfOneSign = 12;
  std::array<Ref, 3> in{node.in[2], node.in[0], node.in[1]};
  int signs = 0;
  for (int i = 0; i < 3; ++i) {
    if (source(in[i]).op != Op::Neg || source(in[i]).type.kind != node.type.kind) continue;
    in[i] = source(in[i]).in[0];
    signs ^= i == 0 ? 1 : 2;
  }
  Instr instr = make(lane_form(Op::Fma, node.type, isa_) + signs * kFormsOfOneSign,
                     size_of(node.type), result, {in[0], in[1], in[2]}, 0, Pattern::Fused);
  for (int i = 0; merged && i < 3; ++i) {
    if (root(in[i]) != root(merged)) instr.tied &= ~(1 << i);
  }
  return instr;
}

/// An operation that is one instruction, whose lanes a mask could govern.
std::optional<Instr> Selector::make_arithmetic(const Node& node, VReg result) {
  const int size = size_of(node.type);
  const Ref a = node.in[0];
  const Ref b = node.in[1];
  if (low::is_shift(node.op)) {
    const bool is_known = node_at(b).op == Op::Constant;
    const Form form =
        shift_form(node.op, node.type.kind, is_known ? Second::Constant : Second::Varying, isa_);
    if (form == Form::None) return std::nullopt;
    return is_known ? make(form, size, result, {a}, static_cast<int>(node_at(b).imm))
                    : make(form, size, result, {a, b});
  }
  if (low::is_comparison(node.op) || node.op == Op::Fma || node.op == Op::Lookup ||
      node.op == Op::LookupPair) {
    return std::nullopt;
  }
  const Form form = lane_form(node.op, node.type, isa_);
  if (form == Form::None) return std::nullopt;
  if (b)
    return make(form, size, result, {a, b}, 0,
                commutes(node.op) ? Pattern::Commutative : Pattern::Plain);
  const Pattern pattern = info(form).has_field('v') ? Pattern::Merging : Pattern::Plain;
  return make(form, size, result, {a}, rounding_control(node.op), pattern);
}

/// By a count that is the same in every lane, where there is no shift by one for each.
void Selector::select_lane_shift(const Node& node, VReg result) {
  const Type lane = Type::vector(ScalarKind::U64, 1);
  const VReg count = step(Form::MovzxByte, 4, low::kU64, {node_at(node.in[1]).in[0]});
  const Form form = shift_form(node.op, node.type.kind, Second::SameInEveryLane, isa_);
  emit(make(form, size_of(node.type), result, {node.in[0], step(Form::Movd, 16, lane, {count})}));
}

std::optional<int> Selector::tabulate_operation(const Node& node, int depth,
                                                TruthTable& table) const {
  const std::optional<int> a = tabulate(node.in[0], depth, table);
  const std::optional<int> b = tabulate(node.in[1], depth, table);
  if (!a || !b) return std::nullopt;
  return node.op == Op::And ? *a & *b : node.op == Op::Or ? *a | *b : *a ^ *b;
}

/// The column of a three-input truth table that a tree of bit operations gives.
std::optional<int> Selector::tabulate(Ref ref, int depth, TruthTable& table) const {
  constexpr int kColumns[] = {0xF0, 0xCC, 0xAA};
  if (known_bits(ref) == UINT64_MAX) return 0xFF;
  if (depth > 0 && low::is_bitwise(source(ref).op) && can_absorb(ref)) {
    return tabulate_operation(source(ref), depth - 1, table);
  }
  for (int i = 0; i < table.leaf_count; ++i) {
    if (root(table.leaves[i]) == root(ref)) return kColumns[i];
  }
  if (table.leaf_count == 3) return std::nullopt;
  table.leaves[table.leaf_count] = ref;
  return kColumns[table.leaf_count++];
}

void Selector::select_bitwise(const Node& node, VReg result) {
  const int size = size_of(node.type);
  for (int depth = has_masks() ? 3 : 0; depth > 0; --depth) {
    TruthTable table;
    const std::optional<int> column = tabulate_operation(node, depth, table);
    if (!column || table.leaf_count < 3) continue;
    const auto& [a, b, c] = table.leaves;
    const Form form = node.type.width() == 64 ? Form::Pternlogq : Form::Pternlogd;
    return emit(make(form, size, result, {a, b, c}, *column, Pattern::Ternary));
  }
  const int variant = (node.type.is_real() ? 0 : 2) + (node.type.width() == 64 ? 1 : 0);
  for (const int side : {0, 1}) {
    const Ref negated = node.op == Op::And ? inverted(node.in[side]) : Ref{};
    if (negated)
      return emit(make(Form::Andnps + variant, size, result, {negated, node.in[1 - side]}));
  }
  const Form form = (node.op == Op::And  ? Form::Andps
                     : node.op == Op::Or ? Form::Orps
                                         : Form::Xorps) +
                    variant;
  emit(make(form, size, result, {node.in[0], node.in[1]}, 0, Pattern::Commutative));
}

void Selector::select_lanes(const Node& node, VReg result) {
  const Type type = node.type;
  const int size = size_of(type);
  const int whole = target_info(isa_).vector_bytes;
  const Ref a = node.in[0];
  const auto lanes_of = [&](uint64_t bits) {
    return constant(type, low::repeated(bits, type.lane_bytes()));
  };
  if (const std::optional<Instr> instr = make_arithmetic(node, result)) return emit(*instr);
  if (low::is_comparison(node.op)) return emit(make_comparison(node, result, false));
  if (low::is_bitwise(node.op)) return select_bitwise(node, result);
  if (low::is_shift(node.op)) return select_lane_shift(node, result);
  switch (node.op) {
    case Op::Fma: return emit(make_fused(node, result, {}));
    case Op::Select: return select_blend(node, result);
    case Op::Neg:
      return emit(make(type.width() == 32 ? Form::Xorps : Form::Xorpd, size, result,
                       {a, lanes_of(type.sign_bit())}, 0, Pattern::Commutative));
    case Op::Canonical: {
      // For each class of input: keep the destination for a NaN, and take the input otherwise.
      constexpr uint64_t kResponses = 0x11111100;
      const VReg nan = lanes_of(nan_bits(type.kind));
      return emit(make(type.width() == 32 ? Form::Fixupimmps : Form::Fixupimmpd, size, result,
                       {nan, a, lanes_of(kResponses)}, 0, Pattern::InPlace));
    }
    case Op::DotHalves:
    case Op::DotBytes: {
      const Form form = node.op == Op::DotHalves ? Form::Pdpwssd : Form::Pdpbusd;
      return emit(make(form, size, result, {a, node.in[1], node.in[2]}, 0, Pattern::InPlace));
    }
    case Op::LookupPair:
      return emit(make_permute_pair(type, whole, result, {a, node.in[1], node.in[2]}));
    default: return emit(make(lane_form(node.op, type, isa_), whole, result, {a, node.in[1]}));
  }
}

/// Before SSE4: interleave with zeros, or with the signs.
void Selector::select_widening(const Node& node, VReg result) {
  const Type from = type_of(node.in[0]);
  const int variant = size_class(from.lane_bytes());
  const VReg value = use(node.in[0]);
  VReg high = constant(from, 0);
  if (source(node.in[0]).type.is_mask() && source(node.in[0]).type.kind == from.kind) {
    high = value;
  } else if (is_signed(from.kind)) {
    high = step(Form::Pcmpgtb + variant, 16, from, {high, value});
  }
  emit(make(Form::Punpcklbw + variant, 16, result, {value, high}));
}

/// Before AVX-512: pack within each 16 bytes, then bring the two results together.
void Selector::select_narrowing(const Node& node, VReg result) {
  constexpr int kEvenElements = 0b1000;
  const Type from = type_of(node.in[0]);
  const int size = size_of(from);
  const VReg packed = size == 32 ? fresh(from) : result;
  VReg value = use(node.in[0]);
  if (from.width() == 64) {
    emit(make(Form::Pshufd, size, packed, {value}, kEvenElements));
  } else {
    const bool is_words = from.width() == 16;
    const Type origin = source(node.in[0]).type;
    if (!origin.is_mask() || origin.kind != from.kind) {
      value =
          step(is_words ? Form::PsllwImm : Form::PslldImm, size, from, {value}, node.type.width());
      value =
          step(is_words ? Form::PsrawImm : Form::PsradImm, size, from, {value}, node.type.width());
    }
    emit(make(is_words ? Form::Packsswb : Form::Packssdw, size, packed, {value, value}));
  }
  if (size == 32) emit(make(Form::PermqImm, size, result, {packed}, kEvenElements));
}

void Selector::select_conversion(const Node& node, VReg result) {
  const Type from = type_of(node.in[0]);
  const Type to = node.type;
  if (from.is_general() && to.is_general()) return select_extension(node, result);
  const Form form = conversion_form(from, to, isa_);
  if (form == Form::None) {
    return to.width() > from.width() ? select_widening(node, result)
                                     : select_narrowing(node, result);
  }
  const int size = std::max({from.bytes(), to.bytes(), 16});
  Source input = node.in[0];
  if (from.is_real() && is_unsigned(to.kind)) {
    // NaN and negative numbers become zero.
    input =
        step(lane_form(Op::Greater, from, isa_), size_of(from), from, {input, constant(from, 0)});
  }
  emit(make(form, size, result, {input}, 0,
            info(form).has_field('v') ? Pattern::Merging : Pattern::Plain));
}

}  // namespace kera::x86
