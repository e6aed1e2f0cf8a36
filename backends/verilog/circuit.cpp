#include "verilog/circuit.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/float_mode.h"
#include "graph/effects.h"
#include "ir/facts.h"
#include "verilog/machine/calls.h"
#include "verilog/machine/expand.h"
#include "verilog/machine/stages.h"
#include "verilog/source_names.h"

namespace kera::verilog {
namespace {

/// The trips are also the most elements on one port.
constexpr Unrolling kUnasked{64, 1500};
constexpr Unrolling kForAnInterval{1024, 50'000};
/// The share of a clock that logic is first cut to, which leaves a margin for the model's error.
constexpr double kFirstShare = 0.85;
constexpr int kMostAttempts = 4;
/// Beyond this a pipeline fits few devices, so it shares its units unless an interval is asked for.
constexpr int64_t kMostUnaskedCells = 30'000;
constexpr int64_t kCellsPerSharedClock = 4000;

PassSet circuit_passes(bool fixes_integers) {
  PassSet passes = PassSet::of_level(2);
  for (const Pass pass : {Pass::Threads, Pass::Vectorise, Pass::DoubleBuffer})
    passes.set(pass, false);
  passes.set(Pass::SpecialiseIntegers, fixes_integers);
  return passes;
}

std::string at_place(const Describe& describe, int64_t origin) {
  const std::string place = describe(origin).place;
  return place.empty() ? place : " at " + place;
}

/// The remainder of floats is a unit here, where other targets run a loop of Kera.
class CircuitBuiltins final : public BuiltinLibrary {
 public:
  explicit CircuitBuiltins(BuiltinLibrary& usual) : usual_(usual) {}
  RegionId find(std::string_view file, std::string_view function) override {
    return file == "fmod" ? RegionId() : usual_.find(file, function);
  }

 private:
  BuiltinLibrary& usual_;
};

class Maker {
 public:
  Maker(Module& module, BuiltinLibrary& builtins, const Export& entry, const Invocation& invocation,
        const Request& request)
      : module_(module),
        builtins_(builtins),
        entry_(entry),
        signature_(module.graph[invocation.function].signature.value()),
        invocation_(invocation),
        request_(request),
        family_(family_named(request.family)),
        megahertz_(request.megahertz > 0 ? request.megahertz : family_.default_clock) {}

  Circuit run(bool fixes_integers = false) {
    try {
      require_numbers();
      lowered_ = lower_to_loops(
          module_, builtins_, invocation_,
          {.passes = circuit_passes(fixes_integers), .updates_in_place = true}, request_.observe);
      describe_ = describer(module_.positions, lowered_.sites, request_.sources);
      return choose();
    } catch (const Refusal& refusal) {
      if (refusal.is_about_sizes && may_fix_integers() && !fixes_integers) return run(true);
      throw UserError(ExitStatus::TargetUnavailable,
                      fmt::format("`{}` cannot be a circuit: {}{}", entry_.name, refusal.reason,
                                  describe_ ? at_place(describe_, refusal.origin) : ""));
    }
  }

 private:
  bool may_fix_integers() const {
    return request_.may_fix_integers &&
           std::ranges::none_of(signature_.parameters, [&](const Parameter& parameter) {
             return parameter.passing == Passing::Mutable &&
                    parameter.type == module_.graph.types.scalar(ScalarKind::I64);
           });
  }

  void require_numbers() const {
    if (signature_.effects != 0) {
      throw Refusal{fmt::format(
          "it `uses {}` at {}:{}, and a circuit has no effects; choose a pure "
          "function with --entry",
          effect_names(signature_.effects).front(), entry_.position.file, entry_.position.line)};
    }
    const auto is_text = [&](TypeId type) {
      return module_.graph.types.contains(type, TypeKind::Str);
    };
    if (is_text(signature_.result) ||
        std::ranges::any_of(signature_.parameters, is_text, &Parameter::type)) {
      throw Refusal{"a `str` cannot pass through a port"};
    }
  }

  Interface interface_of(const ir::Program& program, int64_t most_on_a_port) const {
    const ir::Function& entry = program.functions[0];
    std::vector<Shape> shapes;
    const auto* next = entry.body.yields.begin();
    for (const Leaf& leaf : module_.graph.types.leaves(lowered_.result_types[0])) {
      Shape& shape = shapes.emplace_back();
      for (++next; shape.size() < leaf.rank; ++next) {
        const std::optional<int64_t> extent = ir::constant_of(entry, *next);
        if (!extent)
          throw Refusal{"the size of its result depends on an argument", ir::kNoOrigin, true};
        shape.push_back(std::max<int64_t>(*extent, 0));
      }
    }
    return make_interface(module_.graph.types, signature_, entry_, invocation_, lowered_, shapes,
                          most_on_a_port);
  }

  /// Nothing if it cannot be one; `obstacle_` then says why.
  std::optional<Circuit> as_pipeline(Unrolling limits) {
    Lowered unrolled = lowered_;
    try {
      unrolled.program = unroll_wholly(lowered_.program, limits);
    } catch (const Refusal& refusal) {
      obstacle_ = fmt::format("the loop{} {}", at_place(describe_, refusal.origin), refusal.reason);
      return std::nullopt;
    }
    if (Calls(unrolled.program).is_too_large()) {
      obstacle_ = "it calls too many functions to give each call its own logic";
      return std::nullopt;
    }
    const Interface interface = interface_of(unrolled.program, limits.most_trips);
    const auto stream = std::ranges::find(interface.channels, true, &Channel::is_stream);
    if (stream == interface.channels.end()) return affordable(unrolled, interface);
    obstacle_ = fmt::format("`{}` has more than {} elements", stream->name, limits.most_trips);
    return std::nullopt;
  }

  Circuit affordable(const Lowered& unrolled, const Interface& interface) {
    Circuit whole = fastest(unrolled, interface, true);
    const int64_t cells = whole.design.count_cells();
    if (request_.interval > 0 || cells <= kMostUnaskedCells) return whole;
    interval_ = static_cast<int>(cells / kCellsPerSharedClock);
    Circuit shared = fastest(unrolled, interface, true);
    if (2 * shared.design.count_cells() > cells) return whole;
    if (shared.limit.empty()) {
      shared.limit =
          "it shares its units, as it would be very large; --interval 1 gives each operation its "
          "own";
    }
    return shared;
  }

  Circuit choose() {
    if (std::optional<Circuit> pipeline = as_pipeline(kUnasked))
      return checked(std::move(*pipeline));
    Lowered expanded = lowered_;
    expanded.program = expand(lowered_.program);
    Circuit machine = fastest(expanded, interface_of(expanded.program, kUnasked.most_trips), false);
    if (!meets_interval(machine)) {
      if (auto pipeline = as_pipeline(kForAnInterval)) return checked(std::move(*pipeline));
      if (machine.latency) machine.limit = obstacle_;
    }
    return checked(std::move(machine));
  }

  bool meets_interval(const Circuit& circuit) const {
    return request_.interval == 0 || circuit.interval.value_or(INT64_MAX) <= request_.interval;
  }

  Circuit checked(Circuit circuit) const {
    const auto reject = [&](const std::string& why) {
      throw UserError(ExitStatus::Rejected, fmt::format("`{}` cannot {}", entry_.name, why));
    };
    if (!meets_interval(circuit)) {
      reject(fmt::format(
          "take a sample every {} at {} MHz on {}: {}{}",
          request_.interval == 1 ? "clock" : fmt::format("{} clocks", request_.interval),
          megahertz_, family_.name, circuit.limit,
          circuit.interval ? fmt::format("; it can with --interval {}", *circuit.interval) : ""));
    }
    if (request_.megahertz == 0) return circuit;
    const Estimate figures = estimate(circuit.design, family_);
    if (figures.megahertz() < megahertz_) {
      reject(fmt::format(
          "run at {} MHz on {}: its estimate is {:.0f} MHz, since it cannot cut the path {}",
          megahertz_, family_.name, figures.megahertz(), path_text(describe_, figures.path)));
    }
    return circuit;
  }

  /// The scheduler does not see what choosing among a unit's users takes, so it may have to cut
  /// finer.
  Circuit fastest(const Lowered& lowered, const Interface& interface, bool is_pipeline) const {
    const double period = 1000 / megahertz_;
    const double overhead = family_.lag(Lag::Registers);
    Pace pace{&family_, std::max(period * kFirstShare - overhead, family_.lag(Lag::Lut))};
    const bool would_share = !is_pipeline || interval_ > 1;
    bool shares = would_share;
    Circuit best = build(lowered, interface, is_pipeline, shares, pace);
    // Rather use the whole clock, and then share no unit, than miss the interval.
    const Pace bold{&family_, std::max(period - overhead, pace.budget)};
    for (const bool may_share : {true, false}) {
      for (const Pace& other : {pace, bold}) {
        const bool is_new = may_share ? other.budget != pace.budget : would_share;
        if (!is_pipeline || best.limit.empty() || !is_new) continue;
        Circuit tried = build(lowered, interface, true, would_share && may_share, other);
        if (tried.interval >= best.interval) continue;
        best = std::move(tried);
        shares = would_share && may_share;
      }
    }
    if (request_.megahertz == 0) return best;
    double time = estimate(best.design, family_).nanoseconds;
    for (int attempt = 1; attempt < kMostAttempts && time > period; ++attempt) {
      pace.budget *= std::clamp(period / time, 0.6, 0.9);
      Circuit finer = build(lowered, interface, is_pipeline, shares, pace);
      const double own = estimate(finer.design, family_).nanoseconds;
      if (own >= time) continue;
      time = own;
      best = std::move(finer);
    }
    return best;
  }

  Circuit build(const Lowered& lowered, const Interface& interface, bool is_pipeline,
                bool shares_units, Pace pace) const {
    Machine machine = make_machine(lowered, interface, describe_, pace, is_pipeline, shares_units);
    Circuit circuit{
        .interface = machine.interface,
        .tables = {{}, lowered.inputs, lowered.result_types, lowered.sites, lowered.strings},
        .describe = describe_,
        .family = &family_,
        .megahertz = megahertz_,
        .is_pipeline = is_pipeline};
    for (Kernel& kernel : machine.kernels) {
      const std::vector<uint32_t> feedback =
          schedule(kernel, machine, pace, is_pipeline ? interval_ : 1);
      if (kernel.role == Kernel::Role::Loop && kernel.origin != ir::kNoOrigin) {
        circuit.loops.push_back({kernel.origin, kernel.schedule.interval, kernel.schedule.depth});
      }
      if (is_pipeline && !feedback.empty()) circuit.limit = feedback_text(kernel, feedback);
    }
    const Cycles cycles = count_cycles(machine);
    circuit.interval = is_pipeline ? machine.kernels[0].schedule.interval : cycles.count;
    if (cycles.count) circuit.latency = *cycles.count - 1;
    if (!is_pipeline) {
      circuit.limit =
          cycles.count ? obstacle_
                       : fmt::format("the loop or branch{} takes a time that depends on the data",
                                     at_place(describe_, cycles.origin));
    }
    circuit.design = assemble(machine, pace);
    return circuit;
  }

  std::string feedback_text(const Kernel& kernel, std::vector<uint32_t> cells) const {
    const auto is_state = [&](uint32_t k) {
      return kernel.netlist.cells[k].kind == CellKind::Variable;
    };
    std::ranges::rotate(cells, std::ranges::find_if(cells, is_state));
    cells.push_back(cells[0]);
    std::vector<Estimate::Hop> path;
    for (const uint32_t k : cells) {
      const Cell& cell = kernel.netlist.cells[k];
      if (is_state(k)) {
        path.push_back({fmt::format("`{}`", cell.name.substr(0, cell.name.rfind("_state")))});
      } else if (cell.origin != ir::kNoOrigin) {
        path.push_back({cell.name, cell.origin});
      }
    }
    return fmt::format("the feedback path {} takes {} clocks", path_text(describe_, path),
                       kernel.schedule.interval);
  }

  Module& module_;
  CircuitBuiltins builtins_;
  const Export& entry_;
  const Signature& signature_;
  const Invocation& invocation_;
  const Request& request_;
  const Family& family_;
  double megahertz_;
  /// What a pipeline is scheduled for; zero for the shortest.
  int interval_ = request_.interval;
  Lowered lowered_;
  Describe describe_;
  std::string obstacle_;
};

}  // namespace

Circuit make_circuit(Module& module, BuiltinLibrary& builtins, const Export& entry,
                     const Invocation& invocation, const Request& request) {
  const DefaultFloatMode float_mode;
  return Maker(module, builtins, entry, invocation, request).run();
}

std::string path_text(const Describe& describe, const std::vector<Estimate::Hop>& path) {
  std::string text;
  std::string previous;
  for (const Estimate::Hop& hop : path) {
    const std::string place = describe(hop.origin).place;
    const std::string step = place.empty() ? hop.name : fmt::format("{} ({})", hop.name, place);
    if (step.empty() || (step == previous && &hop != &path.back())) continue;
    text += (text.empty() ? "" : " -> ") + step;
    previous = step;
  }
  return text;
}

}  // namespace kera::verilog
