// Operations that move data without changing it: memory accesses and shuffles.
#include <algorithm>
#include <bit>
#include <string>

#include "x86/selector.h"
#include "x86/support.h"

namespace kera::x86 {
namespace {

namespace low = machine::low;

/// Each form that stores follows the one that loads.
Form plain_vector_load(Type type) {
  return type.bytes() == 4 ? Form::Movss : type.bytes() == 8 ? Form::Movsd : Form::Movups;
}

constexpr Type kXmm = Type::vector(ScalarKind::U8, 16);

}  // namespace

void Selector::select_load(const Node& node, VReg result) {
  const Type type = node.type;
  const Ref mask = node.in[low::kMask];
  const int variant = size_class(type.lane_bytes());
  Form form = plain_vector_load(type);
  if (type.is_general()) form = type.bytes() >= 4 ? Form::Mov : Form::MovzxByte + variant;
  if (mask) form = has_masks() ? Form::Movdqu8 + variant : Form::Maskmovps + (variant - 2);
  Instr instr = make(form, size_of(type), result, {});
  if (mask) {
    instr.in[has_masks() ? Instr::kMask : 0] =
        type.bytes() < 16 ? exact_mask(mask, type) : use(mask);
    instr.modifiers = has_masks() ? kZeroes : 0;
  }
  set_address(instr, mask && !has_masks() ? 1 : 0, node);
  emit(instr);
}

void Selector::select_store(const Node& node) {
  const Type type = node.type;
  const Ref mask = node.in[low::kMask];
  const Ref value = node.in[low::kStored];
  const int variant = size_class(type.lane_bytes());
  Form form = plain_vector_load(type) + 1;
  if (type.is_general()) form = type.bytes() >= 4 ? Form::Store : Form::StoreByte + variant;
  if (mask)
    form = has_masks() ? Form::Movdqu8Store + variant : Form::MaskmovpsStore + (variant - 2);
  const std::optional<int32_t> imm =
      form == Form::Store ? immediate(value, type.bytes()) : std::nullopt;
  Instr instr = make(imm ? Form::MovImm : form, size_of(type), {}, {}, imm.value_or(0));
  if (!imm) instr.in[mask && !has_masks() ? 2 : 1] = use(value);
  if (mask) {
    instr.in[has_masks() ? Instr::kMask : 1] =
        type.bytes() < 16 ? exact_mask(mask, type) : use(mask);
  }
  set_address(instr, 0, node);
  emit(instr);
}

void Selector::select_indexed(const Node& node, VReg result) {
  const Type indices = type_of(node.in[low::kIndex]);
  const Ref mask = node.in[low::kMask];
  const int bytes = std::max(node.type.bytes(), indices.bytes());
  const int variant = (indices.width() == 64 ? 2 : 0) + (node.type.width() == 64 ? 1 : 0);
  const Form first = !result       ? Form::Scatterdps
                     : has_masks() ? Form::GatherdpsMasked
                                   : Form::Gatherdps;
  Instr instr = make(first + variant, std::max(bytes, 16), result, {}, 0, Pattern::Indexed);
  instr.in[1] = use(node.in[low::kStored]);
  instr.in[Instr::kMask] = bytes < 16 ? exact_mask(mask, node.type) : use(mask);
  instr.temporary = fresh(node.type.condition());
  instr.is_early = true;
  set_address(instr, 0, node);
  emit(instr);
}

/// Between a general and a vector register.
void Selector::select_bitcast(const Node& node, VReg result) {
  const int variant = node.type.bytes() == 8 ? 1 : 0;
  const Ref value = node.in[0];
  if (can_absorb_load(value) && !source(value).in[low::kMask] && node.type.bytes() >= 4) {
    Node load = source(value);
    load.type = node.type;
    return select_load(load, result);
  }
  emit(make((node.type.is_general() ? Form::MovdOut : Form::Movd) + variant, 16, result, {value}));
}

void Selector::select_splat(const Node& node, VReg result) {
  const Type type = node.type;
  const int variant = size_class(type.lane_bytes());
  const Ref scalar = node.in[0];
  Source lane = scalar;
  const bool is_loaded =
      isa_ != Isa::Sse2 && can_absorb_load(scalar) && !source(scalar).in[low::kMask];
  if (type_of(scalar).is_general() && !is_loaded) {
    if (has_masks())
      return emit(make(Form::PbroadcastbGeneral + variant, size_of(type), result, {scalar}));
    lane = step(variant == 3 ? Form::Movq : Form::Movd, 16, kXmm, {scalar});
  }
  if (isa_ != Isa::Sse2)
    return emit(make(Form::Pbroadcastb + variant, size_of(type), result, {lane}));
  for (int doubled = variant; doubled < 2; ++doubled) {
    lane = step(Form::Punpcklbw + doubled, 16, kXmm, {lane, lane});
  }
  emit(make(Form::Pshufd, 16, result, {lane}, variant == 3 ? 0x44 : 0));
}

void Selector::select_extract(const Node& node, VReg result) {
  const int first = static_cast<int>(node.imm);
  if (node.type.is_mask() && has_masks())
    return emit(make(Form::Kshiftr, 16, result, {node.in[0]}, first));
  if (node.type.bytes() == 32) return emit(make(Form::Extract256, 64, result, {node.in[0]}, 1));
  const int block = first * node.type.lane_bytes() / 16;
  const int offset = first * node.type.lane_bytes() % 16;
  VReg value = use(node.in[0]);
  if (block > 0) {
    const VReg part = offset == 0 ? result : fresh(kXmm);
    emit(make(Form::Extract128, block == 1 ? 32 : 64, part, {value}, block));
    value = part;
  }
  if (offset == 0) return;
  if (offset % 4 != 0) return emit(make(Form::Psrldq, 16, result, {value}, offset));
  emit(make(Form::Pshufd, 16, result, {value}, offset == 8 ? 0xEE : 0x55 * offset / 4));
}

void Selector::select_mask_concat(const Node& node, VReg result) {
  const Type half = type_of(node.in[0]);
  if (half.lanes >= 8) {
    return emit(
        make(Form::Kunpckbw + size_class(half.lanes / 8), 16, result, {node.in[1], node.in[0]}));
  }
  const VReg low_part = exact_mask(node.in[0], half);
  const VReg high_part = step(Form::Kshiftl, 16, half, {node.in[1]}, half.lanes);
  emit(make(Form::Kor, 16, result, {low_part, high_part}));
}

void Selector::select_concat(const Node& node, VReg result) {
  if (node.type.is_mask() && has_masks()) return select_mask_concat(node, result);
  const int half = node.type.bytes() / 2;
  const Ref low_part = node.in[0];
  const Ref high_part = node.in[1];
  if (half < 16)
    return emit(make(Form::Punpcklbw + size_class(half), 16, result, {low_part, high_part}));
  const auto is_high_half = [&](Ref ref) { return source(ref).op == Op::Extract; };
  if (isa_ == Isa::Avx2 && is_high_half(low_part) && is_high_half(high_part)) {
    return emit(
        make(Form::Perm2f128, 32, result, {source(low_part).in[0], source(high_part).in[0]}, 0x31));
  }
  emit(make(half == 16 ? Form::Insert128 : Form::Insert256, 2 * half, result, {low_part, high_part},
            1));
}

Instr Selector::make_permute_pair(Type type, int size, VReg result, Sources sources) {
  Instr instr =
      make(lane_form(Op::LookupPair, type, isa_), size, result, sources, 0, Pattern::PermutePair);
  instr.tied = 0b011;
  return instr;
}

void Selector::select_interleave(const Node& node, VReg result) {
  const Type type = node.type;
  const int size = size_of(type);
  const int variant = size_class(type.lane_bytes());
  const Ref a = node.in[0];
  const Ref b = node.in[1];
  if (node.op == Op::AlternateBlocks)
    return emit(make(Form::Shuff32x4, size, result, {a, b}, node.imm == 0 ? 0x88 : 0xDD));
  if (node.op == Op::Interleave && size > 16) {
    std::string indices(size, '\0');
    for (int lane = 0; lane < type.lanes; ++lane) {
      indices[static_cast<size_t>(lane) * type.lane_bytes()] =
          static_cast<char>(lane / 2 + node.imm * type.lanes / 2 + (lane % 2) * type.lanes);
    }
    return emit(make_permute_pair(type, size, result, {table(type, indices), a, b}));
  }
  if (node.imm == 0) return emit(make(Form::Punpcklbw + variant, size, result, {a, b}));
  if (type.bytes() >= 16) return emit(make(Form::Punpckhbw + variant, size, result, {a, b}));
  const VReg both = step(Form::Punpcklbw + variant, 16, kXmm, {a, b});
  emit(make(Form::Psrldq, 16, result, {both}, type.bytes()));
}

}  // namespace kera::x86
