// Hashing, polynomials and types.
#include "graph/types.h"

#include <gtest/gtest.h>

#include <random>

#include "base/sha3.h"
#include "graph/limits.h"

namespace kera {
namespace {

Polynomial number(int64_t value) { return Polynomial::constant(value); }
Polynomial n() { return Polynomial::variable(0); }
Polynomial m() { return Polynomial::variable(1); }
std::string name(uint32_t variable) { return variable == 0 ? "N" : "M"; }

TEST(Sha3, MatchesTheStandardAndCanBeReused) {
  const std::string abc = "3a985da74fe225b2045c172d6bd390bd855f086e3e9d525b46bfe24511431532";
  Sha3 hasher;
  hasher.update("a");
  hasher.update("bc");
  EXPECT_EQ(hasher.finish().hex(), abc);
  EXPECT_EQ(hasher.finish().hex(),
            "a7ffc6f8bf1ed76651c14756a061d662f580ff4de43b49fa82d80a4b80f8434a");
  EXPECT_EQ(Digest::from_hex(abc), sha3("abc"));
  EXPECT_FALSE(Digest::from_hex(abc.substr(1)));
  EXPECT_FALSE(Digest::from_hex("g" + abc.substr(1)));
  EXPECT_LT(*Digest::from_hex("7f" + abc.substr(2)), *Digest::from_hex("80" + abc.substr(2)));
}

TEST(Polynomial, EqualValuesHaveOneForm) {
  EXPECT_EQ((n() + number(1)) * m() - m() * n(), m());
  EXPECT_EQ((n() - m()) * (n() + m()), n() * n() - m() * m());
  EXPECT_EQ((number(4) * n() + number(2)) / number(2), n() + n() + number(1));
  EXPECT_EQ(number(-7) / number(2), number(-3));
  EXPECT_EQ(number(-1) - number(INT64_MIN), number(INT64_MAX));
}

TEST(Polynomial, AnInexactQuotientIsOpaqueUntilItIsNot) {
  const Polynomial half = n() / number(2);
  EXPECT_NE(half * number(2), n());
  EXPECT_NE(number(0) / n(), number(0));
  EXPECT_EQ(half.substitute([](uint32_t) { return number(6) * m(); }), number(3) * m());
  EXPECT_EQ((number(1) / number(0)).evaluate({}), std::nullopt);
  EXPECT_EQ((half / m()).variables(), (std::vector<uint32_t>{0, 1}));
}

TEST(Polynomial, ReadsAsItWouldBeWritten) {
  EXPECT_EQ((n() * number(2) - number(1) - m()).to_string(name), "2 * N - M - 1");
  EXPECT_EQ((number(3) - n()).to_string(name), "3 - N");
  EXPECT_EQ((m() * ((n() + number(1)) / number(2))).to_string(name), "M * ((N + 1) / 2)");
}

TEST(Polynomial, RefusesToOverflowOrExplode) {
  EXPECT_THROW(number(INT64_MAX) + number(1), PolynomialOverflow);
  EXPECT_THROW(number(INT64_MIN) / number(-1), PolynomialOverflow);
  EXPECT_EQ((n() * n()).evaluate([](uint32_t) { return INT64_MAX; }), std::nullopt);
  const auto repeat = [](const auto& step) {
    Polynomial value = n();
    for (int i = 0; i < 100; ++i) value = step(value);
  };
  EXPECT_THROW(repeat([](const Polynomial& p) { return p * p; }), PolynomialOverflow);
  EXPECT_THROW(repeat([](const Polynomial& p) { return p / m(); }), PolynomialOverflow);
}

TEST(Polynomial, AgreesWithIntegerArithmetic) {
  std::mt19937 random(1);
  const auto value = [](uint32_t variable) { return variable == 0 ? int64_t{7} : int64_t{-3}; };
  for (int round = 0; round < 200; ++round) {
    std::vector<std::pair<Polynomial, int64_t>> pool{{n(), 7}, {m(), -3}, {number(2), 2}};
    for (int step = 0; step < 4; ++step) {
      const auto [a, x] = pool[random() % pool.size()];
      const auto [b, y] = pool[random() % pool.size()];
      pool.insert(pool.end(), {{a + b, x + y}, {a - b, x - y}, {a * b, x * y}});
      if (y != 0) pool.emplace_back(a / b, x / y);
    }
    for (const auto& [polynomial, expected] : pool) ASSERT_EQ(polynomial.evaluate(value), expected);
  }
}

TEST(Types, ShapesAndLeavesGoDepthFirst) {
  TypeTable types;
  const TypeId f32 = types.scalar(ScalarKind::F32);
  const TypeId choice = types.intern({.kind = TypeKind::Enum,
                                      .members = {types.unit(), types.tuple({f32})},
                                      .names = {"None", "Some"}});
  const TypeId body = types.intern({.kind = TypeKind::Struct,
                                    .members = {types.tensor(f32, {number(3)}), choice},
                                    .names = {"at", "mass"}});
  const TypeId all = types.tensor(types.tensor(body, {m()}), {n()});
  EXPECT_EQ(types.to_string(all, name), "{ at: f32[3], mass: enum { None, Some(f32) } }[N, M]");
  EXPECT_EQ(types.shape_of(all), (std::vector{n(), m(), number(3)}));
  EXPECT_FALSE(types.is_erased(all));
  EXPECT_EQ(types.with_shape(types.erase(all), types.shape_of(all)), all);

  const std::vector<Leaf> leaves = types.leaves(all);
  ASSERT_EQ(leaves.size(), 3U);
  EXPECT_EQ(leaves[0].extents, types.shape_of(all));
  EXPECT_EQ(leaves[1].kind, ScalarKind::U32);
  EXPECT_EQ(leaves[2].rank, 2U);
}

TEST(Types, SubstitutionLeavesTheArgumentsOwnExtentsAlone) {
  TypeTable types;
  const TypeId u8 = types.scalar(ScalarKind::U8);
  const TypeId generic = types.tensor(types.parameter(0, Bound::Any), {n()}, Space::Device);
  const std::vector arguments{types.tensor(u8, {n()})};
  const TypeId instance = types.substitute(generic, arguments, [](uint32_t) { return number(5); });
  EXPECT_EQ(types.to_string(instance, name), "u8[5, N] @device");
  EXPECT_EQ(types.erase(instance), types.erased_tensor(u8, 2));
}

TEST(Types, CannotGrowWithoutBound) {
  for (const size_t width : {1, 2}) {
    TypeTable types;
    const auto grow = [&] {
      for (TypeId type = types.unit();;) type = types.tuple(std::vector(width, type));
    };
    EXPECT_THROW(grow(), LimitExceeded);
  }
}

}  // namespace
}  // namespace kera
