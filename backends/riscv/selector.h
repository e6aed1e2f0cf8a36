// Chooses RISC-V instructions for legal low IR. Each select_*.cpp holds one family of operations.
#pragma once

#include <initializer_list>
#include <optional>

#include "machine/selection.h"
#include "riscv/encoder.h"
#include "riscv/patterns.h"
#include "riscv/support.h"

namespace kera::riscv {

using machine::Instr;
using machine::VReg;
using machine::low::Node;
using machine::low::Op;
using machine::low::Ref;
using machine::low::Type;
using Operands = std::initializer_list<VReg>;

class Selector final : public machine::Selection {
 public:
  Selector(const machine::low::Function& function, int vector_bytes);

 private:
  /// The operands of a product and a sum, and how far into a run of forms their signs lead.
  struct Fused {
    std::array<Ref, 3> in;
    int distance = 0;
  };

  void select(Ref ref) override;
  VReg returned(Ref value) override { return general(value); }

  // selector.cpp
  void select_into(const Node& node, VReg result);
  static Instr make(Form form, VReg result, Operands operands, int64_t imm = 0);
  /// A vector instruction on the lanes of `type`.
  static Instr make(Form form, Type type, VReg result, Operands operands);
  /// Emits an instruction into a new register for `type`.
  VReg step(Type type, Instr instr);
  /// The value of a scalar, or of every lane of a vector, extended as if it had a sign.
  std::optional<int64_t> known(Ref ref) const;
  /// The node that gives the operand, if it is that operation on the operand's own type.
  const Node* defined_by(Op op, Ref ref) const;
  Fused without_signs(const Node& fma) const;
  VReg real_constant(int bytes, Bits bits);
  /// Nothing, which stands for x0, if it is 0.
  VReg integer_constant(int64_t value);

  // select_general.cpp
  void select_general(const Node& node, VReg result);
  void select_binary(const Node& node, VReg result);
  void select_comparison(const Node& node, VReg result);
  void select_extension(Ref ref, bool with_sign, VReg result);
  void select_choice(const Node& node, VReg result);
  void choose(Instr test, VReg result, VReg if_true, VReg if_false);
  VReg general(Ref ref);
  /// How the type is loaded and compared.
  static bool is_held_with_sign(Type type);
  bool is_extended(Ref ref, bool with_sign) const;
  /// The operand in all 64 bits, in a way that keeps its order.
  VReg comparable(Ref ref);
  static Instr test(Comparison comparison, VReg left, VReg right = {});
  Instr test_for(Ref condition) override;

  // select_reals.cpp
  void select_real(const Node& node, VReg result);
  void select_real_comparison(const Node& node, VReg result);
  void select_real_extreme(const Node& node, VReg result);
  void select_real_rounding(const Node& node, VReg result);
  void select_scalar_conversion(const Node& node, VReg result);
  VReg is_number(Ref ref);
  bool is_known_number(Ref ref) const;
  bool gives_canonical_nan(Ref ref) const;
  static Rounding rounding_of(Op op);
  /// From here on, every float is an integer.
  VReg least_whole(ScalarKind kind);

  // select_lanes.cpp
  void select_lanes(const Node& node, VReg result);
  std::optional<Instr> make_arithmetic(const Node& node, VReg result);
  Instr make_binary(LaneForms forms, VReg result, Ref a, Ref b);
  void select_fused(Form first, Fused fused, VReg result);
  bool select_integer_fused(const Node& node, VReg result);
  void select_extreme(const Node& node, VReg result);
  void select_rounding(const Node& node, VReg result);
  void select_conversion(const Node& node, VReg result);
  void select_resizing(const Node& node, VReg result);
  Ref scalar_of(Ref vector) const;
  bool takes_as_scalar(Form form, Ref ref) const;
  /// Gives the form's varying source as an immediate or a scalar if it can.
  Instr with_source(Instr instr, int position, Ref ref);
  Instr with_source(Instr instr, int position, int64_t value);

  // select_masks.cpp
  void select_mask(const Node& node, VReg result);
  void select_mask_logic(const Node& node, VReg result);
  void select_mask_concat(const Node& node, VReg result);
  void select_merge(const Node& node, VReg result);
  Ref inverted(Ref mask) const;
  VReg count_lanes(Ref mask);
  /// The register of a mask, for the instruction that is emitted next.
  VReg governing(Ref mask);
  static Instr under(VReg mask, VReg kept, Instr instr);
  /// An instruction on a mask's bits as one integer.
  static Instr make_on_bits(Form form, Type mask, VReg result, Operands operands);

  // select_moves.cpp
  Instr make_access(Form form, const Node& node, VReg result);
  void select_scalar_load(const Node& node, bool with_sign, VReg result);
  void select_scalar_access(const Node& node, VReg result);
  void select_access(const Node& node, VReg result);
  void select_bitcast(const Node& node, VReg result);
  void select_concat(const Node& node, VReg result);
  void select_interleave(const Node& node, VReg result);
  void select_lookup(const Node& node, VReg result);

  int vector_bytes_;
};

}  // namespace kera::riscv
