// Which compiler this is. Defined by cmake/compiler_build.cmake.
#pragma once

#include <string_view>

namespace kera {

/// The version and a hash of the sources, so equal for builds that generate the same code.
std::string_view compiler_build();

}  // namespace kera
