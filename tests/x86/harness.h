// What the back end's tests share: a way to write kernels, to say what they mean, and to run them.
#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "ir/ir.h"
#include "x86/x86.h"

namespace kera::x86::testing {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;
using Random = std::mt19937_64;

/// Writes one function, whose parameters are a pointer and an i64.
class KernelWriter {
 public:
  using Body = std::function<Values(const Values&)>;

  KernelWriter();
  Value memory() const { return function_.body.params[0]; }
  Value argument() const { return function_.body.params[1]; }
  Type type(Value value) const { return function_.type(value); }

  Value constant(Type type, Bits bits) { return function_.add_constant(type, bits); }
  Value index(int64_t value) { return constant(ir::kIndex, value); }
  Value op(Op op, Type type, Values operands, int64_t imm = 0);
  /// The result has the first operand's type, or is a bool of as many lanes.
  Value op(Op op, Values operands);
  void effect(Op op, Values operands, int64_t imm = 0);
  ir::Block block(const std::vector<Type>& params, const Body& body);
  Values nested(Op op, Values operands, const std::vector<Type>& results,
                std::vector<ir::Block> blocks, int64_t imm = 0);
  /// The body takes the index, then the carried values.
  Values loop(Value begin, Value end, int64_t step, const Values& carried, const Body& body);
  std::vector<Type> types(const Values& values) const;
  ir::Function finish(Value result);

 private:
  ir::Function function_;
  std::vector<ir::Instr> current_;
};

/// Zeroed bytes between two pages that fault.
class GuardedMemory {
 public:
  explicit GuardedMemory(size_t least_bytes);
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  std::span<uint8_t> bytes() const { return bytes_; }

 private:
  std::span<uint8_t> bytes_;
};

Bits read_element(const uint8_t* start, ScalarKind kind, int64_t index);
void write_element(uint8_t* start, ScalarKind kind, int64_t index, Bits bits);

/// The levels that this host can run.
std::vector<Isa> host_levels();
std::string name_of(Isa isa);
std::vector<ScalarKind> all_kinds();
/// The types that a scalar operation takes, as the back end sees it.
bool takes(Op op, ScalarKind kind);
std::vector<Op> scalar_ops();
std::vector<Bits> edge_values(ScalarKind kind);
Bits random_value(ScalarKind kind, Random& random);

/// Compiles with the allocation checker on.
int64_t run(const ir::Program& program, Processor processor, uint8_t* memory, int64_t argument = 0);
/// Lane by lane, with `evaluate`.
int64_t interpret(const ir::Program& program, uint8_t* memory, int64_t argument = 0);
/// Runs both on copies of `initial`, and gives the first difference or an empty string.
std::string compare_with_meaning(const ir::Program& program, std::span<const uint8_t> initial,
                                 int64_t argument = 0);

inline constexpr size_t kRandomProgramBytes = 16384;
ir::Program random_program(Random& random);

}  // namespace kera::x86::testing
