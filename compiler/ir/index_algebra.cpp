// Scalar i64 arithmetic in a normal form.
//
// Wrapping sums and products form a ring, so they can be regrouped freely. In normal form, equal
// extents are one value, composed index maps cancel, and the part of an address that a loop does
// not change is computed outside it.
#include <algorithm>

#include "ir/builder.h"

namespace kera::ir {
namespace {

/// Longer sums stay as written, so that a chain of additions does not take quadratic time.
constexpr size_t kMaxTerms = 8;

}  // namespace

Value Builder::simplify_index(Op op, const Values& operands) {
  const auto form = [&](size_t k) { return form_of(function_, operands[k]); };
  const std::optional<int64_t> number = operands.size() == 2 ? known(operands[1]) : std::nullopt;
  switch (op) {
    case Op::Add:
    case Op::Sub: {
      Linear sum = add_scaled(form(0), form(1), op == Op::Add ? 1 : -1);
      while (join_quotient(sum)) continue;
      return sum.terms.size() <= kMaxTerms ? materialise(std::move(sum)) : Value();
    }
    case Op::Neg: return materialise(add_scaled({}, form(0), -1));
    case Op::Mul: return number ? materialise(add_scaled({}, form(0), *number)) : Value();
    case Op::Div:
    case Op::Rem: return number > 0 ? divide_index(op, operands[0], *number) : Value();
    default: return {};
  }
}

/// (d * q + r) / d is q + r / d when nothing is negative and nothing wraps.
Value Builder::divide_index(Op op, Value dividend, int64_t divisor) {
  if (divisor == 1) return op == Op::Div ? dividend : index(0);
  const Linear whole = form_of(function_, dividend);
  Linear quotient{whole.constant / divisor, {}};
  Linear rest{whole.constant % divisor, {}};
  for (const Linear::Term& term : whole.terms) {
    if (term.factor % divisor == 0) {
      quotient.terms.push_back({term.atom, term.factor / divisor});
    } else {
      rest.terms.push_back(term);
    }
  }
  const Range natural{0, INT64_MAX};
  if (!range_of(function_, whole).within(range_of(ScalarKind::I64))) return {};
  if (rest == Linear{}) return op == Op::Div ? materialise(std::move(quotient)) : index(0);
  if (quotient == Linear{} || !range_of(function_, quotient).within(natural) ||
      !range_of(function_, rest).within(natural)) {
    return {};
  }
  const Value part = apply(op, {materialise(std::move(rest)), index(divisor)});
  return op == Op::Div ? add(materialise(std::move(quotient)), part) : part;
}

/// Replaces one x / n * n + x % n by x, which is how a reshape cancels against an address.
bool Builder::join_quotient(Linear& form) const {
  for (const Linear::Term remainder : form.terms) {
    if (!facts(remainder.atom).is(Op::Rem)) continue;
    const Values& operands = facts(remainder.atom).operands;
    const auto is_quotient = [&](Value v) {
      return facts(v).is(Op::Div) && facts(v).operands == operands;
    };
    const auto is_partner = [&](const Linear::Term& term) {
      if (const std::optional<int64_t> divisor = known(operands[1])) {
        return *divisor != 0 && is_quotient(term.atom) &&
               Wide{term.factor} == Wide{remainder.factor} * *divisor;
      }
      const Facts& product = facts(term.atom);
      if (!product.is(Op::Mul) || term.factor != remainder.factor) return false;
      return (is_quotient(product.operands[0]) && product.operands[1] == operands[1]) ||
             (is_quotient(product.operands[1]) && product.operands[0] == operands[1]);
    };
    const auto partner = std::ranges::find_if(form.terms, is_partner);
    if (partner == form.terms.end()) continue;
    const Linear without = add_scaled(add_scaled(form, {0, {*partner}}, -1), {0, {remainder}}, -1);
    form = add_scaled(without, form_of(function_, operands[0]), remainder.factor);
    return true;
  }
  return false;
}

/// Adds the outermost terms first and the constant last, where a displacement can absorb it.
Value Builder::materialise(Linear form) {
  std::ranges::stable_sort(form.terms, {},
                           [&](const Linear::Term& term) { return facts(term.atom).depth; });
  const auto step = [&](Op op, Value a, Value b, const Linear& meaning) {
    const Value value = intern(op, kIndex, {a, b}, 0);
    if (function_[value].is_constant) return value;
    Facts& known = function_.facts[value.index];
    const Range range = range_of(function_, meaning);
    if (range.within(known.range)) known.range = range;
    known.form = meaning;
    return value;
  };
  Value sum;
  Linear so_far;
  for (const Linear::Term& term : form.terms) {
    const Linear part{0, {term}};
    so_far = add_scaled(so_far, part, 1);
    if (sum && term.factor == -1) {
      sum = step(Op::Sub, sum, term.atom, so_far);
      continue;
    }
    const Value scaled =
        term.factor == 1 ? term.atom : step(Op::Mul, term.atom, index(term.factor), part);
    sum = sum ? step(Op::Add, sum, scaled, so_far) : scaled;
  }
  if (!sum) return index(form.constant);
  so_far.constant = form.constant;
  return form.constant == 0 ? sum : step(Op::Add, sum, index(form.constant), so_far);
}

}  // namespace kera::ir
