// What logic costs on each family of FPGAs, in time and in LUTs.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "verilog/netlist/netlist.h"

namespace kera::verilog {

/// What a path's delay is the weighted sum of.
enum class Lag : uint8_t {
  /// Leaving one register and entering another.
  Registers,
  /// A LUT and the route to it.
  Lut,
  /// Entering a carry chain and leaving it.
  Chain,
  CarryBit,
  /// One level of a multiplier's tree of adders, or a whole DSP block.
  Product,
  /// Reading a block of memory, beyond what a register takes.
  Memory,
  /// The part of a LUT that a row of gates leaves unused.
  FirstGate,
  /// Each doubling of the inputs that a net drives.
  Fanout,
  /// Spreading an enable or a reset over many registers.
  Control,
};
inline constexpr auto kLagNames =
    std::to_array<std::string_view>({"registers", "lut", "chain", "carry_bit", "product", "memory",
                                     "first_gate", "fanout", "control"});
using Lags = std::array<double, kLagNames.size()>;

/// What a count of LUTs is the weighted sum of.
enum class Bulk : uint8_t {
  /// Bitwise logic, packed into functions of as many inputs as a LUT has.
  Gate,
  /// Such a function that fits in an adder's LUT.
  SharedGate,
  /// Of an equality or an `any`.
  ReducedBit,
  SumBit,
  /// Of a sum with a constant.
  StepBit,
  /// Of a sum that another takes whole, so that tools join them.
  ChainedBit,
  SubtractedBit,
  ComparedBit,
  /// Of a comparison with a constant.
  BoundBit,
  /// One bit times one bit, outside a DSP block.
  ProductBit,
  /// The same, where a signed row is extended.
  SignBit,
  /// Of memory outside a block.
  StoredBit,
};
inline constexpr auto kBulkNames = std::to_array<std::string_view>(
    {"gate", "shared_gate", "reduced_bit", "sum_bit", "step_bit", "chained_bit", "subtracted_bit",
     "compared_bit", "bound_bit", "product_bit", "sign_bit", "stored_bit"});
using Bulks = std::array<double, kBulkNames.size()>;

struct Family {
  std::string_view name;
  int lut_inputs = 4;
  double default_clock = 0;
  /// The unsigned operands of a DSP block; zero if there is none.
  std::array<int, 2> dsp_widths{};
  int block_bits = 0;
  int widest_block = 0;
  bool has_shift_registers = false;
  /// In nanoseconds: what logic is cut by, and what the finished circuit is timed by. They are
  /// apart so that a better fit moves no cut, unless --clock is then missed.
  Lags lags{};
  Lags fitted_lags{};
  Bulks bulks{};

  double lag(Lag which) const { return lags[static_cast<size_t>(which)]; }
  bool has_dsp() const { return dsp_widths[0] > 0; }
  /// LUTs in a row, for a function of this many bits.
  int levels(size_t inputs) const;
  /// Of a Multiply.
  bool takes_dsp(size_t a, size_t b) const { return has_dsp() && a >= 2 && b >= 2 && a + b >= 9; }
  Lags product_lags(size_t a, size_t b) const;
  double time_of(const Lags& counts) const;
  /// Through a cell from Not to Any.
  double delay(const Cell& cell) const;
};

/// The first if `name` is empty. Throws UserError if there is none of that name.
const Family& family_named(std::string_view name);

/// What logic is cut to fit.
struct Pace {
  const Family* family = nullptr;
  /// Nanoseconds of logic between two registers.
  double budget = 0;

  int widest_adder() const;
  /// The unsigned operands of one Multiply.
  std::array<int, 2> widest_product() const;
  /// Left for choosing among the users of a shared unit or a memory.
  double sharing_delay() const { return 2 * family->lag(Lag::Lut); }
};

}  // namespace kera::verilog
