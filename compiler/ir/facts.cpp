#include "ir/facts.h"

#include <algorithm>

namespace kera::ir {
namespace {

constexpr int kMaxSubstitutions = 6;
/// Operands may be shared, so a proof that followed them all could take exponential time.
constexpr int kMostProofSteps = 256;
/// Far beyond i64, and small enough that sums of a few of them cannot overflow.
constexpr Wide kUnbounded = Wide{1} << 120;

Wide saturating_product(Wide a, Wide b) {
  Wide product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return (a < 0) == (b < 0) ? kUnbounded : -kUnbounded;
  return std::clamp(product, -kUnbounded, kUnbounded);
}

Range product_range(const Range& a, const Range& b) {
  const auto [low, high] =
      std::minmax({saturating_product(a.low, b.low), saturating_product(a.low, b.high),
                   saturating_product(a.high, b.low), saturating_product(a.high, b.high)});
  return {low, high};
}

Wide all_ones_covering(Wide value) {
  Wide ones = 0;
  while (ones < value) ones = ones * 2 + 1;
  return ones;
}

std::optional<Range> shift_range(Op op, const Range& a, const Range& count, int width) {
  if (!count.within({0, width - 1})) {
    if (op == Op::Shr) return Range{std::min<Wide>(a.low, 0), std::max<Wide>(a.high, 0)};
    return std::nullopt;
  }
  const int least = static_cast<int>(count.low);
  const int most = static_cast<int>(count.high);
  if (op == Op::Shl) return product_range(a, {Wide{1} << least, Wide{1} << most});
  return Range{std::min(a.low >> least, a.low >> most), std::max(a.high >> least, a.high >> most)};
}

std::optional<Range> binary_range(Op op, const Range& a, const Range& b, int width) {
  switch (op) {
    case Op::Add: return Range{a.low + b.low, a.high + b.high};
    case Op::Sub: return Range{a.low - b.high, a.high - b.low};
    case Op::Mul: return product_range(a, b);
    case Op::Min: return Range{std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Max: return Range{std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::Shl:
    case Op::Shr: return shift_range(op, a, b, width);
    case Op::And:
      if (a.low >= 0 && b.low >= 0) return Range{0, std::min(a.high, b.high)};
      if (a.low >= 0 || b.low >= 0) return Range{0, a.low >= 0 ? a.high : b.high};
      return std::nullopt;
    case Op::Or:
    case Op::Xor:
      if (a.low < 0 || b.low < 0) return std::nullopt;
      return Range{0, all_ones_covering(std::max(a.high, b.high))};
    case Op::Div:
      if (b.low <= 0) return std::nullopt;
      return Range{std::min(a.low / b.low, a.low / b.high),
                   std::max(a.high / b.low, a.high / b.high)};
    case Op::Rem:
      if (b.low <= 0) return std::nullopt;
      return Range{std::clamp<Wide>(a.low, 1 - b.high, 0), std::clamp<Wide>(a.high, 0, b.high - 1)};
    default: return std::nullopt;
  }
}

std::optional<Range> unwrapped_range(const Function& function, Op op, ScalarKind kind,
                                     const Values& operands) {
  const auto range = [&](size_t k) { return facts_of(function, operands[k]).range; };
  switch (op) {
    case Op::Select:
      return Range{std::min(range(1).low, range(2).low), std::max(range(1).high, range(2).high)};
    case Op::Convert:
      if (is_float(function.type(operands[0]).kind)) return std::nullopt;
      return range(0);
    case Op::Splat:
    case Op::ExtractLanes: return range(0);
    case Op::Neg: return Range{-range(0).high, -range(0).low};
    case Op::Abs: return Range{0, std::max(-range(0).low, range(0).high)};
    case Op::Clz:
    case Op::Ctz:
    case Op::Popcount: return Range{0, bit_width(kind)};
    default:
      if (!is_scalar_op(op) || operands.size() != 2) return std::nullopt;
      return binary_range(op, range(0), range(1), bit_width(kind));
  }
}

bool is_exact(const Function& function, const Linear& form) {
  return range_of(function, form).within(range_of(ScalarKind::I64));
}

/// Keeps the arithmetic of a proof far from wrapping.
bool is_small(const Linear& form) {
  constexpr int64_t kLimit = int64_t{1} << 30;
  const auto small = [](int64_t n) { return n > -kLimit && n < kLimit; };
  return small(form.constant) &&
         std::ranges::all_of(form.terms, [&](const auto& term) { return small(term.factor); });
}

/// Replaces the latest loop index by whichever of its bounds makes the form least.
bool proves_not_negative(const Function& function, Linear form) {
  for (int round = 0; round < kMaxSubstitutions && is_small(form); ++round) {
    if (range_of(function, form).low >= 0) return true;
    const auto index = std::find_if(form.terms.rbegin(), form.terms.rend(), [&](const auto& term) {
      return facts_of(function, term.atom).origin == Facts::Origin::LoopIndex;
    });
    if (index == form.terms.rend()) return false;
    const Linear::Term term = *index;
    Linear bound = form_of(function, facts_of(function, term.atom).operands[term.factor < 0]);
    if (!is_small(bound) || !is_exact(function, bound)) return false;
    if (term.factor < 0) bound.constant -= 1;
    form = add_scaled(add_scaled(form, {0, {term}}, -1), bound, term.factor);
  }
  return false;
}

bool is_multiple(const Function& function, Value value, int64_t power_of_two, int& steps_left) {
  if (steps_left-- <= 0) return false;
  const Linear form = form_of(function, value);
  const auto is_multiple_term = [&](const Linear::Term& term) {
    if (term.factor % power_of_two == 0) return true;
    const Facts& atom = facts_of(function, term.atom);
    const auto holds_of = [&](size_t k) {
      return is_multiple(function, atom.operands[k], power_of_two, steps_left);
    };
    if (atom.is(Op::Min)) return holds_of(0) && holds_of(1);
    return atom.origin == Facts::Origin::LoopIndex && atom.imm % power_of_two == 0 && holds_of(0);
  };
  return form.constant % power_of_two == 0 && std::ranges::all_of(form.terms, is_multiple_term);
}

int64_t wrapping_fma(int64_t a, int64_t b, int64_t c) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b) +
                              static_cast<uint64_t>(c));
}

}  // namespace

