// Fills the driver's table from AMD's HIP runtime. Most calls are the same; these are the rest.
#include "runtime/gpu/rocm.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <memory>

#include "base/error.h"
#include "gpu/hip/hip.h"
#include "runtime/cache/tool_output.h"
#include "runtime/gpu/hiprtc.h"

namespace kera::gpu {
namespace {

using cuda::Result;

struct Runtime {
  explicit Runtime(const RocmLibrary& library);

  Hiprtc compiler;
  cuda::Driver driver;
  Result (*init)(unsigned flags) = nullptr;
  const char* (*error_text)(Result) = nullptr;
  Result (*current_device)(cuda::Device*) = nullptr;
  Result (*set_device)(cuda::Device) = nullptr;
  Result (*load_code)(cuda::Module*, const void* image) = nullptr;
  Result (*unload_code)(cuda::Module) = nullptr;
  Result (*find_kernel)(cuda::Function*, cuda::Module, const char* name) = nullptr;
};

const Runtime& hip() {
  static const Runtime& runtime = *new Runtime(RocmLibrary::runtime());
  return runtime;
}

std::string_view why_no_gpu() {
  constexpr const char* kDriverFile = "/dev/kfd";
  if (access(kDriverFile, F_OK) != 0) return "there is no /dev/kfd, which the amdgpu driver makes";
  if (access(kDriverFile, R_OK | W_OK) != 0) {
    return "this user may not open /dev/kfd, which usually needs the group `render`";
  }
  return "`rocminfo` lists those that it supports, and HIP_VISIBLE_DEVICES may hide them";
}

Result init(unsigned flags) {
  const Result result = hip().init(flags);
  // ROCm 5 calls a machine without a GPU an invalid device.
  if (result != Result::NoDevice && result != Result::InvalidDevice) return result;
  throw UserError(ExitStatus::TargetUnavailable,
                  fmt::format("AMD's HIP runtime finds no GPU: {}", why_no_gpu()));
}

Result error_text(Result error, const char** text) {
  *text = hip().error_text(error);
  return Result::Success;
}

// HIP's contexts are deprecated, and a thread has a current device instead. So a context here is
// a device's number plus one.

/// Plain data, since static destructors may still call the driver.
thread_local struct {
  std::array<cuda::Device, 16> earlier;
  size_t depth;
} entered;

Result retain_context(cuda::Context* context, cuda::Device number) {
  *context = std::bit_cast<cuda::Context>(intptr_t{number} + 1);
  return Result::Success;
}

Result push_context(cuda::Context context) {
  if (entered.depth == entered.earlier.size()) return Result::InvalidContext;
  Result result = hip().current_device(&entered.earlier[entered.depth]);
  if (result != Result::Success) return result;
  result = hip().set_device(static_cast<cuda::Device>(std::bit_cast<intptr_t>(context) - 1));
  if (result == Result::Success) ++entered.depth;
  return result;
}

Result pop_context(cuda::Context* context) {
  if (entered.depth == 0) return Result::InvalidContext;
  *context = nullptr;
  return hip().set_device(entered.earlier[--entered.depth]);
}

/// HIP does not promise to copy a code object, so it lasts as long as its module.
struct Loaded {
  std::string code;
  cuda::Module module = nullptr;
};

std::string compiler_identity() {
  cuda::Device number = 0;
  std::array<char, 256> name{};
  if (hip().current_device(&number) == Result::Success) {
    hip().driver.device_name(name.data(), name.size() - 1, number);
  }
  std::string text = fmt::format("{} for {}", hip().compiler.identity(), name.data());
  for (const char* flag : kHipFlags) text += fmt::format(" {}", flag);
  return text;
}

Result load_module(cuda::Module* module, const void* image, unsigned /*count*/,
                   cuda::JitOption* /*options*/, void** /*values*/) {
  const auto* source = static_cast<const char*>(image);
  const cache::ToolOutput cached(compiler_identity(), source);
  auto loaded = std::make_unique<Loaded>(Loaded{cached.load().value_or("")});
  const auto load = [&] { return hip().load_code(&loaded->module, loaded->code.data()); };
  // Two models of GPU can share a name, and then the runtime refuses the other's code.
  if (loaded->code.empty() || load() != Result::Success) {
    loaded->code = hip().compiler.compile(source);
    if (const Result result = load(); result != Result::Success) return result;
    cached.store(loaded->code);
  }
  *module = reinterpret_cast<cuda::Module>(loaded.release());
  return Result::Success;
}

Result unload_module(cuda::Module module) {
  const std::unique_ptr<const Loaded> loaded(reinterpret_cast<Loaded*>(module));
  return hip().unload_code(loaded->module);
}

Result get_function(cuda::Function* function, cuda::Module module, const char* name) {
  return hip().find_kernel(function, reinterpret_cast<Loaded*>(module)->module, name);
}

Runtime::Runtime(const RocmLibrary& library) : compiler(library) {
  library.bind(init, "hipInit");
  library.bind(error_text, "hipGetErrorString");
  library.bind(current_device, "hipGetDevice");
  library.bind(set_device, "hipSetDevice");
  library.bind(load_code, "hipModuleLoadData");
  library.bind(unload_code, "hipModuleUnload");
  library.bind(find_kernel, "hipModuleGetFunction");
#define KERA_HIP_CALL(name, symbol) library.bind(driver.name, #symbol);
#include "runtime/gpu/hip_calls.def"
#undef KERA_HIP_CALL
  driver.init = gpu::init;
  driver.error_text = gpu::error_text;
  // Only NVIDIA's GPUs have a compute capability.
  driver.device_attribute = [](int*, cuda::DeviceAttribute, cuda::Device) {
    return Result::InvalidValue;
  };
  driver.retain_context = retain_context;
  driver.release_context = [](cuda::Device) { return Result::Success; };
  driver.push_context = push_context;
  driver.pop_context = pop_context;
  driver.load_module = load_module;
  driver.unload_module = unload_module;
  driver.get_function = get_function;
}

}  // namespace

const cuda::Driver& hip_driver() { return hip().driver; }

}  // namespace kera::gpu
