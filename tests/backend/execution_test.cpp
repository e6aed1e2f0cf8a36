// Compiled code against the meaning of its operations, on every subject of one back end.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "../support/effort.h"
#include "backend/harness.h"
#include "graph/scalar_eval.h"

namespace kera::backend_tests {
namespace {

using enum ScalarKind;

class Execution : public ::testing::Test {
  void SetUp() override {
    if (subjects().empty()) GTEST_SKIP() << "this host cannot run the code";
  }
};

const std::vector<int> kEveryWidth{1, 2, 4, 8, 16, 32, 64};

/// One operation on columns of inputs, with a loop for each lane count.
class OperationCase {
 public:
  OperationCase(Op op, ScalarKind from, ScalarKind to, std::optional<Bits> second = {})
      : op_(op), from_(from), to_(to), second_(second), rows_(with_effort(second ? 512 : 4096)) {}

  void check(const std::vector<int>& widths) {
    std::vector<uint8_t> memory((kInputs + widths.size()) * rows_ * 8);
    fill(memory.data());
    KernelWriter out;
    for (size_t i = 0; i < widths.size(); ++i)
      write_loop(out, widths[i], kInputs + static_cast<int>(i));
    const ir::Program program{{out.finish(out.index(0))}};
    for (const Subject& subject : subjects()) {
      SCOPED_TRACE(subject.name + " " + std::string(kera::name_of(ir::graph_op(op_))) + " " +
                   std::string(kera::name_of(from_)) + " to " + std::string(kera::name_of(to_)));
      std::fill(memory.begin() + kInputs * rows_ * 8, memory.end(), 0xA5);
      subject.run(program, memory, 0);
      for (size_t i = 0; i < widths.size(); ++i)
        compare(memory.data(), kInputs + static_cast<int>(i), widths[i]);
    }
  }

 private:
  static constexpr int kInputs = 3;

  ScalarKind kind_of(int input) const { return op_ == Op::Select && input == 0 ? Bool : from_; }
  int64_t start_of(int column, ScalarKind kind) const {
    return column * rows_ * 8 / byte_size(kind);
  }
  Bits cell(const uint8_t* memory, int column, ScalarKind kind, int64_t row) const {
    return read_element(memory, kind, start_of(column, kind) + row);
  }

  /// An addend that cancels most of the product, or lies far below its last place.
  Bits hard_addend(Bits a, Bits b, Random& random) const {
    const Bits product = evaluate(kera::Op::Mul, from_, from_, a, b);
    const int fraction_bits = from_ == F32 ? 23 : 52;
    const Bits lowered = random() % 2 == 0
                             ? 0
                             : (random() % (3 * static_cast<Bits>(fraction_bits))) << fraction_bits;
    return truncate_bits(
        from_, (product - lowered + random() % 3 - 1) ^ (random() << (bit_width(from_) - 1)));
  }

  void fill(uint8_t* memory) {
    Random random(static_cast<int>(op_));
    const std::vector<Bits> edges = edge_values(from_);
    const auto count = std::ssize(edges);
    const int64_t edge_rows = second_ || arity(ir::graph_op(op_)) == 1 ? count : count * count;
    for (int64_t row = 0; row < rows_; ++row) {
      std::array<Bits, kInputs> in{edges[row % count], edges[row / count % count],
                                   edges[random() % count]};
      if (row >= edge_rows) std::ranges::generate(in, [&] { return random_value(from_, random); });
      if (op_ == Op::Fma && row % 3 == 0) in[2] = hard_addend(in[0], in[1], random);
      if (op_ == Op::Select) in[0] = random() & 1;
      in[1] = second_.value_or(in[1]);
      for (int i = 0; i < kInputs; ++i)
        write_element(memory, kind_of(i), start_of(i, kind_of(i)) + row, in[i]);
      expected_.push_back(
          canonical_bits(to_, evaluate(ir::graph_op(op_), from_, to_, in[0], in[1], in[2])));
    }
  }

