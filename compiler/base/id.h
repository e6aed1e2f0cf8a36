// Typed 32-bit handles into the vectors that hold a stage's data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace kera {

/// There is no ordering on purpose: nothing that Kera emits may depend on an arena index.
template <typename Tag>
struct Id {
  static constexpr uint32_t kNone = UINT32_MAX;
  uint32_t index = kNone;

  constexpr Id() = default;
  constexpr explicit Id(size_t position) : index(static_cast<uint32_t>(position)) {}
  constexpr explicit operator bool() const { return index != kNone; }
  constexpr bool operator==(const Id&) const = default;
};

}  // namespace kera

template <typename Tag>
struct std::hash<kera::Id<Tag>> {
  size_t operator()(kera::Id<Tag> id) const noexcept { return id.index; }
};
