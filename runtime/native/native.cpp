#include "runtime/native/native.h"

#include "runtime/jit/cpu.h"
#include "runtime/jit/mapped_code.h"
#include "runtime/native/runner.h"

namespace kera {
namespace {

class NativeExecutable : public Executable {
 public:
  NativeExecutable(Module& module, GeneratedCode generated)
      : positions_(module.positions),
        generated_(std::move(generated)),
        mapped_(generated_.code.image),
        runner_(generated_.code, generated_.code.result_types_in(module.graph.types),
                [this](int64_t site) { return trace(site); }) {}

  Outcome call(const Invocation& invocation, Host& host) override {
    return runner_.call(mapped_.entry<Runner::Function>(), invocation, host);
  }

 private:
  std::vector<Position> trace(int64_t at) const {
    std::vector<Position> trace;
    for (; at != Site::kNone; at = generated_.sites[at].caller) {
      const Site& site = generated_.sites[at];
      if (auto position = positions_.find(site.function, site.region, site.node)) {
        trace.push_back(std::move(*position));
      }
    }
    return trace;
  }

  const Positions& positions_;
  GeneratedCode generated_;
  jit::MappedCode mapped_;
  Runner runner_;
};

}  // namespace

std::unique_ptr<Executable> compile_native(Module& module, BuiltinLibrary& builtins,
                                           const Invocation& invocation,
                                           const CompileOptions& options, x86::Isa isa) {
  const NativeSettings settings = native_settings(options, jit::host_processor(isa));
  return std::make_unique<NativeExecutable>(
      module, generate_code(module, builtins, invocation, settings, options.print_after));
}

}  // namespace kera
