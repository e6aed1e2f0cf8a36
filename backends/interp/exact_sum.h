// `sum_exact`, the obvious way: a fixed-point number wide enough for any sum of floats.
#pragma once

#include <array>
#include <cstdint>

#include "base/scalar.h"

namespace kera::interp {

class ExactSum {
 public:
  explicit ExactSum(ScalarKind kind) : kind_(kind) {}
  void add(Bits term);
  Bits rounded() const;

 private:
  /// The exponent of the smallest f64.
  static constexpr int kLowestExponent = -1074;
  /// From there up to 2^1024, with room for 2^63 terms and a sign.
  static constexpr size_t kWords = 34;
  /// Two's complement, least significant word first.
  using Wide = std::array<uint64_t, kWords>;

  static void add_to(Wide& total, const Wide& term);
  static Wide negated(Wide number);

  ScalarKind kind_;
  Wide total_{};
  /// The ordinary sum of the infinities and NaNs: +0 if there are none.
  Bits special_ = 0;
};

}  // namespace kera::interp