Range range_of(ScalarKind kind) {
  if (kind == ScalarKind::Bool) return {0, 1};
  const Wide count = Wide{1} << bit_width(kind);
  return is_signed(kind) ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
}

Range infer_range(const Function& function, Op op, ScalarKind kind, const Values& operands) {
  const Range whole = range_of(kind);
  if (!is_integer(kind)) return whole;
  const std::optional<Range> range = unwrapped_range(function, op, kind, operands);
  return range && range->within(whole) ? *range : whole;
}

std::optional<int64_t> constant_of(const Function& function, Value value) {
  const ValueInfo& info = function[value];
  if (!info.is_constant) return std::nullopt;
  return integer_value(info.type.kind, info.bits);
}

std::optional<int64_t> constant_count(const Function& function, const Values& shape) {
  Wide count = 1;
  for (const Value extent : shape) {
    const std::optional<int64_t> known = constant_of(function, extent);
    if (!known) return std::nullopt;
    count = std::clamp<Wide>(count * *known, 0, INT64_MAX);
  }
  return static_cast<int64_t>(count);
}

Linear form_of(const Function& function, Value value) {
  if (const std::optional<int64_t> known = constant_of(function, value)) return {*known, {}};
  const Linear& form = facts_of(function, value).form;
  return form.terms.empty() ? Linear{0, {{value, 1}}} : form;
}

Linear add_scaled(const Linear& a, const Linear& b, int64_t factor) {
  Linear sum{wrapping_fma(b.constant, factor, a.constant), {}};
  sum.terms.reserve(a.terms.size() + b.terms.size());
  auto left = a.terms.begin();
  for (const Linear::Term& term : b.terms) {
    while (left != a.terms.end() && left->atom.index < term.atom.index) {
      sum.terms.push_back(*left++);
    }
    const bool shared = left != a.terms.end() && left->atom == term.atom;
    const int64_t total = wrapping_fma(term.factor, factor, shared ? (left++)->factor : 0);
    if (total != 0) sum.terms.push_back({term.atom, total});
  }
  sum.terms.insert(sum.terms.end(), left, a.terms.end());
  return sum;
}

Range range_of(const Function& function, const Linear& form) {
  Range sum{form.constant, form.constant};
  for (const Linear::Term& term : form.terms) {
    const Range part =
        product_range(facts_of(function, term.atom).range, {term.factor, term.factor});
    sum = {sum.low + part.low, sum.high + part.high};
  }
  return sum;
}

bool proves_at_most(const Function& function, Value a, Value b, int64_t slack) {
  if (facts_of(function, a).range.high + slack <= facts_of(function, b).range.low) return true;
  const Linear left = form_of(function, a);
  const Linear right = form_of(function, b);
  if (!is_small(left) || !is_small(right)) return false;
  if (!is_exact(function, left) || !is_exact(function, right)) return false;
  Linear difference = add_scaled(right, left, -1);
  difference.constant -= slack;
  return proves_not_negative(function, std::move(difference));
}

bool proves_multiple(const Function& function, Value value, int64_t power_of_two) {
  int steps_left = kMostProofSteps;
  return is_multiple(function, value, power_of_two, steps_left);
}

}  // namespace kera::ir
