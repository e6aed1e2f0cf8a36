// Whether some value escapes every one of a list of patterns.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "check/unit.h"

namespace kera::check {

struct Coverage {
  /// A pattern for such values.
  std::optional<std::string> unmatched;
  bool is_too_complex = false;
};

/// The patterns have no errors and are of one type. Integer literals never cover their type.
Coverage find_unmatched(const Unit& unit, std::span<const ast::PatternId> patterns);

}  // namespace kera::check
