// The IR as text, for --print-after and for tests.
#include <fmt/core.h>

#include "graph/numbers.h"
#include "ir/ir.h"

namespace kera::ir {
namespace {

class Printer {
 public:
  explicit Printer(const Function& function) : function_(function) {}

  std::string run() {
    text_ = "fn " + function_.name;
    block(function_.body, 0);
    return text_ + "\n";
  }

 private:
  std::string use(Value value) const {
    const ValueInfo& info = function_[value];
    return info.is_constant ? format_scalar(info.type.kind, info.bits)
                            : fmt::format("%{}", value.index);
  }

  std::string uses(const Values& values) const {
    std::string text;
    for (const Value value : values) text += (text.empty() ? "" : ", ") + use(value);
    return text;
  }

  std::string definitions(const Values& values) const {
    std::string text;
    for (const Value value : values) {
      Type type = function_.type(value);
      const bool shaped = type.is_tensor() && value.index < function_.facts.size();
      const std::string type_text = shaped ? fmt::format("{}[{}]", kera::name_of(type.kind),
                                                         uses(function_.facts[value.index].shape))
                                           : to_string(type);
      text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", use(value), type_text);
    }
    return text;
  }

  void block(const Block& block, size_t depth) {
    const std::string indent(2 * depth + 2, ' ');
    text_ += block.params.empty() ? " {\n" : " (" + definitions(block.params) + ") {\n";
    for (const Instr& instr : block.body) {
      text_ += indent;
      if (!instr.results.empty()) text_ += definitions(instr.results) + " = ";
      text_ += name_of(instr.op);
      if (!instr.operands.empty()) text_ += " " + uses(instr.operands);
      if (instr.imm != 0) text_ += fmt::format(" #{}", instr.imm);
      for (const int64_t number : instr.ints) text_ += fmt::format(" .{}", number);
      for (const Block& inner : instr.blocks) this->block(inner, depth + 1);
      text_ += "\n";
    }
    if (!block.yields.empty()) text_ += indent + "yield " + uses(block.yields) + "\n";
    text_ += indent.substr(2) + "}";
  }

  const Function& function_;
  std::string text_;
};

}  // namespace

std::string_view name_of(Op op) {
  switch (op) {
#define KERA_SCALAR_OP(name, number, arity) KERA_IR_OP(name)
#define KERA_IR_OP(name) \
  case Op::name: return #name;
#include "graph/scalar_ops.def"
#include "ir/ops.def"
#undef KERA_IR_OP
#undef KERA_SCALAR_OP
  }
  return "?";
}

std::string to_string(Type type) {
  if (type.is_pointer()) return "ptr";
  const std::string_view kind = kera::name_of(type.kind);
  if (type.is_tensor()) return fmt::format("{}[rank {}]", kind, type.rank);
  return type.is_vector() ? fmt::format("{}x{}", kind, type.lanes) : std::string(kind);
}

std::string to_string(const Function& function) { return Printer(function).run(); }

std::string to_string(const Program& program) {
  std::string text;
  for (const Function& function : program.functions) text += to_string(function);
  return text;
}

}  // namespace kera::ir
