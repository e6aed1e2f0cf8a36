#include "runtime/platform.h"

#include <utility>

namespace kera {
namespace {

class LoadedCode final : public Executable {
 public:
  LoadedCode(std::shared_ptr<const Platform> platform, Module& module, GeneratedCode generated,
             RegionId function)
      : platform_(std::move(platform)),
        generated_(std::move(generated)),
        runner_(platform_->load({generated_, module, function})) {}

  Outcome call(const Invocation& invocation, Host& host) override {
    return runner_->call(invocation, host);
  }
  std::optional<double> last_call_milliseconds() const override {
    return runner_->last_call_milliseconds();
  }
  void leave_data_on_device() override { runner_->leave_data_on_device(); }

 private:
  std::shared_ptr<const Platform> platform_;
  GeneratedCode generated_;
  std::unique_ptr<Executable> runner_;
};

}  // namespace

std::unique_ptr<Executable> compile_on(std::shared_ptr<const Platform> platform, Module& module,
                                       BuiltinLibrary& builtins, const Invocation& invocation,
                                       const CompileOptions& options) {
  const NativeSettings settings = native_settings(options, std::move(platform));
  return std::make_unique<LoadedCode>(
      settings.platform, module,
      generate_code(module, builtins, invocation, settings, options.print_after),
      invocation.function);
}

}  // namespace kera
