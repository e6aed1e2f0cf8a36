// What `kera` says of its own command line: to people, and to shells.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.h"

namespace kera::cli {

/// The end of `kera COMMAND --help`.
std::string examples_of(const Command& command);

struct OptionHelp {
  /// With its dashes.
  std::string name;
  /// What stands for its value in the help, such as "PATH". Empty for a flag.
  std::string value;
  std::string description;
};

/// From the definition that parses them.
std::vector<OptionHelp> options_of(const Command& command);

/// The files of cli/shells.
std::string_view bash_script();
std::string_view zsh_script();
std::string_view fish_script();

}  // namespace kera::cli
