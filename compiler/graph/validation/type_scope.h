// What is known of one function's type parameters, and which types are well formed under them.
#pragma once

#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/kinds.h"
#include "graph/validation/common.h"

namespace kera::validation {

inline constexpr KindSet kI64 = kind_set(ScalarKind::I64);

class TypeScope {
 public:
  TypeScope(TypeTable& types, std::span<const Bound> bounds, Budget& budget);

  /// Throws unless `type` is well formed here.
  void check(TypeId type);
  /// Throws unless tensors may have elements of this type, and notes that the function needs the
  /// same of the type parameters in it.
  void check_element(TypeId type);
  /// Which type parameters end up in the elements of a tensor.
  const std::vector<bool>& stored_parameters() const { return is_stored_; }

  /// Replaces the type parameters that can be only one scalar type by it.
  TypeId resolve(TypeId type);
  /// Whatever is not a scalar counts as an aggregate.
  KindSet kinds(TypeId type) const;
  bool is_within(TypeId type, KindSet allowed) const { return is_subset(kinds(type), allowed); }
  /// Sets what a type parameter may be, as an IfType does for its regions.
  void assume(uint32_t parameter, KindSet possible);

 private:
  void check_parts(const Type& type);
  void note_stored(TypeId type);
  bool has_leaves(TypeId type) const;

  TypeTable& types_;
  std::span<const Bound> bounds_;
  Budget& budget_;
  std::vector<KindSet> possible_;
  /// None for a parameter that may still be several types.
  std::vector<TypeId> known_;
  std::vector<bool> is_stored_;
  std::unordered_set<TypeId> checked_;
  std::unordered_map<TypeId, TypeId> resolved_;
};

}  // namespace kera::validation
