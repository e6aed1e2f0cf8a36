// What is known of one function's type parameters, and which types are well formed under them.
#pragma once

#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/validation/common.h"

namespace kera::validation {

/// The things a type may be: a bit for each ScalarKind, and one for all other types.
using Kinds = uint32_t;

template <typename... Kind>
constexpr Kinds kinds_of(Kind... kind) {
  return ((1U << static_cast<int>(kind)) | ...);
}
inline constexpr Kinds kBool = kinds_of(ScalarKind::Bool);
inline constexpr Kinds kI64 = kinds_of(ScalarKind::I64);
inline constexpr Kinds kIntegers =
    kinds_of(ScalarKind::I8, ScalarKind::I16, ScalarKind::I32, ScalarKind::I64, ScalarKind::U8,
             ScalarKind::U16, ScalarKind::U32, ScalarKind::U64);
inline constexpr Kinds kFloats = kinds_of(ScalarKind::F32, ScalarKind::F64);
inline constexpr Kinds kNumbers = kIntegers | kFloats;
inline constexpr Kinds kScalars = (1U << kScalarKindCount) - 1;
inline constexpr Kinds kNotScalar = 1U << kScalarKindCount;

Kinds kinds_within(Bound bound);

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
  Kinds kinds(TypeId type) const;
  bool is_within(TypeId type, Kinds allowed) const { return (kinds(type) & ~allowed) == 0; }
  /// Sets what a type parameter may be, as an IfType does for its regions.
  void assume(uint32_t parameter, Kinds possible);

 private:
  void check_parts(const Type& type);
  void note_stored(TypeId type);
  bool has_leaves(TypeId type) const;

  TypeTable& types_;
  std::span<const Bound> bounds_;
  Budget& budget_;
  std::vector<Kinds> possible_;
  /// None for a parameter that may still be several types.
  std::vector<TypeId> known_;
  std::vector<bool> is_stored_;
  std::unordered_set<TypeId> checked_;
  std::unordered_map<TypeId, TypeId> resolved_;
};

}  // namespace kera::validation
