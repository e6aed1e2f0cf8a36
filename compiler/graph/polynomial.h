// Extents as mathematical integers, in a normal form in which equal means identical.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace kera {

class Polynomial;

/// A variable, or a truncating quotient that does not simplify.
struct Atom {
  /// What the number means is up to the user; in a signature it is a parameter's index.
  uint32_t variable = 0;
  /// Empty for a variable, else {dividend, divisor}.
  std::vector<Polynomial> quotient;
};

struct Term {
  int64_t coefficient = 0;
  /// Sorted, with repeats for powers. Empty in the constant term.
  std::vector<Atom> factors;
};

/// A coefficient left i64, or a polynomial grew past the limit on its size.
class PolynomialOverflow : public std::overflow_error {
 public:
  using std::overflow_error::overflow_error;
};

class Polynomial {
 public:
  Polynomial() = default;
  static Polynomial constant(int64_t value);
  static Polynomial variable(uint32_t id);
  /// The sum of `terms`, whose atoms come from other polynomials, in any order.
  static Polynomial of_terms(std::vector<Term> terms);

  /// Sorted by their factors, with no zero coefficient.
  const std::vector<Term>& terms() const { return terms_; }
  /// The number of terms and factors, those inside quotients included.
  size_t size() const;
  std::optional<int64_t> as_constant() const;
  std::optional<uint32_t> as_variable() const;
  /// Ascending, without repeats, those inside quotients included.
  std::vector<uint32_t> variables() const;

  Polynomial substitute(const std::function<Polynomial(uint32_t)>& replacement) const;
  /// Nothing on overflow or division by zero.
  std::optional<int64_t> evaluate(const std::function<int64_t(uint32_t)>& value) const;
  std::string to_string(const std::function<std::string(uint32_t)>& name) const;

  friend Polynomial operator+(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  /// Simplifies when both are constants, or a constant divisor divides every coefficient.
  friend Polynomial operator/(const Polynomial& a, const Polynomial& b);
  friend std::strong_ordering operator<=>(const Polynomial& a, const Polynomial& b);
  friend bool operator==(const Polynomial& a, const Polynomial& b);

 private:
  std::vector<Term> terms_;
};

}  // namespace kera
