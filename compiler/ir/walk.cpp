#include "ir/walk.h"

#include <unordered_set>

#include "ir/facts.h"

namespace kera::ir {
namespace {

constexpr double kGuessedTrips = 256;
constexpr double kGuessedRepeats = 16;
constexpr double kCallWork = 200;
/// Estimates saturate, so that they stay finite however deep the loops nest.
constexpr double kMostTrips = 0x1p63;
constexpr double kMostWork = 0x1p200;
/// Factors may be shared, so a few products can stand for exponentially many.
constexpr int kMostProducts = 64;

double estimated_product(const Function& function, Value count, int& products_left) {
  const Facts& known = facts_of(function, count);
  if (known.is(Op::Mul) && products_left-- > 0) {
    const double first = estimated_product(function, known.operands[0], products_left);
    const double second = estimated_product(function, known.operands[1], products_left);
    return std::min(first * second, kMostTrips);
  }
  const double most = std::max(static_cast<double>(known.range.high), 0.0);
  // A bound this small comes from a min with a block's length, which is nearly always reached.
  constexpr double kTelling = 1 << 24;
  return function[count].is_constant || most <= kTelling ? most : kGuessedTrips;
}

void collect_free(const Function& function, const Block& block, std::unordered_set<Value>& seen,
                  Values& free) {
  const auto use = [&](Value value) {
    if (!function[value].is_constant && seen.insert(value).second) free.push_back(value);
  };
  seen.insert(block.params.begin(), block.params.end());
  for (const Instr& instr : block.body) {
    std::ranges::for_each(instr.operands, use);
    for (const Block& inner : instr.blocks) collect_free(function, inner, seen, free);
    seen.insert(instr.results.begin(), instr.results.end());
  }
  std::ranges::for_each(block.yields, use);
}

}  // namespace

bool contains_op(const Block& block, Op op) {
  return contains(block, [op](const Instr& instr) { return instr.op == op; });
}

bool has_own_effect(const Instr& instr) {
  switch (instr.op) {
    case Op::Repeat:  // It may never end, and then nothing after it may happen.
    case Op::Check:
    case Op::Print:
    case Op::Store:
    case Op::Scatter:
    case Op::Prefetch:
    case Op::Intrinsic:
    case Op::Return:
    case Op::Call:
    case Op::CallIndirect: return true;
    case Op::Invoke: return instr.ints[0] != 0;
    default: return false;
  }
}

bool has_effect(const Instr& instr) {
  return has_own_effect(instr) || std::ranges::any_of(instr.blocks, [](const Block& block) {
           return contains(block, has_own_effect);
         });
}

bool is_pure(const Instr& instr) {
  switch (instr.op) {
    case Op::Bitcast:
    case Op::Canonical:
    case Op::FunctionAddress:
    case Op::ConstantData:
    case Op::Offset:
    case Op::Splat:
    case Op::Iota:
    case Op::LaneMask:
    case Op::ExtractLanes:
    case Op::AnyLane:
    case Op::Interleave:
    case Op::DotHalves:
    case Op::DotBytes:
    case Op::DotSignedBytes:
    case Op::Table: return true;
    case Op::Read: return instr.imm != 0;
    default: return is_scalar_op(instr.op);
  }
}

bool is_movable(const Instr& loop) {
  return std::ranges::all_of(loop.blocks[0].body, [](const Instr& instr) {
    return instr.op == Op::Parallel ? is_movable(instr) : is_pure(instr);
  });
}

bool makes_tensor(const Function& function, const Instr& instr) {
  return std::ranges::any_of(instr.results, [&](Value v) { return function.type(v).is_tensor(); });
}

bool needs_memory(const Function& function, const Instr& instr) {
  return instr.op == Op::Parallel || (instr.op != Op::Table && makes_tensor(function, instr));
}

Values free_values(const Function& function, const Block& block) {
  std::unordered_set<Value> seen;
  Values free;
  collect_free(function, block, seen, free);
  return free;
}

bool uses(const Block& block, Value value) {
  bool found = std::ranges::count(block.yields, value) != 0;
  for (const Instr& instr : block.body) {
    for_each_use(instr, [&](Value used) { found = found || used == value; });
  }
  return found;
}

std::vector<uint32_t> count_uses(const Function& function) {
  std::vector<uint32_t> counts(function.values.size());
  const auto count = [&](Value value) { ++counts[value.index]; };
  for (const Instr& instr : function.body.body) for_each_use(instr, count);
  std::ranges::for_each(function.body.yields, count);
  return counts;
}

Values consumed_tensors(const Function& function, const Instr& instr) {
  Values consumed;
  const auto note = [&](const Instr& user) {
    if (user.op == Op::Update) consumed.push_back(user.operands[0]);
    if (!is_sequential_loop(user)) return;
    std::ranges::copy_if(user.operands, std::back_inserter(consumed),
                         [&](Value value) { return function.type(value).is_tensor(); });
  };
  note(instr);
  for (const Block& block : instr.blocks) for_each_instr(block, note);
  return consumed;
}

size_t size_of(const Block& block) {
  size_t size = 0;
  for_each_instr(block, [&](const Instr&) { ++size; });
  return size;
}

double estimated_trips(const Function& function, Value count) {
  int products_left = kMostProducts;
  return estimated_product(function, count, products_left);
}

double estimated_loop_trips(const Function& function, const Instr& loop) {
  if (loop.op == Op::Repeat) return kGuessedRepeats;
  const Linear span =
      add_scaled(form_of(function, loop.operands[1]), form_of(function, loop.operands[0]), -1);
  const auto most = static_cast<double>(range_of(function, span).high);
  const double trips = std::max(most, 0.0) / static_cast<double>(loop.imm);
  return span.terms.empty() ? trips : std::min(trips, kGuessedTrips);
}

double estimated_work(const Function& function, const Instr& instr) {
  const auto inside = [&](size_t k) { return estimated_work(function, instr.blocks[k]); };
  const auto trips = [&](size_t k) { return estimated_trips(function, instr.operands[k]); };
  switch (instr.op) {
    case Op::Div:
    case Op::Rem:
    case Op::Sqrt: return 8;
    case Op::Invoke: return kCallWork;
    case Op::If: return 1 + std::max(inside(0), inside(1));
    case Op::Loop: return estimated_loop_trips(function, instr) * (1 + inside(0));
    case Op::Repeat: return kGuessedRepeats * (inside(0) + inside(1));
    case Op::Parallel: return trips(0) * (1 + inside(0));
    case Op::MatMul: return trips(0) * trips(1) * (trips(2) + inside(2));
    default: return instr.results.empty() ? 1 : function.type(instr.result()).lanes;
  }
}

double estimated_work(const Function& function, const Block& block) {
  double work = 0;
  for (const Instr& instr : block.body) work += estimated_work(function, instr);
  return std::min(work, kMostWork);
}

}  // namespace kera::ir
