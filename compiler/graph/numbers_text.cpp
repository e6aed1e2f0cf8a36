// Writing numbers. What a program prints is part of its digest, so the layout is fixed here and
// only the digits come from the standard library.
#include <array>
#include <bit>
#include <charconv>
#include <cstdlib>

#include "graph/float_format.h"
#include "graph/numbers.h"

namespace kera {
namespace {

/// The number d.ddd × 10^exponent.
struct Decimal {
  std::string digits;
  int exponent = 0;
};

double to_double(ScalarKind kind, Bits bits) {
  return std::bit_cast<double>(convert_float(kind, ScalarKind::F64, bits));
}

/// The shortest digits, unless a precision is given.
template <typename Float, typename... Precision>
Decimal to_decimal(Float value, Precision... precision) {
  std::array<char, 32> buffer{};
  std::to_chars(buffer.data(), &buffer.back(), value, std::chars_format::scientific, precision...);
  std::string text = buffer.data();
  const size_t marker = text.find('e');
  const int exponent = std::stoi(text.substr(marker + 1));
  text.resize(marker);
  std::erase(text, '.');
  return {text, exponent};
}

/// The standard library has no storage floats, so each length is tried in turn.
Decimal shortest_by_trial(ScalarKind kind, Bits magnitude) {
  for (int decimals = 0;; ++decimals) {
    const Decimal nearest = to_decimal(to_double(kind, magnitude), decimals);
    const int scale = nearest.exponent - decimals;
    // A power of two has more room above than below, so the nearest may miss where the next hits.
    for (const int step : {0, 1}) {
      const std::string digits = std::to_string(std::stoi(nearest.digits) + step);
      if (parse_number(digits + "e" + std::to_string(scale), kind) != magnitude) continue;
      return {digits.substr(0, digits.find_last_not_of('0') + 1),
              scale + static_cast<int>(digits.size()) - 1};
    }
  }
}

Decimal shortest(ScalarKind kind, Bits magnitude) {
  if (magnitude == 0) return {"0", 0};
  if (kind == ScalarKind::F64) return to_decimal(std::bit_cast<double>(magnitude));
  if (is_storage_float(kind)) return shortest_by_trial(kind, magnitude);
  return to_decimal(std::bit_cast<float>(static_cast<uint32_t>(magnitude)));
}

std::string lay_out(Decimal number) {
  auto& [digits, exponent] = number;
  if (exponent < -4 || exponent >= 16) {
    if (digits.size() > 1) digits.insert(1, ".");
    return digits + "e" + std::to_string(exponent);
  }
  if (exponent < 0) return "0." + std::string(-exponent - 1, '0') + digits;
  const size_t whole = exponent + 1;
  if (digits.size() <= whole) digits.resize(whole + 1, '0');
  return digits.insert(whole, ".");
}

}  // namespace

std::string format_scalar(ScalarKind kind, Bits bits) {
  if (kind == ScalarKind::Bool) return bits != 0 ? "true" : "false";
  if (is_signed(kind)) return std::to_string(integer_value(kind, bits));
  if (is_unsigned(kind)) return std::to_string(bits);
  if (is_nan_bits(kind, bits)) return "nan";
  const Bits magnitude = bits & ~sign_mask(kind);
  const std::string sign = magnitude == bits ? "" : "-";
  return sign + (is_finite_bits(kind, bits) ? lay_out(shortest(kind, magnitude)) : "inf");
}

std::string format_fixed(ScalarKind kind, Bits bits, int decimals) {
  if (!is_float(kind) || !is_finite_bits(kind, bits)) return format_scalar(kind, bits);
  constexpr size_t kLongestWholePart = 320;
  std::string text(kLongestWholePart + decimals, '\0');
  const auto written = std::to_chars(text.data(), text.data() + text.size(), to_double(kind, bits),
                                     std::chars_format::fixed, decimals);
  text.resize(written.ptr - text.data());
  return text;
}

}  // namespace kera
