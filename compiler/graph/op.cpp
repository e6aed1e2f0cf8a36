// Names, numbers and operand counts, all derived from the opcode tables.
#include "graph/op.h"

#include <array>
#include <string>

namespace kera {
namespace {

std::string snake_case(std::string_view camel) {
  std::string name;
  for (const char c : camel) {
    const bool is_capital = c >= 'A' && c <= 'Z';
    if (is_capital && !name.empty()) name += '_';
    name += is_capital ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return name;
}

/// Empty for a number that is no opcode.
const std::array<std::string, 256>& names() {
  static const auto table = [] {
    std::array<std::string, 256> result;
#define KERA_OP(name, number) result[number] = snake_case(#name);
#define KERA_SCALAR_OP(name, number, count) KERA_OP(name, number)
#include "graph/opcodes.def"
#include "graph/scalar_ops.def"
#undef KERA_SCALAR_OP
#undef KERA_OP
    return result;
  }();
  return table;
}

}  // namespace

int arity(Op op) {
  static constexpr auto kCounts = [] {
    std::array<uint8_t, 256> counts{};
#define KERA_SCALAR_OP(name, number, count) counts[number] = (count);
#include "graph/scalar_ops.def"
#undef KERA_SCALAR_OP
    return counts;
  }();
  if (is_elementary(op)) return op == Op::Atan2 || op == Op::Pow ? 2 : 1;
  return kCounts[static_cast<size_t>(op)];
}

std::string_view name_of(Op op) { return names()[static_cast<size_t>(op)]; }

std::optional<Op> op_numbered(uint64_t number) {
  if (number >= names().size() || names()[number].empty()) return std::nullopt;
  return static_cast<Op>(number);
}

}  // namespace kera
