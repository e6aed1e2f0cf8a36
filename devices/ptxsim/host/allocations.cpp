// The context's memory, and the copies to and from it.
#include <fmt/core.h>

#include "ptxsim/host/context.h"

namespace kera::ptxsim {
namespace {

constexpr size_t kDeviceAlignment = 256;

void copy_or_poison(uint8_t* to, const uint8_t* data, const uint8_t* written, size_t bytes) {
  std::memcpy(to, data, bytes);
  if (!std::memchr(written, 0, bytes)) return;
  for (size_t i = 0; i < bytes; ++i) {
    if (!written[i]) to[i] = kPoison;
  }
}

}  // namespace

size_t Context::free_bytes() const {
  return model_.memory_bytes - std::min(model_.memory_bytes, device_bytes_);
}

Address Context::allocate(Allocation kind, size_t bytes) {
  if (bytes == 0) throw Fault(Result::InvalidValue, "an allocation of no bytes");
  // Unified memory may exceed the device's.
  if (bytes > Memory::kMostBytes || (kind == Allocation::Device && bytes > free_bytes())) {
    throw Fault(Result::OutOfMemory, "out of memory");
  }
  Memory& memory = hardware_.memory;
  const Region& region =
      kind == Allocation::Device
          ? memory.allocate("a device allocation", Space::Global, bytes, kDeviceAlignment)
          : memory.allocate_on_host(
                kind == Allocation::Pinned ? "a pinned allocation" : "a unified allocation", bytes);
  if (kind == Allocation::Device) device_bytes_ += bytes;
  allocations_[region.start()] = kind;
  ++hardware_.counters.allocations;
  return region.start();
}

void Context::release_region(Address start) {
  timeline_.forget(*hardware_.memory.find(start));
  hardware_.memory.release(start);
}

void Context::release(Address start, bool is_pinned) {
  if (start == 0) return;
  const auto found = allocations_.find(start);
  if (found == allocations_.end() || (found->second == Allocation::Pinned) != is_pinned) {
    throw Fault(Result::InvalidValue,
                fmt::format("{:#x} is not the start of a live allocation of this kind", start));
  }
  timeline_.finish_all();
  if (found->second == Allocation::Device) device_bytes_ -= hardware_.memory.find(start)->size();
  allocations_.erase(found);
  release_region(start);
  ++hardware_.counters.releases;
}

Context::Span Context::span_at(Address address, size_t bytes) {
  Region* region = hardware_.memory.find(address);
  if (!region || !region->holds(address, bytes)) {
    throw Fault(Result::InvalidValue, hardware_.memory.explain_miss(address, bytes));
  }
  const size_t offset = address - region->start();
  return {region, {offset, offset + bytes}};
}

bool Context::is_known(const void* pointer) {
  const auto address = reinterpret_cast<Address>(pointer);
  if (address == 0 || address >= kDeviceBase) {
    throw Fault(Result::InvalidValue, fmt::format("{:#x} is not a host address", address));
  }
  return hardware_.memory.find(address) != nullptr;
}

void Context::enqueue_copy(std::string name, Span to, Span from, cuda::Stream stream) {
  if (to.region == from.region && to.extent.overlaps(from.extent)) {
    throw Fault(Result::InvalidValue, "the source and destination of a copy overlap");
  }
  enqueue(stream, std::move(name), [to, from] {
    const size_t bytes = to.extent.end - to.extent.begin;
    copy_or_poison(to.data(), from.data(), from.written(), bytes);
    if (!to.region->is_on_host()) std::memcpy(to.written(), from.written(), bytes);
    return std::vector<Footprint>{{from.region, from.extent, {}}, {to.region, {}, to.extent}};
  });
}

void Context::upload(Address to, const void* from, size_t bytes, cuda::Stream stream) {
  if (bytes == 0) return;
  const Span target = span_at(to, bytes);
  if (is_known(from)) {
    enqueue_copy("an upload", target, span_at(reinterpret_cast<Address>(from), bytes), stream);
  } else {
    // Pageable memory is staged before the call returns. If nothing is queued, nothing can tell
    // that it goes straight to its place instead.
    const auto* source = static_cast<const uint8_t*>(from);
    const bool is_direct = timeline_.is_idle() && !target.region->is_on_host();
    std::vector<uint8_t> staged(source, source + (is_direct ? 0 : bytes));
    enqueue(stream, "an upload", [target, source, bytes, staged = std::move(staged)] {
      std::memcpy(target.data(), staged.empty() ? source : staged.data(), bytes);
      std::memset(target.written(), 1, bytes);
      return std::vector<Footprint>{{target.region, {}, target.extent}};
    });
    if (is_direct) timeline_.drain();
  }
  hardware_.counters.bytes_uploaded += bytes;
}

void Context::download(void* to, Address from, size_t bytes, cuda::Stream stream) {
  if (bytes == 0) return;
  const Span source = span_at(from, bytes);
  if (is_known(to)) {
    enqueue_copy("a download", span_at(reinterpret_cast<Address>(to), bytes), source, stream);
  } else {
    // A copy to pageable memory ends before the call returns.
    timeline_.finish(enqueue(stream, "a download", [to, source, bytes] {
      copy_or_poison(static_cast<uint8_t*>(to), source.data(), source.written(), bytes);
      return std::vector<Footprint>{{source.region, source.extent, {}}};
    }));
  }
  hardware_.counters.bytes_downloaded += bytes;
}

void Context::fill(Address to, uint8_t byte, size_t count, cuda::Stream stream) {
  if (count == 0) return;
  enqueue(stream, "a fill", [target = span_at(to, count), byte, count] {
    std::memset(target.data(), byte, count);
    std::memset(target.written(), 1, count);
    return std::vector<Footprint>{{target.region, {}, target.extent}};
  });
}

}  // namespace kera::ptxsim
