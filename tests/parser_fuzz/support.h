// What the readers share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "runtime/descriptor.h"

namespace kera::fuzz {

/// False if `action` refuses its input as a user's mistake.
template <typename Action>
bool accepts(const Action& action) {
  try {
    action();
    return true;
  } catch (const UserError& error) {
    KERA_CHECK(error.status() != ExitStatus::Bug && *error.what() != '\0', "an unclean refusal");
    return false;
  }
}

/// The contents of the project's files below `folder` whose names end so, in order of path.
std::vector<std::string> project_files(const std::string& folder, std::string_view ending);

/// A file in memory, open at its start.
Descriptor memory_file(std::string_view contents = {});
std::string path_of(const Descriptor& file);

/// An empty folder, which lasts as long as the process.
const std::string& scratch_folder();

}  // namespace kera::fuzz