  void write_loop(KernelWriter& out, int lanes, int column) const {
    out.loop(out.index(0), out.index(rows_), lanes, {}, [&](const Values& params) {
      Values operands;
      for (int i = 0; i < arity(ir::graph_op(op_)); ++i) {
        const Type type = Type::of(kind_of(i), lanes);
        operands.push_back(i == 1 && second_ ? out.constant(type, *second_)
                                             : out.op(Op::Load, type, {out.memory(), params[0]},
                                                      start_of(i, type.kind)));
      }
      if (op_ == Op::Copysign) operands[1] = out.op(Op::Canonical, {operands[1]});
      Value result = out.op(op_, Type::of(to_, lanes), operands);
      if (is_float(to_)) result = out.op(Op::Canonical, {result});
      out.effect(Op::Store, {out.memory(), params[0], result}, start_of(column, to_));
      return Values{};
    });
  }

  void compare(const uint8_t* memory, int column, int lanes) const {
    const bool divides = (op_ == Op::Div || op_ == Op::Rem) && is_integer(from_);
    for (int64_t row = 0; row < rows_; ++row) {
      const Bits actual = cell(memory, column, to_, row);
      if (actual == expected_[row] || (divides && cell(memory, 1, from_, row) == 0)) continue;
      FAIL() << lanes << " lanes: " << std::hex << cell(memory, 0, kind_of(0), row) << ", "
             << cell(memory, 1, from_, row) << ", " << cell(memory, 2, from_, row) << " gave "
             << actual << ", not " << expected_[row];
    }
  }

