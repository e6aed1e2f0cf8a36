// The driver's table. Memory is the host's, and streams and events have nothing to wait for.
#include "hipsim/simulator.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>

#include "hipsim/grid.h"

namespace kera::hipsim {
namespace {

using cuda::Address;
using cuda::Result;

constexpr size_t kMemoryBytes = size_t{8} << 30;
constexpr size_t kAlignment = 256;
/// Fills new memory, so that nothing can rely on zeros.
constexpr int kPoison = 0xA5;

struct Fault {
  Result result;
  std::string text;
};

void require(bool condition, std::string_view complaint, Result result = Result::InvalidValue) {
  if (!condition) throw Fault{result, std::string(complaint)};
}

struct Module {
  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() {
    if (library != nullptr) dlclose(library);
    if (file >= 0) close(file);
  }

  /// It stays open, or the loader would take another file with its number for this library.
  int file = memfd_create("hipsim", MFD_CLOEXEC);
  void* library = nullptr;
  std::map<std::string, ::hipsim::Entry> kernels;
};
using Kernel = std::pair<const std::string, ::hipsim::Entry>;

struct Device {
  std::mutex mutex;
  Model model;
  /// The size of each, by its address.
  std::map<Address, size_t> allocations;
  size_t used_bytes = 0;
};

/// Never destroyed, since static destructors elsewhere may still call the driver.
Device& device() {
  static Device& only = *new Device;
  return only;
}

/// Plain bytes, for the same reason.
thread_local std::array<char, 1024> last_failure{};

void* checked(Address address, size_t bytes) {
  const auto after = device().allocations.upper_bound(address);
  require(after != device().allocations.begin() &&
              address - std::prev(after)->first + bytes <= std::prev(after)->second,
          "a copy leaves its allocation", Result::IllegalAddress);
  return std::bit_cast<void*>(address);
}

void copy_text(std::string_view text, char* to, size_t capacity) {
  to[text.copy(to, capacity - 1)] = '\0';
}

namespace calls {

constexpr auto kNothing = [](auto...) {};
constexpr auto kOneHandle = []<typename Handle>(Handle* handle, auto...) {
  *handle = reinterpret_cast<Handle>(&device());
};

void device_name(char* name, int length, cuda::Device /*number*/) {
  copy_text(fmt::format("simulated wave{} GPU", device().model.wavefront), name, length);
}

void load_module(cuda::Module* loaded, const void* image, unsigned /*count*/,
                 cuda::JitOption* /*options*/, void** /*values*/) {
  const auto bytes = *static_cast<const std::string_view*>(image);
  auto module = std::make_unique<Module>();
  require(write(module->file, bytes.data(), bytes.size()) == std::ssize(bytes),
          "no file in memory can hold the module", Result::OutOfMemory);
  module->library =
      dlopen(fmt::format("/proc/self/fd/{}", module->file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module->library == nullptr) throw Fault{Result::InvalidValue, dlerror()};
  *loaded = reinterpret_cast<cuda::Module>(module.release());
}

void get_function(cuda::Function* function, cuda::Module handle, const char* name) {
  Module& module = *reinterpret_cast<Module*>(handle);
  void* entry = dlsym(module.library, fmt::format("hipsim_{}", name).c_str());
  require(entry != nullptr, "the module has no such kernel", Result::NotFound);
  Kernel& kernel = *module.kernels.emplace(name, reinterpret_cast<::hipsim::Entry>(entry)).first;
  *function = reinterpret_cast<cuda::Function>(&kernel);
}

void launch(cuda::Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
            unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
            cuda::Stream /*stream*/, void** parameters, void** extra) {
  require(grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1 && shared_bytes == 0 &&
              extra == nullptr,
          "the simulator takes one dimension, no dynamic shared memory and no `extra`");
  require(grid_x > 0 && block_x > 0 && block_x <= kMostThreads &&
              uint64_t{grid_x} * block_x <= UINT32_MAX,
          "a block has 1 to 1024 threads, and a grid 1 to 2^32 - 1");
  const auto& [name, entry] = *reinterpret_cast<const Kernel*>(function);
  if (const auto fault = run_grid({entry, parameters, grid_x, block_x}, device().model)) {
    throw Fault{Result::LaunchFailed, fmt::format("{}, {}", name, *fault)};
  }
}

void memory_info(size_t* free, size_t* total) {
  *free = kMemoryBytes - device().used_bytes;
  *total = kMemoryBytes;
}

constexpr auto kAllocate = []<typename Start>(Start* start, size_t bytes, auto... /*flags*/) {
  require(bytes <= kMemoryBytes - device().used_bytes, "out of memory", Result::OutOfMemory);
  void* memory = std::memset(operator new(bytes, std::align_val_t{kAlignment}), kPoison, bytes);
  device().allocations[std::bit_cast<Address>(memory)] = bytes;
  device().used_bytes += bytes;
  *start = std::bit_cast<Start>(memory);
};

constexpr auto kRelease = [](auto start) {
  const auto allocation = device().allocations.extract(std::bit_cast<Address>(start));
  require(!allocation.empty(), "no allocation starts there");
  device().used_bytes -= allocation.mapped();
  operator delete(std::bit_cast<void*>(start), std::align_val_t{kAlignment});
};

void upload(Address to, const void* from, size_t bytes, cuda::Stream /*stream*/) {
  std::memcpy(checked(to, bytes), from, bytes);
}

void download(void* to, Address from, size_t bytes, cuda::Stream /*stream*/) {
  std::memcpy(to, checked(from, bytes), bytes);
}

void fill(Address to, unsigned char byte, size_t count, cuda::Stream /*stream*/) {
  std::memset(checked(to, count), byte, count);
}

void device_attribute(int* /*value*/, cuda::DeviceAttribute /*attribute*/,
                      cuda::Device /*number*/) {
  require(false, "only NVIDIA's GPUs have a compute capability");
}
void unload_module(cuda::Module module) { delete reinterpret_cast<Module*>(module); }
void error_text(Result /*error*/, const char** text) { *text = last_failure.data(); }
void device_count(int* count) { *count = 1; }
void get_device(cuda::Device* number, int ordinal) {
  require(ordinal == 0, "there is one GPU", Result::InvalidDevice);
  *number = ordinal;
}

}  // namespace calls

template <auto kCall, class... Arguments>
Result guarded(Arguments... arguments) {
  const std::scoped_lock lock(device().mutex);
  Fault fault{Result::OutOfMemory, "out of memory"};
  try {
    kCall(arguments...);
    return Result::Success;
  } catch (const Fault& thrown) {
    fault = thrown;
  } catch (const std::bad_alloc&) {
  }
  copy_text(fault.text, last_failure.data(), last_failure.size());
  return fault.result;
}

}  // namespace

const cuda::Driver& simulated_driver() {
  using namespace calls;
  static constexpr cuda::Driver kDriver{
      .init = guarded<kNothing>,
      .error_text = guarded<error_text>,
      .device_count = guarded<device_count>,
      .get_device = guarded<get_device>,
      .device_name = guarded<device_name>,
      .device_attribute = guarded<device_attribute>,
      .retain_context = guarded<kOneHandle>,
      .release_context = guarded<kNothing>,
      .push_context = guarded<kNothing>,
      .pop_context = guarded<kOneHandle>,
      .load_module = guarded<load_module>,
      .unload_module = guarded<unload_module>,
      .get_function = guarded<get_function>,
      .launch = guarded<launch>,
      .memory_info = guarded<memory_info>,
      .allocate = guarded<kAllocate>,
      .allocate_unified = guarded<kAllocate>,
      .release = guarded<kRelease>,
      .allocate_pinned = guarded<kAllocate>,
      .release_pinned = guarded<kRelease>,
      .upload = guarded<upload>,
      .download = guarded<download>,
      .fill = guarded<fill>,
      .create_stream = guarded<kOneHandle>,
      .destroy_stream = guarded<kNothing>,
      .finish_stream = guarded<kNothing>,
      .wait_for_event = guarded<kNothing>,
      .create_event = guarded<kOneHandle>,
      .destroy_event = guarded<kNothing>,
      .record_event = guarded<kNothing>,
  };
  return kDriver;
}

void set_model(const Model& model) {
  const std::scoped_lock lock(device().mutex);
  device().model = model;
}

}  // namespace kera::hipsim
