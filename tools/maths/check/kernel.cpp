#include "kernel.h"

#include <fmt/core.h>

#include <bit>
#include <stdexcept>

#include "runtime/driver/program.h"

namespace kera::maths {
namespace {

std::string source_of(const Formula& formula, ScalarKind kind) {
  const std::string vector = fmt::format("{}[N]", name_of(kind));
  return fmt::format("{0}\npub fn run<N>(xs: {1}, ys: {1}) -> {2} {{\n{3}\n}}\n", formula.imports,
                     vector, formula.result.empty() ? vector : formula.result, formula.body);
}

}  // namespace

struct Kernel::State {
  explicit State(std::string source) : program("formula.kera", std::move(source)) {}

  Program program;
  Invocation invocation;
  std::unique_ptr<Executable> executable;
};

Kernel::Kernel(const Formula& formula, ScalarKind kind, size_t length,
               const CompileOptions& options)
    : state_(std::make_unique<State>(source_of(formula, kind))) {
  Program& program = state_->program;
  if (program.is_rejected()) {
    throw std::runtime_error(render(program.sources(), program.diagnostics().all().front()));
  }
  Invocation& invocation = state_->invocation;
  invocation.function = program.entry("run").function;
  invocation.sizes = {static_cast<int64_t>(length)};
  TypeTable& types = program.module().graph.types;
  for (int i = 0; i < 2; ++i) {
    Value& argument = invocation.arguments.emplace_back();
    argument.type = types.erased_tensor(types.scalar(kind), 1);
    argument.leaves.emplace_back(kind, invocation.sizes);
  }
  state_->executable = compile(program.module(), program.builtins(), invocation, options);
}

Kernel Kernel::of_formula(Formula formula, ScalarKind kind, size_t length,
                          const CompileOptions& options) {
  formula.body =
      fmt::format("[{{ let x = xs[i]; let y = ys[i]; {} }} for i in 0..N]", formula.body);
  return {formula, kind, length, options};
}

Kernel::Kernel(Kernel&&) noexcept = default;
Kernel& Kernel::operator=(Kernel&&) noexcept = default;
Kernel::~Kernel() = default;

Array& Kernel::argument(size_t index) { return state_->invocation.arguments[index].leaves[0]; }

std::vector<Array> Kernel::call() {
  CapturingHost host;
  Outcome outcome = state_->executable->call(state_->invocation, host);
  if (outcome.trap) {
    throw std::runtime_error("trapped: " + outcome.trap->message);
  }
  return std::move(outcome.results[0].leaves);
}

double get_float(const Array& array, size_t index) {
  const Bits bits = array.get(static_cast<int64_t>(index));
  return array.kind() == ScalarKind::F32 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                         : std::bit_cast<double>(bits);
}

void set_float(Array& array, size_t index, double value) {
  const Bits bits = array.kind() == ScalarKind::F32
                        ? std::bit_cast<uint32_t>(static_cast<float>(value))
                        : std::bit_cast<uint64_t>(value);
  array.set(static_cast<int64_t>(index), bits);
}

}  // namespace kera::maths
