// The cases that an execution test states in its comments. docs/testing.md gives the format.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/data/arguments.h"

namespace kera::testing {

struct Case {
  /// Of the `// run:`.
  int line = 0;
  std::string entry;
  ArgumentWords words;
  /// Both have a line feed after each line.
  std::optional<std::string> printed;
  std::optional<std::string> results;
  /// A part of the message.
  std::optional<std::string> trap;
  std::optional<std::string> digest;
  /// False for an `// explain:`, which is compiled without arguments and not run.
  bool runs = true;
  /// Of "kernels", "copies" and "checks", as `kera explain` counts them at the default level.
  std::map<std::string, size_t> counts;
};

/// Throws std::invalid_argument for an expectation without a `// run:`, and for a word that looks
/// like a misspelt expectation.
std::vector<Case> read_cases(std::string_view text);

}  // namespace kera::testing
