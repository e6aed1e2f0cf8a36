// What decides a function's machine code, as one hash. It covers no name and no position.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/sha3.h"
#include "runtime/native/code.h"

namespace kera::cache {

/// Reads from a call the numbers that specialised code has built in: its sizes, then each i64
/// argument that is an extent of another, or with Pass::SpecialiseIntegers every one. The other
/// extents of the arguments follow from them.
class ShapeReader {
 public:
  ShapeReader(const Graph& graph, RegionId function, PassSet passes);

  /// Does not touch the graph.
  std::vector<int64_t> read(const Invocation& invocation) const;
  bool is_extent(size_t argument) const;

 private:
  /// Sorted.
  std::vector<size_t> extent_arguments_;
};

Digest key_of(const Module& module, const Invocation& invocation, const NativeSettings& settings);

/// Throws InternalError if `code` has some part of the call built in that the key leaves out.
void check_key_covers(const NativeCode& code, const Graph& graph, const Invocation& invocation,
                      const NativeSettings& settings);

}  // namespace kera::cache
