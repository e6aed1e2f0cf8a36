// The walk over a function, constants, calls and scalar operations.
#include "wasm/selector.h"

#include <utility>

#include "base/error.h"

namespace kera::wasm {

using low::Op;

Selector::Selector(const low::Function& function, const Links& links)
    : function_(function),
      links_(links),
      code_{function.flow, std::vector<Block>(function.blocks.size()), {}},
      values_(function.nodes.size()),
      low_words_(function.nodes.size()),
      splat_loads_(function.nodes.size()) {}

Code Selector::run() && {
  for (block_ = 0; block_ < function_.blocks.size(); ++block_) {
    for (const Ref param : function_.blocks[block_].params)
      values_[param.index] = add({Instr::Kind::Param, value_type(function_[param].type)});
  }
  for (block_ = 0; block_ < function_.blocks.size(); ++block_)
    select_block(function_.blocks[block_]);
  return std::move(code_);
}

Value Selector::add(Instr instr) {
  const Value made(code_.instrs.size());
  instr.block = block_;
  if (instr.kind == Instr::Kind::Param) {
    code_.blocks[block_].params.push_back(made);
  } else if (instr.kind != Instr::Kind::Constant) {
    code_.blocks[block_].instrs.push_back(made);
  }
  code_.instrs.push_back(std::move(instr));
  return made;
}

Value Selector::pure(ValueType type, std::string_view name, Values operands,
                     const std::string& immediates) {
  return add({.type = type, .bytes = opcode(name) + immediates, .operands = std::move(operands)});
}

Value Selector::constant(ValueType type, uint64_t bits) {
  std::string bytes;
  switch (type) {
    case ValueType::I32:
      bytes = opcode("i32.const") + signed_leb(static_cast<int32_t>(bits));
      break;
    case ValueType::I64:
      bytes = opcode("i64.const") + signed_leb(static_cast<int64_t>(bits));
      break;
    case ValueType::F32: bytes = opcode("f32.const") + little_endian(bits, 4); break;
    case ValueType::F64: bytes = opcode("f64.const") + little_endian(bits, 8); break;
    default: bytes = opcode("v128.const") + little_endian(bits, kVectorBytes);
  }
  return add({.kind = Instr::Kind::Constant, .type = type, .bytes = std::move(bytes)});
}

Value Selector::vector_constant(const std::string& bytes) {
  const std::string padding(kVectorBytes - bytes.size(), '\0');
  return add({.kind = Instr::Kind::Constant,
              .type = ValueType::V128,
              .bytes = opcode("v128.const") + bytes + padding});
}

uint64_t Selector::bits_of(const Node& node) const {
  switch (node.op) {
    case Op::FrameAddress: return links_.frame_address + node.imm;
    case Op::DataAddress: return links_.data_addresses.at(node.imm);
    case Op::FunctionAddress: return links_.table_slot(links_.first_function + node.imm);
    default:
      return node.type.is_scalar() ? node.imm : low::repeated(node.imm, node.type.lane_bytes());
  }
}

Value Selector::value(Ref ref) {
  Value& known = values_[ref.index];
  if (known) return known;
  const Node& node = function_[ref];
  KERA_CHECK(low::is_floating(node.op), "a node is used before it is selected");
  known = node.op == Op::Table ? vector_constant(function_.tables[node.imm])
                               : constant(value_type(node.type), bits_of(node));
  return known;
}

void Selector::select_block(const low::Block& block) {
  find_anchors(block);
  for (const Ref ref : block.nodes) values_[ref.index] = select(ref);
  Block& selected = code_.blocks[block_];
  if (block.operand) selected.operand = value(block.operand);
  const machine::FlowBlock& flow = function_.flow.blocks[block_];
  for (int side = 0; side < flow.successor_count(); ++side) {
    const Values& params = code_.blocks[flow.successors[side]].params;
    for (size_t i = 0; i < params.size(); ++i) {
      const Value argument = value(block.arguments[side][i]);
      selected.arguments[side].push_back(argument);
      code_.instrs[params[i].index].operands.push_back(argument);
    }
  }
}

Value Selector::select(Ref ref) {
  const Node& node = function_[ref];
  switch (node.op) {
    case Op::Prefetch: return {};
    case Op::Load: return select_load(ref);
    case Op::Store: return select_store(node);
    case Op::Call:
    case Op::CallIndirect: return select_call(node);
    case Op::Bitcast: return select_bitcast(node);
    default: break;
  }
  const low::Type from = function_[node.in[0]].type;
  if (!node.type.is_scalar() || !from.is_scalar()) return select_lanes(node);
  if (node.op == Op::Select) {
    return pure(value_type(node.type), "select",
                {operand(node, 1), operand(node, 2), operand(node, 0)});
  }
  if (node.op == Op::Convert && from.is_general() && node.type.is_general())
    return select_integer_conversion(node);
  return select_direct(node);
}

Value Selector::select_direct(const Node& node) {
  Values operands;
  for (const Ref ref : node.in) {
    if (ref) operands.push_back(value(ref));
  }
  return pure(value_type(node.type),
              instruction_for(node.op, function_[node.in[0]].type, node.type), std::move(operands));
}

Value Selector::select_call(const Node& node) {
  Instr call{Instr::Kind::Effect, ValueType::I64};
  for (int i = 0; i < low::kCallTarget && node.in[i]; ++i)
    call.operands.push_back(operand(node, i));
  if (node.op == Op::Call) {
    call.bytes = opcode("call") + unsigned_leb(links_.first_function + node.imm);
  } else {
    constexpr int kOnlyTable = 0;
    call.bytes = opcode("call_indirect") + unsigned_leb(links_.kernel_type(call.operands.size())) +
                 unsigned_leb(kOnlyTable);
    call.operands.push_back(low_word(node.in[low::kCallTarget]));
  }
  return add(std::move(call));
}

Value Selector::select_bitcast(const Node& node) {
  const low::Type from = function_[node.in[0]].type;
  if (value_type(from) == value_type(node.type)) return operand(node, 0);
  if (!node.type.is_scalar()) return splat(node.in[0]);
  if (!from.is_scalar()) return extract_scalar(node.in[0], node.type);
  return pure(value_type(node.type), family_of(node.type) + ".reinterpret_" + family_of(from),
              {operand(node, 0)});
}

Value Selector::select_integer_conversion(const Node& node) {
  const low::Type from = function_[node.in[0]].type;
  Value word = low_word(node.in[0]);
  if (from.width() < 32 && from.width() < node.type.width() && from.kind != ScalarKind::Bool) {
    word =
        is_signed(from.kind)
            ? pure(ValueType::I32, from.width() == 8 ? "i32.extend8_s" : "i32.extend16_s", {word})
            : pure(ValueType::I32, "i32.and", {word, i32(static_cast<int64_t>(from.ones()))});
  }
  if (node.type.width() < 64) return word;
  return pure(ValueType::I64, is_signed(from.kind) ? "i64.extend_i32_s" : "i64.extend_i32_u",
              {word});
}

}  // namespace kera::wasm
