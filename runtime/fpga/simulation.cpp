#include "runtime/fpga/simulation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "runtime/native/stage_watcher.h"

namespace kera::fpga {
namespace {

/// In clocks, as the time to build and that to run both grow with the circuit.
constexpr double kWorthOptimising = 100'000;
constexpr double kWorthOptimisingFully = 5'000'000;
/// In cells times clocks, of which a simulator gets through about a billion in a second.
constexpr double kBrief = 4e9;
constexpr int64_t kMostCellsBuiltBriefly = 20'000;
/// The clocks that a sample of unknown length is guessed to take, for each element.
constexpr double kGuessedClocks = 500;

[[noreturn]] void refuse_as_long() {
  throw UserError(ExitStatus::TargetUnavailable,
                  "its circuit would take long to simulate; name it with --target");
}

double guess_cycles(const verilog::Circuit& circuit, const Stream* stream) {
  const double samples = stream != nullptr ? static_cast<double>(stream->samples) : 1;
  if (circuit.latency && circuit.interval) {
    return static_cast<double>(*circuit.latency) +
           (samples - 1) * static_cast<double>(*circuit.interval);
  }
  double elements = 0;
  for (const verilog::Channel& channel : circuit.interface.channels) {
    elements += static_cast<double>(channel.count);
  }
  return samples * elements * kGuessedClocks;
}

/// A test block, or a part of a function that `crosscheck` runs alone, is no export.
Export entry_of(const Module& module, RegionId function) {
  const auto found = std::ranges::find(module.exports, function, &Export::function);
  Export entry = found != module.exports.end() ? *found : Export{"circuit", function};
  entry.parameter_names.resize(module.graph[function].signature.value().parameters.size(), "x");
  return entry;
}

std::unique_ptr<Executable> simulate(Module& module, BuiltinLibrary& builtins,
                                     const Invocation& invocation, StageWatcher watcher,
                                     bool is_brief) {
  return std::make_unique<Simulation>(
      module,
      verilog::make_circuit(module, builtins, entry_of(module, invocation.function), invocation,
                            {.may_fix_integers = true, .observe = std::ref(watcher)}),
      SimulationOptions{.is_brief = is_brief});
}

}  // namespace

Simulation::Simulation(const Module& module, verilog::Circuit circuit, SimulationOptions options)
    : module_(module),
      circuit_(std::move(circuit)),
      options_(std::move(options)),
      verilog_(print_verilog(circuit_)) {
  const int64_t cells = circuit_.design.count_cells();
  if (options_.is_brief && (cells > kMostCellsBuiltBriefly || circuit_.latency > most_cycles())) {
    refuse_as_long();
  }
  const bool is_netlist = !options_.netlist.empty();
  const double cycles = guess_cycles(circuit_, options_.stream);
  const int level = cycles > kWorthOptimisingFully ? 2 : cycles > kWorthOptimising ? 1 : 0;
  const ModelSource source{&circuit_.interface, is_netlist ? options_.netlist : verilog_};
  bytes_ = build_models({&source, 1}, {level, options_.has_waveform});
}

int64_t Simulation::most_cycles() const {
  if (!options_.is_brief) return INT64_MAX;
  // Clocking even an empty circuit takes as long as a few hundred cells.
  return static_cast<int64_t>(kBrief) / (circuit_.design.count_cells() + 500);
}

Outcome Simulation::call(const Invocation& invocation, Host& /*host*/) {
  if (!library_) library_.emplace(bytes_);
  const Stream* stream = options_.stream;
  const verilog::Feed feed{stream != nullptr ? stream->arguments : invocation.arguments,
                           stream != nullptr ? std::optional(stream->samples) : std::nullopt,
                           options_.waiting_percent, most_cycles()};
  const auto model = library_->open(0, circuit_.megahertz, waveform_.get());
  verilog::Driven driven = drive(*model, circuit_.interface, feed);
  model->finish();
  if (driven.ran_out) refuse_as_long();
  clocks_ = driven.clocks;
  return outcome_of(std::move(driven), circuit_, module_);
}

std::unique_ptr<Executable> compile(Module& module, BuiltinLibrary& builtins,
                                    const Invocation& invocation, const CompileOptions& options) {
  return simulate(module, builtins, invocation, StageWatcher(options.print_after), false);
}

std::unique_ptr<Executable> compile_briefly(Module& module, BuiltinLibrary& builtins,
                                            const Invocation& invocation) {
  return simulate(module, builtins, invocation, StageWatcher({}), true);
}

}  // namespace kera::fpga
