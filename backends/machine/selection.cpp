#include "machine/selection.h"

#include <algorithm>

namespace kera::machine {

using low::Op;
using low::Ref;

namespace {

/// Even a scalar float is moved and spilled as a vector of this size.
constexpr int kLeastVectorBytes = 16;

}  // namespace

Selection::Selection(const low::Function& function, bool has_mask_registers, Bank mask_bank,
                     Bank real_bank)
    : function_(function),
      has_mask_registers_(has_mask_registers),
      mask_bank_(mask_bank),
      real_bank_(real_bank),
      use_counts_(function.nodes.size()),
      epochs_(function.nodes.size()),
      virtuals_(function.nodes.size()) {
  roots_.reserve(function.nodes.size());
  for (const low::Node& node : function.nodes) {
    roots_.push_back(is_renaming(node) ? root(node.in[0]) : Ref(roots_.size()));
  }
  count_uses();
}

Bank Selection::bank_for(low::Type type) const {
  if (type.is_mask() && has_mask_registers_) return mask_bank_;
  if (!type.is_scalar()) return Bank::Vector;
  return type.is_real() ? real_bank_ : Bank::General;
}

uint8_t Selection::bytes_for(low::Type type) const {
  const Bank bank = bank_for(type);
  if (bank != Bank::Vector) return bank == Bank::Real ? type.bytes() : 8;
  const bool is_bits = type.is_mask() && has_mask_registers_;
  return std::max(is_bits ? 0 : type.bytes(), kLeastVectorBytes);
}

bool Selection::is_renaming(const low::Node& node) const {
  if (node.op == Op::Extract) return node.imm == 0;
  if (node.op != Op::Bitcast && node.op != Op::Convert) return false;
  const low::Type from = type_of(node.in[0]);
  const Bank bank = bank_for(from);
  if (bank != bank_for(node.type)) return false;
  if (has_mask_registers_ && (from.is_mask() || node.type.is_mask()))
    return from.form == node.type.form;
  if (node.op == Op::Bitcast) return true;
  return bank == Bank::General && node.type.bytes() <= (from == low::kBool ? 4 : from.bytes());
}

void Selection::count_uses() {
  const auto count = [&](Ref ref) {
    if (ref) ++use_counts_[root(ref).index];
  };
  for (const low::Block& block : function_.blocks) {
    uint32_t epoch = 0;
    for (const Ref ref : block.nodes) {
      epochs_[ref.index] = epoch;
      if (low::may_write(node_at(ref).op)) ++epoch;
      if (root(ref) == ref) std::ranges::for_each(node_at(ref).in, count);
    }
    count(block.operand);
    for (const auto& arguments : block.arguments) std::ranges::for_each(arguments, count);
  }
}

bool Selection::can_absorb(Ref ref) const {
  return use_counts_[root(ref).index] == 1 && is_local(ref);
}

bool Selection::can_absorb_load(Ref ref) const {
  // In a register a bool also serves as a wider integer, but in memory it has one byte.
  if (type_of(ref).bytes() > source(ref).type.bytes()) return false;
  return source(ref).op == Op::Load && can_absorb(ref) && epochs_[root(ref).index] == epoch_;
}

VReg Selection::fresh(low::Type type) { return code_.add({bank_for(type), bytes_for(type)}); }

VReg Selection::recipe(Virtual value) {
  VReg& known = recipes_[{value.bank, value.bytes, value.recipe, value.imm}];
  if (!known) known = code_.add(value);
  return known;
}

VReg Selection::constant(low::Type type, uint64_t bits) {
  return recipe({bank_for(type), bytes_for(type), Recipe::Bits, static_cast<int64_t>(bits)});
}

VReg Selection::table(low::Type type, const std::string& bytes) {
  std::string padded = bytes;
  padded.resize(std::max(type.bytes(), kLeastVectorBytes));
  const auto [entry, is_new] = table_indices_.try_emplace(padded, code_.tables.size());
  if (is_new) code_.tables.push_back(padded);
  return recipe({Bank::Vector, static_cast<uint8_t>(padded.size()), Recipe::Table, entry->second});
}

VReg Selection::virtual_for(const low::Node& node) {
  const auto address = [&](Recipe kind) { return recipe({Bank::General, 8, kind, node.imm}); };
  switch (node.op) {
    case Op::Constant:
      return constant(node.type, node.type.is_general()
                                     ? node.imm
                                     : low::repeated(node.imm, node.type.lane_bytes()));
    case Op::Table: return table(node.type, function_.tables[node.imm]);
    case Op::FrameAddress: return address(Recipe::FrameAddress);
    case Op::DataAddress: return address(Recipe::DataAddress);
    case Op::FunctionAddress: return address(Recipe::FunctionAddress);
    default: return fresh(node.type);
  }
}

VReg Selection::use(Ref ref) {
  if (!ref) return {};
  VReg& value = virtuals_[root(ref).index];
  if (!value) value = virtual_for(source(ref));
  return value;
}

void Selection::emit(Instr instr) {
  // An address is not in the pool: it has to be computed.
  for (int i = 0; (instr.foldable >> i) != 0; ++i) {
    if (instr.in[i] && code_[instr.in[i]].recipe >= Recipe::FrameAddress)
      instr.foldable &= ~(1 << i);
  }
  pending_.push_back(instr);
}

void Selection::flush() {
  std::vector<Instr>& instrs = code_.blocks[block_].instrs;
  instrs.insert(instrs.end(), pending_.rbegin(), pending_.rend());
  pending_.clear();
}

void Selection::select_call(const low::Node& node, VReg result) {
  Instr instr{.result = result, .effect = Effect::Call, .imm = static_cast<int32_t>(node.imm)};
  for (int i = 0; i < Instr::kOperands; ++i) instr.in[i] = use(node.in[i]);
  emit(instr);
}

void Selection::select_exit(Ref operand) {
  const int successors = function_.flow.blocks[block_].successor_count();
  if (successors == 0) return emit({.in = {returned(operand)}, .effect = Effect::Return});
  if (successors == 1) return;
  Instr branch = test_for(operand);
  branch.effect = Effect::Branch;
  emit(branch);
}

void Selection::select_block() {
  const low::Block& from = function_.blocks[block_];
  Block& to = code_.blocks[block_];
  to.instrs.reserve(from.nodes.size() + 1);
  for (const Ref param : from.params) to.params.push_back(use(param));
  for (size_t side = 0; side < from.arguments.size(); ++side) {
    for (const Ref argument : from.arguments[side]) to.arguments[side].push_back(use(argument));
  }
  epoch_ =
      std::ranges::count_if(from.nodes, [&](Ref ref) { return low::may_write(node_at(ref).op); });
  select_exit(from.operand);
  flush();
  for (auto ref = from.nodes.rbegin(); ref != from.nodes.rend(); ++ref) {
    if (!virtuals_[ref->index] && !low::has_effect(node_at(*ref).op)) continue;
    epoch_ = epochs_[ref->index];
    select(*ref);
    flush();
  }
  std::ranges::reverse(to.instrs);
}

Code Selection::run() {
  code_.flow = function_.flow;
  code_.frame_bytes = function_.frame_bytes;
  code_.blocks.resize(function_.blocks.size());
  for (block_ = function_.blocks.size(); block_-- > 0;) select_block();
  return std::move(code_);
}

}  // namespace kera::machine
