// The shape of the code for the loops that decide speed. These need no x86 host.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "backend/listings.h"
#include "x86/x86.h"

namespace kera::x86 {
namespace {

using namespace backend_tests;  // NOLINT(google-build-using-namespace)
using ir::Op;

HotLoop hot_loop(const ir::Program& program, Isa isa) {
  return HotLoop(compile(program, isa, kListed).listing);
}

/// The load, the store, and the loop's add, compare and branch.
constexpr int kMapOverhead = 5;

TEST(Quality, AMatrixTileIsLoadsAndFusedMultiplies) {
  for (const auto& [isa, columns, vectors] :
       {std::tuple{Isa::Avx512, 64, 4}, std::tuple{Isa::Avx2, 16, 2}}) {
    const HotLoop loop = hot_loop(matrix_tile(6, columns), isa);
    SCOPED_TRACE(loop.listing());
    EXPECT_EQ(loop.count("vfmadd231ps"), 6 * vectors);
    EXPECT_EQ(loop.count("vbroadcastss"), 6);
    EXPECT_EQ(loop.count("vmovups"), vectors);
    EXPECT_EQ(loop.count("vmovaps"), 0);
    EXPECT_LE(loop.size(), 7 * vectors + 6 + 6);
  }
}

TEST(Quality, AProductCompiledFromSourceHasNoSpills) {
  for (const std::string source :
       {"pub fn main<M, K, N>(a: f32[M, K], b: f32[K, N]) -> f32[M, N] { a @ b }",
        "pub fn main<M, K, N>(a: f64[M, K], b: f64[K, N]) -> f64[M, N] { a @ b }"}) {
    for (const auto& [isa, step] :
         {std::pair{Isa::Avx512, "vfmadd"}, {Isa::Avx2, "vfmadd"}, {Isa::Sse2, "mulpd"}}) {
      const HotLoop loop(listing_of(source, Processor{isa}), step);
      SCOPED_TRACE(source + "\n" + loop.listing());
      EXPECT_GE(loop.count(step), 4);
      EXPECT_EQ(loop.count("[rsp"), 0);
    }
  }
}

TEST(Quality, ALargeFunctionSharesItsEmulatedFma) {
  const auto lines = [](int steps) {
    std::string source = "pub fn main(a: f64, b: f64) -> f64 { var x = a;";
    for (int step = 0; step < steps; ++step) source += "x = fma(x, x, b);";
    return std::ranges::count(listing_of(source + "x }", Processor{Isa::Sse2}), '\n');
  };
  EXPECT_GT(lines(20) - lines(10), 10 * 40);
  EXPECT_LT(lines(2000) - lines(1000), 1000 * 10);
}

TEST(Quality, ConstantsStayInRegistersWhileThereIsRoom) {
  const HotLoop roomy = hot_loop(
      map_loop(16, [](KernelWriter& out, Value x) { return polynomial(out, x, 20); }), Isa::Avx512);
  EXPECT_EQ(roomy.count("[rip"), 0) << roomy.listing();
  const HotLoop crowded = hot_loop(
      map_loop(8, [](KernelWriter& out, Value x) { return polynomial(out, x, 20); }), Isa::Avx2);
  EXPECT_LE(crowded.size(), kMapOverhead + 21) << crowded.listing();
  EXPECT_EQ(crowded.count("[rsp"), 0) << crowded.listing();
}

TEST(Quality, AWideChainIsScheduledWithoutSpills) {
  const auto chain = [](KernelWriter& out, Value x) {
    const Value square = out.op(Op::Mul, {x, x});
    const Value odd = out.op(Op::Mul, {polynomial(out, square, 3), x});
    return out.op(Op::Div, {odd, out.op(Op::Add, {polynomial(out, square, 2), x})});
  };
  const HotLoop loop = hot_loop(map_loop(64, chain), Isa::Avx2);
  EXPECT_EQ(loop.count("[rsp"), 0) << loop.listing();
}

TEST(Quality, AColdCallCostsTheHotPathNothing) {
  ir::Program program = map_loop(16, [](KernelWriter& out, Value x) {
    const Value y = polynomial(out, x, 4);
    const Value is_rare = out.op(Op::AnyLane, ir::kBool, {out.op(Op::Gt, {x, y})});
    const ir::Block rare = out.block({}, [&](const Values&) {
      out.op(Op::Call, ir::kIndex, {out.memory(), out.argument()}, 1);
      return Values{x};
    });
    const ir::Block usual = out.block({}, [&](const Values&) { return Values{y}; });
    const auto unlikely = static_cast<int64_t>(ir::Likelihood::Unlikely);
    return out.op(Op::Add,
                  {x, out.nested(Op::If, {is_rare}, {out.type(x)}, {rare, usual}, unlikely)[0]});
  });
  KernelWriter callee;
  program.functions.push_back(callee.finish(callee.argument()));
  const HotLoop loop = hot_loop(program, Isa::Avx512);
  SCOPED_TRACE(loop.listing());
  EXPECT_EQ(loop.count("[rsp") + loop.count("[rip") + loop.count("call") + loop.count("jmp"), 0);
  EXPECT_EQ(loop.count("kortestw"), 1);
}

TEST(Quality, IdiomsAreSingleInstructions) {
  using Idiom = std::function<Value(KernelWriter&, Value)>;
  const std::map<std::string, Idiom> idioms{
      {"vmaxps", [](KernelWriter& out,
                    Value x) { return out.op(Op::Max, {x, real(out, out.type(x), -87)}); }},
      {"vfixupimmps", [](KernelWriter& out, Value x) { return out.op(Op::Canonical, {x}); }},
      {"vpternlogd", [](KernelWriter& out,
                        Value x) { return out.op(Op::Copysign, {real(out, out.type(x), 2), x}); }},
      {"2ps",
       [](KernelWriter& out, Value x) { return out.op(Op::Interleave, out.type(x), {x, x}, 1); }},
      {"vpermps", [](KernelWriter& out, Value x) {
         const Value table = out.op(Op::ConstantData, Type::pointer(), {});
         return out.op(Op::Gather, out.type(x),
                       {table, out.op(Op::Bitcast, Type::of(ScalarKind::I32, 16), {x})});
       }}};
  for (const auto& [name, idiom] : idioms) {
    ir::Program program = map_loop(16, idiom);
    program.data = {std::string(64, 'k')};
    const HotLoop loop = hot_loop(program, Isa::Avx512);
    EXPECT_EQ(loop.count(name), 1) << loop.listing();
    EXPECT_LE(loop.size() - loop.count("vmovaps"), kMapOverhead + 1) << loop.listing();
  }
}

TEST(Quality, ASelectOfAnOperationIsThatOperationMasked) {
  const HotLoop loop =
      hot_loop(map_loop(16,
                        [](KernelWriter& out, Value x) {
                          const Value is_large = out.op(Op::Gt, {x, real(out, out.type(x), 1)});
                          return out.op(Op::Select, {is_large, out.op(Op::Mul, {x, x}), x});
                        }),
               Isa::Avx512);
  EXPECT_EQ(loop.size(), kMapOverhead + 2) << loop.listing();
}

}  // namespace
}  // namespace kera::x86
