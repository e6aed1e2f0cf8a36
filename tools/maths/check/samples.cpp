#include "samples.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <utility>

namespace kera::maths {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Format {
  explicit Format(ScalarKind kind)
      : precision(precision_of(kind)),
        highest(kind == ScalarKind::F32 ? 127 : 1023),
        lowest(2 - highest - precision) {}

  /// The exponent of the spacing of floats near `x`.
  int ulp_exponent(double x) const { return std::max(std::ilogb(x) + 1 - precision, lowest); }

  int precision;
  /// The exponents of the largest power of two and of the smallest.
  int highest;
  int lowest;
};

class Sampler {
 public:
  Sampler(const Function& function, ScalarKind kind, uint64_t seed)
      : function_(function), kind_(kind), format_(kind), engine_(seed) {}

  Arguments next() {
    const double first = narrowed(kind_, any_argument());
    if (!function_.is_binary) {
      return {first};
    }
    if (function_.name == "pow" && engine_() % 4 != 0) {
      // Few random powers are in range, so aim at a result.
      const double exponent = result_exponent() / std::log2(std::abs(first));
      return {first, narrowed(kind_, first < 0 ? std::round(exponent) : exponent)};
    }
    return {first, narrowed(kind_, any_argument())};
  }

 private:
  double uniform(double low, double high) {
    return low + (high - low) * std::ldexp(static_cast<double>(engine_() >> 11), -53);
  }

  /// Of either sign, with an exponent between the given ones.
  double sized(int low, int high) {
    const double size = std::ldexp(uniform(1, 2), static_cast<int>(std::floor(uniform(low, high))));
    return engine_() % 2 == 0 ? size : -size;
  }

  double result_exponent() {
    if (engine_() % 4 == 0) {
      return uniform(format_.lowest - 2, format_.lowest + format_.precision + 2);
    }
    return uniform(format_.lowest, format_.highest + 2);
  }

  double any_argument() {
    switch (engine_() % 12) {
      case 0: return sized(format_.lowest, format_.highest + 1);
      case 1: return sized(format_.lowest, format_.lowest + format_.precision + 8);
      case 2: return sized(-format_.precision - 10, 0);
      case 3: return sized(-8, 6);
      case 4: return sized(0, 64);
      case 5: return std::copysign(1 + sized(-format_.precision, -1), sized(0, 1));
      case 6:
        return static_cast<double>(std::round(sized(0, 44)) * std::numbers::pi_v<long double> / 2);
      case 7: return with_result_exponent(result_exponent());
      default: return uniform(function_.low, function_.high);
    }
  }

  double with_result_exponent(double exponent) const {
    if (function_.name == "exp2") {
      return exponent;
    }
    const double logarithm = exponent * std::numbers::ln2;
    return function_.name == "erfc" ? std::sqrt(std::abs(logarithm + 3)) : logarithm;
  }

