#include "interp/exact_sum.h"

#include "graph/float_format.h"
#include "graph/scalar_eval.h"

namespace kera::interp {

void ExactSum::add_to(Wide& total, const Wide& term) {
  __uint128_t carry = 0;
  for (size_t i = 0; i < kWords; ++i) {
    carry += __uint128_t{total[i]} + term[i];
    total[i] = static_cast<uint64_t>(carry);
    carry >>= 64;
  }
}

ExactSum::Wide ExactSum::negated(Wide number) {
  for (uint64_t& word : number) word = ~word;
  add_to(number, {1});
  return number;
}

void ExactSum::add(Bits term) {
  if (!is_finite_bits(kind_, term)) {
    special_ = evaluate(Op::Add, kind_, kind_, special_, term);
    return;
  }
  const Dyadic value = decompose(kind_, term);
  const int64_t place = value.exponent - kLowestExponent;
  const __uint128_t shifted = __uint128_t{value.significand} << (place % 64);
  Wide magnitude{};
  magnitude[place / 64] = static_cast<uint64_t>(shifted);
  magnitude[(place / 64) + 1] = static_cast<uint64_t>(shifted >> 64);
  add_to(total_, value.negative ? negated(magnitude) : magnitude);
}

Bits ExactSum::rounded() const {
  if (special_ != 0) return special_;
  Dyadic value{.negative = (total_.back() >> 63) != 0, .exponent = kLowestExponent};
  const Wide magnitude = value.negative ? negated(total_) : total_;
  size_t top = kWords - 1;
  while (top > 0 && magnitude[top] == 0) --top;
  // The first 64 bits from the leading one on are the significand.
  for (size_t place = 64 * (top + 1); place-- > 0;) {
    const uint64_t bit = (magnitude[place / 64] >> (place % 64)) & 1;
    if ((value.significand >> 63) == 0) {
      value.significand = (value.significand << 1) | bit;
    } else {
      ++value.exponent;
      value.inexact = value.inexact || bit != 0;
    }
  }
  return round_to_float(kind_, value);
}

}  // namespace kera::interp
