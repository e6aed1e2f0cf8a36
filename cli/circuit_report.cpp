// A circuit's figures, as text and as JSON.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/circuit.h"

namespace kera::cli {
namespace {

using verilog::Resources;

struct ResourceName {
  std::string_view label;
  std::string_view member;
  int64_t Resources::* count;
};
constexpr auto kResources = std::to_array<ResourceName>({
    {"LUTs", "luts", &Resources::luts},
    {"flip-flops", "flip_flops", &Resources::flip_flops},
    {"shift registers", "shift_registers", &Resources::shift_registers},
    {"DSPs", "dsps", &Resources::dsps},
    {"block RAMs", "block_rams", &Resources::block_rams},
});

std::string line(std::string_view label, std::string_view text) {
  return fmt::format("{:<17}{}\n", label, text);
}

std::string clocks(std::optional<int64_t> count) {
  return count ? fmt::format("{} clock{}", *count, *count == 1 ? "" : "s") : "data-dependent";
}

/// One line for each place, as a call of `sin` alone has dozens of loops.
std::string loop_lines(const verilog::Circuit& circuit) {
  struct Place {
    std::string name;
    int64_t loops = 0;
    int64_t interval = 0;
    int64_t depth = 0;
  };
  std::vector<Place> places;
  for (const verilog::LoopFigures& loop : circuit.loops) {
    const std::string name = circuit.describe(loop.origin).place;
    auto place = std::ranges::find(places, name, &Place::name);
    if (place == places.end()) place = places.insert(place, {name});
    ++place->loops;
    place->interval = std::max<int64_t>(place->interval, loop.interval);
    place->depth = std::max<int64_t>(place->depth, loop.depth);
  }
  std::string text;
  for (const Place& place : places) {
    const std::string several =
        place.loops > 1 ? fmt::format("{} loops, at most ", place.loops) : "";
    text += line("loop", fmt::format("{}: {}interval {}, depth {}", place.name, several,
                                     place.interval, place.depth));
  }
  return text;
}

JsonObject as_json(const Resources& resources) {
  JsonObject object;
  for (const ResourceName& name : kResources) object.add(name.member, resources.*name.count);
  return object;
}

template <size_t size>
Json as_json(const std::array<std::string_view, size>& names,
             const std::array<double, size>& counts) {
  JsonObject object;
  for (size_t k = 0; k < size; ++k) object.add(names[k], counts[k]);
  return object;
}

}  // namespace

std::string CircuitReport::text() const {
  const verilog::Estimate figures = estimate(circuit.design, *circuit.family);
  std::string text =
      line("module", fmt::format("{}, a {} for {} at {} MHz", circuit.interface.module,
                                 circuit.is_pipeline ? "pipeline" : "state machine",
                                 circuit.family->name, circuit.megahertz));
  for (const std::string& value : circuit.interface.built_in) text += line("built in", value);
  text += line("latency", clocks(circuit.latency)) + line("interval", clocks(circuit.interval));
  if (!circuit.limit.empty()) text += line("because", circuit.limit);
  text += loop_lines(circuit);
  if (simulated) {
    text +=
        line("simulated",
             fmt::format(
                 "{}: latency {}{}", clocks(simulated->total), simulated->latency,
                 simulated->interval > 0 ? fmt::format(", interval {}", simulated->interval) : ""));
  }
  const auto row = [&](std::string_view label, const auto& estimated, const auto& found) {
    text += line(label, synthesis ? fmt::format("{:>9}{:>13}", estimated, found)
                                  : fmt::format("{:>9}", estimated));
  };
  row("", "estimated", "synthesised");
  for (const ResourceName& name : kResources) {
    if (name.count == &Resources::shift_registers && !circuit.family->has_shift_registers) continue;
    row(name.label, figures.resources.*name.count,
        synthesis ? synthesis->resources.*name.count : 0);
  }
  const bool is_routed = synthesis && synthesis->megahertz;
  row("clock in MHz", fmt::format("{:.1f}", figures.megahertz()),
      is_routed ? fmt::format("{:.1f}", *synthesis->megahertz) : "-");
  if (synthesis && !is_routed) text += line("not routed", synthesis->why_unrouted);
  return text + line("critical path", path_text(circuit.describe, figures.path));
}

Json CircuitReport::json() const {
  const verilog::Estimate figures = estimate(circuit.design, *circuit.family);
  std::vector<Json> ports;
  for (const verilog::Port& port : circuit.interface.ports) {
    ports.push_back(JsonObject()
                        .add("name", port.name)
                        .add("direction", port.is_input ? "input" : "output")
                        .add("width", port.width));
  }
  std::vector<Json> loops;
  for (const verilog::LoopFigures& loop : circuit.loops) {
    loops.push_back(JsonObject()
                        .add("place", circuit.describe(loop.origin).place)
                        .add("interval", loop.interval)
                        .add("depth", loop.depth));
  }
  std::vector<Json> path;
  for (const verilog::Estimate::Hop& hop : figures.path) {
    path.push_back(
        JsonObject().add("signal", hop.name).add("place", circuit.describe(hop.origin).place));
  }
  const std::vector<std::string>& built_in = circuit.interface.built_in;
  JsonObject document;
  document.add("module", circuit.interface.module)
      .add("form", circuit.is_pipeline ? "pipeline" : "state machine")
      .add("fpga", circuit.family->name)
      .add("clock_mhz", circuit.megahertz)
      .add("latency", or_null(circuit.latency))
      .add("interval", or_null(circuit.interval))
      .add("because", circuit.limit)
      .add("built_in", std::vector<Json>(built_in.begin(), built_in.end()))
      .add("ports", ports)
      .add("loops", loops)
      .add("estimated", as_json(figures.resources)
                            .add("clock_mhz", figures.megahertz())
                            .add("critical_path", path)
                            .add("area_terms", as_json(verilog::kBulkNames, figures.bulks))
                            .add("delay_terms", as_json(verilog::kLagNames, figures.lags)));
  if (synthesis) {
    JsonObject found = as_json(synthesis->resources);
    found.add("clock_mhz", or_null(synthesis->megahertz));
    if (!synthesis->megahertz) found.add("not_routed", synthesis->why_unrouted);
    document.add("synthesised", found);
  }
  if (simulated) {
    document.add(
        "simulated",
        JsonObject()
            .add("clocks", simulated->total)
            .add("latency", simulated->latency)
            .add("interval", simulated->interval > 0 ? Json(simulated->interval) : Json()));
  }
  return document;
}

}  // namespace kera::cli
