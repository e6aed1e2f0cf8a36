// What the builder simplifies, and above all what it must not.
#include "ir/builder.h"

#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "base/error.h"
#include "graph/scalar_eval.h"
#include "ir/verify.h"

namespace kera::ir {
namespace {

class Building : public testing::Test {
 protected:
  Value real(double number) {
    return b_.constant(Type::of(ScalarKind::F64), std::bit_cast<Bits>(number));
  }
  void over(Value end, const std::function<void(Value)>& body) {
    b_.each(b_.index(0), end, 1, body);
  }

  std::vector<std::string> data_;
  Builder b_{"f", data_};
};

TEST_F(Building, EqualExtentsAreOneValue) {
  const Value n = b_.size_parameter();
  EXPECT_EQ(b_.add(b_.add(n, -1), -1), b_.sub(n, b_.index(2)));
  EXPECT_EQ(b_.sub(b_.mul(b_.add(n, 1), 8), b_.mul(n, 8)), b_.index(8));
}

TEST_F(Building, AReshapeCancelsAgainstAnAddress) {
  const Value n = b_.size_parameter();
  over(b_.index(1000), [&](Value flat) {
    for (const Value length : {b_.index(7), n}) {
      const Value row = b_.apply(Op::Div, {flat, length});
      EXPECT_EQ(b_.add(b_.mul(row, length), b_.apply(Op::Rem, {flat, length})), flat);
    }
  });
}

TEST_F(Building, LoopBoundsProveOnlyWhatIsTrue) {
  const Value n = b_.size_parameter();
  over(b_.add(n, -1), [&](Value i) {
    EXPECT_EQ(b_.known(b_.less(b_.add(i, 1), n)), 1);
    EXPECT_FALSE(b_.known(b_.less(b_.add(i, 2), n)));
  });
  EXPECT_FALSE(b_.known(b_.less(n, b_.add(n, 1)))) << "the sum may wrap";
}

TEST_F(Building, FloatRulesKeepEveryBit) {
  const Value x = b_.parameter(Type::of(ScalarKind::F64));
  EXPECT_EQ(b_.add(x, real(-0.0)), x);
  EXPECT_EQ(b_.mul(x, real(1)), x);
  EXPECT_EQ(b_.apply(Op::Div, {x, real(4)}), b_.mul(x, real(0.25)));
  for (const Value kept : {b_.add(x, real(0)), b_.mul(x, real(0)), b_.sub(x, x), b_.equal(x, x)}) {
    EXPECT_EQ(b_.facts(kept).origin, Facts::Origin::Pure);
  }
  const Value third = b_.apply(Op::Div, {x, real(3)});
  EXPECT_TRUE(b_.facts(third).is(Op::Div));
}

TEST_F(Building, OnlyAProvedReadLeavesItsLoop) {
  const Value tensor = b_.borrow(b_.parameter(Type::pointer()), ScalarKind::F32, {b_.index(9)});
  const Value unknown = b_.parameter(kIndex);
  over(b_.size_parameter(), [&](Value) {
    const Value proved = b_.read(tensor, {b_.both(unknown, b_.index(7))});
    const Value guarded = b_.read(tensor, {unknown});
    EXPECT_EQ(b_.facts(proved).depth, 0);
    EXPECT_EQ(b_.facts(guarded).depth, 1);
  });
}

TEST_F(Building, NothingLeavesABranch) {
  const Value x = b_.parameter(Type::of(ScalarKind::F64));
  Value inside;
  b_.when(b_.parameter(kBool), [&] { inside = b_.apply(Op::Sqrt, {x}); });
  EXPECT_NE(b_.apply(Op::Sqrt, {x}), inside);
  const Function escaped = b_.finish({inside});
  EXPECT_THROW(verify(escaped, "a test"), InternalError);
}

/// Builds a random expression beside its true value, which the builder's facts must allow.
TEST(Simplifying, RandomIntegerExpressionsKeepTheirValue) {
  constexpr std::array kOps{Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::And,
                            Op::Or,  Op::Xor, Op::Shl, Op::Shr, Op::Min, Op::Max};
  constexpr auto kNumbers =
      std::to_array<int64_t>({0, 1, -1, 2, 3, 8, 63, 255, INT64_MAX, INT64_MIN});
  constexpr std::array kKinds{ScalarKind::I64, ScalarKind::U64, ScalarKind::I32, ScalarKind::U8};
  std::mt19937_64 random(11);
  const auto pick = [&](const auto& items) { return items[random() % items.size()]; };
  for (int round = 0; round < 400; ++round) {
    std::vector<std::string> data;
    Builder b("f", data);
    const Type type = Type::of(pick(kKinds));
    const Bits input = truncate_bits(type.kind, round % 2 == 0 ? random() : pick(kNumbers));
    std::vector<std::pair<Value, Bits>> made{{b.parameter(type), input}};
    const std::function<Bits(Value)> run = [&](Value value) {
      const Facts& facts = b.facts(value);
      if (facts.origin != Facts::Origin::Pure)
        return b.known(value) ? b.function()[value].bits : input;
      return evaluate(graph_op(facts.op), type.kind, type.kind, run(facts.operands[0]),
                      run(facts.operands.back()));
    };
    for (int step = 0; step < 12; ++step) {
      const Op op = pick(kOps);
      const Bits number = truncate_bits(type.kind, pick(kNumbers));
      const auto [left, a] = pick(made);
      const auto [right, c] =
          random() % 2 == 0 ? pick(made) : std::pair(b.constant(type, number), number);
      if ((op == Op::Div || op == Op::Rem) && c == 0) continue;
      const Bits truth = evaluate(graph_op(op), type.kind, type.kind, a, c);
      const Value value = made.emplace_back(b.apply(op, {left, right}), truth).first;
      const Wide number_value =
          is_signed(type.kind) ? Wide{integer_value(type.kind, truth)} : Wide{truth};
      ASSERT_EQ(run(value), truth) << "round " << round;
      ASSERT_TRUE((Range{number_value, number_value}.within(b.facts(value).range)))
          << "round " << round;
    }
  }
}

}  // namespace
}  // namespace kera::ir
