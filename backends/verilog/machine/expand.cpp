#include "verilog/machine/expand.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "ir/rewriter.h"
#include "ir/walk.h"
#include "kernel/reductions.h"
#include "opt/dead_code.h"
#include "opt/tensor_builder.h"
#include "verilog/machine/machine.h"

namespace kera::verilog {
namespace {

using ir::Builder;
using ir::Instr;
using ir::Op;
using ir::Value;
using ir::Values;

constexpr Unrolling kInnerLoops{16, 150};
constexpr int64_t kTooHeavy = int64_t{1} << 40;
/// A loop that halves a length ends within this many iterations.
constexpr int kMostPeeled = 64;

int64_t weight_of(Op op, ScalarKind kind) {
  const int64_t size = byte_size(kind);
  if (op == Op::Invoke) return 1000;
  if (!ir::is_scalar_op(op)) return 0;
  if (op == Op::Rem && is_float(kind)) return 16 * size * size;
  if (op == Op::Div || op == Op::Rem || op == Op::Sqrt) return 2 * size * size;
  if (op == Op::Fma) return 3 * size * size / 2;
  if (op == Op::Mul || op == Op::MulHi) return size * size / 2 + 1;
  return is_float(kind) && (op == Op::Add || op == Op::Sub) ? 2 * size : 1;
}

class Expander final : public ir::Rewriter {
 public:
  Expander(const ir::Function& source, std::vector<std::string>& data,
           std::optional<Unrolling> whole, bool is_entry)
      : Rewriter(source, data, {}), whole_(whole), is_entry_(is_entry) {}

 private:
  void visit(const Instr& instr) override {
    const bool is_loop = ir::is_nest(instr) || instr.op == Op::Loop || instr.op == Op::Repeat;
    if (!is_loop) {
      copy(instr);
      if (depth_ > 0 && instr.results.size() == 1 && !b_.known(map(instr.result()))) {
        spend(weight_of(instr.op, source_.type(instr.result()).kind));
      }
      return;
    }
    const bool unrolls =
        whole_ || (is_entry_ && depth_ > 0 && weight(instr) <= kInnerLoops.most_weight);
    const bool unrolled_outside = std::exchange(unrolls_, unrolls);
    if (depth_++ == 0) outermost_ = instr.origin;
    if (instr.op == Op::Parallel) expand_parallel(instr);
    if (instr.op == Op::MatMul) expand_product(instr);
    if (instr.op == Op::Loop) expand_loop(instr);
    if (instr.op == Op::Repeat) expand_repeat(instr);
    --depth_;
    unrolls_ = unrolled_outside;
  }

  /// With every loop unrolled, if all are short.
  int64_t weight(const Instr& instr) const {
    int64_t inside =
        instr.results.empty() ? 0 : weight_of(instr.op, source_.type(instr.result()).kind);
    for (const ir::Block& block : instr.blocks) {
      for (const Instr& inner : block.body) inside = std::min(inside + weight(inner), kTooHeavy);
    }
    if (instr.op == Op::Repeat || instr.op == Op::MatMul) return kTooHeavy;
    if (instr.op != Op::Loop && instr.op != Op::Parallel) return inside;
    const auto bound = [&](size_t k) { return ir::constant_of(source_, instr.operands[k]); };
    const std::optional<int64_t> begin = instr.op == Op::Loop ? bound(0) : 0;
    const std::optional<int64_t> end = bound(instr.op == Op::Loop ? 1 : 0);
    if (!begin || !end || ir::Wide{*end} - *begin > kInnerLoops.most_trips) return kTooHeavy;
    return *end <= *begin ? 0 : (*end - *begin) * (inside + 1);
  }

  void spend(int64_t weight) {
    spent_ += weight;
    if (whole_ && spent_ > whole_->most_weight) throw Refusal{"is too large to unroll", outermost_};
  }

