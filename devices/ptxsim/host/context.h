// The device's primary context, and all that lives in it.
#pragma once

#include <map>
#include <optional>

#include "ptxsim/engine/launch.h"
#include "ptxsim/host/timeline.h"

namespace kera::ptxsim {

/// A handle is a number that is never used again, so a stale one is always noticed.
uintptr_t new_handle_number();

template <class Handle, class Value>
class Handles {
 public:
  Handle add(Value value) {
    const auto handle = reinterpret_cast<Handle>(new_handle_number());
    values_.emplace(handle, std::move(value));
    return handle;
  }
  Value& operator[](Handle handle) {
    const auto found = values_.find(handle);
    if (found == values_.end()) throw Fault(Result::InvalidHandle, "invalid or destroyed handle");
    return found->second;
  }
  Value remove(Handle handle) {
    Value value = std::move((*this)[handle]);
    values_.erase(handle);
    return value;
  }

 private:
  std::map<Handle, Value> values_;
};

/// Each member that is named after a driver call does what that call does, or throws a `Fault`.
class Context {
 public:
  Context(const DeviceModel& model, Counters& counters) : model_(model), hardware_{counters} {}

  /// A fault in queued work, which every later call repeats.
  std::optional<Fault> broken;

  // modules.cpp
  cuda::Module load_module(std::string_view text);
  void unload_module(cuda::Module module);
  cuda::Function get_function(cuda::Module module, std::string_view name);
  void launch(cuda::Function function, const LaunchShape& shape, cuda::Stream stream,
              void* const* parameters);

  // allocations.cpp
  enum class Allocation : uint8_t { Device, Unified, Pinned };
  size_t free_bytes() const;
  Address allocate(Allocation kind, size_t bytes);
  void release(Address start, bool is_pinned);
  void upload(Address to, const void* from, size_t bytes, cuda::Stream stream);
  void download(void* to, Address from, size_t bytes, cuda::Stream stream);
  void fill(Address to, uint8_t byte, size_t count, cuda::Stream stream);

  // context.cpp
  cuda::Stream create_stream(bool is_blocking);
  void destroy_stream(cuda::Stream stream);
  void finish_stream(cuda::Stream stream);
  void wait_for_event(cuda::Stream stream, cuda::Event event);
  cuda::Event create_event() { return events_.add({}); }
  void destroy_event(cuda::Event event) { events_.remove(event); }
  void record_event(cuda::Event event, cuda::Stream stream);

 private:
  struct Module {
    Program program;
    std::vector<Address> variables;
    std::map<std::string, cuda::Function, std::less<>> kernels;
  };
  /// Some bytes of one region.
  struct Span {
    Region* region;
    Extent extent;

    uint8_t* data() const { return region->data() + extent.begin; }
    uint8_t* written() const { return region->written() + extent.begin; }
  };

  size_t stream_number(cuda::Stream stream);
  Clock enqueue(cuda::Stream stream, std::string name, Timeline::Work work);
  static void check_shape(const Function& function, const LaunchShape& shape);
  Span span_at(Address address, size_t bytes);
  bool is_known(const void* pointer);
  void enqueue_copy(std::string name, Span to, Span from, cuda::Stream stream);
  void release_region(Address start);

  const DeviceModel& model_;
  Hardware hardware_;
  Timeline timeline_;
  std::map<Address, Allocation> allocations_;
  size_t device_bytes_ = 0;
  Handles<cuda::Module, std::unique_ptr<Module>> modules_;
  Handles<cuda::Function, const Function*> kernels_;
  Handles<cuda::Stream, size_t> streams_;
  /// The point at which each was last recorded.
  Handles<cuda::Event, Clock> events_;
};

}  // namespace kera::ptxsim
