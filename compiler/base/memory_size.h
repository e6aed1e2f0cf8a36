// Amounts of memory, as people write and read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kera {

inline constexpr int64_t kNoMemoryLimit = INT64_MAX;
inline constexpr int kMostMemoryEffort = 3;

/// Bytes, or a decimal number with a unit in either case: K, M, G and T, alone or before `iB`, are
/// powers of 1024, and before `B` powers of 1000. Nothing unless it is from 1 byte to below 2^62.
std::optional<int64_t> parse_memory_size(std::string_view text);

/// Such as `640 B` or `1.5 MiB`.
std::string memory_size_text(int64_t bytes);

/// Throws UserError if `wanted` more bytes would pass the limit.
void require_room(int64_t wanted, int64_t in_use, int64_t limit);

}  // namespace kera
