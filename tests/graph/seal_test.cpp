// Canonical form and evaluation order, on drafts written by hand.
#include <gtest/gtest.h>

#include <algorithm>

#include "builder.h"
#include "graph/fingerprint.h"
#include "graph/limits.h"
#include "graph/print.h"
#include "graph/validate.h"

namespace kera {
namespace {

class Seal : public testing::Test, public Builder {
 protected:
  RegionId valid(const Standard& body) {
    const RegionId sealed = function(body);
    EXPECT_EQ(validate(module, std::array{sealed}), std::nullopt);
    return sealed;
  }

  /// The opcodes that a function runs, without its parameters, constants and Orders.
  std::string steps(const Standard& body) {
    std::string text;
    for (const NodeId id : evaluation_order(module.graph, valid(body))) {
      const Op op = module.graph[id].op;
      if (op > Op::Order) text += (text.empty() ? "" : " ") + std::string(name_of(op));
    }
    return text;
  }

  DraftId total(DraftId x) { return add(Op::Sum, i64, {x}); }
  DraftId plus(DraftId a, DraftId b) { return binary(Op::Add, a, b); }
};

TEST_F(Seal, DropsDeadCyclesAndRepeatsConstants) {
  const RegionId sealed = valid([&](DraftId n, DraftId x, DraftId k, DraftId /*c*/) {
    const DraftId two = number(2);
    const DraftId result = loop(n, {total(x), k, k}, [&](const Ids& p) {
      return Ids{plus(p[2], p[0]), plus(p[1], n), binary(Op::Mul, p[3], plus(two, k))};
    });
    return get(result, 2);
  });
  EXPECT_EQ(print_graph(module.graph, sealed),
            R"(fn @0(size, own i64[$0], i64, bool) -> i64 uses 0b1 {
  %0 = for(0, $0, $2) capturing $2 : (i64,)
    (i64, i64, i64) {
      %0 = add(2, $2) : i64
      %1 = mul($1, %0) : i64
      give(true, %1)
    }
  %1 = get[0](%0) : i64
  give(%1)
}
)");
}

TEST_F(Seal, KeepsABranchThatCanFailButNotItsUnusedResult) {
  const auto with_result = [&](bool gives_result) {
    return valid([&](DraftId n, DraftId x, DraftId k, DraftId c) {
      const auto give = [&](DraftId value) { return gives_result ? Ids{plus(value, n)} : Ids{}; };
      branch(c, [&](const Ids&) { return give(at(x, 1)); }, [&](const Ids&) { return give(k); });
      return k;
    });
  };
  EXPECT_EQ(with_result(true), with_result(false));
  EXPECT_TRUE(module.graph.can_fail(with_result(false)));
}

TEST_F(Seal, CapturesEqualValuesOnceInAnyOrderOfWriting) {
  const auto written = [&](bool is_reordered) {
    return valid([&](DraftId n, DraftId x, DraftId k, DraftId c) {
      const DraftId early = is_reordered ? at(x, 2) : at(x, 1);
      const DraftId late = is_reordered ? at(x, 1) : at(x, 2);
      const DraftId first = is_reordered ? late : early;
      const DraftId again = is_reordered ? at(x, 1) : first;
      const auto then = [&](const Ids&) { return Ids{plus(first, is_reordered ? early : late)}; };
      return get(branch(c, then, [&](const Ids&) { return Ids{plus(plus(again, n), k)}; }), 0);
    });
  };
  EXPECT_EQ(written(true), written(false));
}

TEST_F(Seal, ListsACheckInTheFirstOrderOnly) {
  const auto written = [&](bool is_before, bool is_after) {
    return valid([&](DraftId /*n*/, DraftId x, DraftId k, DraftId /*c*/) {
      if (is_before) at(x, 1);
      print("between");
      if (is_after) at(x, 1);
      return k;
    });
  };
  EXPECT_EQ(written(true, true), written(true, false));
  EXPECT_NE(written(true, false), written(false, true));
}

TEST_F(Seal, FailureIsSyntactic) {
  const auto fails = [&](Op op, TypeId type, const std::vector<int64_t>& ints = {}) {
    return fails_by_itself(types, op, type, ints);
  };
  EXPECT_TRUE(fails(Op::Rem, vector));
  EXPECT_TRUE(fails(Op::Div, types.parameter(0, Bound::Num)));
  EXPECT_FALSE(fails(Op::Div, types.parameter(0, Bound::Float)));
  EXPECT_FALSE(fails(Op::Div, types.scalar(ScalarKind::F32)));
  EXPECT_FALSE(fails(Op::Update, vector, {3, 0, 3, 1, 2}));
  EXPECT_TRUE(fails(Op::Update, vector, {3, 2, 0}));
  EXPECT_FALSE(fails(Op::Full, vector));
}

TEST_F(Seal, ChecksStayBetweenTheirEffectsWithAssertsFirst) {
  EXPECT_EQ(steps([&](DraftId /*n*/, DraftId x, DraftId k, DraftId c) {
              const DraftId first = at(x, 0);
              add(Op::Assert, unit, {c});
              print("a");
              const DraftId second = binary(Op::Div, k, k);
              print("a");
              return plus(add(Op::Argmax, i64, {x}), plus(second, first));
            }),
            "assert index print div print argmax add add");
}

TEST_F(Seal, ReadersComeBeforeAnUpdate) {
  EXPECT_EQ(steps([&](DraftId /*n*/, DraftId x, DraftId k, DraftId /*c*/) {
              const DraftId old = add(Op::ReduceMax, i64, {add(Op::Reverse, vector, {x}, {0})});
              return plus(total(store(x, k)), old);
            }),
            "reverse reduce_max update sum add");
}

TEST_F(Seal, ReadersOfTheWholeComeBeforeAnUpdateOfAMember) {
  EXPECT_EQ(steps([&](DraftId n, DraftId x, DraftId k, DraftId /*c*/) {
              const DraftId pair = add(Op::Tuple, types.tuple({vector, i64}), {x, n});
              return plus(total(store(get(pair, 0), k)), add(Op::ReduceMax, i64, {x}));
            }),
            "tuple get reduce_max update sum add");
}

TEST_F(Seal, ReadersComeBeforeABranchThatUpdates) {
  EXPECT_EQ(steps([&](DraftId /*n*/, DraftId x, DraftId k, DraftId c) {
              const DraftId changed = branch(
                  c, [&](const Ids&) { return Ids{store(x, k)}; },
                  [&](const Ids&) { return Ids{x}; });
              return plus(total(get(changed, 0)), add(Op::ReduceMax, i64, {x}));
            }),
            "reduce_max if get sum add");
}

TEST_F(Seal, AReaderThatMustComeLaterDoes) {
  EXPECT_EQ(steps([&](DraftId /*n*/, DraftId x, DraftId k, DraftId /*c*/) {
              const DraftId changed = store(x, k);
              print("a");
              return plus(at(x, 1), total(plus(changed, x)));
            }),
            "update print index add sum add");
}

TEST_F(Seal, ALongChainNeedsNoDeepStack) {
  constexpr size_t kLength = 50'000;
  const RegionId sealed = valid([&](DraftId /*n*/, DraftId /*x*/, DraftId k, DraftId /*c*/) {
    for (size_t i = 0; i < kLength; ++i) k = add(Op::Neg, i64, {k});
    return k;
  });
  EXPECT_EQ(evaluation_order(module.graph, sealed).size(), kLength + 2);
  EXPECT_NE(fingerprint(module.graph, sealed), Digest());
}

TEST_F(Seal, NestingStopsAtTheLimit) {
  const auto nested = [&](uint32_t depth) {
    return valid([&](DraftId /*n*/, DraftId /*x*/, DraftId k, DraftId c) {
      const std::function<DraftId(uint32_t)> level = [&](uint32_t left) {
        if (left == 1) return k;
        const auto then = [&](const Ids&) { return Ids{level(left - 1)}; };
        return get(branch(c, then, [&](const Ids&) { return Ids{number(0)}; }), 0);
      };
      return level(depth);
    });
  };
  EXPECT_NO_THROW(nested(kMaxNesting));
  EXPECT_THROW(nested(kMaxNesting + 1), LimitExceeded);
}

// spec/graph.md spells out these bytes.
TEST_F(Seal, TheSpecificationsExampleHasItsFingerprint) {
  const RegionId sealed = function({.parameters = {{i64}}, .result = i64},
                                   [&](const Ids& p) { return Ids{plus(p[0], number(1))}; });
  module.exports.push_back({.name = "next", .function = sealed});
  EXPECT_EQ(fingerprint(module.graph, sealed).hex(),
            "7e683bfc31413b47a78e5622dc24ba35e41d28478f6e0225de0294f1f770398b");
  EXPECT_EQ(fingerprint(module).hex(),
            "48492076b68e78d800e7e8eb3a942dd5ff9f07a25a1a7ec38d0d288a601001d0");
}

}  // namespace
}  // namespace kera
