// The shape of the code for the loops that decide speed. These need no x86 host.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <map>
#include <sstream>

#include "harness.h"

namespace kera::x86::testing {
namespace {

using enum ScalarKind;

/// The first innermost loop of a listing, up to its branch back.
class HotLoop {
 public:
  HotLoop(const ir::Program& program, Isa isa)
      : listing_(compile(program, isa, {.listing = true, .check_allocation = true}).listing) {
    std::istringstream lines(listing_.substr(listing_.find(".balign 32")));
    std::string label;
    std::getline(std::getline(lines, label), label);
    label.pop_back();
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("  ")) lines_.push_back(line.substr(2));
      if (line.ends_with(" " + label)) break;
    }
  }

  int count(std::string_view text) const {
    return static_cast<int>(std::ranges::count_if(
        lines_, [&](const std::string& line) { return line.find(text) != std::string::npos; }));
  }
  int size() const { return static_cast<int>(lines_.size()); }
  const std::string& listing() const { return listing_; }

 private:
  std::string listing_;
  std::vector<std::string> lines_;
};

Value real(KernelWriter& out, Type type, float value) {
  return out.constant(type, std::bit_cast<uint32_t>(value));
}

ir::Program matrix_tile(int columns) {
  constexpr int kRows = 6;
  KernelWriter out;
  const Type row = Type::of(F32, columns);
  const Value b = out.op(Op::Load, Type::pointer(), {out.memory(), out.index(0)});
  const Values sums = out.loop(
      out.index(0), out.argument(), 1, Values(kRows, real(out, row, 0)), [&](const Values& in) {
        const Value across =
            out.op(Op::Load, row, {b, out.op(Op::Mul, {in[0], out.index(columns)})});
        Values next;
        for (int i = 0; i < kRows; ++i) {
          const Value at =
              out.op(Op::Add, {out.op(Op::Mul, {in[0], out.index(kRows)}), out.index(i)});
          const Value down =
              out.op(Op::Splat, row, {out.op(Op::Load, Type::of(F32), {out.memory(), at})});
          next.push_back(out.op(Op::Fma, {down, across, in[i + 1]}));
        }
        return next;
      });
  for (int i = 0; i < kRows; ++i)
    out.effect(Op::Store, {b, out.index(int64_t{i} * columns), sums[i]});
  return {{out.finish(out.index(0))}};
}

/// x[i] = f(x[i]), over `lanes` at a time.
ir::Program map_loop(int lanes, const std::function<Value(KernelWriter&, Value)>& f) {
  KernelWriter out;
  out.loop(out.index(0), out.argument(), lanes, {}, [&](const Values& in) {
    const Value x = out.op(Op::Load, Type::of(F32, lanes), {out.memory(), in[0]});
    out.effect(Op::Store, {out.memory(), in[0], f(out, x)});
    return Values{};
  });
  return {{out.finish(out.index(0))}};
}

Value polynomial(KernelWriter& out, Value x, int degree) {
  Value sum = x;
  for (int i = 0; i < degree; ++i) {
    sum = out.op(Op::Fma, {sum, x, real(out, out.type(x), static_cast<float>(i + 1))});
  }
  return sum;
}

/// The load, the store, and the loop's add, compare and branch.
constexpr int kMapOverhead = 5;

TEST(Quality, AMatrixTileIsLoadsAndFusedMultiplies) {
  for (const auto& [isa, columns, vectors] :
       {std::tuple{Isa::Avx512, 64, 4}, std::tuple{Isa::Avx2, 16, 2}}) {
    const HotLoop loop(matrix_tile(columns), isa);
    SCOPED_TRACE(loop.listing());
    EXPECT_EQ(loop.count("vfmadd231ps"), 6 * vectors);
    EXPECT_EQ(loop.count("vbroadcastss"), 6);
    EXPECT_EQ(loop.count("vmovups"), vectors);
    EXPECT_EQ(loop.count("vmovaps"), 0);
    EXPECT_LE(loop.size(), 7 * vectors + 6 + 6);
  }
}

TEST(Quality, ConstantsStayInRegistersWhileThereIsRoom) {
  const HotLoop roomy(
      map_loop(16, [](KernelWriter& out, Value x) { return polynomial(out, x, 20); }), Isa::Avx512);
  EXPECT_EQ(roomy.count("[rip"), 0) << roomy.listing();
  const HotLoop crowded(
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
  const HotLoop loop(map_loop(64, chain), Isa::Avx2);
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
  const HotLoop loop(program, Isa::Avx512);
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
                       {table, out.op(Op::Bitcast, Type::of(I32, 16), {x})});
       }}};
  for (const auto& [name, idiom] : idioms) {
    ir::Program program = map_loop(16, idiom);
    program.data = {std::string(64, 'k')};
    const HotLoop loop(program, Isa::Avx512);
    EXPECT_EQ(loop.count(name), 1) << loop.listing();
    EXPECT_LE(loop.size() - loop.count("vmovaps"), kMapOverhead + 1) << loop.listing();
  }
}

TEST(Quality, ASelectOfAnOperationIsThatOperationMasked) {
  const HotLoop loop(map_loop(16,
                              [](KernelWriter& out, Value x) {
                                const Value is_large =
                                    out.op(Op::Gt, {x, real(out, out.type(x), 1)});
                                return out.op(Op::Select, {is_large, out.op(Op::Mul, {x, x}), x});
                              }),
                     Isa::Avx512);
  EXPECT_EQ(loop.size(), kMapOverhead + 2) << loop.listing();
}

}  // namespace
}  // namespace kera::x86::testing
