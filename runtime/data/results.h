// What a user sees of a finished call: its results as text and as JSON, and the paths for them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/execution.h"
#include "graph/module.h"

namespace kera {

struct Result {
  /// The name of a &mut parameter; empty for what was returned.
  std::string name;
  Value value;
};

/// The members of a returned tuple (or the one value returned), then the &mut parameters.
/// `values` is `Outcome::results`, so a trap gives none.
std::vector<Result> flatten_results(const Module& module, const Export& entry,
                                    std::vector<Value> values);

/// A line for each result, with its line end; a &mut parameter's starts with "name = ".
std::string results_as_text(const TypeTable& types, std::span<const Result> results);
/// A JSON array on one line, with an item for each result. Infinities and NaN are strings.
std::string results_as_json(const TypeTable& types, std::span<const Result> results);

/// To call before a run: throws UserError (BadInput) unless `paths` is empty or has one path for
/// each result, in a format that can hold it. With `samples`, what is returned gains that axis.
void check_output_paths(Module& module, const Export& entry, const Invocation& invocation,
                        std::span<const std::string> paths,
                        std::optional<int64_t> samples = std::nullopt);

}  // namespace kera