  Op op_;
  ScalarKind from_;
  ScalarKind to_;
  std::optional<Bits> second_;
  int64_t rows_;
  std::vector<Bits> expected_;
};

ScalarKind result_kind(Op op, ScalarKind kind) {
  return is_comparison(ir::graph_op(op)) ? Bool : kind;
}

TEST_F(Execution, EveryOperationOnEveryType) {
  for (const Op op : scalar_ops()) {
    for (const ScalarKind kind : all_kinds()) {
      if (takes(op, kind)) OperationCase(op, kind, result_kind(op, kind)).check(kEveryWidth);
    }
  }
}

TEST_F(Execution, EveryConversion) {
  for (const ScalarKind from : all_kinds()) {
    for (const ScalarKind to : all_kinds()) {
      if (to != Bool) OperationCase(Op::Convert, from, to).check(kEveryWidth);
    }
  }
}

TEST_F(Execution, ConstantSecondOperands) {
  for (const Op op : scalar_ops()) {
    for (const ScalarKind kind : all_kinds()) {
      if (!takes(op, kind) || arity(ir::graph_op(op)) != 2) continue;
      int turn = 0;
      for (const Bits constant : edge_values(kind)) {
        OperationCase(op, kind, result_kind(op, kind), constant).check({1, 2 << (turn++ % 4)});
      }
    }
  }
}

std::vector<uint8_t> random_bytes(size_t count, Random& random) {
  std::vector<uint8_t> bytes(count);
  std::ranges::generate(bytes, [&] { return static_cast<uint8_t>(random()); });
  return bytes;
}

/// Copies the last `count` elements before a guard page to the start, and the next ones back.
ir::Program tail_copy(Type type, Op load, int64_t elements, int64_t count) {
  KernelWriter out;
  const Value mask = out.op(Op::LaneMask, Type::of(Bool, type.lanes), {out.argument()});
  Value at = out.index(elements - count);
  if (load == Op::Gather) {
    const Type indices = Type::of(count % 2 == 0 ? I32 : I64, type.lanes);
    at = out.op(Op::Add, {out.op(Op::Iota, indices, {}), out.constant(indices, elements - count)});
  }
  out.effect(Op::Store, {out.memory(), out.index(0), out.op(load, type, {out.memory(), at, mask})});
  const Value next = out.op(Op::Load, type, {out.memory(), out.index(type.lanes)});
  out.effect(load == Op::Gather ? Op::Scatter : Op::Store, {out.memory(), at, next, mask});
  return {{out.finish(out.index(0))}};
}

TEST_F(Execution, MaskedLanesAreNeverTouched) {
  Random random(1);
  constexpr int64_t kElements = 256;
  for (const ScalarKind kind : {Bool, U8, F16, F32, I64}) {
    std::vector<uint8_t> initial = random_bytes(kElements * byte_size(kind), random);
    for (uint8_t& byte : initial) byte &= kind == Bool ? 1 : 0xFF;
    for (int lanes = 2; lanes <= ir::kMaxLanes; lanes *= 2) {
      for (const int count : {0, 1, lanes / 2, lanes - 1, lanes}) {
        for (const Op load : {Op::Load, Op::Gather}) {
          EXPECT_EQ(compare_with_meaning(tail_copy(Type::of(kind, lanes), load, kElements, count),
                                         initial, count),
                    "")
              << count << " of " << lanes << " x " << kera::name_of(kind);
        }
      }
    }
  }
}

/// Gathers from the end of memory, and scatters other values there.
ir::Program strided_copy(Type type, int stride, int64_t elements) {
  KernelWriter out;
  const Type offsets = Type::of(stride % 2 == 0 ? I32 : I64, type.lanes);
  const Value factor = out.constant(offsets, truncate_bits(offsets.kind, stride));
  const Value at = out.op(Op::Mul, {out.op(Op::Iota, offsets, {}), factor});
  const int64_t first = elements - 1 - int64_t{std::max(stride, 0)} * (type.lanes - 1);
  const Value gathered = out.op(Op::Gather, type, {out.memory(), at}, first);
  out.effect(Op::Scatter, {out.memory(), at, out.op(Op::Load, type, {out.memory(), out.index(0)})},
             first);
  out.effect(Op::Store, {out.memory(), out.index(0), gathered});
  return {{out.finish(out.index(0))}};
}

TEST_F(Execution, StridedAccessesStayWithinTheirLanes) {
  Random random(2);
  constexpr int64_t kElements = 1024;
  for (const ScalarKind kind : {Bool, I16, F32, F64}) {
    std::vector<uint8_t> initial = random_bytes(kElements * byte_size(kind), random);
    for (uint8_t& byte : initial) byte &= kind == Bool ? 1 : 0xFF;
    for (int lanes = 2; lanes <= ir::kMaxLanes; lanes *= 2) {
      for (const int stride : {-3, -1, 1, 2, 3, 4, 7, 8, 11}) {
        EXPECT_EQ(
            compare_with_meaning(strided_copy(Type::of(kind, lanes), stride, kElements), initial),
            "")
            << lanes << " x " << kera::name_of(kind) << " by " << stride;
      }
    }
  }
}

TEST_F(Execution, SmallTables) {
  Random random(6);
  const std::vector<uint8_t> initial = random_bytes(1024, random);
  for (const ScalarKind kind : {U8, F16, I32, F64}) {
    for (const int entries : {2, 4, 16, 32, 128}) {
      const std::vector<uint8_t> table =
          random_bytes((entries + size_t{1}) * byte_size(kind), random);
      KernelWriter out;
      int64_t at = 0;
      for (const int lanes : {2, 4, 16}) {
        const Type indices = Type::of(I32, lanes);
        const Value numbers = out.op(Op::Load, indices, {out.memory(), out.index(128)});
        const Value index = out.op(Op::And, {numbers, out.constant(indices, entries - 1)});
        const Value data = out.op(Op::ConstantData, Type::pointer(), {});
        const Value found = out.op(Op::Gather, Type::of(kind, lanes), {data, index}, 1);
        out.effect(Op::Store, {out.memory(), out.index(std::exchange(at, at + lanes)), found});
      }
      EXPECT_EQ(compare_with_meaning({{out.finish(out.index(0))}, {{table.begin(), table.end()}}},
                                     initial),
                "")
          << entries << " x " << kera::name_of(kind);
    }
  }
}

/// Rounds of perfect shuffles: as many as a lane's number has bits transpose the square.
ir::Program shuffled_square(Type type, int rounds) {
  KernelWriter out;
  const int side = type.lanes;
  Values rows;
  for (int64_t i = 0; i < side; ++i)
    rows.push_back(out.op(Op::Load, type, {out.memory(), out.index(i * side)}));
  rows[1] = out.op(Op::Not, {rows[1]});
  for (int round = 0; round < rounds; ++round) {
    const Values last = rows;
    for (int i = 0; i < side; ++i)
      rows[i] = out.op(Op::Interleave, type, {last[i / 2], last[(i + side) / 2]}, i % 2);
  }
  for (int64_t i = 0; i < side; ++i)
    out.effect(Op::Store, {out.memory(), out.index(i * side), rows[i]});
  return {{out.finish(out.index(0))}};
}

TEST_F(Execution, Transposes) {
  Random random(5);
  const std::vector<uint8_t> initial = random_bytes(8192, random);
  for (const ScalarKind kind : {U8, I16, I32, I64}) {
    for (int bits = 1; bits <= 5; ++bits) {
      for (const int rounds : {bits - 1, bits, bits + 1}) {
        EXPECT_EQ(compare_with_meaning(shuffled_square(Type::of(kind, 1 << bits), rounds), initial),
                  "")
            << kera::name_of(kind) << ", " << bits << " bits, " << rounds << " rounds";
      }
    }
  }
}

TEST_F(Execution, IntegerDotProducts) {
  Random random(3);
  std::vector<uint8_t> initial = random_bytes(1024, random);
  // The lowest halves overflow when two of their products are added.
  for (int i = 0; i < 512; i += 8) write_element(initial.data(), U32, i / 2, 0x80008000);
  for (int lanes = 2; lanes <= ir::kMaxLanes; lanes *= 2) {
    for (const Op op : {Op::DotHalves, Op::DotBytes, Op::DotSignedBytes}) {
      KernelWriter out;
      const Type type = Type::of(I32, lanes);
      const auto load = [&](Type what, int at) {
        return out.op(Op::Load, what, {out.memory(), out.index(at)});
      };
      const Value first = out.op(op, {load(type, 1), load(type, 64), load(type, 128)});
      const Value second =
          out.op(op, {first, load(type, 192), out.op(Op::Splat, type, {load(Type::of(I32), 3)})});
      out.effect(Op::Store, {out.memory(), out.index(0), second});
      EXPECT_EQ(compare_with_meaning({{out.finish(out.index(0))}}, initial), "") << lanes;
    }
  }
}

/// Combinations that have a rule of their own, and that random programs seldom make.
Values idioms(KernelWriter& out, Value x, Value y) {
  const Type type = out.type(x);
  const auto number = [&](Bits bits) { return out.constant(type, bits); };
  const Value less = out.op(Op::Lt, {x, y});
  const Value not_less = out.op(Op::Not, {less});
  const Value not_zero = out.op(Op::Not, {out.op(Op::Eq, {x, number(0)})});
  Values results{out.op(Op::Select, {out.op(Op::And, {not_less, not_zero}), x, y}),
                 out.op(Op::Select, {out.op(Op::Or, {not_less, not_zero}), y, x}),
                 out.op(Op::Select, {less, out.op(Op::Add, {x, number(1)}), x}),
                 out.op(Op::Select, {less, out.op(Op::Add, {x, y}), x})};
  if (type.is_vector()) {
    for (const Value mask : {less, out.op(Op::Le, {out.op(Op::Min, {x, y}), x})}) {
      results.push_back(out.op(Op::AnyLane, ir::kBool, {out.op(Op::Not, {mask})}));
    }
  }
  for (const Bits divisor : {2, 4, 6}) {
    if (is_integer(type.kind))
      results.push_back(out.op(Op::Eq, {out.op(Op::Rem, {x, number(divisor)}), number(0)}));
  }
  return results;
}

TEST_F(Execution, Idioms) {
  Random random(4);
  constexpr int kElements = 256;
  for (const ScalarKind kind : {I8, I32, U32, I64, F32, F64}) {
    std::vector<uint8_t> initial(size_t{12} * kElements * 8);
    for (int i = 0; i < 2 * kElements; ++i)
      write_element(initial.data(), kind, i, random_value(kind, random));
    for (const int lanes : kEveryWidth) {
      KernelWriter out;
      out.loop(out.index(0), out.index(kElements), lanes, {}, [&](const Values& in) {
        const auto load = [&](int at) {
          return out.op(Op::Load, Type::of(kind, lanes), {out.memory(), in[0]}, at);
        };
        int64_t column = 2;
        for (const Value result : idioms(out, load(0), load(kElements))) {
          const int64_t at = column++ * kElements * 8 / byte_size(out.type(result).kind);
          out.effect(Op::Store, {out.memory(), in[0], out.op(Op::Canonical, {result})}, at);
        }
        return Values{};
      });
      EXPECT_EQ(compare_with_meaning({{out.finish(out.index(0))}}, initial), "")
          << lanes << " x " << kera::name_of(kind);
    }
  }
}

TEST_F(Execution, RandomPrograms) {
  for (int seed = 0; seed < with_effort(200); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    const ir::Program program = random_program(random);
    std::string difference;
    EXPECT_NO_THROW(difference = compare_with_meaning(
                        program, random_bytes(kRandomProgramBytes, random), seed));
    EXPECT_EQ(difference, "");
  }
}

}  // namespace
}  // namespace kera::backend_tests
