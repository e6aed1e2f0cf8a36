#include "runtime/wasm/runner.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "base/float_mode.h"
#include "runtime/cache/tool_output.h"
#include "runtime/jit/cpu.h"
#include "runtime/wasm/binaryen.h"
#include "runtime/wasm/node.h"
#include "runtime/wasm/scripts.h"

namespace kera::wasm {
namespace {

using Word = Node::Word;

Word place(Node& node, const void* from, size_t bytes) {
  const Word address = node.allocate(bytes).address;
  node.write(address, from, bytes);
  return address;
}

/// A worker cannot use the engine that was asked, so asking on every run would start two.
bool engine_fuses() {
  if (!cache::keeps_tool_outputs()) return borrow_node()->fuses();
  const std::optional<Processor> host = jit::best_host_processor();
  const cache::ToolOutput answer(cache::identity_of_tool("node") + (host ? identity_of(*host) : ""),
                                 server_script());
  if (const std::optional<std::string> known = answer.load()) return known == "yes";
  const bool fuses = borrow_node()->fuses();
  answer.store(fuses ? "yes" : "no");
  return fuses;
}

class NodeRunner final : public Executable {
 public:
  NodeRunner(CallWords words, Variant variant) : words_(std::move(words)), variant_(variant) {}

  Outcome call(const Invocation& invocation, Host& host) override {
    const DefaultFloatMode float_mode;
    const NativeCode& code = words_.code();
    const Borrowed<Node> node = borrow_node();
    if (variant_ == Variant::Fused && !node->fuses()) {
      throw UserError(
          ExitStatus::TargetUnavailable,
          "this Node.js does not fuse, though the cache says so; run `kera cache clear`");
    }
    const Word context = node->load(
        {reinterpret_cast<const char*>(code.image.bytes.data()), code.image.bytes.size()});
    const std::vector<Word> inputs = words_.inputs(invocation, [&](const Array& tensor) {
      return place(*node, tensor.data(), tensor.size_in_bytes());
    });
    const Word outputs = node->allocate(words_.output_count() * sizeof(Word)).address;
    const auto print = [&](int64_t site, Word words) { words_.perform(site, words, host, *node); };
    const Node::Ending ending =
        node->call({{context, place(*node, inputs.data(), inputs.size() * sizeof(Word)), outputs},
                    code.stack_bytes,
                    code.memory_limit,
                    print});
    milliseconds_ = ending.milliseconds;

    Outcome outcome{.peak_bytes = ending.peak_bytes, .allocations = ending.allocations};
    if (ending.trap) {
      const auto [site, a, b, c] = *ending.trap;
      outcome.trap = words_.trap(site, {a, b, c});
    } else {
      outcome.results = words_.results(outputs, *node);
    }
    return outcome;
  }

  std::optional<double> last_call_milliseconds() const override { return milliseconds_; }

 private:
  CallWords words_;
  Variant variant_;
  std::optional<double> milliseconds_;
};

class WasmPlatform final : public Platform {
 public:
  WasmPlatform(Variant variant, int level) : variant_(variant), level_(level) {}

  ir::TargetInfo target_info() const override { return wasm::target_info(variant_); }

  std::string identity() const override {
    return fmt::format("wasm {}, Binaryen {} at level {}", name_of(variant_), binaryen_version(),
                       level_);
  }

  GeneratedCode generate(Module& module, BuiltinLibrary& builtins, const Invocation& invocation,
                         const ir::KernelOptions& options,
                         const std::vector<std::string>& print_after) const override {
    const auto back_end = [this](const ir::Program& program, const machine::Options& wanted) {
      const std::string bytes = optimise(compile({&program, 1}, variant_), variant_, level_);
      return machine::Image{.bytes = {bytes.begin(), bytes.end()},
                            .listing = wanted.listing ? disassemble(bytes) : ""};
    };
    ir::KernelOptions on_one_thread = options;
    on_one_thread.threads = 1;
    return generate_kernels(module, builtins, invocation, on_one_thread, print_after, back_end);
  }

  std::unique_ptr<Executable> load(CallWords words) const override {
    return std::make_unique<NodeRunner>(std::move(words), variant_);
  }

 private:
  Variant variant_;
  int level_;
};

}  // namespace

std::optional<std::string> obstacle() {
  const std::optional<std::string> no_engine = node_obstacle();
  return no_engine ? no_engine : binaryen_obstacle();
}

std::shared_ptr<const Platform> platform_for(const CompileOptions& options) {
  const bool fuses = may_fuse(options) && engine_fuses();
  return std::make_shared<WasmPlatform>(fuses ? Variant::Fused : Variant::Strict, options.level);
}

}  // namespace kera::wasm
