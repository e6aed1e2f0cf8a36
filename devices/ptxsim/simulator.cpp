// The driver's table: it checks each call's arguments, and turns faults into result codes.
#include "ptxsim/simulator.h"

#include <fmt/core.h>

#include <mutex>

#include "ptxsim/host/context.h"

namespace kera::ptxsim {
namespace {

struct Device {
  std::mutex mutex;
  DeviceModel model;
  Counters counters;
  bool is_initialised = false;
  unsigned retains = 0;
  std::optional<Context> context;
};

/// Never destroyed, since static destructors elsewhere may still call the driver.
Device& device() {
  static Device& only = *new Device;
  return only;
}

/// There is one context, so a thread's stack of them is just a depth.
thread_local unsigned pushed_contexts = 0;

/// The thread's last failure. Plain bytes, for the same reason as above.
thread_local struct {
  Result result = Result::Success;
  char text[1024] = {};
} last_failure;

void require(bool condition, const char* complaint, Result result = Result::InvalidValue) {
  if (!condition) throw Fault(result, complaint);
}

template <class T>
T& out(T* pointer) {
  require(pointer != nullptr, "a pointer argument is null");
  return *pointer;
}

/// Returns the length of what fits.
size_t copy_text(std::string_view text, char* to, size_t capacity) {
  const size_t length = text.copy(to, capacity - 1);
  to[length] = '\0';
  return length;
}

cuda::Context context_handle() { return reinterpret_cast<cuda::Context>(&device()); }

void require_initialised() {
  require(device().is_initialised, "the driver is not initialised", Result::NotInitialized);
}

void require_device(cuda::Device number) {
  require_initialised();
  require(number == 0, "invalid device ordinal", Result::InvalidDevice);
}

Context& current() {
  require_initialised();
  require(pushed_contexts > 0 && device().context, "no context is current", Result::InvalidContext);
  if (device().context->broken) throw Fault(*device().context->broken);
  return *device().context;
}

namespace calls {

void init(unsigned flags) {
  require(flags == 0, "the flags must be 0");
  device().is_initialised = true;
}

void error_text(Result error, const char** text) {
  out(text) = error == Result::Success       ? "no error"
              : error == last_failure.result ? last_failure.text
                                             : "an earlier error of the simulated device";
}

void device_count(int* count) {
  require_initialised();
  out(count) = 1;
}

void get_device(cuda::Device* number, int ordinal) {
  require_device(ordinal);
  out(number) = ordinal;
}

void device_name(char* name, int length, cuda::Device number) {
  require_device(number);
  require(length > 0, "there is no room for the name");
  copy_text(fmt::format("simulated sm_{}", device().model.capability), &out(name), length);
}

void device_attribute(int* value, cuda::DeviceAttribute attribute, cuda::Device number) {
  require_device(number);
  const DeviceModel& model = device().model;
  out(value) = [&]() -> int {
    switch (attribute) {
      case cuda::DeviceAttribute::CapabilityMajor: return model.capability / 10;
      case cuda::DeviceAttribute::CapabilityMinor: return model.capability % 10;
    }
    throw Fault(Result::InvalidValue, "the simulator does not know this attribute");
  }();
}

void retain_context(cuda::Context* context, cuda::Device number) {
  require_device(number);
  out(context) = context_handle();
  if (device().retains++ == 0) device().context.emplace(device().model, device().counters);
}

void release_context(cuda::Device number) {
  require_device(number);
  require(device().retains > 0, "the context is not retained", Result::InvalidContext);
  if (--device().retains == 0) device().context.reset();
}

void push_context(cuda::Context context) {
  require_initialised();
  require(context == context_handle() && device().context, "invalid context",
          Result::InvalidContext);
  ++pushed_contexts;
}

void pop_context(cuda::Context* context) {
  require_initialised();
  require(pushed_contexts > 0, "no context is current", Result::InvalidContext);
  --pushed_contexts;
  if (context) *context = context_handle();
}

void load_module(cuda::Module* module, const void* image, unsigned count, cuda::JitOption* options,
                 void** values) {
  char* log = nullptr;
  void** log_bytes = nullptr;
  for (unsigned i = 0; i < count; ++i) {
    require(options && values, "the options are missing");
    if (options[i] == cuda::JitOption::ErrorLog) {
      log = static_cast<char*>(values[i]);
    } else {
      require(options[i] == cuda::JitOption::ErrorLogBytes, "unknown option");
      log_bytes = &values[i];
    }
  }
  // The size is the option's value itself, and is replaced by the length of the log.
  const auto write_log = [&](std::string_view text) {
    if (!log || !log_bytes || !*log_bytes) return;
    const size_t length = copy_text(text, log, reinterpret_cast<uintptr_t>(*log_bytes));
    *log_bytes = reinterpret_cast<void*>(length);
  };
  try {
    cuda::Module& loaded = out(module);
    loaded = current().load_module(&out(static_cast<const char*>(image)));
  } catch (const Fault& fault) {
    write_log(fault.what());
    throw;
  }
  write_log("");
}

void unload_module(cuda::Module module) { current().unload_module(module); }

void get_function(cuda::Function* function, cuda::Module module, const char* name) {
  out(function) = current().get_function(module, &out(name));
}

void launch(cuda::Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
            cuda::Stream stream, void** parameters, void** extra) {
  require(extra == nullptr, "the simulator takes no `extra` parameters");
  current().launch(function, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes},
                   stream, parameters);
}

void memory_info(size_t* free, size_t* total) {
  out(free) = current().free_bytes();
  out(total) = device().model.memory_bytes;
}

void allocate(Address* address, size_t bytes) {
  out(address) = current().allocate(Context::Allocation::Device, bytes);
}

void allocate_unified(Address* address, size_t bytes, unsigned flags) {
  require(flags == cuda::kAttachGlobal, "unified memory must be attached globally");
  out(address) = current().allocate(Context::Allocation::Unified, bytes);
}

void release(Address address) { current().release(address, false); }

void allocate_pinned(void** start, size_t bytes, unsigned flags) {
  require(flags < 8, "unknown flags");
  out(start) = reinterpret_cast<void*>(current().allocate(Context::Allocation::Pinned, bytes));
}

void release_pinned(void* start) { current().release(reinterpret_cast<Address>(start), true); }

void upload(Address to, const void* from, size_t bytes, cuda::Stream stream) {
  current().upload(to, from, bytes, stream);
}

void download(void* to, Address from, size_t bytes, cuda::Stream stream) {
  current().download(to, from, bytes, stream);
}

void fill(Address to, unsigned char byte, size_t count, cuda::Stream stream) {
  current().fill(to, byte, count, stream);
}

void create_stream(cuda::Stream* stream, unsigned flags) {
  require(flags <= cuda::kStreamNonBlocking, "unknown flags");
  out(stream) = current().create_stream(flags == 0);
}

void destroy_stream(cuda::Stream stream) { current().destroy_stream(stream); }
void finish_stream(cuda::Stream stream) { current().finish_stream(stream); }

void wait_for_event(cuda::Stream stream, cuda::Event event, unsigned flags) {
  require(flags == 0, "the flags must be 0");
  current().wait_for_event(stream, event);
}

void create_event(cuda::Event* event, unsigned flags) {
  require(flags < 4, "unknown flags");
  out(event) = current().create_event();
}

void destroy_event(cuda::Event event) { current().destroy_event(event); }
void record_event(cuda::Event event, cuda::Stream stream) { current().record_event(event, stream); }

}  // namespace calls

Result report(const Fault& fault) {
  const Result result = fault.result();
  if (result == Result::IllegalAddress || result == Result::MisalignedAddress ||
      result == Result::LaunchFailed) {
    device().context->broken = fault;
  }
  copy_text(fault.what(), last_failure.text, sizeof last_failure.text);
  return last_failure.result = result;
}

template <auto Call, class... Arguments>
Result guarded(Arguments... arguments) {
  const std::scoped_lock lock(device().mutex);
  try {
    Call(arguments...);
    return Result::Success;
  } catch (const Fault& fault) {
    return report(fault);
  } catch (const std::bad_alloc&) {
    return report(Fault(Result::OutOfMemory, "the simulator's host is out of memory"));
  }
}

}  // namespace

const cuda::Driver& simulated_driver() {
  static constexpr cuda::Driver kDriver{
#define KERA_CUDA_CALL(name, symbol, parameters) guarded<calls::name>,
#include "cuda_api/calls.def"
#undef KERA_CUDA_CALL
  };
  return kDriver;
}

void set_device_model(const DeviceModel& model) {
  const std::scoped_lock lock(device().mutex);
  device().model = model;
}

Counters counters() {
  const std::scoped_lock lock(device().mutex);
  return device().counters;
}

void reset_counters() {
  const std::scoped_lock lock(device().mutex);
  device().counters = {};
}

}  // namespace kera::ptxsim
