// Reading numbers. It is all integer arithmetic, so neither the locale nor the floating-point mode
// can change a result.
#include "graph/numbers.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "graph/float_format.h"
#include "graph/scalar_eval.h"

namespace kera {
namespace {

/// Beyond 10^±400 every format gives an infinity or a zero.
constexpr int64_t kDecimalRange = 400;
constexpr int64_t kBinaryRange = 1400;
/// A midpoint between two f64s has at most 768 digits, so later digits only break a tie.
constexpr size_t kDigitsThatMatter = 800;
/// Changing base takes quadratic time.
constexpr size_t kLongestExactDigits = 10000;

/// Just enough of an unbounded natural number.
class Natural {
 public:
  Natural(std::string_view digits, uint32_t base);

  void multiply_by_power(uint32_t base, int64_t exponent) {
    while (exponent > 0) multiply_add(take_factor(base, exponent), 0);
  }
  /// Rounds down, and returns whether that lost anything.
  bool divide_by_power(uint32_t base, int64_t exponent) {
    bool inexact = false;
    while (exponent > 0) inexact = divide(take_factor(base, exponent)) != 0 || inexact;
    return inexact;
  }
  int64_t bit_length() const {
    return limbs_.empty() ? 0 : (32 * std::ssize(limbs_)) - std::countl_zero(limbs_.back());
  }
  /// Of a number below 2^64.
  uint64_t value() const {
    return (limbs_.size() > 1 ? uint64_t{limbs_[1]} << 32 : 0) | (limbs_.empty() ? 0 : limbs_[0]);
  }
  std::string into_decimal() {
    std::string digits;
    while (!limbs_.empty()) digits += static_cast<char>('0' + divide(10));
    return {digits.rbegin(), digits.rend()};
  }

 private:
  /// Takes from `exponent` the largest power of `base` that fits a limb.
  static uint32_t take_factor(uint32_t base, int64_t& exponent) {
    uint64_t factor = 1;
    for (; exponent > 0 && factor * base <= UINT32_MAX; --exponent) factor *= base;
    return static_cast<uint32_t>(factor);
  }
  void multiply_add(uint32_t factor, uint64_t carry) {
    for (uint32_t& limb : limbs_) {
      carry += uint64_t{limb} * factor;
      limb = static_cast<uint32_t>(carry);
      carry >>= 32;
    }
    if (carry != 0) limbs_.push_back(static_cast<uint32_t>(carry));
  }
  uint32_t divide(uint32_t divisor) {
    uint64_t rest = 0;
    for (size_t i = limbs_.size(); i-- > 0;) {
      rest = (rest << 32) | limbs_[i];
      limbs_[i] = static_cast<uint32_t>(rest / divisor);
      rest %= divisor;
    }
    if (!limbs_.empty() && limbs_.back() == 0) limbs_.pop_back();
    return static_cast<uint32_t>(rest);
  }

  /// Least significant first, with no leading zero.
  std::vector<uint32_t> limbs_;
};

/// At least 16 for what is no digit.
uint32_t digit_value(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  if (c >= 'a' && c <= 'f') return c - 'a' + 10;
  if (c >= 'A' && c <= 'F') return c - 'A' + 10;
  return 16;
}

Natural::Natural(std::string_view digits, uint32_t base) {
  limbs_.reserve(8);
  for (const char digit : digits) multiply_add(base, digit_value(digit));
}

/// A finite number as written: ±digits × 10^exponent in base ten, else ±digits × 2^exponent.
struct Numeral {
  bool negative = false;
  uint32_t base = 10;
  /// With no zero at either end, so empty for zero.
  std::string digits;
  int64_t exponent = 0;
  /// It has neither a point nor an exponent.
  bool is_integer = true;

  int64_t exponent_per_digit() const { return base == 16 ? 4 : 1; }
  /// The exponent of the first digit's place, plus one digit.
  int64_t magnitude() const { return exponent + (std::ssize(digits) * exponent_per_digit()); }
  int64_t range() const { return base == 10 ? kDecimalRange : kBinaryRange; }
  bool is_zero() const { return digits.empty() || magnitude() < -range(); }
  bool is_huge() const { return !digits.empty() && magnitude() > range(); }

