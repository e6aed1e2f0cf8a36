#include "x86/support.h"

#include <array>

namespace kera::x86 {
namespace {

using machine::Query;
using machine::low::Op;
using machine::low::Type;
using enum Form;
using K = ScalarKind;

/// For lanes of 1, 2, 4 and 8 bytes.
using BySize = std::array<Form, 4>;
constexpr BySize kNothing{None, None, None, None};

struct Row {
  Op op;
  BySize with_sign;
  BySize without_sign;
  /// The ps form, which pd, ss and sd follow.
  Form real = None;
};

constexpr Row any_sign(Op op, BySize forms, Form real = None) { return {op, forms, forms, real}; }

constexpr Row kArithmetic[] = {
    any_sign(Op::Add, {Paddb, Paddw, Paddd, Paddq}, Addps),
    any_sign(Op::Sub, {Psubb, Psubw, Psubd, Psubq}, Subps),
    any_sign(Op::Mul, {None, Pmullw, Pmulld, Pmullq}, Mulps),
    any_sign(Op::Div, kNothing, Divps),
    any_sign(Op::Fma, kNothing, Fmadd132ps),
    any_sign(Op::Sqrt, kNothing, Sqrtps),
    any_sign(Op::Lesser, kNothing, Minps),
    any_sign(Op::Greater, kNothing, Maxps),
    any_sign(Op::Floor, kNothing, Roundps),
    any_sign(Op::Ceil, kNothing, Roundps),
    any_sign(Op::Trunc, kNothing, Roundps),
    any_sign(Op::Round, kNothing, Roundps),
    any_sign(Op::PairProducts, {None, None, Pmaddwd, None}),
    any_sign(Op::Clz, {None, None, Plzcntd, Plzcntq}),
    {Op::Abs, {Pabsb, Pabsw, Pabsd, Pabsq}, kNothing},
    {Op::Min, {Pminsb, Pminsw, Pminsd, Pminsq}, {Pminub, Pminuw, Pminud, Pminuq}},
    {Op::Max, {Pmaxsb, Pmaxsw, Pmaxsd, Pmaxsq}, {Pmaxub, Pmaxuw, Pmaxud, Pmaxuq}},
    {Op::MulHi, {None, Pmulhw, None, None}, {None, Pmulhuw, None, None}},
    {Op::MulLow32, {None, None, None, Pmuldq}, {None, None, None, Pmuludq}},
};

struct Conversion {
  K from;
  K to;
  Form packed;
  Form scalar = None;
};

constexpr Conversion kConversions[] = {
    {K::F32, K::F64, Cvtps2pd, Cvtss2sd},
    {K::F64, K::F32, Cvtpd2ps, Cvtsd2ss},
    {K::F16, K::F32, Cvtph2ps},
    {K::F32, K::F16, Cvtps2ph},
    {K::I32, K::F32, Cvtdq2ps, Cvtsi2ss},
    {K::I32, K::F64, Cvtdq2pd, Cvtsi2sd},
    {K::I64, K::F32, Cvtqq2ps, Cvtsq2ss},
    {K::I64, K::F64, Cvtqq2pd, Cvtsq2sd},
    {K::U32, K::F32, Cvtudq2ps},
    {K::U32, K::F64, Cvtudq2pd},
    {K::U64, K::F32, Cvtuqq2ps},
    {K::U64, K::F64, Cvtuqq2pd},
    {K::F32, K::I32, Cvttps2dq, Cvttss2si},
    {K::F64, K::I32, Cvttpd2dq, Cvttsd2si},
    {K::F32, K::I64, Cvttps2qq, Cvttss2sq},
    {K::F64, K::I64, Cvttpd2qq, Cvttsd2sq},
    {K::F32, K::U32, Cvttps2udq},
    {K::F64, K::U32, Cvttpd2udq},
    {K::F32, K::U64, Cvttps2uqq},
    {K::F64, K::U64, Cvttpd2uqq},
};

Form if_in(Isa isa, Form form) { return exists_in(form, isa) ? form : None; }
Form by_size(const BySize& forms, K kind) { return forms[size_class(byte_size(kind))]; }

Form comparison_form(Op op, K kind, Isa isa) {
  if (is_storage_float(kind)) return None;
  if (isa == Isa::Avx512) {
    if (is_float(kind)) return kind == K::F32 ? CmppsMask : CmppdMask;
    return (is_signed(kind) ? Pcmpb : Pcmpub) + size_class(byte_size(kind));
  }
  if (is_float(kind)) return kind == K::F32 ? Cmpps : Cmppd;
  if (op == Op::Eq) return Pcmpeqb + size_class(byte_size(kind));
  return op == Op::Lt && is_signed(kind) ? Pcmpgtb + size_class(byte_size(kind)) : None;
}

Form any_lane_form(Op op, Type type, Isa isa) {
  if (machine::low::is_comparison(op)) return comparison_form(op, type.kind, isa);
  if (op == Op::Lookup) return by_size({None, Permw, Permps, Permpd}, type.kind);
  if (op == Op::LookupPair) return by_size({None, Permi2w, Permi2ps, Permi2pd}, type.kind);
  for (const Row& row : kArithmetic) {
    if (row.op != op) continue;
    if (is_integer(type.kind)) {
      return by_size(is_signed(type.kind) ? row.with_sign : row.without_sign, type.kind);
    }
    if (!type.is_real() || row.real == None) return None;
    return row.real + ((type.kind == K::F64 ? 1 : 0) + (type.lanes == 1 ? 2 : 0));
  }
  return None;
}

Form resizing_form(K from, K to) {
  // The sign-extending form, which the zero-extending and the narrowing one follow.
  constexpr Form kWidening[3][4] = {{None, Pmovsxbw, Pmovsxbd, Pmovsxbq},
                                    {None, None, Pmovsxwd, Pmovsxwq},
                                    {None, None, None, Pmovsxdq}};
  const int source = size_class(byte_size(from));
  const int target = size_class(byte_size(to));
  if (source > target) return kWidening[target][source] + 2;
  return kWidening[source][target] + (is_signed(from) ? 0 : 1);
}

bool supports_conversion(const Query& query, Isa isa) {
  const Type from = query.from;
  const Type to = query.type;
  if (from.is_mask()) return to.is_mask() && isa == Isa::Avx512;
  if (!is_float(from.kind) && !is_float(to.kind)) {
    // The selector can always double or halve a lane.
    return to.is_scalar() || conversion_form(from, to, isa) != None ||
           from.width() == 2 * to.width() || to.width() == 2 * from.width();
  }
  // Out of range, the unsigned instructions give the highest value, which is nearly saturation.
  if (query.op == Op::Convert && is_signed(to.kind)) return false;
  return conversion_form(from, to, isa) != None;
}

bool supports_general(const Query& query, Isa isa) {
  const bool is_whole = query.from.width() >= 32 || query.from.kind == K::Bool;
  if (is_storage_float(query.from.kind)) return false;
  switch (query.op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Neg:
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::DivideUnchecked: return true;
    case Op::MulHi: return query.from.width() == 64;
    case Op::Clz:
    case Op::Ctz:
    case Op::Popcount: return is_whole && isa != Isa::Sse2;
    default:
      return is_whole &&
             (machine::low::is_shift(query.op) || machine::low::is_comparison(query.op));
  }
}

bool supports_access(const Query& query, Isa isa) {
  const bool has_wide_lanes = query.type.width() >= 32;
  if (query.op == Op::Gather) return has_wide_lanes && isa != Isa::Sse2;
  if (query.op == Op::Scatter) return has_wide_lanes && isa == Isa::Avx512;
  if (!query.is_masked) return query.type.bytes() >= 4;
  return isa == Isa::Avx512 || (isa == Isa::Avx2 && has_wide_lanes);
}

bool supports(const Query& query, Processor processor) {
  const Isa isa = processor.isa;
  const Type type = query.type;
  switch (query.op) {
    case Op::Load:
    case Op::Store:
    case Op::Gather:
    case Op::Scatter: return supports_access(query, isa);
    case Op::Convert:
    case Op::ConvertOrLowest: return supports_conversion(query, isa);
    case Op::Select: return type.is_scalar() ? type.is_general() : isa != Isa::Sse2;
    case Op::Splat: return !type.is_mask();
    case Op::Interleave: return type.bytes() <= 16 || (isa == Isa::Avx512 && type.width() > 8);
    case Op::Canonical: return isa == Isa::Avx512 && type.is_real() && !type.is_scalar();
    case Op::DotHalves:
    case Op::DotBytes: return processor.has_vnni;
    case Op::AlternateBlocks:
    case Op::InterleaveBlocks:
    case Op::AnyLane:
    case Op::MaskBits:
    case Op::MaskFromBits:
    case Op::LowBits: return true;
    default: break;
  }
  if (query.from.is_general()) return supports_general(query, isa);
  if (query.op == Op::Neg) return type.is_real();
  if (machine::low::is_bitwise(query.op)) return !type.is_scalar();
  if (machine::low::is_shift(query.op)) {
    return shift_form(query.op, type.kind, query.second, isa) != None;
  }
  // The flags cannot say "equal and ordered" in one condition.
  if (type == machine::low::kBool) return query.op == Op::Lt || query.op == Op::Le;
  return lane_form(query.op, type.is_mask() ? query.from : type, isa) != None;
}

}  // namespace

Form lane_form(Op op, Type type, Isa isa) { return if_in(isa, any_lane_form(op, type, isa)); }

Form shift_form(Op op, K kind, Query::Second count, Isa isa) {
  const bool is_constant = count == Query::Second::Constant;
  if (op == Op::Rotl || op == Op::Rotr) {
    if (bit_width(kind) < 32) return None;
    const int variant = (op == Op::Rotr ? 2 : 0) + (bit_width(kind) == 64 ? 1 : 0);
    return if_in(isa, (is_constant ? ProldImm : Prolvd) + variant);
  }
  if (bit_width(kind) < 16) return None;
  const Form first = op == Op::Shl ? PsllwImm : is_signed(kind) ? PsrawImm : PsrlwImm;
  const Form by_immediate = first + 3 * (size_class(byte_size(kind)) - 1);
  if (is_constant) return if_in(isa, by_immediate);
  if (exists_in(by_immediate + 2, isa)) return by_immediate + 2;
  return count == Query::Second::SameInEveryLane ? if_in(isa, by_immediate + 1) : None;
}

Form conversion_form(Type from, Type to, Isa isa) {
  if (is_integer(from.kind) && is_integer(to.kind))
    return if_in(isa, resizing_form(from.kind, to.kind));
  for (const Conversion& row : kConversions) {
    if (row.from == from.kind && row.to == to.kind) {
      return if_in(isa, to.is_scalar() ? row.scalar : row.packed);
    }
  }
  return None;
}

machine::Capabilities capabilities(Processor processor) {
  const bool is_avx512 = processor.isa == Isa::Avx512;
  return {.vector_bytes = target_info(processor).vector_bytes,
          .has_mask_registers = is_avx512,
          .has_ternary_logic = is_avx512,
          .largest_scale = 8,
          .supports = [processor](const Query& query) { return supports(query, processor); }};
}

}  // namespace kera::x86
