// Arithmetic on extents that keeps them in normal form.
#include "graph/polynomial.h"

#include <algorithm>
#include <utility>

#include "graph/limits.h"

namespace kera {
namespace {

/// Bounds the work of one product, whose like terms may well collapse afterwards.
constexpr size_t kMaxProductSize = 16 * size_t{kMaxPolynomialSize};

template <typename T, typename Compare>
std::strong_ordering compare_lists(const std::vector<T>& a, const std::vector<T>& b,
                                   Compare compare) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(), compare);
}

std::strong_ordering compare_atoms(const Atom& a, const Atom& b) {
  if (a.quotient.empty() && b.quotient.empty()) return a.variable <=> b.variable;
  return compare_lists(a.quotient, b.quotient, std::compare_three_way{});
}

std::strong_ordering compare_factors(const Term& a, const Term& b) {
  return compare_lists(a.factors, b.factors, compare_atoms);
}

std::strong_ordering compare_terms(const Term& a, const Term& b) {
  const auto order = compare_factors(a, b);
  return order != 0 ? order : a.coefficient <=> b.coefficient;
}

[[noreturn]] void too_complex() { throw PolynomialOverflow("an extent is too complex"); }

int64_t narrow(__int128 value) {
  if (value < INT64_MIN || value > INT64_MAX) {
    throw PolynomialOverflow("an extent does not fit in i64");
  }
  return static_cast<int64_t>(value);
}

size_t size_of(const Polynomial& polynomial, uint32_t depth = 0) {
  if (depth > kMaxQuotientDepth) too_complex();
  size_t size = 0;
  for (const Term& term : polynomial.terms()) {
    size += 1 + term.factors.size();
    for (const Atom& atom : term.factors) {
      for (const Polynomial& part : atom.quotient) size += size_of(part, depth + 1);
    }
  }
  return size;
}

void collect_variables(const Polynomial& polynomial, std::vector<uint32_t>& found) {
  for (const Term& term : polynomial.terms()) {
    for (const Atom& atom : term.factors) {
      if (atom.quotient.empty()) found.push_back(atom.variable);
      for (const Polynomial& part : atom.quotient) collect_variables(part, found);
    }
  }
}

using Valuation = std::function<int64_t(uint32_t)>;

std::optional<int64_t> evaluate_atom(const Atom& atom, const Valuation& value) {
  if (atom.quotient.empty()) return value(atom.variable);
  const auto dividend = atom.quotient[0].evaluate(value);
  const auto divisor = atom.quotient[1].evaluate(value);
  if (!dividend || !divisor || *divisor == 0) return std::nullopt;
  if (*dividend == INT64_MIN && *divisor == -1) return std::nullopt;
  return *dividend / *divisor;
}

std::optional<int64_t> evaluate_term(const Term& term, const Valuation& value) {
  int64_t product = term.coefficient;
  bool overflowed = false;
  bool is_zero = false;
  for (const Atom& atom : term.factors) {
    const auto factor = evaluate_atom(atom, value);
    if (!factor) return std::nullopt;
    is_zero |= *factor == 0;
    overflowed |= __builtin_mul_overflow(product, *factor, &product);
  }
  if (overflowed && !is_zero) return std::nullopt;
  return product;
}

using Naming = std::function<std::string(uint32_t)>;

std::string operand_text(const Polynomial& polynomial, const Naming& name) {
  const bool is_simple = polynomial.as_constant() || polynomial.as_variable();
  return is_simple ? polynomial.to_string(name) : "(" + polynomial.to_string(name) + ")";
}

/// Without its sign.
std::string term_text(const Term& term, const Naming& name) {
  std::string text = std::to_string(term.coefficient).substr(term.coefficient < 0 ? 1 : 0);
  if (text == "1" && !term.factors.empty()) text.clear();
  const bool is_alone = text.empty() && term.factors.size() == 1;
  for (const Atom& atom : term.factors) {
    if (!text.empty()) text += " * ";
    if (atom.quotient.empty()) {
      text += name ? name(atom.variable) : "$" + std::to_string(atom.variable);
      continue;
    }
    const std::string quotient =
        operand_text(atom.quotient[0], name) + " / " + operand_text(atom.quotient[1], name);
    text += is_alone ? quotient : "(" + quotient + ")";
  }
  return text;
}

}  // namespace

Polynomial Polynomial::constant(int64_t value) {
  Polynomial result;
  if (value != 0) result.terms_.push_back({value, {}});
  return result;
}

Polynomial Polynomial::variable(uint32_t id) {
  Polynomial result;
  result.terms_.push_back({1, {Atom{id, {}}}});
  return result;
}

Polynomial Polynomial::of_terms(std::vector<Term> terms) {
  for (Term& term : terms) {
    std::sort(term.factors.begin(), term.factors.end(),
              [](const Atom& a, const Atom& b) { return compare_atoms(a, b) < 0; });
  }
  std::sort(terms.begin(), terms.end(),
            [](const Term& a, const Term& b) { return compare_factors(a, b) < 0; });
  Polynomial result;
  for (size_t first = 0, end = 0; first < terms.size(); first = end) {
    __int128 sum = 0;
    while (end < terms.size() && compare_factors(terms[first], terms[end]) == 0) {
      sum += terms[end++].coefficient;
    }
    if (sum != 0) result.terms_.push_back({narrow(sum), std::move(terms[first].factors)});
  }
  if (size_of(result) > kMaxPolynomialSize) too_complex();
  return result;
}

