#include "check/build/solver.h"

#include <algorithm>

namespace kera::check {
namespace {

Polynomial as_polynomial(const Atom& atom) {
  return atom.quotient.empty() ? Polynomial::variable(atom.variable)
                               : atom.quotient[0] / atom.quotient[1];
}

/// The quotient by a single term, where that divides every term.
std::optional<Polynomial> divide_exactly(const Polynomial& dividend, const Polynomial& divisor) {
  if (divisor.terms().size() != 1) return std::nullopt;
  const Term& by = divisor.terms()[0];
  Polynomial quotient;
  for (const Term& term : dividend.terms()) {
    std::vector<Polynomial> factors;
    for (const Atom& atom : term.factors) factors.push_back(as_polynomial(atom));
    for (const Atom& atom : by.factors) {
      const auto found = std::ranges::find(factors, as_polynomial(atom));
      if (found == factors.end()) return std::nullopt;
      factors.erase(found);
    }
    Polynomial product =
        Polynomial::constant(term.coefficient) / Polynomial::constant(by.coefficient);
    for (const Polynomial& factor : factors) product = product * factor;
    quotient = quotient + product;
  }
  return quotient;
}

}  // namespace

void Solver::equate(const Polynomial& declared, const Polynomial& actual) {
  if (const std::optional<uint32_t> variable = declared.as_variable()) {
    if (!sizes[*variable]) sizes[*variable] = actual;
  } else if (!declared.as_constant()) {
    equations_.emplace_back(declared, actual);
  }
}

void Solver::match(TypeId declared, TypeId actual) {
  const TypeSummary summary = view_.summary(declared);
  if (!summary.has_open_size && !summary.has_parameter) return;
  const Type& pattern = view_[declared];
  if (pattern.kind == TypeKind::Parameter) {
    if (!types[pattern.index]) types[pattern.index] = actual;
    return;
  }
  if (!view_.have_one_form(declared, actual)) return;
  for (size_t i = 0; i < pattern.extents.size(); ++i)
    equate(pattern.extents[i], view_[actual].extents[i]);
  for (size_t i = 0; i < pattern.arguments.size(); ++i) {
    equate(pattern.arguments[i].size, view_[actual].arguments[i].size);
  }
  view_.zip_parts(declared, actual, [this](TypeId inner, TypeId given) {
    match(inner, given);
    return true;
  });
}

/// Solves `slope * unknown + offset = actual`, and keeps the answer only if it proves right.
bool Solver::solve_one(const Polynomial& declared, const Polynomial& actual) {
  std::vector<uint32_t> unknown = declared.variables();
  std::erase_if(unknown, [this](uint32_t variable) { return sizes[variable].has_value(); });
  if (unknown.size() != 1) return false;
  const auto at = [&](const Polynomial& guess) {
    return declared.substitute([&](uint32_t variable) { return sizes[variable].value_or(guess); });
  };
  const Polynomial offset = at(Polynomial());
  const std::optional<Polynomial> answer =
      divide_exactly(actual - offset, at(Polynomial::constant(1)) - offset);
  if (!answer || at(*answer) != actual) return false;
  sizes[unknown[0]] = answer;
  return true;
}

void Solver::solve() {
  const auto advances = [this](const auto& equation) {
    return solve_one(equation.first, equation.second);
  };
  while (std::ranges::any_of(equations_, advances)) {
  }
}

TypeId Solver::instantiate(TypeId declared) const {
  const TypeSummary summary = view_.summary(declared);
  bool is_known = true;
  for (size_t i = 0; i < types.size(); ++i)
    is_known &= types[i] || (summary.parameters >> i & 1) == 0;
  if (!is_known) return {};
  if (!summary.has_open_size && !summary.has_parameter) return declared;
  const TypeId result = view_.table.substitute(declared, types, [&](uint32_t variable) {
    is_known &= sizes[variable].has_value();
    return sizes[variable].value_or(Polynomial::constant(1));
  });
  return is_known ? result : TypeId();
}

std::optional<std::pair<Polynomial, Polynomial>> Solver::obstacle(uint32_t size) const {
  for (const auto& equation : equations_) {
    if (std::ranges::count(equation.first.variables(), size) > 0) return equation;
  }
  return std::nullopt;
}

}  // namespace kera::check
