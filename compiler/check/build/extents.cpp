#include "check/build/extents.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/written_types.h"
#include "graph/stand_ins.h"

namespace kera::check {
namespace {

/// Ordinary integer code would otherwise pay for polynomials that nothing reads.
constexpr size_t kLargestTracked = 256;
/// Each index that a proof replaces by its bounds doubles the work.
constexpr size_t kMostIndicesInProof = 6;

template <typename Item, typename Key>
std::vector<const Item*> sorted_by(const std::vector<Item>& items, const Key& key) {
  std::vector<const Item*> order;
  for (const Item& item : items) order.push_back(&item);
  std::ranges::stable_sort(order, [&](const Item* a, const Item* b) { return key(*a) < key(*b); });
  return order;
}

}  // namespace

DraftId Extents::parameter(TypeId type) {
  const DraftId id = writer_.parameter(type);
  numbering_.place(id, writer_.depth(), writer_[writer_.current()].parameters.size());
  return id;
}

Polynomial Extents::declare(Variable variable) {
  const auto number = static_cast<uint32_t>(variables_.size());
  if (!variable.is_overflow) by_number_[numbering_.number(variable.node)] = number;
  variables_.push_back(std::move(variable));
  return Polynomial::variable(number);
}

Polynomial Extents::of(const Built& value) {
  if (value.size) return *value.size;
  const auto known = by_number_.find(numbering_.number(value.node));
  if (known != by_number_.end() && writer_.is_visible(variables_[known->second].node)) {
    return Polynomial::variable(known->second);
  }
  return declare({value.node, value.span});
}

Polynomial Extents::name(const Built& value, Span declaration) {
  const size_t before = count();
  Polynomial size = of(value);
  if (count() > before) variables_.back() = {value.node, declaration, true};
  return size;
}

std::optional<Polynomial> Extents::combine(Op op, const Built& a, const Built& b,
                                           const Built& result) {
  if (op > Op::Div) return std::nullopt;
  const Polynomial left = of(a);
  const Polynomial right = of(b);
  if (left.size() * right.size() > kLargestTracked * 16) return std::nullopt;
  try {
    std::optional<Polynomial> size = extent_arithmetic(op, left, right);
    return size && size->size() <= kLargestTracked ? size : std::nullopt;
  } catch (const PolynomialOverflow&) {
    return declare({.node = result.node, .span = result.span, .is_overflow = true});
  }
}

uint64_t Extents::rank(const Atom& atom, bool needs_hashes) {
  constexpr uint64_t kAfterParameters = uint64_t{1} << 62;
  if (atom.quotient.empty()) {
    if (atom.variable < writer_[writer_.draft.entry].parameters.size()) return atom.variable + 1;
    return kAfterParameters | (needs_hashes ? numbering_.rank(variables_[atom.variable].node) : 0);
  }
  uint64_t result = 0;
  for (const Polynomial& side : atom.quotient) {
    result *= 0x9E3779B97F4A7C15;
    for (const Term& term : side.terms()) {
      result += (rank(term, needs_hashes) + 1) * (2 * static_cast<uint64_t>(term.coefficient) + 1);
    }
  }
  return kAfterParameters | result;
}

uint64_t Extents::rank(const Term& term, bool needs_hashes) {
  uint64_t result = 0;
  for (const Atom& atom : term.factors) {
    const uint64_t own = rank(atom, needs_hashes);
    result += term.factors.size() == 1 ? own : (own * 0x9E3779B97F4A7C15) ^ (own * own << 32);
  }
  return result;
}

DraftId Extents::lenient_product(DraftId a, DraftId b, Span span) {
  const TypeId i64 = unit_.types.i64;
  const DraftId low = writer_.emit(Op::Mul, i64, {a, b}, span);
  const DraftId high = writer_.emit(Op::MulHi, i64, {a, b}, span);
  const DraftId sign = writer_.emit(Op::Shr, i64, {low, writer_.integer(63)}, span);
  products_fit_.push_back(writer_.emit(Op::Eq, unit_.types.boolean, {high, sign}, span));
  return low;
}

DraftId Extents::arithmetic(Op exact, DraftId a, DraftId b, Span span) {
  const TypeId i64 = unit_.types.i64;
  if (!is_lenient_) return writer_.emit(exact, i64, {a, b}, span);
  switch (exact) {
    case Op::ExactAdd: return writer_.emit(Op::Add, i64, {a, b}, span);
    case Op::ExactSub: return writer_.emit(Op::Sub, i64, {a, b}, span);
    case Op::ExactMul: return lenient_product(a, b, span);
    default: break;
  }
  const DraftId is_zero = writer_.emit(Op::Eq, unit_.types.boolean, {b, writer_.integer(0)}, span);
  const DraftId divisor = writer_.emit(Op::Select, i64, {is_zero, writer_.integer(1), b}, span);
  return writer_.emit(Op::Div, i64, {a, divisor}, span);
}

DraftId Extents::write(const Term& term, int64_t coefficient, bool needs_hashes, Span span) {
  DraftId product;
  const auto multiply = [&](DraftId factor) {
    product = product ? arithmetic(Op::ExactMul, product, factor, span) : factor;
  };
  for (const Atom* atom :
       sorted_by(term.factors, [&](const Atom& a) { return rank(a, needs_hashes); })) {
    if (atom->quotient.empty()) {
      multiply(variables_[atom->variable].node);
      continue;
    }
    const DraftId dividend = write(atom->quotient[0], needs_hashes, span);
    const DraftId divisor = write(atom->quotient[1], needs_hashes, span);
    multiply(arithmetic(Op::ExactDiv, dividend, divisor, span));
  }
  if (!product || coefficient != 1) multiply(writer_.integer(coefficient));
  return product;
}

DraftId Extents::write(const Polynomial& polynomial, bool needs_hashes, Span span) {
  // What is added comes before what is subtracted, and of each the constant comes last.
  const auto key = [&](const Term& term) {
    return std::tuple(term.coefficient < 0, term.factors.empty(), rank(term, needs_hashes));
  };
  DraftId sum;
  for (const Term* term : sorted_by(polynomial.terms(), key)) {
    const bool subtracts = sum && term->coefficient < 0 && term->coefficient != INT64_MIN;
    const DraftId next =
        write(*term, subtracts ? -term->coefficient : term->coefficient, needs_hashes, span);
    const Op op = subtracts ? Op::ExactSub : Op::ExactAdd;
    sum = sum ? arithmetic(op, sum, next, span) : next;
  }
  return sum ? sum : writer_.integer(0);
}

DraftId Extents::value(const Polynomial& polynomial, Span span) {
  size_t opaque = 0;
  for (const uint32_t variable : polynomial.variables()) {
    if (variables_[variable].is_overflow) {
      report_extent_overflow(unit_, variables_[variable].span);
      throw Abandoned();
    }
    if (!writer_.is_visible(variables_[variable].node)) {
      report_escape(variable, "the extent " + describe(polynomial), span);
    }
    opaque += variable >= writer_[writer_.draft.entry].parameters.size() ? 1 : 0;
  }
  return write(polynomial, opaque > 1, span);
}

DraftId Extents::extent(const Polynomial& polynomial, Span span) {
  const DraftId node = value(polynomial, span);
  const bool is_natural =
      polynomial.as_constant().value_or(-1) >= 0 ||
      polynomial.as_variable().value_or(UINT32_MAX) < unit_.entity.signature.size_count;
  return is_natural ? node : writer_.emit(Op::Extent, unit_.types.i64, {node}, span);
}

DraftId Extents::payload_extent(const Polynomial& polynomial, Span span) {
  if (has_natural_terms(polynomial, {})) return extent(polynomial, span);
  if (polynomial.as_constant()) return writer_.integer(0);
  const TypeId i64 = unit_.types.i64;
  const DraftId clamped =
      writer_.emit(Op::Max, i64, {value(polynomial, span), writer_.integer(0)}, span);
  return writer_.emit(Op::Extent, i64, {clamped}, span);
}

void Extents::append_shape(std::vector<DraftId>& operands, TypeId type, Span span) {
  const std::vector<Polynomial> shape = unit_.types.table.shape_of(type);
  const std::vector<bool> is_payload = extents_inside_enums(unit_.types.table, type);
  for (size_t k = 0; k < shape.size(); ++k) {
    operands.push_back(is_payload[k] ? payload_extent(shape[k], span) : extent(shape[k], span));
  }
}

DraftId Extents::zero(TypeId type, Span span) {
  std::vector<DraftId> shape;
  append_shape(shape, type, span);
  return writer_.emit(Op::Zero, type, std::move(shape), span);
}

std::set<uint32_t> Extents::variables_of(TypeId type) const {
  std::set<uint32_t> found;
  if (!unit_.types.summary(type).has_open_size) return found;
  unit_.types.table.substitute(type, {}, [&](uint32_t variable) {
    found.insert(variable);
    return Polynomial::variable(variable);
  });
  return found;
}

void Extents::require_visible(TypeId type, Span span) {
  for (const uint32_t variable : variables_of(type)) {
    if (writer_.is_visible(variables_[variable].node)) continue;
    report_escape(variable, "the type " + describe(type), span);
  }
}

void Extents::require_no_let_since(size_t first, TypeId type, Span span) {
  for (const uint32_t variable : variables_of(type)) {
    if (variable < first || !variables_[variable].is_let) continue;
    report_escape(variable, "the type " + describe(type), span);
  }
}

void Extents::report_escape(uint32_t variable, const std::string& user, Span span) {
  const Variable& escaping = variables_[variable];
  unit_
      .error(Code::EscapingExtent, span,
             fmt::format("{} would outlive `{}`", user, unit_.quote(escaping.span)))
      .note(escaping.span, "this exists only inside")
      .help(escaping.range ? "every item of a comprehension has one shape, whatever its indices"
                           : "compute the size outside, with a `let`, before it is needed");
  throw Abandoned();
}

bool Extents::has_natural_terms(const Polynomial& polynomial,
                                const std::set<uint32_t>& offsets) const {
  const auto is_natural = [&](const Atom& atom) {
    if (atom.quotient.empty()) {
      return atom.variable < unit_.entity.signature.size_count || offsets.contains(atom.variable);
    }
    return has_natural_terms(atom.quotient[0], offsets) &&
           has_natural_terms(atom.quotient[1], offsets);
  };
  return std::ranges::all_of(polynomial.terms(), [&](const Term& term) {
    return term.coefficient > 0 && std::ranges::all_of(term.factors, is_natural);
  });
}

/// An index is rewritten as a natural offset from one end of its range, and keeps its number.
bool Extents::prove(const Polynomial& polynomial, std::set<uint32_t> offsets) const {
  if (has_natural_terms(polynomial, offsets)) return true;
  std::vector<uint32_t> indices = polynomial.variables();
  std::erase_if(indices, [&](uint32_t v) { return !variables_[v].range || offsets.contains(v); });
  if (indices.empty() || offsets.size() == kMostIndicesInProof) return false;
  const uint32_t index = indices.back();
  offsets.insert(index);
  const auto& [begin, end] = *variables_[index].range;
  const Polynomial offset = Polynomial::variable(index);
  return std::ranges::any_of(std::array{begin + offset, end - Polynomial::constant(1) - offset},
                             [&](const Polynomial& as) {
                               const auto replace = [&](uint32_t v) {
                                 return v == index ? as : Polynomial::variable(v);
                               };
                               return prove(polynomial.substitute(replace), offsets);
                             });
}

bool Extents::is_provably_natural(const Polynomial& polynomial) const {
  return prove(polynomial, {});
}

bool Extents::is_exact(const Built& value) {
  const std::optional<uint32_t> variable = value.size->as_variable();
  if (!variable) return writer_[value.node].op == Op::Const;
  const Variable& named = variables_[*variable];
  return !named.may_leave_range && numbering_.number(named.node) == numbering_.number(value.node);
}

bool Extents::may_leave_range(const Polynomial& polynomial) const {
  return std::ranges::any_of(polynomial.variables(),
                             [&](uint32_t v) { return variables_[v].may_leave_range; });
}

std::string Extents::name_of(uint32_t variable) const {
  return unit_.quote_term(variables_[variable].span);
}

std::string Extents::describe(const Polynomial& polynomial) const {
  return "`" + polynomial.to_string([this](uint32_t v) { return name_of(v); }) + "`";
}

std::string Extents::describe(TypeId type) const {
  const TypeNames names{
      .parameter = [this](const Type& t) { return unit_.type_parameters[t.index]->name.text; },
      .size = [this](uint32_t variable) { return name_of(variable); }};
  return "`" + unit_.types.describe(type, names) + "`";
}

}  // namespace kera::check
