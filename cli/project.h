// Finding the sources of a project.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace kera::cli {

/// Each file as it is, and for each folder the .kera files below it, sorted and with hidden ones
/// left out. Throws UserError for a folder that has none.
std::vector<std::string> source_files(std::span<const std::string> paths);

}  // namespace kera::cli
