// The lowering IR: SSA in nested blocks, used from specialisation down to the back ends.
// Each stage removes operations and none adds control flow that is not structured.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/id.h"
#include "base/scalar.h"
#include "graph/op.h"

namespace kera::ir {

enum class Op : uint8_t {
#define KERA_SCALAR_OP(name, number, arity) name = (number),
#include "graph/scalar_ops.def"
#undef KERA_SCALAR_OP
#define KERA_IR_OP(name) name,
#include "ir/ops.def"
#undef KERA_IR_OP
};

constexpr bool is_scalar_op(Op op) { return op <= Op::Convert; }
/// Scalar operations have the same numbers in the graph.
constexpr kera::Op graph_op(Op op) { return static_cast<kera::Op>(op); }
std::string_view name_of(Op op);

inline constexpr int kMaxLanes = 64;

struct Type {
  enum class Form : uint8_t { Number, Pointer, Tensor };

  Form form = Form::Number;
  ScalarKind kind = ScalarKind::I64;
  /// A power of two up to kMaxLanes, whatever the target's registers hold. A vector of bool is a
  /// mask. Pointers and tensors have one lane.
  uint8_t lanes = 1;
  uint8_t rank = 0;

  static constexpr Type of(ScalarKind kind, int lanes = 1) {
    return {Form::Number, kind, static_cast<uint8_t>(lanes)};
  }
  static constexpr Type pointer() { return {Form::Pointer}; }
  static constexpr Type tensor(ScalarKind kind, size_t rank) {
    return {rank == 0 ? Form::Number : Form::Tensor, kind, 1, static_cast<uint8_t>(rank)};
  }
  constexpr bool is_vector() const { return lanes > 1; }
  constexpr bool is_pointer() const { return form == Form::Pointer; }
  constexpr bool is_tensor() const { return form == Form::Tensor; }
  constexpr Type with_lanes(int count) const { return {form, kind, static_cast<uint8_t>(count)}; }
  bool operator==(const Type&) const = default;
};

inline constexpr Type kIndex = Type::of(ScalarKind::I64);
inline constexpr Type kBool = Type::of(ScalarKind::Bool);

using Value = Id<struct ValueTag>;
using Values = std::vector<Value>;

/// No instruction defines a constant, so it can be used anywhere. A vector constant has `bits` in
/// every lane.
struct ValueInfo {
  Type type;
  bool is_constant = false;
  Bits bits = 0;
};

/// Of an If's first block. An unlikely one is kept out of line and pays for its own spills.
enum class Likelihood : uint8_t { Even, Unlikely };

struct Instr;

/// May use any value defined before it in an enclosing block.
struct Block {
  Values params;
  std::vector<Instr> body;
  Values yields;
};

struct Instr {
  Op op{};
  Values operands;
  Values results;
  std::vector<Block> blocks;
  int64_t imm = 0;
  std::vector<int64_t> ints;

  Value result() const { return results.front(); }
};

/// A kernel function takes at most six i64 or pointers, follows the platform's C convention, and
/// yields one i64.
struct Function {
  std::string name;
  std::vector<ValueInfo> values;
  Block body;

  const ValueInfo& operator[](Value value) const { return values[value.index]; }
  Type type(Value value) const { return values[value.index].type; }
  Value add_value(Type type) {
    values.push_back({type});
    return Value(values.size() - 1);
  }
  Value add_constant(Type type, Bits bits) {
    values.push_back({type, true, bits});
    return Value(values.size() - 1);
  }
};

struct Program {
  /// The first is the entry.
  std::vector<Function> functions;
  std::vector<std::string> data;
};

std::string to_string(Type type);
std::string to_string(const Function& function);
std::string to_string(const Program& program);

}  // namespace kera::ir
