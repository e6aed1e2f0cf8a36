// Infers the type and extents of every node of one function, starting from its signature.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/validation/form.h"

namespace kera::validation {

/// What has been established so far, callees before their callers.
struct Progress {
  explicit Progress(const Graph& source) : graph(source), types(source.types), budget(source) {}

  const Graph& graph;
  /// A copy, with the same ids, to which inference adds.
  TypeTable types;
  Budget budget;
  Forms forms;
  std::unordered_set<const Node*> scanned_constants;
  /// For each function, the type parameters that end up in the elements of a tensor.
  std::unordered_map<RegionId, std::vector<bool>> stored_parameters;
};

/// The forms of the function and of all its regions are known, and its callees have been checked.
void check_function(Progress& progress, RegionId function);

}  // namespace kera::validation
