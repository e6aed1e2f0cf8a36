// Scalars against MPFR: arithmetic, conversions, and numbers as text.
#include "graph/numbers.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#define MPFR_USE_INTMAX_T
#include <mpfr.h>

#include "base/error.h"
#include "base/float_mode.h"
#include "graph/format.h"
#include "graph/scalar_eval.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace kera {
namespace {

using enum ScalarKind;

struct Format {
  ScalarKind kind;
  int precision;
  /// Finite numbers are below 2 to this power.
  int max_exponent;

  int min_exponent() const { return 3 - max_exponent - precision; }
  Bits sign() const { return Bits{1} << (bit_width(kind) - 1); }
  Bits infinity() const { return sign() - (Bits{1} << (precision - 1)); }

  double decode(Bits bits) const {
    const Bits magnitude = bits & ~sign();
    const Bits hidden = Bits{1} << (precision - 1);
    const auto field = static_cast<int>(magnitude / hidden);
    double value = std::ldexp(static_cast<double>((magnitude % hidden) + (field > 0 ? hidden : 0)),
                              min_exponent() + std::max(field - 1, 0));
    if (magnitude >= infinity()) value = magnitude == infinity() ? HUGE_VAL : NAN;
    return bits == magnitude ? value : -value;
  }

  /// Of a value that the format holds exactly.
  Bits encode(double value) const {
    if (std::isnan(value)) return infinity() | (Bits{1} << (precision - 2));
    Bits low = 0;
    for (Bits high = infinity(); low < high;) {
      const Bits middle = low + ((high - low) / 2);
      if (decode(middle) < std::fabs(value)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low | (std::signbit(value) ? sign() : 0);
  }

  /// What `compute` leaves in an MPFR number of this format.
  template <typename Compute>
  Bits round(const Compute& compute) const {
    mpfr_t result;
    mpfr_init2(result, precision);
    const int direction = compute(result);
    const mpfr_exp_t old_min = mpfr_get_emin();
    const mpfr_exp_t old_max = mpfr_get_emax();
    mpfr_set_emin(min_exponent() + 1);
    mpfr_set_emax(max_exponent);
    mpfr_subnormalize(result, mpfr_check_range(result, direction, MPFR_RNDN), MPFR_RNDN);
    mpfr_set_emin(old_min);
    mpfr_set_emax(old_max);
    const double value = mpfr_get_d(result, MPFR_RNDN);
    mpfr_clear(result);
    return encode(value);
  }

  Bits parse(const std::string& text) const {
    return round([&](mpfr_t r) { return mpfr_strtofr(r, text.c_str(), nullptr, 0, MPFR_RNDN); });
  }
};

const std::vector<Format> kFormats{{F16, 11, 16}, {BF16, 8, 128}, {F32, 24, 128}, {F64, 53, 1024}};

class Exact {
 public:
  explicit Exact(double value) {
    mpfr_init2(number_, 2200);
    mpfr_set_d(number_, value, MPFR_RNDN);
  }
  ~Exact() { mpfr_clear(number_); }
  Exact(const Exact&) = delete;
  Exact& operator=(const Exact&) = delete;
  Exact(Exact&&) = delete;
  Exact& operator=(Exact&&) = delete;

  mpfr_ptr get() { return number_; }
  std::string print(const char* format) {
    std::string text(2000, '\0');
    text.resize(mpfr_snprintf(text.data(), text.size(), format, number_));
    return text;
  }

 private:
  mpfr_t number_;
};

/// Long runs of equal bits, so that ties, near ties and the ends of a range all come up.
Bits patterned(std::mt19937_64& random, ScalarKind kind) {
  Bits bits = random() % 4 == 0 ? random() : 0;
  for (int i = 0; i < 4; ++i) bits ^= UINT64_MAX << (random() % bit_width(kind));
  return truncate_bits(kind, bits ^ (random() % 2 == 0 ? random() << (bit_width(kind) - 8) : 0));
}

TEST(ScalarEval, FloatArithmeticRoundsOnce) {
  using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
  using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  const std::vector<std::pair<Op, Binary>> binary{{Op::Add, mpfr_add},
                                                  {Op::Sub, mpfr_sub},
                                                  {Op::Mul, mpfr_mul},
                                                  {Op::Div, mpfr_div},
                                                  {Op::Rem, mpfr_fmod}};
  const std::vector<std::pair<Op, Unary>> unary{
      {Op::Sqrt, mpfr_sqrt},        {Op::Floor, mpfr_rint_floor},     {Op::Ceil, mpfr_rint_ceil},
      {Op::Trunc, mpfr_rint_trunc}, {Op::Round, mpfr_rint_roundeven}, {Op::Neg, mpfr_neg}};
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const Format& format = kFormats[2 + (i % 2)];
    const ScalarKind kind = format.kind;
    const Bits a = patterned(random, kind);
    const Bits b = patterned(random, kind);
    const Bits c =
        i % 3 == 0 ? evaluate(Op::Mul, kind, kind, a, b ^ format.sign()) : patterned(random, kind);
    Exact x(format.decode(a));
    Exact y(format.decode(b));
    Exact z(format.decode(c));
    for (const auto& rule : binary) {
      ASSERT_EQ(evaluate(rule.first, kind, kind, a, b), format.round([&](mpfr_t r) {
        return rule.second(r, x.get(), y.get(), MPFR_RNDN);
      })) << name_of(rule.first)
          << " " << a << " " << b;
    }
    for (const auto& rule : unary) {
      ASSERT_EQ(evaluate(rule.first, kind, kind, a), format.round([&](mpfr_t r) {
        return rule.second(r, x.get(), MPFR_RNDN);
      })) << name_of(rule.first)
          << " " << a;
    }
    ASSERT_EQ(evaluate(Op::Fma, kind, kind, a, b, c), format.round([&](mpfr_t r) {
      return mpfr_fma(r, x.get(), y.get(), z.get(), MPFR_RNDN);
    }));
  }
}

TEST(ScalarEval, ConversionsToFloatsRoundOnce) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 3000; ++i) {
    for (const Format& to : kFormats) {
      const Format& from = kFormats[i % 4];
      const Bits bits = patterned(random, from.kind);
      ASSERT_EQ(evaluate(Op::Convert, from.kind, to.kind, bits), to.round([&](mpfr_t r) {
        return mpfr_set_d(r, from.decode(bits), MPFR_RNDN);
      })) << name_of(from.kind)
          << " " << bits << " to " << name_of(to.kind);

      const auto kind = static_cast<ScalarKind>(1 + (i % 8));
      const Bits whole = patterned(random, kind);
      ASSERT_EQ(evaluate(Op::Convert, kind, to.kind, whole), to.round([&](mpfr_t r) {
        return is_signed(kind) ? mpfr_set_sj(r, integer_value(kind, whole), MPFR_RNDN)
                               : mpfr_set_uj(r, whole, MPFR_RNDN);
      })) << name_of(kind)
          << " " << whole << " to " << name_of(to.kind);
    }
  }
}

