// Reads a module of PTX text.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "ptxsim/program.h"

namespace kera::ptxsim {

/// A `.global` or `.const` variable. The bytes after `initial` are zero.
struct GlobalVariable {
  std::string_view name;
  Space space;
  uint32_t bytes;
  uint32_t alignment;
  std::span<const uint8_t> initial;
};

using PlaceVariable = std::function<Address(const GlobalVariable&)>;

/// The newest `.version` that is accepted.
inline constexpr unsigned kNewestVersion = 88;

/// Throws a `Fault` that names the line of anything it does not know.
Program parse_module(std::string_view text, int capability, const PlaceVariable& place);

}  // namespace kera::ptxsim
