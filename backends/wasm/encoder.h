// WebAssembly's binary encodings. Instructions go by their names in the text format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "machine/bytes.h"

namespace kera::wasm {

using machine::little_endian;
using machine::signed_leb;
using machine::unsigned_leb;

/// The numbers are the encodings.
enum class ValueType : uint8_t {
  None = 0x40,
  V128 = 0x7B,
  F64 = 0x7C,
  F32 = 0x7D,
  I64 = 0x7E,
  I32 = 0x7F,
};

inline constexpr int kVectorBytes = 16;

inline std::string encode(ValueType type) { return {static_cast<char>(type)}; }
/// The bytes, after their length.
std::string sized(std::string_view bytes);
/// The items, after their number.
std::string counted(const std::vector<std::string>& items);

bool is_instruction(std::string_view name);
/// Without the immediates that follow it.
const std::string& opcode(std::string_view name);

}  // namespace kera::wasm
