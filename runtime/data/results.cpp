#include "runtime/data/results.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <set>
#include <utility>

#include "base/files.h"
#include "graph/format.h"
#include "runtime/data/formats.h"
#include "runtime/data/input_error.h"
#include "runtime/data/text.h"

namespace kera {
namespace {

using namespace data;

/// The results that a returned value of this type makes.
std::vector<TypeId> returned_types(const TypeTable& types, TypeId type) {
  return types[type].kind == TypeKind::Tuple ? types[type].members : std::vector{type};
}

void check_path_count(size_t results, size_t paths) {
  if (paths == 0 || paths == results) return;
  bad_input("there must be one --out for each result: {}, but {}", counted(results, "result"),
            counted(paths, "path"));
}

}  // namespace

std::vector<Result> flatten_results(const Module& module, const Export& entry,
                                    std::vector<Value> values) {
  std::vector<Result> results;
  if (values.empty()) return results;
  const TypeTable& types = module.graph.types;
  auto leaf = std::make_move_iterator(values[0].leaves.begin());
  for (const TypeId type : returned_types(types, values[0].type)) {
    const auto end = leaf + std::ssize(types.leaves(type));
    results.push_back({"", {type, {std::exchange(leaf, end), end}}});
  }
  const std::vector<Parameter>& parameters =
      module.graph[entry.function].signature.value().parameters;
  size_t next = 1;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].passing != Passing::Mutable) continue;
    results.push_back({entry.parameter_names[i], std::move(values.at(next++))});
  }
  return results;
}

std::string results_as_text(const TypeTable& types, std::span<const Result> results) {
  std::string text;
  for (const Result& result : results) {
    if (!result.name.empty()) text += result.name + " = ";
    text += format_value(types, result.value) + "\n";
  }
  return text;
}

std::string results_as_json(const TypeTable& types, std::span<const Result> results) {
  std::string items;
  for (const Result& result : results) {
    items += (items.empty() ? "" : ", ") + format_json(types, result.value);
  }
  return "[" + items + "]";
}

void check_output_paths(Module& module, const Export& entry, const Invocation& invocation,
                        std::span<const std::string> paths, std::optional<int64_t> samples) {
  TypeTable& types = module.graph.types;
  const Signature& signature = module.graph[entry.function].signature.value();
  std::vector<TypeId> results = returned_types(types, signature.result);
  for (TypeId& type : results) {
    if (samples) type = types.tensor(type, {Polynomial::constant(*samples)});
  }
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.passing == Passing::Mutable) results.push_back(parameter.type);
  }
  check_path_count(results.size(), paths.size());
  namespace fs = std::filesystem;
  std::set<fs::path> destinations;
  for (size_t i = 0; i < paths.size(); ++i) {
    const TypeId type = types.substitute(results[i], invocation.type_arguments);
    in_context("--out " + paths[i], [&] { check_file_type(types, type, paths[i]); });
    std::error_code ignored;
    const fs::path resolved = fs::weakly_canonical(fs::absolute(paths[i], ignored), ignored);
    if (!destinations.insert(resolved.empty() ? fs::path(paths[i]) : resolved).second) {
      bad_input("--out {} is given twice", paths[i]);
    }
    // Better to learn now than after a long run. Opening a pipe would wait for its reader.
    if (!fs::is_other(paths[i], ignored)) const PendingFile trial(paths[i]);
  }
}

}  // namespace kera
