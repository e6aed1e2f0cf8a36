// The part of instruction selection that no target need repeat. Nodes are visited last to first,
// and one is selected only if something asked for its register, so an instruction absorbs an
// operand simply by not asking.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "machine/code.h"
#include "machine/low.h"

namespace kera::machine {

class Selection {
 public:
  /// With mask registers a mask has a bit for each lane, whichever bank holds it.
  Selection(const low::Function& function, bool has_mask_registers, Bank mask_bank = Bank::Mask,
            Bank real_bank = Bank::Vector);
  virtual ~Selection() = default;
  Code run();

 protected:
  virtual void select(low::Ref ref) = 0;
  /// An instruction whose `condition` holds when this bool does.
  virtual Instr test_for(low::Ref condition) = 0;
  /// A target that has a zero register gives nothing for a zero.
  virtual VReg returned(low::Ref value) { return use(value); }

  const low::Node& node_at(low::Ref ref) const { return function_[ref]; }
  low::Type type_of(low::Ref ref) const { return function_[ref].type; }
  /// Looks through whatever only renames a register: casts, low parts, narrowed scalars.
  low::Ref root(low::Ref ref) const { return roots_[ref.index]; }
  const low::Node& source(low::Ref ref) const { return node_at(root(ref)); }
  /// Whether this node is in the block of the one being selected.
  bool is_local(low::Ref ref) const { return source(ref).block == block_; }
  /// Whether the node being selected is the only user of this one, and is in its block.
  bool can_absorb(low::Ref ref) const;
  /// That, for a load that can also be moved down to the node being selected.
  bool can_absorb_load(low::Ref ref) const;

  Bank bank_for(low::Type type) const;
  VReg use(low::Ref ref);
  VReg fresh(low::Type type);
  /// `bits` repeat to fill the register.
  VReg constant(low::Type type, uint64_t bits);
  VReg table(low::Type type, const std::string& bytes);
  void emit(Instr instr);
  void select_call(const low::Node& node, VReg result);

 private:
  bool is_renaming(const low::Node& node) const;
  uint8_t bytes_for(low::Type type) const;
  void count_uses();
  VReg recipe(Virtual value);
  VReg virtual_for(const low::Node& node);
  void select_exit(low::Ref operand);
  void select_block();
  void flush();

  const low::Function& function_;
  bool has_mask_registers_;
  Bank mask_bank_;
  Bank real_bank_;
  Code code_;
  std::vector<low::Ref> roots_;
  std::vector<uint32_t> use_counts_;
  /// For each node, how many writes come before it in its block.
  std::vector<uint32_t> epochs_;
  std::vector<VReg> virtuals_;
  std::map<std::tuple<Bank, int, Recipe, int64_t>, VReg> recipes_;
  std::map<std::string, int64_t> table_indices_;
  uint32_t block_ = 0;
  uint32_t epoch_ = 0;
  std::vector<Instr> pending_;
};

}  // namespace kera::machine
