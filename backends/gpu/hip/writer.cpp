// Variables, functions and control flow.
#include "gpu/hip/writer.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "ir/walk.h"

namespace kera::gpu::hip {
namespace {

bool is_intrinsic(const Instr& instr, Intrinsic which) {
  return instr.op == Op::Intrinsic && intrinsic_of(instr) == which;
}

}  // namespace

std::string_view Writer::type_of(Value value) const {
  const Type type = function_.type(value);
  return type.is_pointer() ? "Pointer" : name_of(type.kind);
}

std::string Writer::text_of(Value value) const {
  const ir::ValueInfo& info = function_[value];
  if (info.is_constant) return literal(info.type, info.bits);
  const auto home = homes_.find(value);
  return fmt::format("v{}", (home == homes_.end() ? value : home->second).index);
}

std::string Writer::list(const Values& values, size_t first) const {
  std::string text;
  for (size_t k = first; k < values.size(); ++k) {
    text += (k == first ? "" : ", ") + text_of(values[k]);
  }
  return text;
}

void Writer::define(Value value, std::string_view expression) {
  if (outliving_.contains(value)) return line("{} = {};", text_of(value), expression);
  line("const {} {} = {};", type_of(value), text_of(value), expression);
}

void Writer::declare(Value value, std::string_view initial) {
  if (outliving_.contains(value)) return define(value, initial);
  line("{} {} = {};", type_of(value), text_of(value), initial);
}

void Writer::assign(const Values& to, const Values& from) {
  std::vector<std::string> sources;
  for (size_t k = 0; k < from.size(); ++k) {
    sources.push_back(text_of(from[k]));
    if (std::count(to.begin(), to.begin() + k, from[k]) == 0) continue;
    const std::string saved = "next_" + text_of(to[k]);
    line("const {} {} = {};", type_of(to[k]), saved, std::exchange(sources.back(), saved));
  }
  for (size_t k = 0; k < from.size(); ++k) {
    if (from[k] != to[k]) line("{} = {};", text_of(to[k]), sources[k]);
  }
}

void Writer::write_block(const ir::Block& block) {
  for (size_t k = 0; k < block.body.size(); ++k) {
    if (is_intrinsic(block.body[k], Intrinsic::BeginGuard)) {
      begin_guard(block, k);
    } else {
      write(block.body[k]);
    }
  }
}

void Writer::write(const Instr& instr) {
  switch (instr.op) {
    case Op::If: return write_branch(instr);
    case Op::Repeat: return write_loop(instr);
    case Op::Call: return write_call(instr);
    case Op::Return: return write_return(instr.operands);
    case Op::StackSlot: return write_slot(instr.result(), "", instr.imm);
    case Op::Offset: return write_offset(instr);
    case Op::Intrinsic: return write_intrinsic(instr);
    case Op::ConstantData:
      return define(instr.result(), fmt::format("Pointer(table{})", instr.imm));
    case Op::Bitcast:
      return define(instr.result(), fmt::format("__builtin_bit_cast({}, {})",
                                                type_of(instr.result()), list(instr.operands)));
    default:
      KERA_CHECK(is_scalar_op(instr.op), fmt::format("HIP has no {}", name_of(instr.op)));
      return define(instr.result(), scalar_expression(instr));
  }
}

void Writer::write_arm(const ir::Block& block, const Values& results) {
  ++depth_;
  write_block(block);
  assign(results, block.yields);
  --depth_;
}

void Writer::write_branch(const Instr& instr) {
  for (const Value result : instr.results) declare(result, "{}");
  const std::string condition = text_of(instr.operands[0]);
  if (static_cast<ir::Likelihood>(instr.imm) == ir::Likelihood::Unlikely) {
    line("if (__builtin_expect({}, false)) {{", condition);
  } else {
    line("if ({}) {{", condition);
  }
  write_arm(instr.blocks[0], instr.results);
  if (!instr.blocks[1].body.empty() || !instr.results.empty()) {
    line("}} else {{");
    write_arm(instr.blocks[1], instr.results);
  }
  line("}}");
}

void Writer::write_loop(const Instr& instr) {
  const ir::Block& test = instr.blocks[0];
  for (size_t k = 0; k < instr.results.size(); ++k) {
    declare(instr.results[k], text_of(instr.operands[k]));
    homes_[test.params[k]] = instr.results[k];
  }
  line("while (true) {{");
  ++depth_;
  write_block(test);
  line("if (!{}) break;", text_of(test.yields[0]));
  --depth_;
  write_arm(instr.blocks[1], test.params);
  line("}}");
}

void Writer::write_call(const Instr& instr) {
  const std::string call = fmt::format("{}({})", function_name(instr.imm), list(instr.operands));
  if (instr.results.empty()) return line("{};", call);
  const std::string results = fmt::format("results{}", instr.results[0].index);
  line("const auto {} = {};", results, call);
  for (size_t k = 0; k < instr.results.size(); ++k) {
    define(instr.results[k], fmt::format("{}.r{}", results, k));
  }
}

void Writer::write_return(const Values& results) {
  if (results.empty()) return line("return;");
  line("return {{{}}};", list(results));
}

/// A `goto` may leave a scope, but not pass a declaration. So the stretch is a scope, and what is
/// used after it is declared before it.
void Writer::begin_guard(const ir::Block& block, size_t begin) {
  size_t end = begin;
  while (!is_intrinsic(block.body.at(end), Intrinsic::EndGuard)) ++end;
  std::vector<uint32_t> later_uses = ir::count_uses(function_);
  for (size_t k = begin; k < end; ++k) {
    ir::for_each_use(block.body[k], [&](Value used) { --later_uses[used.index]; });
  }
  for (size_t k = begin; k < end; ++k) {
    for (const Value result : block.body[k].results) {
      if (later_uses[result.index] == 0) continue;
      declare(result, "{}");
      outliving_.insert(result);
    }
  }
  line("bool has_left{} = true;", ++guards_);
  line("{{");
  ++depth_;
}

void Writer::end_guard(Value has_left) {
  line("has_left{} = false;", guards_);
  --depth_;
  line("}}");
  line("guard_end{}:;", guards_);
  define(has_left, fmt::format("has_left{}", guards_));
}

std::string Writer::write_kernel(const Kernel& kernel) {
  std::string parameters;
  for (size_t k = 0; k < kernel.uses.size(); ++k) {
    const Value parameter = function_.body.params[k];
    parameters +=
        fmt::format("{}\n    {}{} {}", k == 0 ? "" : ",", type_of(parameter),
                    kernel.uses[k] == Use::Read ? " __restrict__" : "", text_of(parameter));
  }
  line("require_subnormals();");
  write_block(function_.body);
  return fmt::format("extern \"C\" __global__ void __launch_bounds__({}) {}({}) {{\n{}{}}}\n\n",
                     kernel.threads, function_.name, parameters, slots_, body_);
}

std::string Writer::write_function() {
  const Values& results = function_.body.yields;
  std::string members;
  for (size_t k = 0; k < results.size(); ++k) {
    members += fmt::format("  {} r{};\n", type_of(results[k]), k);
  }
  std::string parameters;
  for (const Value parameter : function_.body.params) {
    parameters += fmt::format("{}{} {}", parameters.empty() ? "" : ", ", type_of(parameter),
                              text_of(parameter));
  }
  write_block(function_.body);
  write_return(results);
  const std::string type = results.empty() ? "void" : function_.name + "_results";
  return fmt::format("{}static __device__ {} {}({}) {{\n{}{}}}\n\n",
                     results.empty() ? "" : fmt::format("struct {} {{\n{}}};\n\n", type, members),
                     type, function_.name, parameters, slots_, body_);
}

}  // namespace kera::gpu::hip
