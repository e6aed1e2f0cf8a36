// Chooses ARM64 instructions for legal low IR. Each select_*.cpp holds one family of operations.
#pragma once

#include <initializer_list>
#include <map>
#include <optional>

#include "arm64/patterns.h"
#include "machine/selection.h"

namespace kera::arm64 {

using machine::Instr;
using machine::VReg;
using machine::low::Node;
using machine::low::Op;
using machine::low::Ref;
using machine::low::Type;
using Sources = std::initializer_list<VReg>;

class Selector final : public machine::Selection {
 public:
  explicit Selector(const machine::low::Function& function) : Selection(function, false) {}

 private:
  /// An operand that its user can shift or extend.
  struct Shifted {
    Ref value;
    int count = 0;
    Shift shift = Shift::Left;
    bool is_signed_word = false;
  };
  struct Indexed {
    Ref base;
    Shifted index;
  };
  /// 8 bytes of a vector.
  struct Half {
    Ref whole;
    bool is_high = false;
  };

  void select(Ref ref) override;
  VReg returned(Ref value) override { return use_or_zero(value); }

  // selector.cpp
  static Instr make(Form form, int size, VReg result, Sources sources, int64_t imm = 0);
  void put(Form form, int size, VReg result, Sources sources, int64_t imm = 0);
  /// Emits that into a new register.
  VReg general_step(Form form, int size, Sources sources, int64_t imm = 0);
  VReg step(Form form, int size, Sources sources, int64_t imm = 0);
  std::optional<Bits> known(Ref ref) const;
  /// The node behind `ref`, if it is an `op` in this block on lanes of the same kind of number.
  const Node* local(Ref ref, Op op) const;
  /// That, if nothing else uses it.
  const Node* absorbed(Ref ref, Op op) const;
  /// What `ref` has the opposite bits of, if anything.
  Ref inverted(Ref ref) const;
  VReg use_or_zero(Ref ref);

  // select_general.cpp
  void select_general(const Node& node, VReg result);
  void select_sum(const Node& node, VReg result);
  void select_logic(const Node& node, VReg result);
  void select_general_shift(const Node& node, VReg result);
  void select_extension(const Node& node, VReg result);
  Shifted shifted(Ref ref) const;
  Shifted as_index(Shifted operand) const;
  void put_shifted(Form form, int size, VReg result, Ref first, Shifted second);
  std::optional<int64_t> signed_constant(Ref ref) const;

  // select_masks.cpp
  Instr test_for(Ref condition) override;
  Instr flags_of(const Node& condition);
  Instr compare_integers(Ref a, Ref b, bool is_equality);
  Instr flags_for_any_lane(Ref mask);
  /// Gives 0 or 1 in all 64 bits.
  void select_truth(const Node& condition, VReg result);
  void select_choice(const Node& node, VReg result);
  void select_comparison(const Node& node, VReg result);
  void select_blend(const Node& node, VReg result);
  void put_blend(VReg result, VReg mask, VReg if_set, VReg if_clear);
  void select_mask_bits(const Node& node, VReg result);

  // select_lanes.cpp
  void select_lanes(const Node& node, VReg result);
  void select_bitwise(const Node& node, VReg result);
  void select_lane_shift(const Node& node, VReg result);
  void select_population(const Node& node, VReg result);
  bool is_never_signalling(Ref ref, int depth) const;
  void select_canonical(const Node& node, VReg result);
  void select_conversion(const Node& node, VReg result);
  void select_lane_conversion(const Node& node, VReg result);
  Half half_of(Ref ref) const;

  // select_products.cpp
  bool select_product(const Node& node, VReg result);
  bool select_accumulation(const Node& node, VReg result);
  void put_product(Form form, int size, VReg result, VReg addend, Ref a, Ref b);
  bool put_long_product(const Node& product, VReg result, Ref addend);
  void select_fused(const Node& node, VReg result);
  void select_multiplication(const Node& node, VReg result);
  void select_wide_product(const Node& node, VReg result);
  void select_high_product(const Node& node, VReg result);
  VReg low_words(Ref ref);

  // select_moves.cpp
  std::optional<Indexed> split_address(const Node& access, int size) const;
  void put_access(Form form, int size, VReg result, VReg stored, const Node& access);
  void select_load(Ref ref);
  void select_store(const Node& node);
  /// The move between the banks that gives this, if nothing else needs it.
  const Node* absorbed_cast(Ref ref) const;
  VReg in_first_lane(Ref scalar);
  void select_bitcast(const Node& node, VReg result);
  void select_splat(const Node& node, VReg result);
  Ref narrowed(Ref half, bool of_floats) const;
  void select_concat(const Node& node, VReg result);
  void select_interleave(const Node& node, VReg result);

  /// Loads of integers that go straight to a vector register, for their only user.
  std::map<uint32_t, VReg> loaded_into_vector_;
};

}  // namespace kera::arm64
