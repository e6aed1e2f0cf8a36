// Branches and loops.
#include <algorithm>

#include "ir/builder.h"
#include "ir/walk.h"

namespace kera::ir {
namespace {

constexpr double kDearElement = 12;
/// A hoisted tensor lives for the whole loop, and is made even if the loop never runs.
constexpr int64_t kMostHoisted = 1 << 22;

}  // namespace

/// The same value computed in an open block, for an extent that was worked out in a closed one.
Value Builder::lift(Value value) {
  if (is_visible(value)) return value;
  const Facts known = facts(value);
  if (known.origin != Facts::Origin::Pure || known.op == Op::Read) {
    // No type outlives a name, so the checker has proved that this cancels, even if folding
    // has since hidden its partner. Any value that it could have will do.
    const Wide any = std::clamp<Wide>(0, known.range.low, known.range.high);
    return constant(type(value), static_cast<Bits>(any));
  }
  return pure(known.op, type(value), lift(known.operands), known.imm);
}

Values Builder::lift(Values values) {
  for (Value& value : values) value = lift(value);
  return values;
}

Value Builder::define_like(Value model) {
  Values extents = lift(shape(model));
  const Value value = define(type(model), scopes_.size() - 1);
  function_.facts[value.index].shape = std::move(extents);
  return value;
}

Values Builder::carry(const Values& initial) {
  Values carried;
  for (const Value value : initial) {
    carried.push_back(parameter(type(value), shape(value)));
    function_.facts[carried.back().index].origin = Facts::Origin::Carried;
  }
  return carried;
}

Value Builder::loop_index(Value begin, Value end, int64_t step) {
  const Value value = parameter(kIndex);
  const Wide low = facts(begin).range.low;
  Wide high = std::max(low, facts(end).range.high - 1);
  if (known(begin)) high -= (high - low) % step;
  if (!enabled_.range_analysis) return value;
  Facts& index_facts = function_.facts[value.index];
  index_facts.origin = Facts::Origin::LoopIndex;
  index_facts.operands = {begin, end};
  index_facts.imm = step;
  index_facts.range = {low, high};
  return value;
}

Values Builder::branch(Value condition, const Arm& then, const Arm& otherwise,
                       Likelihood likelihood) {
  if (const std::optional<int64_t> taken = known(condition)) return *taken ? then() : otherwise();
  Instr instr{Op::If, {condition}, {}, {}, static_cast<int64_t>(likelihood)};
  for (const Arm* arm : {&then, &otherwise}) {
    open(ScopeKind::Arm);
    instr.blocks.push_back(close((*arm)()));
  }
  Values results;
  for (size_t k = 0; k < instr.blocks[0].yields.size(); ++k) {
    const Value a = instr.blocks[0].yields[k];
    const Value b = instr.blocks[1].yields[k];
    const Value result = define_like(a);
    function_.facts[result.index].range =
        infer_range(function_, Op::Select, type(a).kind, {condition, a, b});
    instr.results.push_back(result);
    results.push_back(a == b ? a : result);
  }
  append(std::move(instr));
  return results;
}

void Builder::when(Value condition, const std::function<void()>& then, Likelihood likelihood) {
  const auto nothing = [] { return Values(); };
  branch(
      condition,
      [&] {
        then();
        return nothing();
      },
      nothing, likelihood);
}

Values Builder::loop(Value begin, Value end, int64_t step, Values initial, const LoopBody& body) {
  if (proves_at_most(function_, end, begin)) return initial;
  if (known(begin) && known(end) && Wide{*known(end)} - *known(begin) <= step) {
    Values results = body(begin, initial);
    results.erase(results.begin());
    return results;
  }
  Instr instr{Op::Loop, {begin, end}, {}, {}, step};
  instr.operands.insert(instr.operands.end(), initial.begin(), initial.end());
  open(ScopeKind::Loop);
  const Value i = loop_index(begin, end, step);
  instr.blocks.push_back(close(body(i, carry(initial))));
  for (const Value value : initial) instr.results.push_back(define_like(value));
  return append(std::move(instr));
}

Values Builder::count(Value begin, Value end, int64_t step, Values initial, const LoopBody& body) {
  return loop(begin, end, step, std::move(initial), [&](Value i, const Values& carried) {
    Values yields = body(i, carried);
    yields.insert(yields.begin(), boolean(true));
    return yields;
  });
}

void Builder::each(Value begin, Value end, int64_t step, const std::function<void(Value)>& body) {
  count(begin, end, step, {}, [&](Value i, const Values&) {
    body(i);
    return Values();
  });
}

Values Builder::repeat(Values initial, const std::function<Value(const Values&)>& test,
                       const std::function<Values(const Values&)>& body) {
  open(ScopeKind::Loop);
  const Values carried = carry(initial);
  const Value condition = test(carried);
  open(ScopeKind::RepeatBody);
  Block body_block = close(body(carried));
  Instr instr{Op::Repeat};
  instr.blocks.push_back(close({condition}));
  instr.blocks.push_back(std::move(body_block));
  for (const Value value : initial) instr.results.push_back(define_like(value));
  instr.operands = std::move(initial);
  return append(std::move(instr));
}

/// An invariant reduction leaves the loops around it, and so does a tensor of fixed size that is
/// dearer to compute than to read.
size_t Builder::loop_placement(const Instr& loop, const std::vector<Combiner>& combiners) const {
  const size_t here = scopes_.size() - 1;
  const Block& body = loop.blocks[0];
  if (here == 0 || body.yields.empty() || !is_movable(loop)) return here;
  Values outside;
  bool depends_on_here = false;
  for_each_use(loop, [&](Value value) {
    depends_on_here = depends_on_here || facts(value).depth == here;
    if (facts(value).depth < here) outside.push_back(value);
  });
  if (depends_on_here) return here;
  for (size_t k = 0; k < combiners.size(); ++k) {
    if (combiners[k] != Combiner::Collect) continue;
    const auto elements = constant_count(function_, facts(body.yields[k]).shape);
    if (!known(loop.operands[0]) || !elements ||
        known(loop.operands[0]) > kMostHoisted / std::max<int64_t>(*elements, 1) ||
        estimated_work(function_, body) < kDearElement * static_cast<double>(*elements)) {
      return here;
    }
  }
  return placement(outside);
}

Values Builder::parallel(Value count, const Body& body, std::vector<Combiner> combiners,
                         Schedule schedule) {
  Instr instr{Op::Parallel, {count}, {}, {}, static_cast<int64_t>(schedule)};
  open(schedule == Schedule::Free ? ScopeKind::Parallel : ScopeKind::Task);
  const Value i = loop_index(index(0), count, 1);
  instr.blocks.push_back(close(body(known(count) == 1 ? index(0) : i)));
  const Values& items = instr.blocks[0].yields;
  combiners.resize(items.size(), Combiner::Collect);
  const size_t depth = loop_placement(instr, combiners);
  for (size_t k = 0; k < items.size(); ++k) {
    Values extents = lift(shape(items[k]));
    if (combiners[k] == Combiner::Collect) extents.insert(extents.begin(), count);
    const Value result = define(Type::tensor(type(items[k]).kind, extents.size()), depth);
    function_.facts[result.index].shape = std::move(extents);
    instr.results.push_back(result);
    instr.ints.push_back(static_cast<int64_t>(combiners[k]));
  }
  return append(std::move(instr), depth);
}

Values Builder::matmul(Value rows, Value columns, Value depth, const Element& left,
                       const Element& right, const Finish& finish, MatMulAxes axes) {
  Instr instr{Op::MatMul, {rows, columns, depth}, {}, {}, static_cast<int64_t>(axes)};
  const auto open_over = [&](Value first, Value second) {
    open(ScopeKind::Parallel);
    Values indices;
    for (const Value extent : {first, second}) {
      const Value i = loop_index(index(0), extent, 1);
      indices.push_back(known(extent) == 1 ? index(0) : i);
    }
    return indices;
  };
  Values at = open_over(rows, depth);
  instr.blocks.push_back(close({left(at[0], at[1])}));
  at = open_over(depth, columns);
  instr.blocks.push_back(close({right(at[0], at[1])}));
  at = open_over(rows, columns);
  instr.blocks.push_back(close(finish(at[0], at[1], parameter(type(instr.blocks[0].yields[0])))));
  for (const Value element : instr.blocks[2].yields) {
    Values extents = kept_axes(axes, rows, columns);
    const Value result =
        define(Type::tensor(type(element).kind, extents.size()), scopes_.size() - 1);
    function_.facts[result.index].shape = std::move(extents);
    instr.results.push_back(result);
  }
  return append(std::move(instr));
}

}  // namespace kera::ir
