// Sets of types: what a bound allows, what an operation takes, what a literal may still become.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "base/scalar.h"
#include "graph/types.h"

namespace kera {

/// A bit for each scalar kind, one for tuples, structs and enums, and one for tensors.
using KindSet = uint16_t;

template <typename... Kinds>
constexpr KindSet kind_set(Kinds... kinds) {
  return static_cast<KindSet>(((1U << static_cast<int>(kinds)) | ...));
}

inline constexpr KindSet kBools = kind_set(ScalarKind::Bool);
inline constexpr KindSet kIntegers =
    kind_set(ScalarKind::I8, ScalarKind::I16, ScalarKind::I32, ScalarKind::I64, ScalarKind::U8,
             ScalarKind::U16, ScalarKind::U32, ScalarKind::U64);
inline constexpr KindSet kFloats = kind_set(ScalarKind::F32, ScalarKind::F64);
inline constexpr KindSet kStorageFloats = kind_set(ScalarKind::F16, ScalarKind::BF16);
inline constexpr KindSet kAllFloats = kFloats | kStorageFloats;
inline constexpr KindSet kNumbers = kIntegers | kFloats;
inline constexpr KindSet kAllNumbers = kNumbers | kStorageFloats;
inline constexpr KindSet kScalars = kAllNumbers | kBools;
inline constexpr KindSet kAggregates = 1U << kScalarKindCount;
inline constexpr KindSet kElements = kScalars | kAggregates;
inline constexpr KindSet kTensors = 2U << kScalarKindCount;

constexpr bool is_subset(KindSet part, KindSet whole) { return (part & ~whole) == 0; }

constexpr KindSet kinds_of(Bound bound) {
  switch (bound) {
    case Bound::Num: return kNumbers;
    case Bound::Float: return kFloats;
    case Bound::Int: return kIntegers;
    case Bound::Any: break;
  }
  return kElements;
}

/// The set's member, if it has just one and that is a scalar.
constexpr std::optional<ScalarKind> only_scalar(KindSet kinds) {
  if (!std::has_single_bit(kinds) || !is_subset(kinds, kScalars)) return std::nullopt;
  return static_cast<ScalarKind>(std::countr_zero(kinds));
}

}  // namespace kera
