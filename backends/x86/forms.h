// The instruction table, read from the notation of forms.def at compile time.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "x86/x86.h"

namespace kera::x86 {

enum class Form : uint16_t {
#define KERA_X86_FORM(name, mnemonic, opcode, operands, encodings) name,
#include "x86/forms.def"
#undef KERA_X86_FORM
  None,
};

/// A relative of a form, where forms.def promises an order.
constexpr Form operator+(Form form, int steps) {
  return static_cast<Form>(static_cast<int>(form) + steps);
}

/// 0 to 3, for lanes of 1, 2, 4 and 8 bytes: the order of forms that differ only in that.
constexpr int size_class(int bytes) { return bytes == 8 ? 3 : bytes / 2; }

struct OperandSpec {
  char field = 0;
  char type = 0;

  bool takes_memory() const { return field == 'm' || field == 'p'; }
  bool is_general() const { return std::string_view("gbwdl").find(type) != std::string_view::npos; }
  /// How much of a register or of memory it is, in an instruction of the given size.
  int bytes(int size) const;
};

struct FormInfo {
  enum class Immediate : uint8_t { None, Byte, Long, Shortest, Cl, Condition };

  std::string_view mnemonic;
  std::string_view evex_mnemonic;
  /// As VEX numbers them: none, 66, F3, F2; and none, 0F, 0F38, 0F3A.
  uint8_t prefix = 0;
  uint8_t map = 0;
  uint8_t opcode = 0;
  /// What ModRM.reg holds if no operand does.
  uint8_t digit = 0;
  bool w = false;
  bool evex_w = false;
  bool vex_l = false;
  Immediate immediate = Immediate::None;
  std::array<OperandSpec, 4> operands;
  int operand_count = 0;
  bool is_general = false;
  bool has_legacy = false;
  bool has_vex = false;
  bool has_evex = false;
  uint8_t broadcast_bytes = 0;
  uint8_t least_size = 16;
  /// The class of a vector of indices, if it takes one.
  char index_type = 0;

  /// Which operand may be memory, or -1.
  int memory_operand() const;
  bool has_field(char field) const;
};

const FormInfo& info(Form form);
/// Whether a vector form can be used with every register that the level has.
bool exists_in(Form form, Isa isa);

}  // namespace kera::x86
