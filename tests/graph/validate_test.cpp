// Graphs that the checker would never make, each refused for its own reason.
#include "graph/validate.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "builder.h"
#include "graph/limits.h"

namespace kera {
namespace {

class Validate : public testing::Test, public Builder {
 protected:
  std::string verdict(RegionId sealed) {
    return validate(module, std::array{sealed}).value_or("valid");
  }

  /// `body` may use n, x, k and c, and gives a value of any type, which is printed.
  void expect(std::string_view reason, const std::function<DraftId()>& body) {
    expect(reason, function([&](DraftId size, DraftId tensor, DraftId integer, DraftId flag) {
             std::tie(n, x, k, c) = std::tie(size, tensor, integer, flag);
             add({.op = Op::Print, .type = unit, .operands = {body()}, .bytes = "{}"});
             return k;
           }));
  }

  void expect(std::string_view reason, RegionId sealed) {
    const std::string found = verdict(sealed);
    EXPECT_TRUE(reason == "valid" ? found == reason : found.find(reason) != std::string::npos)
        << "expected: " << reason << "\nfound: " << found;
  }

  /// As `fn(k: i64) -> i64 uses console`, but not sealed, so not necessarily canonical.
  RegionId raw(NodeId result, const std::vector<NodeId>& awaited = {}) {
    const Signature signature{
        .parameters = {{i64}}, .result = i64, .effects = effect_bit(Effect::Console)};
    return graph.intern(Region{{i64}, {result}, order(awaited), signature});
  }
  NodeId order(const std::vector<NodeId>& awaited = {}) {
    return graph.intern(Node{.op = Op::Order, .type = unit, .operands = awaited});
  }
  NodeId leaf(Op op, int64_t value, TypeId type) {
    return graph.intern(Node{.op = op, .type = type, .ints = {value}});
  }
  NodeId pure(Op op, const std::vector<NodeId>& operands) {
    return graph.intern(Node{.op = op, .type = i64, .operands = operands});
  }
  std::vector<NodeId> sorted(std::vector<NodeId> ids) {
    std::ranges::sort(ids, {}, [&](NodeId id) { return graph.hash(id); });
    return ids;
  }
  /// The first result of `if true` whose regions both give `results`.
  NodeId raw_branch(const std::vector<NodeId>& captures, const std::vector<NodeId>& results) {
    const RegionId arm = graph.intern(Region{std::vector(captures.size(), i64), results, order()});
    const NodeId both = graph.intern(Node{.op = Op::If,
                                          .type = types.tuple(std::vector(results.size(), i64)),
                                          .operands = {leaf(Op::Const, 1, boolean)},
                                          .captures = captures,
                                          .regions = {arm, arm}});
    return graph.intern(Node{.op = Op::Get, .type = i64, .operands = {both}, .ints = {0}});
  }

  DraftId extent(DraftId value) { return add(Op::Extent, i64, {value}); }
  DraftId filled(DraftId length) { return add(Op::Full, vector, {k, length}); }
  DraftId added_to_x(DraftId length) { return binary(Op::Add, x, filled(length)); }

  /// `fn<T: bound>(v: T) -> T`
  RegionId generic(Bound bound, const std::function<DraftId(TypeId, DraftId)>& body) {
    const TypeId t = types.parameter(0, bound);
    return function({.type_parameters = {bound}, .parameters = {{t}}, .result = t},
                    [&](const Ids& p) { return Ids{body(t, p[0])}; });
  }