  /// Nothing if the loop is to stay.
  std::optional<int64_t> unrolled_trips(Value begin, Value end) {
    if (!unrolls_) return std::nullopt;
    const std::optional<int64_t> first = b_.known(begin);
    const std::optional<int64_t> last = b_.known(end);
    if (!first || !last) throw Refusal{"has a length that depends on the data", outermost_};
    const ir::Wide trips = std::max<ir::Wide>(ir::Wide{*last} - *first, 0);
    if (whole_ && trips > whole_->most_trips) throw Refusal{"is too long to unroll", outermost_};
    // An iteration that only moves data costs no logic, but still has to end.
    spend(static_cast<int64_t>(trips) / 8);
    return static_cast<int64_t>(trips);
  }

  Values parallel(Value count, const ir::Outputs& outputs, const Builder::Body& item) {
    const std::optional<int64_t> trips = unrolled_trips(b_.index(0), count);
    if (!trips) {
      return outputs.empty() ? b_.parallel(count, item)
                             : ir::reduce_in_sequence(b_, count, outputs, item);
    }
    if (*trips == 0) return ir::identities(b_, outputs);
    for (const ir::Output& output : outputs) spend(*trips * weight_of(Op::Add, output.type.kind));
    if (!outputs.empty()) return ir::reduce_unrolled(b_, *trips, outputs, item);
    for (int64_t i = 0; i < *trips; ++i) item(b_.index(i));
    return {};
  }

  void each(Value count, const std::function<void(Value)>& body) {
    parallel(count, {}, [&](Value i) {
      body(i);
      return Values();
    });
  }

  /// `body` gives whether to go on, then the carried values.
  Values loop(Value begin, Value end, Values carried, const Builder::LoopBody& body) {
    const std::optional<int64_t> trips = unrolled_trips(begin, end);
    if (!trips) return b_.loop(begin, end, 1, std::move(carried), body);
    carried.insert(carried.begin(), b_.boolean(true));
    for (int64_t i = 0; i < *trips; ++i) {
      carried = b_.branch(
          carried[0], [&] { return body(b_.add(begin, i), {carried.begin() + 1, carried.end()}); },
          [&] { return carried; });
    }
    return {carried.begin() + 1, carried.end()};
  }

  void expand_parallel(const Instr& instr) {
    bind(instr.results, parallel(map(instr.operands[0]), ir::outputs_of(source_, instr),
                                 [&](Value i) { return instantiate(instr.blocks[0], {i}); }));
  }

  void expand_loop(const Instr& instr) {
    KERA_CHECK(instr.imm == 1, "a loop with a stride");
    const Values bounds = map({instr.operands[0], instr.operands[1]});
    bind(instr.results,
         loop(bounds[0], bounds[1], map(instr.operands, 2), [&](Value i, Values carried) {
           carried.insert(carried.begin(), i);
           return instantiate(instr.blocks[0], carried);
         }));
  }

  /// Iterations whose test is constant are peeled off if that could give a buffer its size.
  void expand_repeat(const Instr& instr) {
    const bool peels =
        whole_ || ir::contains(instr.blocks[1], [&](const Instr& inner) {
          return inner.op == Op::Allocate &&
                 ir::facts_of(source_, inner.operands[0]).range.high > kDeepestMemory;
        });
    const auto test = [&](const Values& now) { return instantiate(instr.blocks[0], now)[0]; };
    const auto body = [&](const Values&) { return instantiate(instr.blocks[1]); };
    Values carried = map(instr.operands);
    for (int peeled = 0; peels && peeled <= (whole_ ? whole_->most_trips : kMostPeeled); ++peeled) {
      const std::optional<int64_t> goes_on = b_.known(test(carried));
      if (goes_on == 0) return bind(instr.results, carried);
      if (!goes_on) break;
      carried = body({});
    }
    if (whole_) throw Refusal{"has a length that depends on the data", outermost_};
    bind(instr.results, b_.repeat(carried, test, body));
  }

