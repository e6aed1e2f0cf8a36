// Registers, functions and control flow.
#include "gpu/ptx/writer.h"

#include <algorithm>

#include "base/error.h"
#include "ir/walk.h"

namespace kera::gpu::ptx {
namespace {

constexpr std::array<std::string_view, 3> kRegisterTypes{"pred", "b32", "b64"};
constexpr std::array<std::string_view, 3> kRegisterNames{"%p", "%r", "%d"};

size_t bank_of(Type type) {
  if (type == ir::kBool) return 0;
  return byte_size(type.kind) == 8 ? 2 : 1;
}

/// A predicate is passed as a word.
Type passed_type(Type type) { return type == ir::kBool ? Type::of(ScalarKind::U32) : type; }

void append_item(std::string& list, std::string_view item) {
  list += fmt::format("{}{}", list.empty() ? "" : ", ", item);
}

}  // namespace

std::string_view register_type(Type type) { return kRegisterTypes[bank_of(type)]; }

std::string_view arithmetic_type(ScalarKind kind) {
  const bool is_wide = byte_size(kind) == 8;
  if (is_float(kind) && !is_storage_float(kind)) return is_wide ? "f64" : "f32";
  if (is_signed(kind)) return is_wide ? "s64" : "s32";
  return is_wide ? "u64" : "u32";
}

std::string memory_type(Type type) {
  if (byte_size(type.kind) >= 4) return std::string(register_type(type));
  return fmt::format("{}{}", is_signed(type.kind) ? 's' : 'u', bit_width(type.kind));
}

Writer::Writer(const ir::Function& function, const Architecture& architecture)
    : function_(function), architecture_(architecture), registers_(function.values.size()) {
  const auto name = [&](const Values& values) {
    for (const Value value : values) registers_[value.index] = temporary(function.type(value));
  };
  name(function.body.params);
  for_each_instr(function.body, [&](const Instr& instr) {
    for (const ir::Block& block : instr.blocks) name(block.params);
    name(instr.results);
  });
}

std::string Writer::temporary(Type type) {
  const size_t bank = bank_of(type);
  return fmt::format("{}{}", kRegisterNames[bank], register_counts_[bank]++);
}

std::string Writer::reg(Value value) {
  const ir::ValueInfo& info = function_[value];
  if (!info.is_constant) return registers_[value.index];
  std::string name = temporary(info.type);
  if (info.type == ir::kBool) {
    line("setp.ne.u32 {}, {}, 0", name, info.bits);
  } else {
    line("mov.{} {}, {}", arithmetic_type(info.type.kind), name, operand(value));
  }
  return name;
}

std::string Writer::operand(Value value) {
  const ir::ValueInfo& info = function_[value];
  if (!info.is_constant || info.type == ir::kBool) return reg(value);
  if (info.type.kind == ScalarKind::F32) return fmt::format("0f{:08X}", info.bits);
  if (info.type.kind == ScalarKind::F64) return fmt::format("0d{:016X}", info.bits);
  const int64_t number = integer_value(info.type.kind, info.bits);
  const bool is_short =
      number >= (is_signed(info.type.kind) ? -INT32_MAX : 0) && number <= INT32_MAX;
  return is_short ? std::to_string(number) : fmt::format("0x{:X}", info.bits);
}

void Writer::assign(const Values& to, const Values& from) {
  std::vector<std::string> sources;
  for (size_t k = 0; k < to.size(); ++k) {
    const Type type = function_.type(to[k]);
    sources.push_back(type.is_pointer() ? generic(from[k]) : reg(from[k]));
    if (std::count(to.begin(), to.begin() + k, from[k]) == 0) continue;
    const std::string saved = temporary(type);
    line("mov.{} {}, {}", register_type(type), saved, sources.back());
    sources.back() = saved;
  }
  for (size_t k = 0; k < to.size(); ++k) {
    if (from[k] == to[k]) continue;
    line("mov.{} {}, {}", register_type(function_.type(to[k])), reg(to[k]), sources[k]);
  }
}

void Writer::write_block(const ir::Block& block) {
  for (const Instr& instr : block.body) write(instr);
}

void Writer::write(const Instr& instr) {
  switch (instr.op) {
    case Op::If: return write_branch(instr);
    case Op::Repeat: return write_loop(instr);
    case Op::Call: return write_call(instr);
    case Op::Return: return write_return(instr.operands);
    case Op::StackSlot: return write_variable(instr.result(), Space::Local, instr.imm);
    case Op::Offset: return write_offset(instr);
    case Op::Intrinsic: return write_intrinsic(instr);
    case Op::ConstantData:
      spaces_[instr.result()] = Space::Constant;
      return line("mov.u64 {}, table{}", reg(instr.result()), instr.imm);
    case Op::Bitcast: return extend(instr.result(), reg(instr.operands[0]));
    default:
      KERA_CHECK(is_scalar_op(instr.op), fmt::format("PTX has no {}", name_of(instr.op)));
      return write_scalar(instr);
  }
}

void Writer::write_branch(const Instr& instr) {
  const std::string otherwise = new_label();
  line("@!{} bra {}", reg(instr.operands[0]), otherwise);
  write_block(instr.blocks[0]);
  assign(instr.results, instr.blocks[0].yields);
  if (instr.blocks[1].body.empty() && instr.results.empty()) return place(otherwise);
  const std::string end = new_label();
  line("bra {}", end);
  place(otherwise);
  write_block(instr.blocks[1]);
  assign(instr.results, instr.blocks[1].yields);
  place(end);
}

void Writer::write_loop(const Instr& instr) {
  const ir::Block& test = instr.blocks[0];
  const std::string top = new_label();
  const std::string end = new_label();
  assign(test.params, instr.operands);
  place(top);
  write_block(test);
  line("@!{} bra {}", reg(test.yields[0]), end);
  write_block(instr.blocks[1]);
  assign(test.params, instr.blocks[1].yields);
  line("bra {}", top);
  place(end);
  assign(instr.results, test.params);
}

/// Arguments and results go through parameter space, the results as the words of one array.
void Writer::write_call(const Instr& instr) {
  std::vector<std::string> words;
  for (const Value argument : instr.operands) words.push_back(as_word(argument));
  body_ += "  {\n";
  std::string arguments;
  for (size_t k = 0; k < words.size(); ++k) {
    const std::string_view type = register_type(passed_type(function_.type(instr.operands[k])));
    line(".param .{} argument{}", type, k);
    line("st.param.{} [argument{}], {}", type, k, words[k]);
    append_item(arguments, fmt::format("argument{}", k));
  }
  line(".param .align 8 .b8 returned[{}]", 8 * std::max<size_t>(instr.results.size(), 1));
  line("call (returned), {}, ({})", function_name(instr.imm), arguments);
  for (size_t k = 0; k < instr.results.size(); ++k) {
    const Type type = passed_type(function_.type(instr.results[k]));
    load_word(instr.results[k], fmt::format("ld.param.{}", register_type(type)),
              fmt::format("[returned+{}]", 8 * k));
  }
  body_ += "  }\n";
}

void Writer::write_return(const Values& results) {
  for (size_t k = 0; k < results.size(); ++k) {
    line("st.param.{} [results+{}], {}", register_type(passed_type(function_.type(results[k]))),
         8 * k, as_word(results[k]));
  }
  line("ret");
}

std::string Writer::as_word(Value value) {
  const Type type = function_.type(value);
  if (type != ir::kBool) return type.is_pointer() ? generic(value) : reg(value);
  std::string word = temporary(passed_type(type));
  line("selp.u32 {}, 1, 0, {}", word, reg(value));
  return word;
}

void Writer::load_word(Value to, std::string_view instruction, std::string_view address) {
  if (function_.type(to) != ir::kBool) return line("{} {}, {}", instruction, reg(to), address);
  const std::string word = temporary(passed_type(ir::kBool));
  line("{} {}, {}", instruction, word, address);
  line("setp.ne.u32 {}, {}, 0", reg(to), word);
}

std::string Writer::finish(std::string header) const {
  header += "{\n";
  for (size_t bank = 0; bank < kRegisterTypes.size(); ++bank) {
    if (register_counts_[bank] == 0) continue;
    header += fmt::format("  .reg .{} {}<{}>;\n", kRegisterTypes[bank], kRegisterNames[bank],
                          register_counts_[bank]);
  }
  return header + variables_ + "\n" + body_ + "}\n\n";
}

std::string Writer::write_kernel(const Kernel& kernel) {
  std::string parameters;
  for (size_t k = 0; k < kernel.uses.size(); ++k) {
    const Value parameter = function_.body.params[k];
    const std::string type = memory_type(function_.type(parameter));
    append_item(parameters, fmt::format(".param .{} p{}", type, k));
    load_word(parameter, "ld.param." + type, fmt::format("[p{}]", k));
    if (kernel.uses[k] == Use::Scalar) continue;
    line("cvta.to.global.u64 {0}, {0}", reg(parameter));
    spaces_[parameter] = kernel.uses[k] == Use::Read ? Space::Constant : Space::Global;
  }
  write_block(function_.body);
  line("ret");
  return finish(fmt::format(".visible .entry {}({})\n.maxntid {}, 1, 1\n{}", function_.name,
                            parameters, kernel.threads,
                            kernel.needs_registers ? ".minnctapersm 1\n" : ""));
}

std::string Writer::write_function() {
  std::string parameters;
  for (size_t k = 0; k < function_.body.params.size(); ++k) {
    const Value parameter = function_.body.params[k];
    const std::string_view type = register_type(passed_type(function_.type(parameter)));
    append_item(parameters, fmt::format(".param .{} p{}", type, k));
    load_word(parameter, fmt::format("ld.param.{}", type), fmt::format("[p{}]", k));
  }
  write_block(function_.body);
  write_return(function_.body.yields);
  return finish(fmt::format(".func (.param .align 8 .b8 results[{}]) {}({})\n",
                            8 * std::max<size_t>(function_.body.yields.size(), 1), function_.name,
                            parameters));
}

}  // namespace kera::gpu::ptx
