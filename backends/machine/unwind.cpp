#include "machine/unwind.h"

#include "machine/bytes.h"

namespace kera::machine {
namespace {

// DW_CFA_*
constexpr char kAdvance = 0x40, kAdvance4 = 0x04, kOffsetExtended = 0x05, kUndefined = 0x07,
               kRememberState = 0x0A, kRestoreState = 0x0B, kDefineFrame = 0x0C,
               kFrameExpression = 0x0F;
// DW_OP_*
constexpr char kDereference = 0x06, kPlusConstant = 0x23, kBaseRegister = 0x70;

std::string operation(char code, std::initializer_list<int64_t> operands) {
  std::string bytes(1, code);
  for (const int64_t operand : operands) bytes += unsigned_leb(operand);
  return bytes;
}

}  // namespace

Unwind Unwind::frame_at(int reg, int64_t offset) {
  return Unwind(operation(kDefineFrame, {reg, offset}));
}

Unwind Unwind::frame_behind(int reg, int64_t word_offset, int64_t offset) {
  std::string expression(1, static_cast<char>(kBaseRegister + reg));
  expression += signed_leb(word_offset);
  expression += kDereference + operation(kPlusConstant, {offset});
  return Unwind(operation(kFrameExpression, {std::ssize(expression)}) + expression);
}

Unwind Unwind::saved(int reg, int64_t offset) {
  return Unwind(operation(kOffsetExtended, {reg, offset / kUnwindDataFactor}));
}

Unwind Unwind::outermost(int reg) { return Unwind(operation(kUndefined, {reg})); }
Unwind Unwind::remember() { return Unwind(operation(kRememberState, {})); }
Unwind Unwind::recall() { return Unwind(operation(kRestoreState, {})); }

std::string Unwind::directive() const {
  std::string text;
  for (const char byte : bytes_) {
    text += (text.empty() ? ".cfi_escape " : ",") + std::to_string(static_cast<uint8_t>(byte));
  }
  return text;
}

void advance_unwind(std::string& program, int64_t bytes) {
  if (bytes == 0) return;
  if (bytes < kAdvance) return program.push_back(static_cast<char>(kAdvance + bytes));
  program += kAdvance4 + little_endian(bytes, 4);
}

}  // namespace kera::machine
