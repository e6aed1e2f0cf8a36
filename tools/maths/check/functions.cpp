#include "functions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <string>

namespace kera::maths {
namespace {

template <auto kUnary>
int ignoring_second(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr /*unused*/, mpfr_rnd_t mode) {
  return kUnary(result, x, mode);
}

template <typename T, T (*kUnary)(T)>
void each(const T* first, const T* /*unused*/, T* results, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    results[i] = kUnary(first[i]);
  }
}

template <typename T, T (*kBinary)(T, T)>
void each_pair(const T* first, const T* second, T* results, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    results[i] = kBinary(first[i], second[i]);
  }
}

#define KERA_UNARY(id, from, to)                                                        \
  .name = #id, .precise = ignoring_second<mpfr_##id>, .libm_f32 = each<float, ::id##f>, \
  .libm_f64 = each<double, ::id>, .low = (from), .high = (to)
#define KERA_BINARY(id, from, to)                                           \
  .name = #id, .precise = mpfr_##id, .libm_f32 = each_pair<float, ::id##f>, \
  .libm_f64 = each_pair<double, ::id>, .low = (from), .high = (to), .is_binary = true

constexpr std::array<Function, 17> kFunctions = {{
    {KERA_UNARY(exp, -20, 20), .has_fast = true},
    {KERA_UNARY(exp2, -20, 20)},
    {KERA_UNARY(expm1, -5, 5)},
    {KERA_UNARY(log, 0, 20), .has_fast = true},
    {KERA_UNARY(log2, 0, 20)},
    {KERA_UNARY(log1p, -1, 5)},
    {KERA_UNARY(sin, -10, 10), .takes_magnitude = true, .has_fast = true},
    {KERA_UNARY(cos, -10, 10), .takes_magnitude = true, .has_fast = true},
    {KERA_UNARY(tan, -10, 10), .takes_magnitude = true},
    {KERA_UNARY(asin, -1, 1), .takes_magnitude = true},
    {KERA_UNARY(acos, -1, 1)},
    {KERA_UNARY(atan, -5, 5), .takes_magnitude = true},
    {KERA_UNARY(tanh, -5, 5), .takes_magnitude = true, .has_fast = true},
    {KERA_UNARY(erf, -4, 4), .takes_magnitude = true, .has_fast = true},
    {KERA_UNARY(erfc, -4, 9)},
    {KERA_BINARY(atan2, -5, 5), .takes_magnitude = true},
    {KERA_BINARY(pow, 0, 10), .takes_magnitude = true},
}};

}  // namespace

Real::Real(double value, mpfr_prec_t precision) {
  mpfr_init2(value_, precision);
  mpfr_set_d(value_, value, MPFR_RNDN);
}

void Function::evaluate(Real& result, Arguments at) const {
  precise(result.get(), Real(at.first, 53).get(), Real(at.second, 53).get(), MPFR_RNDN);
}

double Function::correctly_rounded(ScalarKind kind, Arguments at) const {
  Real result(0, precision_of(kind));
  const int ternary =
      precise(result.get(), Real(at.first, 53).get(), Real(at.second, 53).get(), MPFR_RNDN);
  return in_range_of(kind, result, ternary);
}

std::span<const Function> functions() { return kFunctions; }

std::vector<const Function*> functions_named(std::span<const std::string_view> names) {
  for (const std::string_view name : names) {
    if (std::ranges::count(kFunctions, name, &Function::name) == 0) {
      throw std::invalid_argument("there is no elementary function " + std::string(name));
    }
  }
  std::vector<const Function*> chosen;
  for (const Function& function : kFunctions) {
    if (names.empty() || std::ranges::count(names, function.name) != 0) {
      chosen.push_back(&function);
    }
  }
  return chosen;
}

double in_range_of(ScalarKind kind, Real& value, int ternary) {
  const mpfr_exp_t lowest = mpfr_get_emin();
  const mpfr_exp_t highest = mpfr_get_emax();
  mpfr_set_emin(kind == ScalarKind::F32 ? -148 : -1073);
  mpfr_set_emax(kind == ScalarKind::F32 ? 128 : 1024);
  mpfr_subnormalize(value.get(), mpfr_check_range(value.get(), ternary, MPFR_RNDN), MPFR_RNDN);
  mpfr_set_emin(lowest);
  mpfr_set_emax(highest);
  return value.nearest();
}

}  // namespace kera::maths