  Graph& graph = module.graph;
  const TypeId f32 = types.scalar(ScalarKind::F32);
  const TypeId f64 = types.scalar(ScalarKind::F64);
  DraftId n, x, k, c;
};

TEST_F(Validate, Layout) {
  expect("number of operands", [&] { return add(Op::Add, i64, {k}); });
  expect("attributes", [&] { return add(Op::Neg, i64, {k}, {1}); });
  expect("too few operands", [&] { return add(Op::Index, i64, {x}, {0}); });
  expect("too many operands", [&] { return add(Op::Index, i64, {x, k, k}, {0}); });
  expect("more steps than axes", [&] { return add(Op::Index, i64, {x, k, k}, {0, 0}); });
  expect("no such axis", [&] { return add(Op::Sum, i64, {x}, {-1}); });
  expect("no such member", [&] { return add(Op::Get, i64, {add(Op::Tuple, unit, {})}, {0}); });
  expect("no such parameter", raw(leaf(Op::Param, 1, i64)));
}

TEST_F(Validate, Types) {
  expect("the node's type is f32, not i64", [&] { return add(Op::Add, f32, {k, k}); });
  expect("operand 1 cannot be i64", [&] { return add(Op::Sqrt, i64, {k}); });
  expect("operand 2 cannot be bool", [&] { return add(Op::Index, i64, {x, c}, {0}); });
  expect("nothing converts", [&] { return add(Op::Convert, boolean, {k}); });
  const TypeId f16 = types.scalar(ScalarKind::F16);
  expect("storage floats", function({.result = f16, .effects = kAllEffects}, [&](const Ids&) {
           return Ids{add({.op = Op::Extern, .type = f16, .bytes = "f"})};
         }));
  expect("not erased", [&] { return add(Op::Neg, vector_of(0), {x}); });
  expect("not one that the function declares",
         [&] { return add(Op::Convert, types.parameter(0, Bound::Num), {k}); });
  expect("holds a str", [&] {
    return add(Op::Stack, types.erased_tensor(types.str(), 1), {add(Op::Text, types.str(), {})});
  });
}

TEST_F(Validate, Constants) {
  expect("do not fit", [&] { return add(Op::Const, boolean, {}, {2}); });
  expect("canonical", [&] { return add(Op::Const, f32, {}, {0x7FC00001}); });
  expect("do not fill", [&] { return add(Op::TensorConst, vector, {}, {int64_t{1} << 61}); });
  expect("UTF-8", [&] { return add({.op = Op::Text, .type = types.str(), .bytes = "\xC0\x80"}); });
  const auto literal = [&](Bound bound, const char* spelling) {
    return generic(bound, [&](TypeId t, DraftId /*v*/) {
      return add({.op = Op::GenericConst, .type = t, .bytes = spelling});
    });
  };
  expect("valid", literal(Bound::Float, "5e-1"));
  expect("spelt", literal(Bound::Float, "0.5"));
  expect("does not fit", literal(Bound::Num, "5e-1"));
}

TEST_F(Validate, Extents) {
  const auto there_and_back = [&](Op there, Op back) {
    return extent(binary(back, binary(there, n, k), k));
  };
  expect("valid", [&] { return added_to_x(there_and_back(Op::ExactAdd, Op::ExactSub)); });
  expect("valid", [&] { return added_to_x(number(1)); });
  expect("do not broadcast", [&] { return added_to_x(there_and_back(Op::Add, Op::Sub)); });
  expect("do not broadcast", [&] { return added_to_x(extent(k)); });
  expect("an extent is not", [&] { return filled(k); });
  expect("an extent is not", [&] { return filled(number(-1)); });
  expect("has the extents", [&] { return add(Op::Dot, i64, {x, filled(number(1))}); });
  expect("has the extents", [&] { return add(Op::Update, vector, {filled(number(1)), x}, {2}); });
}

TEST_F(Validate, ExtentsCrossRegions) {
  const auto carry = [&](bool uses_index) {
    const DraftId length = extent(at(x, 0));
    return loop(n, {filled(length)},
                [&](const Ids& p) { return Ids{filled(uses_index ? extent(p[0]) : length)}; });
  };
  expect("valid", [&] { return carry(false); });
  expect("a region's result has the extents", [&] { return carry(true); });
  // The two regions are one, but what each computes is its own.
  expect("a region's result has the extents", [&] {
    const auto arm = [&](const Ids&) { return Ids{filled(extent(at(x, 0)))}; };
    return branch(c, arm, arm);
  });
}

TEST_F(Validate, CallsAreJudgedBySignatures) {
  const RegionId callee = function({.size_count = 1, .parameters = {{vector_of(0)}}, .result = i64},
                                   [](const Ids& p) { return Ids{p[0]}; });
  const auto call = [&](DraftId size) {
    return add(
        {.op = Op::Call, .type = types.tuple({i64}), .operands = {size, x}, .callee = callee});
  };
  expect("valid", [&] { return call(n); });
  expect("an argument has the extents", [&] { return call(number(3)); });
  expect("mentions something", function({.parameters = {{vector_of(0)}}, .result = vector_of(0)},
                                        [](const Ids& p) { return p; }));
}

TEST_F(Validate, TypeArguments) {
  const auto pass_x = [&](RegionId callee) {
    return add({.op = Op::Call,
                .type = types.tuple({vector}),
                .operands = {x, n},
                .types = {vector},
                .callee = callee});
  };
  const auto same = [](TypeId /*t*/, DraftId v) { return v; };
  const RegionId any = generic(Bound::Any, same);
  const RegionId numeric = generic(Bound::Num, same);
  const RegionId stores = generic(Bound::Any, [&](TypeId t, DraftId v) {
    return add(Op::Index, t, {add(Op::Stack, types.erased_tensor(t, 1), {v}), number(0)}, {0});
  });
  expect("valid", [&] { return pass_x(any); });
  expect("outside its bound", [&] { return pass_x(numeric); });
  expect("element is a tensor", [&] { return pass_x(stores); });
}

TEST_F(Validate, IfTypeNarrows) {
  const auto negate_as = [&](Bound bound, TypeId first, TypeId second) {
    return generic(bound, [&](TypeId t, DraftId v) {
      const auto arm = [&](TypeId type) {
        return block({}, [&](const Ids&) { return Ids{add(Op::Neg, type, {v})}; });
      };
      return get(add({.op = Op::IfType,
                      .type = types.tuple({t}),
                      .types = {t, f32},
                      .blocks = {arm(first), arm(second)}}),
                 0);
    });
  };
  expect("valid", negate_as(Bound::Float, f32, f64));
  expect("is f64, not f32", negate_as(Bound::Float, f64, f64));
  expect("is f64, not T0", negate_as(Bound::Num, f32, f64));
}

TEST_F(Validate, Effects) {
  expect("not declared", function({.result = i64}, [&](const Ids&) {
           print("quietly");
           return Ids{number(0)};
         }));
  expect("must be pure", [&] {
    const DraftBlockId body = block({i64}, [&](const Ids& p) {
      print("in parallel");
      return p;
    });
    return add({.op = Op::Map, .type = vector, .operands = {n}, .ints = {1}, .blocks = {body}});
  });
  const NodeId zero = leaf(Op::Const, 0, i64);
  expect("must wait for an Order", raw(zero, {graph.intern(Node{.op = Op::Print, .type = unit})}));
  expect("no Order waits",
         raw(graph.intern(Node{.op = Op::Extern, .type = i64, .order = order(), .bytes = "f"})));
}

TEST_F(Validate, Orders) {
  const NodeId value = leaf(Op::Param, 0, i64);
  const NodeId first = pure(Op::Div, {value, value});
  const NodeId second = pure(Op::Rem, {first, value});
  const std::vector<NodeId> both = sorted({first, second});
  const auto effect = [&](const std::vector<NodeId>& awaited) {
    return graph.intern(Node{.op = Op::Print, .type = unit, .order = order(awaited)});
  };
  expect("valid", raw(second, both));
  expect("valid", raw(second, {effect({first}), second}));
  expect("not sorted", raw(second, {both[1], both[0]}));
  expect("no Order waits", raw(second, {second}));
  expect("cannot fail", raw(value, {value}));
  expect("two Orders", raw(first, {effect({first}), first}));
  expect("before something that it needs", raw(second, {effect({second}), first}));
  expect("used as a value", raw(order()));
}

TEST_F(Validate, CanonicalRegions) {
  const NodeId first = leaf(Op::Param, 0, i64);
  const NodeId sum = pure(Op::Add, {first, leaf(Op::Param, 1, i64)});
  const std::vector<NodeId> both = sorted({first, pure(Op::Neg, {first})});
  expect("valid", raw(raw_branch(both, {sum})));
  expect("not sorted", raw(raw_branch({both[1], both[0]}, {sum})));
  expect("capture is unused", raw(raw_branch(both, {first})));
  expect("constant is captured", raw(raw_branch({leaf(Op::Const, 1, i64)}, {first})));
  expect("result is unused", raw(raw_branch({first}, {first, first})));
}

TEST_F(Validate, Limits) {
  const RegionId wide = function([&](DraftId size, DraftId /*x*/, DraftId value, DraftId /*c*/) {
    Ids operands(kMaxRank + 1, size);
    operands.insert(operands.begin(), value);
    return add(Op::Sum, i64, {add(Op::Full, types.erased_tensor(i64, kMaxRank + 1), operands)});
  });
  EXPECT_THROW(verdict(wide), LimitExceeded);

  // Each level has the one below as both its branches, which makes 2^64 contexts.
  NodeId value = leaf(Op::Const, 0, i64);
  for (int level = 0; level < 64; ++level) value = raw_branch({}, {value});
  EXPECT_THROW(verdict(raw(value)), LimitExceeded);
}

}  // namespace
}  // namespace kera
