// Visits regions innermost first and callees first, and says where a rule was broken.
#include "graph/validate.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/validation/function.h"
#include "graph/walk.h"

namespace kera {
namespace {

using validation::Invalid;
using validation::require;

std::string describe(const Module& module, const Invalid& invalid) {
  if (!invalid.node) return invalid.what();
  std::string place;
  for (const auto& [site, position] : module.positions.entries()) {
    if (site.region != invalid.region || site.node != invalid.node) continue;
    place = fmt::format(" at {}:{}:{}", position.file, position.line, position.column);
    break;
  }
  return fmt::format("`{}`{}: {}", name_of(module.graph[invalid.node].op), place, invalid.what());
}

void check_exports(const Module& module) {
  for (size_t i = 0; i < module.exports.size(); ++i) {
    const Export& item = module.exports[i];
    require(validation::is_name(item.name), "an export's name is malformed");
    require(i == 0 || module.exports[i - 1].name < item.name,
            "the exports are not sorted by name, or repeat");
    const std::optional<Signature>& signature = module.graph[item.function].signature;
    require(signature.has_value(), "an export is not a function");
    const auto check_names = [](const std::vector<std::string>& names, size_t count) {
      require(names.size() == count && std::ranges::all_of(names, validation::is_name),
              "an export's parameter names do not fit its signature");
    };
    check_names(item.type_names, signature->type_parameters.size());
    check_names(item.size_names, signature->size_count);
    check_names(item.parameter_names, signature->parameters.size());
  }
}

void check_functions(const Graph& graph, std::span<const RegionId> functions) {
  validation::Progress progress(graph);
  struct Visitor {
    validation::Progress& progress;
    std::vector<bool> is_seen;

    bool is_done(NodeId id) const { return is_seen[id.index]; }
    bool is_done(RegionId id) const { return progress.forms.contains(id); }
    void finish(NodeId id) { is_seen[id.index] = true; }
    void finish(RegionId id) {
      progress.forms.emplace(id, check_form(progress.graph, id, progress.forms, progress.budget));
      if (progress.graph[id].signature) check_function(progress, id);
    }
  } visitor{progress, std::vector<bool>(graph.node_count())};

  for (const RegionId function : functions) {
    require(graph[function].signature.has_value(), "a root is not a function");
    walk_post_order(
        graph, function, [&](auto id) { return visitor.is_done(id); },
        [&](auto id) { visitor.finish(id); });
  }
}

template <typename Check>
std::optional<std::string> first_fault(const Module& module, const Check& check) {
  try {
    check();
    return std::nullopt;
  } catch (const Invalid& invalid) {
    return describe(module, invalid);
  }
}

}  // namespace

std::optional<std::string> validate(const Module& module, std::span<const RegionId> functions) {
  return first_fault(module, [&] { check_functions(module.graph, functions); });
}

std::optional<std::string> validate(const Module& module) {
  std::vector<RegionId> functions;
  for (const Export& item : module.exports) functions.push_back(item.function);
  for (const Export& item : module.tests) functions.push_back(item.function);
  return first_fault(module, [&] {
    check_exports(module);
    check_functions(module.graph, functions);
  });
}

}  // namespace kera
