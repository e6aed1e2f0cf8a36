#include "runtime/native/heap.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "graph/value.h"

namespace kera {
namespace {

constexpr int64_t kSmall = 64 << 10;
constexpr size_t kMostSpareBlocks = 64;
/// Large blocks start at different offsets in a page. Otherwise a loop's loads and stores agree in
/// their low address bits, and the processor holds each load back for a store it does not need.
constexpr int64_t kStagger = 17 * 64;
constexpr int64_t kPage = 4096;

}  // namespace

/// Frees the oldest spare blocks until at most `most` bytes are left, and gives how many are.
int64_t Heap::trim_spare(int64_t most) {
  const std::scoped_lock lock(mutex_);
  int64_t spare = 0;
  for (const Block& block : spare_) spare += block.capacity;
  while (!spare_.empty() && spare > most) {
    spare -= spare_.front().capacity;
    spare_.erase(spare_.begin());
  }
  return spare;
}

Heap::Block Heap::obtain(int64_t bytes) {
  const bool is_limited = meter_->limit != kNoMemoryLimit;
  {
    const std::scoped_lock lock(mutex_);
    const auto fits = [&](const Block& block) {
      if (is_limited && block.capacity - bytes > kSmall) return false;
      return block.capacity >= bytes && block.capacity / 2 <= std::max(bytes, kPage);
    };
    const auto found = std::find_if(spare_.rbegin(), spare_.rend(), fits);
    if (found != spare_.rend()) {
      Block block = std::move(*found);
      spare_.erase(std::next(found).base());
      return block;
    }
  }
  // Spare blocks of the wrong sizes must not add up to more than the run itself has needed.
  trim_spare(std::max<int64_t>(meter_->peak, std::min(bytes, INT64_MAX - kSmall)) + kSmall);
  if (is_limited) {
    int64_t room = meter_->limit - meter_->live - bytes;
    for (Heap* heap : meter_->heaps) room -= heap->trim_spare(room);
  }
  const bool is_small = bytes <= kSmall;
  const auto capacity = is_small ? static_cast<int64_t>(std::bit_ceil(uint64_t(bytes))) : bytes;
  const int64_t offset =
      is_small || bytes > INT64_MAX - kPage ? 0 : ++blocks_made_ * kStagger % kPage;
  std::shared_ptr<std::byte> storage = allocate_scalars(ScalarKind::U8, capacity + offset);
  std::byte* start = storage.get() + offset;
  return {std::move(storage), start, capacity};
}

std::byte* Heap::allocate(int64_t bytes) {
  require_room(bytes, meter_->live.load(std::memory_order_relaxed), meter_->limit);
  ++allocations_;
  Block& block = live_.emplace_back(obtain(bytes));
  block.used = bytes;
  const int64_t live = meter_->live.fetch_add(bytes, std::memory_order_relaxed) + bytes;
  require_room(bytes, live - bytes, meter_->limit);  // Another thread may have taken the room.
  int64_t peak = meter_->peak.load(std::memory_order_relaxed);
  while (live > peak && !meter_->peak.compare_exchange_weak(peak, live)) continue;
  return block.start;
}

Heap::Block Heap::take_live(const std::byte* start) {
  const auto found = std::find_if(live_.rbegin(), live_.rend(),
                                  [&](const Block& block) { return block.start == start; });
  KERA_CHECK(found != live_.rend(), "generated code released memory that it does not hold");
  Block block = std::move(*found);
  live_.erase(std::next(found).base());
  meter_->live.fetch_sub(block.used, std::memory_order_relaxed);
  return block;
}

void Heap::keep(Block block) {
  const std::scoped_lock lock(mutex_);
  if (spare_.size() == kMostSpareBlocks) spare_.erase(spare_.begin());
  spare_.push_back(std::move(block));
}

void Heap::release(const std::byte* start) { keep(take_live(start)); }

std::shared_ptr<std::byte> Heap::detach(const std::byte* start) {
  Block block = take_live(start);
  std::byte* data = block.start;
  return {data, [heap = weak_from_this(), block = std::move(block)](std::byte*) mutable {
            if (const std::shared_ptr<Heap> owner = heap.lock()) owner->keep(std::move(block));
          }};
}

void Heap::release_all() {
  while (!live_.empty()) release(live_.back().start);
}

}  // namespace kera