  void expand_product(const Instr& instr) {
    const Values sizes = map(instr.operands);
    const ir::Type type = source_.type(instr.blocks[0].yields[0]);
    const Value zero = b_.constant(type, 0);
    const auto left = [&](Value i, Value k) { return instantiate(instr.blocks[0], {i, k})[0]; };
    const auto right = [&](Value k, Value j) { return instantiate(instr.blocks[1], {k, j})[0]; };
    const auto fold = [&](Value begin, Value end, const std::function<Value(Value, Value)>& step) {
      return loop(begin, end, {zero}, [&](Value k, const Values& total) {
        return Values{b_.boolean(true), step(k, total[0])};
      })[0];
    };
    const Value blocks = b_.div_up(sizes[2], ir::kChainLength);
    const auto chain = [&](Value block, const std::function<Value(Value, Value)>& step) {
      const Value begin = b_.mul(block, ir::kChainLength);
      return fold(begin, b_.min(b_.add(begin, ir::kChainLength), sizes[2]), step);
    };
    const auto element = [&](Value i, Value j) {
      if (!is_float(type.kind)) {
        return parallel(sizes[2], {{ir::Combiner::Sum, type}}, [&](Value k) {
          spend(weight_of(Op::Mul, type.kind));
          const Value a = left(i, k);
          return Values{b_.mul(a, right(k, j))};
        })[0];
      }
      return fold(b_.index(0), blocks, [&](Value block, Value total) {
        return b_.add(total, chain(block, [&](Value k, Value sum) {
                        spend(weight_of(Op::Fma, type.kind));
                        const Value a = left(i, k);
                        return ir::multiply_add(b_, a, right(k, j), sum);
                      }));
      });
    };
    const int64_t columns = b_.known(sizes[1]).value_or(0);
    if (unrolls_ || !is_float(type.kind) || columns < 4 || columns > kDeepestMemory) {
      return each(sizes[0], [&](Value i) {
        each(sizes[1], [&](Value j) { instantiate(instr.blocks[2], {i, j, element(i, j)}); });
      });
    }
    // A chain waits for each fma, so a whole row of chains takes turns in one unit.
    const Value sums = b_.stack_slot(columns * byte_size(type.kind));
    const Value totals = b_.stack_slot(columns * byte_size(type.kind));
    const auto update = [&](Value row, const std::function<Value(Value)>& value) {
      each(sizes[1], [&](Value j) { b_.store(row, j, value(j)); });
    };
    b_.each(b_.index(0), sizes[0], 1, [&](Value i) {
      update(totals, [&](Value) { return zero; });
      b_.each(b_.index(0), blocks, 1, [&](Value block) {
        update(sums, [&](Value) { return zero; });
        chain(block, [&](Value k, Value) {
          const Value a = left(i, k);
          update(sums, [&](Value j) {
            const Value b = right(k, j);
            return ir::multiply_add(b_, a, b, b_.load(type, sums, j));
          });
          return zero;
        });
        update(totals, [&](Value j) {
          const Value total = b_.load(type, totals, j);
          return b_.add(total, b_.load(type, sums, j));
        });
      });
      each(sizes[1],
           [&](Value j) { instantiate(instr.blocks[2], {i, j, b_.load(type, totals, j)}); });
    });
  }

  std::optional<Unrolling> whole_;
  bool is_entry_;
  bool unrolls_ = false;
  int depth_ = 0;
  int64_t outermost_ = ir::kNoOrigin;
  int64_t spent_ = 0;
};

ir::Program expand_all(ir::Program program, std::optional<Unrolling> whole) {
  for (ir::Function& function : program.functions) {
    function = Expander(function, program.data, whole, &function == program.functions.data()).run();
    ir::remove_dead_code(function);
  }
  return program;
}

}  // namespace

ir::Program unroll_wholly(ir::Program program, Unrolling limits) {
  return expand_all(std::move(program), limits);
}

ir::Program expand(ir::Program program) { return expand_all(std::move(program), std::nullopt); }

}  // namespace kera::verilog
