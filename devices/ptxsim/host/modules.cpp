// The context's modules, and the launches of their kernels.
#include <fmt/core.h>

#include "base/float_mode.h"
#include "ptxsim/host/context.h"
#include "ptxsim/text/parser.h"

namespace kera::ptxsim {
namespace {

constexpr uint32_t kMostThreads = 1024;
constexpr Dimensions kLargestBlock{1024, 1024, 64};
constexpr Dimensions kLargestGrid{INT32_MAX, 65535, 65535};

void check_dimensions(std::string_view what, const Dimensions& sizes, const Dimensions& most) {
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] >= 1 && sizes[axis] <= most[axis]) continue;
    throw Fault(Result::InvalidValue, fmt::format("the {}'s {} is {}, not from 1 to {}", what,
                                                  "xyz"[axis], sizes[axis], most[axis]));
  }
}

std::vector<Constant> copy_arguments(const Function& kernel, void* const* values) {
  std::vector<Constant> words;
  for (const Parameter& parameter : kernel.parameters) {
    if (!values || !*values) throw Fault(Result::InvalidValue, "a kernel's argument is missing");
    const auto* bytes = static_cast<const uint8_t*>(*values++);
    for (uint32_t offset = 0; offset < parameter.bytes; offset += 8) {
      words.push_back({parameter.words[offset / 8], 0});
      std::memcpy(&words.back().bits, bytes + offset, std::min(8U, parameter.bytes - offset));
    }
  }
  return words;
}

}  // namespace

cuda::Module Context::load_module(std::string_view text) {
  const DefaultFloatMode float_mode;
  auto module = std::make_unique<Module>();
  const auto place = [&](const GlobalVariable& variable) {
    const Region& region = hardware_.memory.allocate(
        fmt::format("{} `{}`", variable.space == Space::Const ? "constant" : "global",
                    variable.name),
        variable.space, variable.bytes, variable.alignment);
    std::ranges::copy(variable.initial, region.data());
    std::memset(region.written(), 1, region.size());
    return module->variables.emplace_back(region.start());
  };
  try {
    module->program = parse_module(text, model_.capability, place);
  } catch (const Fault&) {
    for (const Address start : module->variables) release_region(start);
    throw;
  }
  for (const Function& function : module->program.functions) {
    if (!function.is_kernel) continue;
    module->kernels[function.name] = kernels_.add(&function);
  }
  return modules_.add(std::move(module));
}

void Context::unload_module(cuda::Module module) {
  timeline_.drain();
  const std::unique_ptr<Module> unloaded = modules_.remove(module);
  for (const auto& [name, kernel] : unloaded->kernels) kernels_.remove(kernel);
  for (const Address start : unloaded->variables) release_region(start);
}

cuda::Function Context::get_function(cuda::Module module, std::string_view name) {
  const auto& kernels = modules_[module]->kernels;
  const auto found = kernels.find(name);
  if (found == kernels.end()) throw Fault(Result::NotFound, fmt::format("no kernel `{}`", name));
  return found->second;
}

void Context::check_shape(const Function& function, const LaunchShape& shape) {
  const auto refuse = [&](const std::string& why) {
    throw Fault(Result::InvalidValue, fmt::format("kernel `{}`: {}", function.name, why));
  };
  check_dimensions("grid", shape.grid, kLargestGrid);
  check_dimensions("block", shape.block, kLargestBlock);
  const uint32_t threads = shape.block[0] * shape.block[1] * shape.block[2];
  if (threads > kMostThreads) refuse(fmt::format("{} threads are too many for a block", threads));
  if (function.most_threads && threads > function.most_threads) {
    refuse(fmt::format("{} threads are more than its `.maxntid`", threads));
  }
  if (function.required_threads[0] && shape.block != function.required_threads) {
    refuse("the block differs from its `.reqntid`");
  }
  const uint32_t room = kDefaultSharedLimit - function.static_shared_bytes();
  if (shape.dynamic_shared_bytes > room) {
    refuse(fmt::format("{} bytes of dynamic shared memory are above its limit of {}",
                       shape.dynamic_shared_bytes, room));
  }
}

void Context::launch(cuda::Function function, const LaunchShape& shape, cuda::Stream stream,
                     void* const* parameters) {
  const Function& kernel = *kernels_[function];
  check_shape(kernel, shape);
  enqueue(stream, fmt::format("kernel `{}`", kernel.name),
          [this, &kernel, shape, arguments = copy_arguments(kernel, parameters)] {
            return Launch(hardware_, kernel, shape, arguments).run();
          });
  ++hardware_.counters.launches;
}

}  // namespace kera::ptxsim
