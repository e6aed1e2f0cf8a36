// The rules for literals, element-wise operations, tuples, enums and statements.
#include <algorithm>

#include "graph/format.h"
#include "graph/numbers.h"
#include "graph/scalar_eval.h"
#include "graph/validation/rule.h"

namespace kera::validation {
namespace {

void check_bits(ScalarKind kind, Bits bits) {
  require(truncate_bits(kind, bits) == bits && (kind != ScalarKind::Bool || bits <= 1),
          "a constant's bits do not fit its type");
  require(canonical_bits(kind, bits) == bits, "a NaN is not the canonical one");
}

ScalarKind scalar_kind(const Type& type) {
  require(type.kind == TypeKind::Scalar, "the type is not a scalar one");
  return type.scalar;
}

Fact infer_const(Rule& rule) {
  const int64_t bits = rule.node.ints[0];
  const ScalarKind kind = scalar_kind(rule.scope.types[rule.node.type]);
  check_bits(kind, static_cast<Bits>(bits));
  if (kind != ScalarKind::I64) return {rule.type};
  return {.type = rule.type, .value = rule.scope.symbols.constant(bits), .is_extent = bits >= 0};
}

Fact infer_generic_const(Rule& rule) {
  const Type& type = rule.scope.types[rule.node.type];
  require(type.kind == TypeKind::Parameter && type.bound != Bound::Any,
          "the type is not a numeric type parameter");
  const std::string& spelling = rule.node.bytes;
  require(exact_spelling(spelling, true) == spelling, "the number is not spelt canonically");
  const KindSet possible = rule.scope.generics.kinds(rule.node.type) & kIntegers;
  for (int index = 0; index < kScalarKindCount; ++index) {
    const auto kind = static_cast<ScalarKind>(index);
    if ((possible & kinds_of(type.bound) & kind_set(kind)) == 0) continue;
    require(parse_number(spelling, kind).has_value(),
            "the number does not fit every type it may have");
  }
  return {rule.type};
}

Fact infer_tensor_const(Rule& rule) {
  const TypeId element = rule.scope.types.element_of(rule.node.type);
  const ScalarKind kind = scalar_kind(rule.scope.types[element]);
  const std::string& bytes = rule.node.bytes;
  const auto width = static_cast<size_t>(byte_size(kind));
  Symbols axes;
  // Saturates just past the length, so that it cannot overflow and a later 0 still gives 0.
  unsigned __int128 size = width;
  for (const int64_t extent : rule.node.ints) {
    require(extent >= 0, "an extent is negative");
    size = std::min<unsigned __int128>(size * static_cast<uint64_t>(extent), bytes.size() + 1);
    axes.push_back(rule.scope.symbols.constant(extent));
  }
  require(size == bytes.size(), "the elements do not fill the shape");
  const bool is_new = rule.scope.scanned.insert(&rule.node).second;
  for (size_t at = 0; is_new && at < bytes.size(); at += width) {
    Bits bits = 0;
    for (size_t i = 0; i < width; ++i) bits |= Bits{static_cast<uint8_t>(bytes[at + i])} << (8 * i);
    check_bits(kind, bits);
  }
  return rule.scope.tensor({element}, axes);
}

KindSet operand_kinds(Op op) {
  if (is_elementary(op) || (op >= Op::Sqrt && op <= Op::IsNan)) return kFloats;
  if (op >= Op::Not && op <= Op::Xor) return kIntegers | kBools;
  if ((op >= Op::Shl && op <= Op::Rotr) || (op >= Op::Clz && op <= Op::MulHi)) return kIntegers;
  switch (op) {
    case Op::Eq:
    case Op::Ne: return kNumbers | kBools;
    case Op::Select: return kElements;
    case Op::ToBits:
    case Op::FromBits:
    case Op::Convert: return kScalars;
    default: return kNumbers;
  }
}

Fact reinterpreted(Rule& rule, TypeId operand) {
  using enum ScalarKind;
  const ScalarKind from = scalar_kind(rule.scope.types[operand]);
  if (rule.node.op == Op::FromBits) {
    require(from == U32 || from == U64, "the operand is neither u32 nor u64");
    return rule.scope.scalar(from == U32 ? F32 : F64);
  }
  require(is_float(from), "the operand is not a float");
  if (is_storage_float(from)) return rule.scope.scalar(U16);
  return rule.scope.scalar(from == F32 ? U32 : U64);
}

Fact result_element(Rule& rule, Fact operand) {
  const Op op = rule.node.op;
  if (is_comparison(op) || op == Op::IsNan) return rule.scope.scalar(ScalarKind::Bool);
  if (op == Op::ToBits || op == Op::FromBits) return reinterpreted(rule, operand.type);
  require(rule.scope.types[operand.type].kind != TypeKind::Function, "an operand is a function");
  if (op != Op::Convert) return operand;
  const TypeId target = rule.scope.types.element_of(rule.type);
  require(rule.scope.generics.is_within(target, kScalars & ~kBools),
          "nothing converts to this type");
  return {target};
}

Fact infer_tuple(Rule& rule) {
  Scope& scope = rule.scope;
  const Type& type = scope.types[rule.type];
  Fact result = scope.tuple(rule.operands.rest());
  if (type.kind == TypeKind::Struct) {
    scope.require_same(result.type, scope.types.tuple(type.members), "the list of fields");
    result.type = rule.type;
  }
  return result;
}

Fact infer_get(Rule& rule) {
  const Fact& whole = rule.operands.any();
  const TypeKind kind = rule.scope.types[whole.type].kind;
  require(kind == TypeKind::Tuple || kind == TypeKind::Struct, "the operand has no members");
  return rule.scope.member(whole, rule.node.ints[0]);
}

Fact infer_zero(Rule& rule) {
  require(rule.scope.types[rule.type].kind != TypeKind::Function, "no function is zero");
  Fact result = rule.operands.shaped(rule.type);
  result.is_zero = true;
  return result;
}

Fact infer_variant(Rule& rule) {
  const Fact& base = rule.operands.of_kind(TypeKind::Enum);
  require(base.is_zero, "the first operand is not a Zero");
  Fact payload = rule.scope.tuple(rule.operands.rest());
  for (Symbol& extent : payload.shape) extent = rule.scope.symbols.clamp(extent);
  rule.scope.require_same(payload, rule.scope.member(base, rule.node.ints[0]), "the payload");
  return {base.type, base.shape};
}

Fact infer_tag(Rule& rule) {
  Scope& scope = rule.scope;
  const Fact& value = rule.operands.any();
  require(scope.types[scope.types.element_of(value.type)].kind == TypeKind::Enum,
          "an operand has the wrong kind of type");
  return scope.tensor(scope.scalar(ScalarKind::U32), scope.axes(value));
}

/// `Max(n, 0)` of an i64 is the one element-wise operation whose value is followed.
Fact infer_clamp(Rule& rule) {
  Scope& scope = rule.scope;
  const Symbol value = rule.operands.integer();
  const bool is_clamp = rule.operands.integer() == scope.symbols.constant(0);
  return {.type = rule.type, .value = is_clamp ? scope.symbols.clamp(value) : Symbol()};
}

Fact infer_print(Rule& rule) {
  require(is_utf8(rule.node.bytes), "the format is not UTF-8");
  const ParsedFormat format = parse_format(rule.node.bytes);
  require(format.error.empty(), "the format is malformed");
  for (const FormatPiece& piece : format.pieces) {
    if (!piece.takes_value) continue;
    require(rule.scope.types[rule.operands.any().type].kind != TypeKind::Function,
            "a function is printed");
  }
  return {rule.scope.types.unit()};
}

Fact infer_extern(Rule& rule) {
  const TypeTable& types = rule.scope.types;
  require(is_name(rule.node.bytes), "the C function's name is malformed");
  const auto check_passable = [&](TypeId type) {
    require(!is_storage_float(scalar_kind(types[type])), "C has no storage floats");
  };
  while (rule.operands.remaining() > 0) check_passable(rule.operands.any().type);
  if (rule.type != rule.scope.types.unit()) check_passable(rule.type);
  return {rule.type};
}

Fact infer_file_effect(Rule& rule) {
  Scope& scope = rule.scope;
  rule.operands.of_kind(TypeKind::Str);
  if (rule.node.op == Op::Exists) return scope.scalar(ScalarKind::Bool);
  const bool is_load = rule.node.op == Op::Load;
  Fact value = is_load ? rule.operands.shaped(rule.type) : rule.operands.any();
  require(!scope.types.contains(value.type, TypeKind::Function), "a file holds no function");
  return is_load ? std::move(value) : Fact{scope.types.unit()};
}

}  // namespace

Fact infer_literal(Rule& rule) {
  switch (rule.node.op) {
    case Op::Const: return infer_const(rule);
    case Op::GenericConst: return infer_generic_const(rule);
    case Op::TensorConst: return infer_tensor_const(rule);
    default:
      require(is_utf8(rule.node.bytes), "the text is not UTF-8");
      return {rule.scope.types.str()};
  }
}

Fact infer_elementwise(Rule& rule) {
  Scope& scope = rule.scope;
  if (rule.node.op == Op::Max && rule.type == scope.types.scalar(ScalarKind::I64)) {
    return infer_clamp(rule);
  }
  Symbols axes;
  const auto take = [&](KindSet allowed) {
    const Fact& operand = rule.operands.elements(allowed);
    scope.broadcast(axes, scope.axes(operand));
    return scope.element(operand);
  };
  if (rule.node.op == Op::Select) take(kBools);
  const KindSet allowed = operand_kinds(rule.node.op);
  Fact first = take(allowed);
  while (rule.operands.remaining() > 0) scope.require_same(take(allowed), first, "an operand");
  return scope.tensor(result_element(rule, std::move(first)), axes);
}

Fact infer_plain(Rule& rule) {
  Scope& scope = rule.scope;
  Operands& operands = rule.operands;
  const TypeId i64 = scope.types.scalar(ScalarKind::I64);
  switch (rule.node.op) {
    case Op::ExactAdd:
    case Op::ExactSub:
    case Op::ExactMul:
    case Op::ExactDiv: {
      const Symbol left = operands.integer();
      return {.type = i64, .value = scope.symbols.combine(rule.node.op, left, operands.integer())};
    }
    case Op::Extent: return {.type = i64, .value = operands.integer(), .is_extent = true};
    case Op::Tuple: return infer_tuple(rule);
    case Op::Get: return infer_get(rule);
    case Op::Zero: return infer_zero(rule);
    case Op::Variant: return infer_variant(rule);
    case Op::Tag: return infer_tag(rule);
    case Op::Payload:
      return scope.member(scope.member(operands.of_kind(TypeKind::Enum), rule.node.ints[0]),
                          rule.node.ints[1]);
    case Op::Assert:
      operands.scalar(kBools);
      if (operands.remaining() > 0) operands.of_kind(TypeKind::Str);
      return {scope.types.unit()};
    case Op::Print: return infer_print(rule);
    case Op::Extern: return infer_extern(rule);
    case Op::Load:
    case Op::Save:
    case Op::Exists: return infer_file_effect(rule);
    case Op::Now: return {i64};
    case Op::Entropy: return scope.scalar(ScalarKind::U64);
    case Op::Order:
      while (operands.remaining() > 0) operands.any();
      return {scope.types.unit()};
    default: throw Invalid("the opcode is unknown");
  }
}

}  // namespace kera::validation
