// Chooses x86 instructions for legal low IR. Each select_*.cpp holds one family of operations.
#pragma once

#include <initializer_list>
#include <optional>

#include "machine/selection.h"
#include "x86/forms.h"
#include "x86/patterns.h"

namespace kera::x86 {

using machine::Instr;
using machine::VReg;
using machine::low::Node;
using machine::low::Op;
using machine::low::Ref;
using machine::low::Type;

/// An operand: a node, which the instruction may absorb if it is a load, or a register.
struct Source {
  Source(Ref node) : ref(node) {}     // NOLINT(google-explicit-constructor)
  Source(VReg value) : reg(value) {}  // NOLINT(google-explicit-constructor)
  Ref ref;
  VReg reg;
};
using Sources = std::initializer_list<Source>;

class Selector final : public machine::Selection {
 public:
  Selector(const machine::low::Function& function, Isa isa);

 private:
  struct TruthTable {
    std::array<Ref, 3> leaves;
    int leaf_count = 0;
  };

  void select(Ref ref) override;

  // selector.cpp
  /// Derives the constraints from the form, and absorbs a load where the form has room for it.
  Instr make(Form form, int size, VReg result, Sources sources, int imm = 0,
             Pattern pattern = Pattern::Plain);
  /// Emits that into a new register.
  VReg step(Form form, int size, Type type, Sources sources, int imm = 0);
  bool absorb_load(Instr& instr, int position, Ref ref);
  void set_address(Instr& instr, int position, const Node& access);
  std::optional<uint64_t> known_bits(Ref ref) const;
  bool prefers_memory(Ref ref) const;
  static int size_of(Type type);
  bool has_masks() const { return isa_ == Isa::Avx512; }

  // select_general.cpp
  void select_general(const Node& node, VReg result);
  void select_arithmetic(const Node& node, VReg result);
  bool select_scaled_sum(const Node& node, VReg result);
  void select_general_shift(const Node& node, VReg result);
  void select_extension(const Node& node, VReg result);
  std::optional<int32_t> immediate(Ref ref, int size) const;
  Instr test_for(Ref condition) override;
  Instr flags_for_comparison(const Node& node);
  Instr flags_for_any_lane(Ref mask);

  // select_lanes.cpp
  void select_lanes(const Node& node, VReg result);
  std::optional<Instr> make_arithmetic(const Node& node, VReg result);
  Instr make_fused(const Node& node, VReg result, Ref merged);
  void select_lane_shift(const Node& node, VReg result);
  void select_bitwise(const Node& node, VReg result);
  std::optional<int> tabulate(Ref ref, int depth, TruthTable& table) const;
  std::optional<int> tabulate_operation(const Node& node, int depth, TruthTable& table) const;
  void select_conversion(const Node& node, VReg result);
  void select_widening(const Node& node, VReg result);
  void select_narrowing(const Node& node, VReg result);

  // select_masks.cpp
  void select_mask_logic(const Node& node, VReg result);
  Instr make_comparison(const Node& node, VReg result, bool is_inverted);
  bool absorbs_comparison(Ref ref) const;
  bool absorbs_conjunction(Ref ref, int depth) const;
  void compare_under(VReg mask, Ref conjunction, VReg result);
  void select_blend(const Node& node, VReg result);
  bool select_masked(const Node& node, VReg result);
  Ref inverted(Ref ref) const;
  VReg exact_mask(Ref mask, Type type);

  // select_moves.cpp
  void select_load(const Node& node, VReg result);
  void select_store(const Node& node);
  void select_indexed(const Node& node, VReg result);
  void select_bitcast(const Node& node, VReg result);
  void select_splat(const Node& node, VReg result);
  void select_extract(const Node& node, VReg result);
  void select_concat(const Node& node, VReg result);
  void select_mask_concat(const Node& node, VReg result);
  void select_interleave(const Node& node, VReg result);
  Instr make_permute_pair(Type type, int size, VReg result, Sources sources);

  Isa isa_;
};

}  // namespace kera::x86
