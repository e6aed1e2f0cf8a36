// The .keg file: a module's canonical graph, stored so that a reader need trust none of it.
// spec/keg.md gives the bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "graph/module.h"

namespace kera {

/// A record of what one compiler build made of the graph. Nothing that runs is derived from it.
struct OptimisedGraph {
  std::string compiler_build;
  std::string bytes;
  bool operator==(const OptimisedGraph&) const = default;
};

struct Keg {
  Module module;
  std::optional<OptimisedGraph> optimised;
};

/// Whether `bytes` begin with the magic number.
bool is_keg(std::string_view bytes);

/// Stores what the exports reach. The bytes depend on the module's structure alone.
std::string write_keg(const Module& module, const std::optional<OptimisedGraph>& optimised = {});

/// Checks every hash and validates the graph. Throws UserError (BadInput), with a message that
/// begins with `name`, the file as the user knows it.
Keg read_keg(std::string_view bytes, std::string_view name);

}  // namespace kera