  void trim() {
    for (; !digits.empty() && digits.back() == '0'; digits.pop_back()) {
      exponent += exponent_per_digit();
    }
    digits.erase(0, digits.find_first_not_of('0'));
  }
};

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Returns whether it was a minus.
bool take_sign(std::string_view& text) { return !take(text, "+") && take(text, "-"); }

std::string_view take_digits(std::string_view& text, uint32_t base) {
  size_t length = 0;
  while (length < text.size() && digit_value(text[length]) < base) ++length;
  const std::string_view digits = text.substr(0, length);
  text.remove_prefix(length);
  return digits;
}

/// Saturates far beyond what any count of digits could offset.
std::optional<int64_t> take_exponent(std::string_view& text) {
  constexpr int64_t kLimit = int64_t{1} << 56;
  const bool negative = take_sign(text);
  const std::string_view digits = take_digits(text, 10);
  if (digits.empty()) return std::nullopt;
  int64_t value = 0;
  for (const char digit : digits) value = std::min((value * 10) + (digit - '0'), kLimit);
  return negative ? -value : value;
}

std::optional<Numeral> scan(bool negative, std::string_view text) {
  Numeral number{.negative = negative};
  if (take(text, "0x") || take(text, "0X")) {
    number.base = 16;
  } else if (take(text, "0b") || take(text, "0B")) {
    number.base = 2;
  }
  number.digits = take_digits(text, number.base);
  number.is_integer = text.empty();
  if (number.base != 2 && take(text, ".")) {
    const std::string_view fraction = take_digits(text, number.base);
    number.digits += fraction;
    number.exponent = -std::ssize(fraction) * number.exponent_per_digit();
  }
  if ((number.base == 10 && (take(text, "e") || take(text, "E"))) ||
      (number.base == 16 && (take(text, "p") || take(text, "P")))) {
    const std::optional<int64_t> exponent = take_exponent(text);
    if (!exponent) return std::nullopt;
    number.exponent += *exponent;
  }
  if (number.digits.empty() || !text.empty()) return std::nullopt;
  number.trim();
  return number;
}

std::optional<Bits> to_integer(const Numeral& number, ScalarKind kind) {
  if (!number.is_integer || number.is_huge()) return std::nullopt;
  Natural whole(number.digits, number.base);
  whole.multiply_by_power(number.base == 10 ? 10 : 2, number.exponent);
  // The bits of the lowest value are also its magnitude.
  const uint64_t limit = number.negative ? lowest_value(kind) : highest_value(kind);
  if (whole.bit_length() > 64 || whole.value() > limit) return std::nullopt;
  return truncate_bits(kind, number.negative ? 0 - whole.value() : whole.value());
}

Bits to_float(const Numeral& number, ScalarKind kind) {
  const Bits sign = number.negative ? sign_mask(kind) : 0;
  if (number.is_zero()) return sign;
  if (number.is_huge()) return sign | infinity_bits(kind);

  const std::string_view kept = std::string_view(number.digits).substr(0, kDigitsThatMatter);
  const int64_t cut = std::ssize(number.digits) - std::ssize(kept);
  Dyadic value{.negative = number.negative,
               .exponent = number.exponent + (cut * number.exponent_per_digit()),
               .inexact = cut > 0};
  Natural whole(kept, number.base);
  const int64_t fives = number.base == 10 ? value.exponent : 0;
  if (fives >= 0) {
    whole.multiply_by_power(5, fives);
  } else {
    // Dividing by five costs less than three bits, and 64 must remain.
    const int64_t room = 64 - (3 * fives);
    whole.multiply_by_power(2, room);
    value.exponent -= room;
    value.inexact = whole.divide_by_power(5, -fives) || value.inexact;
  }
  const int64_t excess = std::max<int64_t>(whole.bit_length() - 64, 0);
  value.inexact = whole.divide_by_power(2, excess) || value.inexact;
  value.exponent += excess;
  value.significand = whole.value();
  return round_to_float(kind, value);
}

/// The same value in base ten: 2^-n is 5^n × 10^-n.
Numeral in_decimal(const Numeral& number) {
  Natural whole(number.digits, number.base);
  whole.multiply_by_power(number.exponent < 0 ? 5 : 2, std::abs(number.exponent));
  Numeral decimal{.negative = number.negative,
                  .digits = whole.into_decimal(),
                  .exponent = std::min<int64_t>(number.exponent, 0)};
  decimal.trim();
  return decimal;
}

}  // namespace

std::optional<Bits> parse_number(std::string_view text, ScalarKind kind) {
  const bool negative = take_sign(text);
  if (is_float(kind) && text == "nan") return nan_bits(kind);
  if (is_float(kind) && text == "inf") return negative ? lowest_value(kind) : highest_value(kind);
  const std::optional<Numeral> number = scan(negative, text);
  if (!number || kind == ScalarKind::Bool) return std::nullopt;
  return is_float(kind) ? to_float(*number, kind) : to_integer(*number, kind);
}

std::optional<std::string> exact_spelling(std::string_view text, bool is_float_literal) {
  const bool negative = take_sign(text);
  const std::string sign = negative ? "-" : "";
  if (text == "nan") return "nan";
  if (text == "inf") return sign + "inf";
  std::optional<Numeral> number = scan(negative, text);
  if (!number) return std::nullopt;
  if (number->base != 10 && !number->is_zero() && !number->is_huge()) {
    if (number->digits.size() > kLongestExactDigits) return std::nullopt;
    number = in_decimal(*number);
  }
  if (number->is_zero()) return negative && is_float_literal ? "-0.0" : "0";
  if (number->is_huge()) return sign + "inf";
  if (number->exponent < 0) return sign + number->digits + "e" + std::to_string(number->exponent);
  return sign + number->digits + std::string(number->exponent, '0');
}

}  // namespace kera
