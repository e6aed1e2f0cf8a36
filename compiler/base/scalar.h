// The scalar types, and the one representation of their values that every layer shares.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kera {

/// The numbers are part of the canonical bytes.
enum class ScalarKind : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64 };
inline constexpr int kScalarKindCount = 13;

/// A scalar's bit pattern, zero-extended. A bool is 0 or 1.
using Bits = uint64_t;

constexpr bool is_signed(ScalarKind k) { return k >= ScalarKind::I8 && k <= ScalarKind::I64; }
constexpr bool is_unsigned(ScalarKind k) { return k >= ScalarKind::U8 && k <= ScalarKind::U64; }
constexpr bool is_integer(ScalarKind k) { return is_signed(k) || is_unsigned(k); }
/// Includes the storage floats.
constexpr bool is_float(ScalarKind k) { return k >= ScalarKind::F16; }
constexpr bool is_storage_float(ScalarKind k) {
  return k == ScalarKind::F16 || k == ScalarKind::BF16;
}

constexpr int byte_size(ScalarKind k) {
  constexpr std::array<int, kScalarKindCount> kSizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return kSizes[static_cast<int>(k)];
}
constexpr int bit_width(ScalarKind k) { return 8 * byte_size(k); }

constexpr Bits truncate_bits(ScalarKind k, uint64_t value) {
  return value & (UINT64_MAX >> (64 - bit_width(k)));
}
/// An integer's value; a `u64` above `INT64_MAX` comes out negative.
constexpr int64_t integer_value(ScalarKind k, Bits bits) {
  const int unused = is_signed(k) ? 64 - bit_width(k) : 0;
  return static_cast<int64_t>(bits << unused) >> unused;
}

constexpr std::string_view name_of(ScalarKind k) {
  constexpr std::array<std::string_view, kScalarKindCount> kNames{
      "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64"};
  return kNames[static_cast<int>(k)];
}
constexpr std::optional<ScalarKind> scalar_kind_named(std::string_view name) {
  for (int i = 0; i < kScalarKindCount; ++i) {
    if (name_of(static_cast<ScalarKind>(i)) == name) return static_cast<ScalarKind>(i);
  }
  return std::nullopt;
}

}  // namespace kera
