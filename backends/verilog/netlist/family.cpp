#include "verilog/netlist/family.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace kera::verilog {
namespace {

#include "verilog/netlist/fitted.def"

constexpr Lags kIce40CuttingLags{1.308, 0.902, 1.424, 0.128, 1.227, 1.734};
/// The cells' delays are those of Yosys's library for the family, and half a nanosecond is allowed
/// for each route. No open router has checked them.
constexpr Lags kXilinx7Lags{1.0, 0.75, 1.3, 0.029, 4.2, 2.1, 0.4, 0.05, 0.5};

constexpr auto kFamilies = std::to_array<Family>({
    {"ice40", 4, 50, {}, 4096, 16, false, kIce40CuttingLags, kIce40Lags, kIce40Bulks},
    {"xilinx7", 6, 125, {24, 17}, 18432, 36, true, kXilinx7Lags, kXilinx7Lags, kXilinx7Bulks},
});

}  // namespace

int Family::levels(size_t inputs) const {
  int count = 1;
  for (size_t reach = lut_inputs; reach < inputs; reach *= lut_inputs) ++count;
  return count;
}

Lags Family::product_lags(size_t a, size_t b) const {
  if (takes_dsp(a, b)) return {0, 0, 0, 0, 1};
  // Each level of full adders turns three rows into two, and a carry chain adds the last two.
  double depth = 1;
  for (size_t rows = std::min(a, b); rows > 2; rows -= rows / 3) ++depth;
  const auto carries = static_cast<double>(std::max(a, b));
  return has_dsp() ? Lags{0, depth, 1, carries} : Lags{0, 0, 1, carries, depth};
}

double Family::time_of(const Lags& counts) const {
  return std::inner_product(counts.begin(), counts.end(), lags.begin(), 0.0);
}

double Family::delay(const Cell& cell) const {
  const double lut = lag(Lag::Lut);
  const size_t width = cell.operands[0].size();
  switch (cell.kind) {
    // Neighbouring gates share a LUT.
    case CellKind::Not: return lut / 16;
    case CellKind::And:
    case CellKind::Or:
    case CellKind::Xor: return lut * 2 / lut_inputs;
    case CellKind::Mux: return lut * 4 / lut_inputs;
    case CellKind::Equal: return lut * levels(value_of(cell.operands[1]) ? width : 2 * width);
    case CellKind::Any: return lut * levels(width);
    case CellKind::Multiply: return time_of(product_lags(width, cell.operands[1].size()));
    default: {
      // What is subtracted goes through an inverter first.
      const bool inverts = cell.kind != CellKind::Add && !has_dsp();
      return time_of({0, inverts ? 1.0 : 0.0, 1, static_cast<double>(width)});
    }
  }
}

const Family& family_named(std::string_view name) {
  const auto* found = std::ranges::find(kFamilies, name, &Family::name);
  if (name.empty()) return kFamilies[0];
  if (found != kFamilies.end()) return *found;
  throw UserError(ExitStatus::BadInput,
                  fmt::format("--fpga takes ice40 or xilinx7, not '{}'", name));
}

int Pace::widest_adder() const {
  const double left = budget - family->lag(Lag::Chain) - family->lag(Lag::Lut);
  return static_cast<int>(std::clamp(left / family->lag(Lag::CarryBit), 4.0, 64.0));
}

std::array<int, 2> Pace::widest_product() const {
  if (family->has_dsp()) return family->dsp_widths;
  int rows = 18;
  while (rows > 2 && family->time_of(family->product_lags(18, rows)) > budget) --rows;
  return {std::min(18, widest_adder()), rows};
}

}  // namespace kera::verilog
