#include "wasm/encoder.h"

#include <algorithm>
#include <functional>
#include <map>

#include "base/error.h"

namespace kera::wasm {
namespace {

constexpr uint8_t kPlain = 0x00, kSaturating = 0xFC, kSimd = 0xFD;

/// Instructions with consecutive numbers. A dash skips one.
struct Run {
  uint8_t prefix;
  uint32_t first;
  std::string_view family;
  std::string_view names;
};

constexpr std::string_view kIntegerTests = "eq ne lt_s lt_u - - le_s le_u";
constexpr std::string_view kFloatTests = "eq ne lt - le";
constexpr std::string_view kIntegerArithmetic =
    "clz ctz popcnt add sub mul div_s div_u - - and or xor shl shr_s shr_u rotl rotr";
constexpr std::string_view kFloatArithmetic =
    "abs neg ceil floor trunc nearest sqrt add sub mul div min max copysign";
constexpr std::string_view kFloatLanes = "abs neg - sqrt add sub mul div - - pmin pmax";
constexpr std::string_view kFromIntegers =
    "convert_i32_s convert_i32_u convert_i64_s convert_i64_u";
constexpr std::string_view kFromFloats =
    "trunc_sat_f32_s trunc_sat_f32_u trunc_sat_f64_s trunc_sat_f64_u";
constexpr std::string_view kShiftsAndSums = "shl shr_s shr_u add - - sub";
constexpr std::string_view kExtremes = "min_s min_u max_s max_u";

constexpr Run kRuns[] = {
    {kPlain, 0x02, "", "block loop if else - - - - - end br br_if - return call call_indirect"},
    {kPlain, 0x1A, "", "drop select - - - - local.get local.set"},
    {kPlain, 0x28, "", "i32.load i64.load f32.load f64.load - i32.load8_u - i32.load16_u"},
    {kPlain, 0x36, "", "i32.store i64.store f32.store f64.store i32.store8 i32.store16"},
    {kPlain, 0x41, "", "i32.const i64.const f32.const f64.const i32.eqz"},
    {kPlain, 0x46, "i32.", kIntegerTests},
    {kPlain, 0x51, "i64.", kIntegerTests},
    {kPlain, 0x5B, "f32.", kFloatTests},
    {kPlain, 0x61, "f64.", kFloatTests},
    {kPlain, 0x67, "i32.", kIntegerArithmetic},
    {kPlain, 0x79, "i64.", kIntegerArithmetic},
    {kPlain, 0x8B, "f32.", kFloatArithmetic},
    {kPlain, 0x99, "f64.", kFloatArithmetic},
    {kPlain, 0xA7, "", "i32.wrap_i64 - - - - i64.extend_i32_s i64.extend_i32_u"},
    {kPlain, 0xB2, "f32.", kFromIntegers},
    {kPlain, 0xB6, "f32.", "demote_f64"},
    {kPlain, 0xB7, "f64.", kFromIntegers},
    {kPlain, 0xBB, "", "f64.promote_f32 i32.reinterpret_f32 i64.reinterpret_f64"},
    {kPlain, 0xBE, "", "f32.reinterpret_i32 f64.reinterpret_i64 i32.extend8_s i32.extend16_s"},
    {kSaturating, 0, "i32.", kFromFloats},
    {kSaturating, 4, "i64.", kFromFloats},
    {kSimd, 0, "v128.", "load"},
    {kSimd, 7, "v128.", "load8_splat load16_splat load32_splat load64_splat store const"},
    {kSimd, 13, "i8x16.", "shuffle swizzle splat"},
    {kSimd, 16, "", "i16x8.splat i32x4.splat i64x2.splat f32x4.splat f64x2.splat"},
    {kSimd, 22, "", "i8x16.extract_lane_u - - i16x8.extract_lane_u - i32x4.extract_lane"},
    {kSimd, 29, "", "i64x2.extract_lane - f32x4.extract_lane - f64x2.extract_lane"},
    {kSimd, 35, "i8x16.", kIntegerTests},
    {kSimd, 45, "i16x8.", kIntegerTests},
    {kSimd, 55, "i32x4.", kIntegerTests},
    {kSimd, 65, "f32x4.", kFloatTests},
    {kSimd, 71, "f64x2.", kFloatTests},
    {kSimd, 77, "v128.", "not and andnot or xor bitselect any_true"},
    {kSimd, 90, "v128.", "store32_lane store64_lane load32_zero load64_zero"},
    {kSimd, 94, "", "f32x4.demote_f64x2_zero f64x2.promote_low_f32x4"},
    {kSimd, 96, "i8x16.", "abs neg popcnt - bitmask"},
    {kSimd, 103, "f32x4.", "ceil floor trunc nearest"},
    {kSimd, 107, "i8x16.", kShiftsAndSums},
    {kSimd, 116, "f64x2.", "ceil floor - - - - trunc"},
    {kSimd, 118, "i8x16.", kExtremes},
    {kSimd, 128, "i16x8.", "abs neg - - - - - extend_low_i8x16_s - extend_low_i8x16_u"},
    {kSimd, 139, "i16x8.", kShiftsAndSums},
    {kSimd, 148, "", "f64x2.nearest i16x8.mul"},
    {kSimd, 150, "i16x8.", kExtremes},
    {kSimd, 156, "i16x8.extmul_", "low_i8x16_s high_i8x16_s low_i8x16_u high_i8x16_u"},
    {kSimd, 160, "i32x4.", "abs neg - - - - - extend_low_i16x8_s - extend_low_i16x8_u"},
    {kSimd, 171, "i32x4.", kShiftsAndSums},
    {kSimd, 181, "i32x4.", "mul - - - - dot_i16x8_s"},
    {kSimd, 182, "i32x4.", kExtremes},
    {kSimd, 188, "i32x4.extmul_", "low_i16x8_s high_i16x8_s low_i16x8_u high_i16x8_u"},
    {kSimd, 192, "i64x2.", "abs neg - - - - - extend_low_i32x4_s - extend_low_i32x4_u"},
    {kSimd, 203, "i64x2.", kShiftsAndSums},
    {kSimd, 213, "i64x2.", "mul eq ne lt_s - le_s"},
    {kSimd, 220, "i64x2.extmul_", "low_i32x4_s high_i32x4_s low_i32x4_u high_i32x4_u"},
    {kSimd, 224, "f32x4.", kFloatLanes},
    {kSimd, 236, "f64x2.", kFloatLanes},
    {kSimd, 248, "i32x4.trunc_sat_", "f32x4_s f32x4_u - - f64x2_s_zero f64x2_u_zero"},
    {kSimd, 250, "f32x4.", "convert_i32x4_s convert_i32x4_u"},
    {kSimd, 254, "f64x2.", "convert_low_i32x4_s convert_low_i32x4_u"},
    {kSimd, 261, "", "f32x4.relaxed_madd - f64x2.relaxed_madd"},
};

using Opcodes = std::map<std::string, std::string, std::less<>>;

void add_run(Opcodes& table, const Run& run) {
  std::string_view rest = run.names;
  for (uint32_t number = run.first; !rest.empty(); ++number) {
    const std::string_view name = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    if (name == "-") continue;
    table[std::string(run.family).append(name)] =
        run.prefix == kPlain ? little_endian(number, 1)
                             : little_endian(run.prefix, 1) + unsigned_leb(number);
  }
}

const Opcodes& opcodes() {
  static const Opcodes kOpcodes = [] {
    Opcodes table;
    for (const Run& run : kRuns) add_run(table, run);
    return table;
  }();
  return kOpcodes;
}

}  // namespace

std::string sized(std::string_view bytes) { return unsigned_leb(bytes.size()).append(bytes); }

std::string counted(const std::vector<std::string>& items) {
  std::string bytes = unsigned_leb(items.size());
  for (const std::string& item : items) bytes += item;
  return bytes;
}

bool is_instruction(std::string_view name) { return opcodes().contains(name); }

const std::string& opcode(std::string_view name) {
  const auto found = opcodes().find(name);
  KERA_CHECK(found != opcodes().end(), "no WebAssembly instruction is named " + std::string(name));
  return found->second;
}

}  // namespace kera::wasm
