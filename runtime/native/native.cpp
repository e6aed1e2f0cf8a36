#include "runtime/native/native.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/float_mode.h"
#include "kernel/pipeline.h"
#include "runtime/jit/cpu.h"
#include "runtime/jit/mapped_code.h"
#include "runtime/native/runner.h"
#include "runtime/pass_choice.h"

namespace kera {
namespace {

constexpr std::string_view kListing = "asm";

class NativeExecutable : public Executable {
 public:
  NativeExecutable(const Module& module, Kernels lowered, const machine::Image& image,
                   int64_t memory_limit)
      : lowered_(std::move(lowered)),
        code_(image),
        runner_(module, lowered_, lowered_.memory.threads) {
    runner_.set_memory(lowered_.memory.stack_bytes, memory_limit);
  }

  Outcome call(const Invocation& invocation, Host& host) override {
    return runner_.call(code_.entry<Runner::Function>(), invocation, host);
  }

 private:
  Kernels lowered_;
  jit::MappedCode code_;
  Runner runner_;
};

void check_stage_names(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (name == "all" || name == kListing || std::ranges::count(kStageNames, name) != 0) continue;
    std::string known;
    for (const std::string_view stage : kStageNames) known += fmt::format("{}, ", stage);
    throw UserError(ExitStatus::BadInput,
                    fmt::format("there is no stage `{}`; --print-after takes {}{} or all", name,
                                known, kListing));
  }
}

}  // namespace

std::unique_ptr<Executable> compile_native(Module& module, BuiltinLibrary& builtins,
                                           const Invocation& invocation,
                                           const CompileOptions& options, x86::Isa isa) {
  check_stage_names(options.print_after);
  const auto prints = [&](std::string_view stage) {
    return std::ranges::any_of(options.print_after,
                               [&](const auto& name) { return name == stage || name == "all"; });
  };
  const auto observe = [&](std::string_view stage, const ir::Program& program) {
    if (prints(stage)) fmt::print(stderr, "// after {}\n{}", stage, ir::to_string(program));
  };
  const DefaultFloatMode float_mode;
  const x86::Processor processor = jit::host_processor(isa);
  const ir::KernelOptions kernel = kernel_options(options, x86::target_info(processor));
  Kernels lowered = lower_to_kernels(module, builtins, invocation, kernel, observe);
  const machine::Image image =
      x86::compile(lowered.program, processor, {.listing = prints(kListing)});
  if (prints(kListing)) fmt::print(stderr, "{}", image.listing);
  lowered.program = {};
  return std::make_unique<NativeExecutable>(module, std::move(lowered), image,
                                            options.memory_limit);
}

}  // namespace kera
