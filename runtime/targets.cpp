#include "runtime/targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "interp/interpreter.h"
#include "runtime/jit/cpu.h"
#include "runtime/native/native.h"

namespace kera {
namespace {

using Obstacle = std::optional<std::string>;
using x86::Isa;

class Interpreted final : public Executable {
 public:
  Interpreted(Module& module, BuiltinLibrary& builtins, int64_t memory_limit)
      : module_(module), builtins_(builtins), memory_limit_(memory_limit) {}

  Outcome call(const Invocation& invocation, Host& host) override {
    return interpret(module_, builtins_, invocation, host, memory_limit_);
  }

 private:
  Module& module_;
  BuiltinLibrary& builtins_;
  int64_t memory_limit_;
};

std::unique_ptr<Executable> compile_interp(Module& module, BuiltinLibrary& builtins,
                                           const Invocation& /*invocation*/,
                                           const CompileOptions& options) {
  return std::make_unique<Interpreted>(module, builtins, options.memory_limit);
}

Obstacle runs_anywhere() { return std::nullopt; }
Obstacle not_built() { return "this build has no such back end"; }

template <Isa isa>
Obstacle x86_obstacle() {
  if (jit::host_supports(isa)) return std::nullopt;
  return jit::best_host_isa() ? "this processor lacks its instructions"
                              : "this processor is not x86-64";
}

template <Isa isa>
x86::Processor at_level() {
  return jit::host_processor(isa);
}

x86::Processor at_best_level() {
  return jit::host_processor(jit::best_host_isa().value_or(Isa::Sse2));
}

template <x86::Processor (*processor)()>
constexpr Target x86_target(std::string_view name, std::string_view description,
                            Obstacle (*obstacle)()) {
  const auto compile = [](Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                          const CompileOptions& options) {
    return compile_native(module, builtins, invocation, options, processor().isa);
  };
  return {name,     description, obstacle, compile, [] { return x86::target_info(processor()); },
          processor};
}

constexpr auto kTargets = std::to_array<Target>({
    x86_target<at_best_level>("native", "the best level of this processor",
                              x86_obstacle<Isa::Sse2>),
    {"interp", "the reference interpreter", runs_anywhere, compile_interp},
    x86_target<at_level<Isa::Sse2>>("x86-sse2", "any x86-64", x86_obstacle<Isa::Sse2>),
    x86_target<at_level<Isa::Avx2>>("x86-avx2", "x86-64 with AVX2 and FMA",
                                    x86_obstacle<Isa::Avx2>),
    x86_target<at_level<Isa::Avx512>>("x86-avx512", "x86-64 with AVX-512",
                                      x86_obstacle<Isa::Avx512>),
    {"arm64", "64-bit Arm", not_built},
    {"riscv64", "64-bit RISC-V", not_built},
    {"wasm", "WebAssembly", not_built},
    {"wasm-strict", "WebAssembly without relaxed SIMD", not_built},
    {"cuda", "NVIDIA GPUs", not_built},
    {"cuda-sim", "PTX, interpreted on the CPU", not_built},
    {"rocm", "AMD GPUs", not_built},
    {"rocm-sim", "HIP, run on the CPU", not_built},
    {"verilog", "a circuit", not_built},
});

}  // namespace

std::span<const Target> all_targets() { return kTargets; }

const Target& target_named(std::string_view name) {
  const auto* found = std::ranges::find(kTargets, name, &Target::name);
  if (found != kTargets.end()) return *found;
  throw UserError(ExitStatus::BadInput,
                  fmt::format("there is no target '{}'; `kera targets` lists them", name));
}

const Target& runnable_target(std::string_view name) {
  const Target& target = target_named(name);
  if (const Obstacle obstacle = target.obstacle()) {
    throw UserError(ExitStatus::TargetUnavailable,
                    fmt::format("the target '{}' cannot run here: {}; `kera targets` lists those "
                                "that can",
                                name, *obstacle));
  }
  return target;
}

std::unique_ptr<Executable> compile(Module& module, BuiltinLibrary& builtins,
                                    const Invocation& invocation, const CompileOptions& options) {
  return runnable_target(options.target).compile(module, builtins, invocation, options);
}

}  // namespace kera