  const Function& function_;
  ScalarKind kind_;
  Format format_;
  std::mt19937_64 engine_;
};

/// How a result lies among the floats, in ulps and modulo 1.
struct Phase {
  double past_midpoint = 0;
  /// What the next float as the first argument adds.
  double slope = 0;
};

/// What `x` exceeds its nearest integer by.
double centred_fraction(Real& x) {
  Real nearest;
  mpfr_rint(nearest.get(), x.get(), MPFR_RNDN);
  mpfr_sub(nearest.get(), x.get(), nearest.get(), MPFR_RNDN);
  return nearest.nearest();
}

/// NaN if the result is out of range.
Phase phase_at(const Function& function, const Format& format, Arguments at) {
  Real here;
  Real next;
  function.evaluate(here, at);
  if (!std::isfinite(here.nearest()) || here.nearest() == 0) {
    return {std::nan(""), std::nan("")};
  }
  function.evaluate(next, {at.first + std::ldexp(1, format.ulp_exponent(at.first)), at.second});
  const int unit = format.ulp_exponent(here.nearest());
  mpfr_sub(next.get(), next.get(), here.get(), MPFR_RNDN);
  mpfr_mul_2si(next.get(), next.get(), -unit, MPFR_RNDN);
  mpfr_mul_2si(here.get(), here.get(), -unit, MPFR_RNDN);
  mpfr_sub_d(here.get(), here.get(), 0.5, MPFR_RNDN);
  return {centred_fraction(here), centred_fraction(next)};
}

/// A number of floats to move by that would bring a straight line nearer to a midpoint. Euclid's
/// algorithm gives longer and longer strides that shift the phase less and less.
double move_toward_midpoint(Phase phase) {
  double stride = 1;
  double shift = phase.slope;
  double earlier_stride = 0;
  double earlier_shift = 1;
  while (std::abs(shift) > std::abs(phase.past_midpoint) && stride < 0x1p30) {
    const double times = std::round(earlier_shift / shift);
    earlier_stride = std::exchange(stride, earlier_stride - times * stride);
    earlier_shift = std::exchange(shift, earlier_shift - times * shift);
  }
  return -std::round(phase.past_midpoint / shift) * stride;
}

Arguments hardened(const Function& function, ScalarKind kind, Arguments at) {
  constexpr int kMoves = 24;
  const Format format(kind);
  Arguments best = at;
  double least = 1;
  for (int i = 0; i < kMoves && std::isfinite(at.first) && at.first != 0; ++i) {
    const Phase phase = phase_at(function, format, at);
    if (std::abs(phase.past_midpoint) < least) {
      least = std::abs(phase.past_midpoint);
      best = at;
    }
    const double move = std::ldexp(move_toward_midpoint(phase), format.ulp_exponent(at.first));
    if (move == 0) {
      break;
    }
    at.first = narrowed(kind, at.first + move);
  }
  return best;
}

std::vector<double> with_negatives(std::vector<double> values) {
  const size_t count = values.size();
  for (size_t i = 0; i < count; ++i) {
    values.push_back(-values[i]);
  }
  return values;
}

std::vector<double> edges(const Format& format) {
  const double epsilon = std::ldexp(1, 1 - format.precision);
  return {0,
          kInfinity,
          std::nan(""),
          std::ldexp(1, format.lowest),
          std::ldexp(3, format.lowest),
          std::ldexp(1, 1 - format.highest),
          std::ldexp(2 - epsilon, format.highest),
          0.5,
          1 - epsilon / 2,
          1,
          1 + epsilon,
          2,
          3};
}

/// Odd powers of odd numbers with about one bit too many, and powers of two at the end of the
/// range.
void add_exact_powers(Samples& samples, const Format& format) {
  for (const int power : {2, 3, 5, 7}) {
    const double start = std::floor(std::exp2(static_cast<double>(format.precision) / power) / 2);
    for (const double base : {2 * start - 1, 2 * start + 1, 2 * start + 3}) {
      samples.push_back({-base, static_cast<double>(power)});
      samples.push_back({base * base, power / 2.0});
    }
  }
  for (const double below : {0, 1, 2}) {
    samples.push_back({2, format.lowest - below});
    samples.push_back({0.25, (below - format.lowest) / 2});
  }
  samples.push_back({std::ldexp(3, (format.lowest - 1) / 5), 5});
}

}  // namespace

Samples special_samples(const Function& function, ScalarKind kind) {
  const Format format(kind);
  std::vector<double> values = edges(format);
  Samples samples;
  if (function.is_binary) {
    values = with_negatives(values);
    for (const double first : values) {
      for (const double second : values) {
        samples.push_back({first, second});
      }
    }
    add_exact_powers(samples, format);
  } else {
    const double overflow = format.highest + 1;
    const double underflow = 1 - format.lowest;
    // The last is the f64 that comes nearest to a multiple of pi / 2.
    values.insert(values.end(),
                  {0x1p-60, 0x1p-29, 4, 5, 6, 20, 28, 40, 0x1p15, 0x1p30, 0x1p40, overflow,
                   underflow, overflow * std::numbers::ln2, underflow * std::numbers::ln2,
                   std::numbers::pi / 2, std::numbers::pi, std::ldexp(6381956970095103, 797)});
    for (const double value : with_negatives(values)) {
      samples.push_back({value});
    }
  }
  for (Arguments& sample : samples) {
    sample = {narrowed(kind, sample.first), narrowed(kind, sample.second)};
  }
  return samples;
}

Samples random_samples(const Function& function, ScalarKind kind, size_t count) {
  Sampler sampler(function, kind, 1);
  Samples samples(count);
  std::ranges::generate(samples, [&] { return sampler.next(); });
  return samples;
}

Samples hard_samples(const Function& function, ScalarKind kind, size_t count) {
  Sampler sampler(function, kind, 2);
  Samples samples(count);
  std::ranges::generate(samples, [&] { return hardened(function, kind, sampler.next()); });
  return samples;
}

}  // namespace kera::maths
