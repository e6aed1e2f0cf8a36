// The CPU targets: a function lowered to machine code, which runs in this process or in a guest.
#pragma once

#include "runtime/platform.h"
#include "runtime/processor.h"

namespace kera {

/// It generates code on any host, and loads it into this process, which must be able to run it.
class CpuPlatform : public Platform {
 public:
  explicit CpuPlatform(Processor processor) : processor_(processor) {}

  ir::TargetInfo target_info() const override { return target_info_of(processor_); }
  std::string identity() const override { return identity_of(processor_); }
  GeneratedCode generate(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                         const ir::KernelOptions& options,
                         const std::vector<std::string>& print_after) const override;
  std::unique_ptr<Executable> load(CallWords words) const override;

 protected:
  const Processor& processor() const { return processor_; }

 private:
  Processor processor_;
};

NativeSettings native_settings(const CompileOptions& options, const Processor& processor);

}  // namespace kera
