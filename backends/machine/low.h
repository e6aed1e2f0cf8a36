// The low IR, which the legaliser gives to instruction selection: SSA in basic blocks, where every
// value fits one register and the target has said that it supports every operation.
//
// A value that is narrower than its register lies in the low part, and the rest is arbitrary. The
// one exception is a scalar bool, which is 0 or 1 as a 32-bit integer.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/id.h"
#include "base/scalar.h"
#include "machine/flow.h"

namespace kera::machine::low {

enum class Op : uint8_t {
#define KERA_SCALAR_OP(name, number, arity) name = (number),
#include "graph/scalar_ops.def"
#undef KERA_SCALAR_OP
#define KERA_LOW_OP(name) name,
#include "machine/low.def"
#undef KERA_LOW_OP
};

constexpr bool is_comparison(Op op) { return op >= Op::Eq && op <= Op::Ge; }
constexpr bool is_bitwise(Op op) { return op >= Op::And && op <= Op::Xor; }
constexpr bool is_shift(Op op) { return op >= Op::Shl && op <= Op::Rotr; }
constexpr bool is_floating(Op op) { return op >= Op::Constant && op <= Op::FunctionAddress; }
constexpr bool has_effect(Op op) { return op >= Op::Store && op <= Op::CallIndirect; }
constexpr bool may_write(Op op) { return has_effect(op) && op != Op::Prefetch; }

constexpr ScalarKind integer_kind(int bytes, bool with_sign) {
  const int step = bytes == 8 ? 3 : bytes / 2;
  return static_cast<ScalarKind>(static_cast<int>(with_sign ? ScalarKind::I8 : ScalarKind::U8) +
                                 step);
}

struct Type {
  /// A vector may have one lane. A mask's kind is the signed integer as wide as the lanes that it
  /// governs, which on a target without mask registers is also how it is held.
  enum class Form : uint8_t { Scalar, Vector, Mask };

  ScalarKind kind = ScalarKind::I64;
  uint8_t lanes = 1;
  Form form = Form::Scalar;

  static constexpr Type vector(ScalarKind kind, int lanes) {
    return {kind, static_cast<uint8_t>(lanes), Form::Vector};
  }
  static constexpr Type mask(int lane_bytes, int lanes) {
    return {integer_kind(lane_bytes, true), static_cast<uint8_t>(lanes), Form::Mask};
  }

  constexpr bool is_scalar() const { return form == Form::Scalar; }
  constexpr bool is_mask() const { return form == Form::Mask; }
  /// A float that has arithmetic.
  constexpr bool is_real() const { return kind >= ScalarKind::F32; }
  constexpr bool is_general() const { return is_scalar() && !is_real(); }
  constexpr int lane_bytes() const { return byte_size(kind); }
  constexpr int width() const { return bit_width(kind); }
  constexpr int bytes() const { return lanes * lane_bytes(); }
  constexpr Bits ones() const {
    return kind == ScalarKind::Bool ? 1 : truncate_bits(kind, ~Bits{});
  }
  constexpr Bits sign_bit() const { return Bits{1} << (width() - 1); }

  constexpr Type with_kind(ScalarKind other) const {
    return {other, lanes, is_scalar() ? Form::Scalar : Form::Vector};
  }
  constexpr Type with_lanes(int count) const { return {kind, static_cast<uint8_t>(count), form}; }
  /// What comparing two of these gives.
  constexpr Type condition() const {
    return is_scalar() ? Type{ScalarKind::Bool} : mask(lane_bytes(), lanes);
  }
  bool operator==(const Type&) const = default;
};

inline constexpr Type kBool{ScalarKind::Bool};
inline constexpr Type kI64{ScalarKind::I64};
inline constexpr Type kU64{ScalarKind::U64};

/// A lane's bits, repeated to fill 64.
constexpr uint64_t repeated(Bits bits, int lane_bytes) {
  for (int filled = 8 * lane_bytes; filled < 64; filled *= 2) bits |= bits << filled;
  return bits;
}

using Ref = Id<struct NodeTag>;

/// The operands of a memory access.
inline constexpr int kBase = 0, kIndex = 1, kMask = 2, kStored = 3;
inline constexpr int kCallTarget = 6;

struct Node {
  Op op{};
  Type type;
  uint8_t scale = 1;
  std::array<Ref, kCallTarget + 1> in;
  uint32_t block = 0;
  int64_t imm = 0;
};

struct Block {
  std::vector<Ref> params;
  std::vector<Ref> nodes;
  /// The condition of a branch, or what is returned.
  Ref operand;
  /// For the parameters of each successor.
  std::array<std::vector<Ref>, 2> arguments;
};

struct Function {
  Flow flow;
  std::vector<Block> blocks;
  /// A node comes after its operands.
  std::vector<Node> nodes;
  std::vector<std::string> tables;
  int64_t frame_bytes = 0;
  int64_t param_count = 0;

  const Node& operator[](Ref ref) const { return nodes[ref.index]; }
};

/// Drops the nodes and block parameters that no effect or branch needs.
void remove_dead_code(Function& function);

}  // namespace kera::machine::low