TEST(ScalarEval, ConversionsToIntegersTruncateAndSaturate) {
  std::mt19937_64 random(3);
  for (int i = 0; i < 20000; ++i) {
    const Format& from = kFormats[random() % 4];
    const auto to = static_cast<ScalarKind>(1 + (i % 8));
    const Bits bits = patterned(random, from.kind);
    Exact x(from.decode(bits));
    const uint64_t top = UINT64_MAX >> (64 - bit_width(to));
    const auto half = static_cast<int64_t>(top / 2);
    const Bits expected =
        is_signed(to) ? std::clamp<int64_t>(mpfr_get_sj(x.get(), MPFR_RNDZ), -half - 1, half) & top
                      : std::min<uint64_t>(mpfr_get_uj(x.get(), MPFR_RNDZ), top);
    ASSERT_EQ(evaluate(Op::Convert, from.kind, to, bits), expected)
        << from.decode(bits) << " to " << name_of(to);
  }
}

TEST(ScalarEval, DivisionIsTotal) {
  EXPECT_EQ(evaluate(Op::Div, I32, I32, 7, 0), 0U);
  EXPECT_EQ(evaluate(Op::Rem, U8, U8, 7, 0), 0U);
  EXPECT_EQ(evaluate(Op::Div, I64, I64, Bits{1} << 63, UINT64_MAX), Bits{1} << 63);
  EXPECT_EQ(evaluate(Op::Rem, I64, I64, Bits{1} << 63, UINT64_MAX), 0U);
}

