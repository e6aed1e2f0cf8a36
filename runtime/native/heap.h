// Memory for generated code. Released blocks are kept, so a loop or a repeated call that has run
// once asks nothing more of the system and touches no new pages.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace kera {

/// The bytes in use across a run's heaps, and the most there have been.
struct MemoryMeter {
  std::atomic<int64_t> live{0};
  std::atomic<int64_t> peak{0};
};

/// One for each thread. Results hold it through `detach`, so it is always in a shared_ptr.
class Heap : public std::enable_shared_from_this<Heap> {
 public:
  explicit Heap(MemoryMeter& meter) : meter_(&meter) {}

  /// Not zeroed. Throws UserError when memory runs out.
  std::byte* allocate(int64_t bytes);
  void release(const std::byte* start);
  /// Hands a live block to a result, which gives it back from any thread when it is dropped.
  std::shared_ptr<std::byte> detach(const std::byte* start);
  /// Releases what a run left behind, as it does when it traps.
  void release_all();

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

  MemoryMeter* meter_;
  std::vector<Block> live_;
  int64_t blocks_made_ = 0;
  std::mutex mutex_;
  /// Most recently released last.
  std::vector<Block> spare_;
};

}  // namespace kera
