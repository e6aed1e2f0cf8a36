// Memory for generated code. Released blocks are kept, so a loop or a repeated call that has run
// once asks nothing more of the system and touches no new pages.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/memory_size.h"

namespace kera {

class Heap;

/// The bytes in use across a run's heaps, and the most there have been.
struct MemoryMeter {
  std::atomic<int64_t> live{0};
  std::atomic<int64_t> peak{0};
  /// On the bytes in use. Spare blocks are given up to stay within it too.
  int64_t limit = kNoMemoryLimit;
  std::vector<Heap*> heaps;
};

/// One for each thread. Results hold it through `detach`, so it is always in a shared_ptr.
class Heap : public std::enable_shared_from_this<Heap> {
 public:
  explicit Heap(MemoryMeter& meter) : meter_(&meter) { meter.heaps.push_back(this); }

  /// Not zeroed. Throws UserError when memory runs out or would pass the limit.
  std::byte* allocate(int64_t bytes);
  void release(const std::byte* start);
  /// Hands a live block to a result, which gives it back from any thread when it is dropped.
  std::shared_ptr<std::byte> detach(const std::byte* start);
  /// Releases what a run left behind, as it does when it traps.
  void release_all();
  /// How many allocations there have been since this was last asked.
  uint64_t take_count() { return std::exchange(allocations_, 0); }

 private:
  struct Block {
    std::shared_ptr<std::byte> storage;
    std::byte* start = nullptr;
    int64_t capacity = 0;
    int64_t used = 0;
  };

  Block take_live(const std::byte* start);
  Block obtain(int64_t bytes);
  void keep(Block block);
  int64_t trim_spare(int64_t most);

  MemoryMeter* meter_;
  std::vector<Block> live_;
  int64_t blocks_made_ = 0;
  uint64_t allocations_ = 0;
  std::mutex mutex_;
  /// Most recently released last.
  std::vector<Block> spare_;
};

}  // namespace kera