TEST(Numbers, MidpointsAndTheirNeighboursRoundOnce) {
  std::mt19937_64 random(4);
  for (int i = 0; i < 1200; ++i) {
    const Format& format = kFormats[i % 4];
    const Bits bits = patterned(random, format.kind) % (format.infinity() - 1);
    Exact midpoint(format.decode(bits));
    mpfr_add_d(midpoint.get(), midpoint.get(), format.decode(bits + 1), MPFR_RNDN);
    mpfr_div_2ui(midpoint.get(), midpoint.get(), 1, MPFR_RNDN);
    for (const char* style : {"%.900Re", "%.900RDe", "%.17RUe", "%.25RDe", "%.3Re", "%Ra"}) {
      const std::string text = midpoint.print(style);
      ASSERT_EQ(parse_number(text, format.kind), format.parse(text)) << text;
      if (style[1] == '.') mpfr_nextabove(midpoint.get());
    }
    std::string above = midpoint.print("%.900Re");
    above.insert(above.find('e'), "1");
    ASSERT_EQ(parse_number("-" + above, format.kind), format.sign() | (bits + 1)) << above;
  }
}

TEST(Numbers, ExtremesSaturate) {
  for (const Format& format : kFormats) {
    for (const char* text :
         {"1e400", "1e-400", "-0", "0e999999999999999999999", "1e-999999999999999999999", "65520",
          "65519.999", "0x1p-1075", "0x1.01p-1075", "1.7976931348623159e308", "0x1p99999", "-inf",
          "3.4028235677973366e38", "5.", ".5", "0b101", "+0xFFFFFFFFFFFFFFFFF"}) {
      EXPECT_EQ(parse_number(text, format.kind), format.parse(text)) << text;
    }
  }
  EXPECT_EQ(parse_number("0." + std::string(100000, '0') + "1e100001", F32), 0x3F800000U);
  EXPECT_EQ(parse_number("-nan", F32), 0x7FC00000U);
}

TEST(Numbers, IntegersMustFit) {
  EXPECT_EQ(parse_number("-128", I8), 0x80U);
  EXPECT_EQ(parse_number("0xFF00", U16), 0xFF00U);
  EXPECT_EQ(parse_number("0b100", U8), 4U);
  EXPECT_EQ(parse_number("-0", U8), 0U);
  EXPECT_EQ(parse_number("18446744073709551615", U64), UINT64_MAX);
  EXPECT_EQ(parse_number("-9223372036854775808", I64), Bits{1} << 63);
  for (const char* text : {"128", "-129", "0x80", "1.0", "1e1", "inf", "nan"}) {
    EXPECT_FALSE(parse_number(text, I8)) << text;
  }
  EXPECT_FALSE(parse_number("-1", U64));
  EXPECT_FALSE(parse_number("18446744073709551616", U64));
  for (const char* text : {"", "-", ".", "e5", "1e", "0x", "0b2", "0b1.1", "1 ", "1_0", "+-1"}) {
    EXPECT_FALSE(parse_number(text, F64)) << text;
  }
}

TEST(Numbers, EqualValuesAreSpeltAlike) {
  for (const char* text : {"12", "12.0", "1.2e1", "0x1.8p3", "0xC", "0b1100", "+0012000e-3"}) {
    EXPECT_EQ(exact_spelling(text, true), "12") << text;
  }
  EXPECT_EQ(exact_spelling("0x1p-3", true), exact_spelling("0.1250", true));
  EXPECT_EQ(exact_spelling("1e3", true), "1000");
  EXPECT_EQ(exact_spelling("-0.0", true), "-0.0");
  EXPECT_EQ(exact_spelling("-0", false), "0");
  EXPECT_EQ(exact_spelling("-1e999999999", true), "-inf");
  EXPECT_FALSE(exact_spelling("1..2", true));
}

