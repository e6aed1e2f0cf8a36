// The standard library's source, which is built into the binary. Defined by cmake/stdlib.cmake.
#pragma once

#include <span>
#include <string_view>

namespace kera {

struct StdlibFile {
  /// Below stdlib/: "nn.kera", "builtin/exp.kera".
  std::string_view path;
  std::string_view text;
};

/// Sorted by path.
std::span<const StdlibFile> embedded_stdlib();

/// Empty, unless this is a build with KERA_STDLIB_FROM_SOURCE, which reads `std` from that folder.
std::string_view stdlib_override_folder();

}  // namespace kera