size_t Polynomial::size() const { return size_of(*this); }

std::optional<int64_t> Polynomial::as_constant() const {
  if (terms_.empty()) return 0;
  if (terms_.size() == 1 && terms_[0].factors.empty()) return terms_[0].coefficient;
  return std::nullopt;
}

std::optional<uint32_t> Polynomial::as_variable() const {
  if (terms_.size() != 1 || terms_[0].coefficient != 1) return std::nullopt;
  const std::vector<Atom>& factors = terms_[0].factors;
  if (factors.size() != 1 || !factors[0].quotient.empty()) return std::nullopt;
  return factors[0].variable;
}

std::vector<uint32_t> Polynomial::variables() const {
  std::vector<uint32_t> found;
  collect_variables(*this, found);
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

Polynomial Polynomial::substitute(const std::function<Polynomial(uint32_t)>& replacement) const {
  if (const auto id = as_variable()) return replacement(*id);
  std::vector<Term> sum;
  size_t size = 0;
  for (const Term& term : terms_) {
    Polynomial product = constant(term.coefficient);
    for (const Atom& atom : term.factors) {
      product = product * (atom.quotient.empty() ? replacement(atom.variable)
                                                 : atom.quotient[0].substitute(replacement) /
                                                       atom.quotient[1].substitute(replacement));
    }
    size += size_of(product);
    if (size > kMaxProductSize) too_complex();
    sum.insert(sum.end(), product.terms_.begin(), product.terms_.end());
  }
  return of_terms(std::move(sum));
}

std::optional<int64_t> Polynomial::evaluate(const std::function<int64_t(uint32_t)>& value) const {
  __int128 sum = 0;
  for (const Term& term : terms_) {
    const auto product = evaluate_term(term, value);
    if (!product) return std::nullopt;
    sum += *product;
  }
  if (sum < INT64_MIN || sum > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(sum);
}

std::string Polynomial::to_string(const std::function<std::string(uint32_t)>& name) const {
  if (terms_.empty()) return "0";
  // As people write them: the constant last, and what is added before what is taken away.
  std::vector<Term> shown = terms_;
  if (shown[0].factors.empty()) std::rotate(shown.begin(), shown.begin() + 1, shown.end());
  std::string text;
  for (const bool is_negative : {false, true}) {
    for (const Term& term : shown) {
      if ((term.coefficient < 0) != is_negative) continue;
      if (is_negative) text += text.empty() ? "-" : " - ";
      if (!is_negative && !text.empty()) text += " + ";
      text += term_text(term, name);
    }
  }
  return text;
}

Polynomial operator+(const Polynomial& a, const Polynomial& b) {
  std::vector<Term> terms = a.terms_;
  terms.insert(terms.end(), b.terms_.begin(), b.terms_.end());
  return Polynomial::of_terms(std::move(terms));
}

Polynomial operator-(const Polynomial& a, const Polynomial& b) {
  std::vector<Term> terms = a.terms_;
  for (const Term& term : b.terms_) {
    // -c is ~c + 1, whose two parts fit even when c is the lowest i64.
    terms.push_back({~term.coefficient, term.factors});
    terms.push_back({1, term.factors});
  }
  return Polynomial::of_terms(std::move(terms));
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  if (size_of(a) * b.terms_.size() + size_of(b) * a.terms_.size() > kMaxProductSize) too_complex();
  std::vector<Term> terms;
  for (const Term& left : a.terms_) {
    for (const Term& right : b.terms_) {
      Term product{narrow(__int128{left.coefficient} * right.coefficient), left.factors};
      product.factors.insert(product.factors.end(), right.factors.begin(), right.factors.end());
      terms.push_back(std::move(product));
    }
  }
  return Polynomial::of_terms(std::move(terms));
}

Polynomial operator/(const Polynomial& a, const Polynomial& b) {
  const __int128 divisor = b.as_constant().value_or(0);
  const auto is_multiple = [&](const Term& term) { return term.coefficient % divisor == 0; };
  if (divisor == 0 || !(a.as_constant() || std::ranges::all_of(a.terms_, is_multiple))) {
    return Polynomial::of_terms({Term{1, {Atom{0, {a, b}}}}});
  }
  std::vector<Term> terms = a.terms_;
  for (Term& term : terms) term.coefficient = narrow(term.coefficient / divisor);
  return Polynomial::of_terms(std::move(terms));
}

std::strong_ordering operator<=>(const Polynomial& a, const Polynomial& b) {
  return compare_lists(a.terms_, b.terms_, compare_terms);
}

bool operator==(const Polynomial& a, const Polynomial& b) { return (a <=> b) == 0; }

}  // namespace kera