TEST(Numbers, DigitsAreTheShortestThatReadBack) {
  std::mt19937_64 random(5);
  for (int i = 0; i < 4000; ++i) {
    const Format& format = kFormats[i % 4];
    const Bits bits = patterned(random, format.kind) % format.infinity();
    const std::string text = format_scalar(format.kind, bits);
    ASSERT_EQ(format.parse(text), bits) << text;
    std::string digits = text.substr(0, text.find('e'));
    std::erase(digits, '.');
    const size_t length = digits.find_last_not_of('0') + 1 - digits.find_first_not_of('0');
    if (bits == 0 || length == 1) continue;
    for (const char* direction : {"RDe", "RUe"}) {
      const std::string style = "%." + std::to_string(length - 2) + direction;
      ASSERT_NE(format.parse(Exact(format.decode(bits)).print(style.c_str())), bits) << text;
    }
  }
}

TEST(Numbers, TheLayoutIsFixed) {
  for (const char* text : {"0.0", "-0.0", "1.0", "100.0", "0.0001", "1e-5", "-1.5e-7", "123.456",
                           "1000000000000000.0", "1e16", "5e-324", "inf", "-inf", "nan"}) {
    EXPECT_EQ(format_scalar(F64, parse_number(text, F64).value()), text);
  }
  EXPECT_EQ(format_scalar(F32, 0xFFC00001), "nan");
  EXPECT_EQ(format_scalar(I8, 0x80), "-128");
  EXPECT_EQ(format_fixed(F64, std::bit_cast<Bits>(0.125), 2), "0.12");
  EXPECT_EQ(format_fixed(F64, std::bit_cast<Bits>(-2.5), 0), "-2");
  EXPECT_EQ(format_fixed(F32, std::bit_cast<uint32_t>(0.1F), 10), "0.1000000015");
}

TEST(Format, OnlyTwoPlaceholdersExist) {
  const ParsedFormat parsed = parse_format("{{a}} {} and {:.12}!");
  EXPECT_EQ(parsed.error, "");
  ASSERT_EQ(parsed.pieces.size(), 3U);
  EXPECT_EQ(parsed.pieces[0].text, "{a} ");
  EXPECT_EQ(parsed.pieces[1].precision, 12);
  EXPECT_FALSE(parsed.pieces[2].takes_value);
  for (const char* format :
       {"{", "}", "{x}", "{0}", "{:}", "{:.}", "{:3}", "{:.-1}", "{:.99999999999}"}) {
    EXPECT_NE(parse_format(format).error, "") << format;
  }
}

TEST(Arrays, LargeOnesStartOnAHugePage) {
  const Array array(F32, {1 << 20});
  EXPECT_EQ(reinterpret_cast<uintptr_t>(array.data()) % (2 << 20), 0U);
  EXPECT_EQ(array.get(array.count() - 1), 0U);
  EXPECT_EQ(Array(F64, {INT64_MAX, INT64_MAX, 0}).count(), 0);
  EXPECT_THROW(Array(F64, {int64_t{1} << 55}), UserError);
}

TEST(FloatMode, IsSetAndRestored) {
  const DefaultFloatMode outer;
  std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
  _mm_setcsr(_mm_getcsr() | 0x8040);  // Flush subnormal results and operands.
#endif
  const Bits flushed = evaluate(Op::Add, F32, F32, 1, 1);
  {
    const DefaultFloatMode mode;
    EXPECT_EQ(evaluate(Op::Add, F32, F32, 1, 1), 2U);
    EXPECT_EQ(evaluate(Op::Add, F32, F32, 0x3F800000, 0x00800000), 0x3F800000U);
  }
  EXPECT_EQ(evaluate(Op::Add, F32, F32, 1, 1), flushed);
  EXPECT_EQ(evaluate(Op::Add, F32, F32, 0x3F800000, 0x00800000), 0x3F800001U);
}

}  // namespace
}  // namespace kera
