// Numbers as the bytes of instructions, constants and tables.
#pragma once

#include <cstdint>
#include <string>

namespace kera::machine {

template <typename Integer>
constexpr Integer round_up(Integer value, int64_t step) {
  return (value + step - 1) / step * step;
}

/// Beyond eight bytes, the bits repeat.
inline std::string little_endian(uint64_t bits, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(bits >> (8 * (i % 8)));
  return text;
}

/// Sets these bits in an instruction that is already written.
inline void merge_bits(uint8_t* at, int bytes, uint32_t bits) {
  for (int i = 0; i < bytes; ++i) at[i] |= static_cast<uint8_t>(bits >> (8 * i));
}

/// LEB128, which DWARF and WebAssembly share.
inline std::string unsigned_leb(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

inline std::string signed_leb(int64_t number) {
  std::string bytes;
  for (; number < -0x40 || number >= 0x40; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number & 0x7F);
}

}  // namespace kera::machine
