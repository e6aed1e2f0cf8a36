// Checks files against what a receipt says that the run returned or saved, with no program.
#pragma once

#include <span>
#include <string>

#include "runtime/receipt/verify.h"

namespace kera::receipt {

/// `paths` are those of `Evidence::result_files`. Throws UserError (BadInput) if one is missing.
Finding check_result_files(const Receipt& receipt, std::span<const std::string> paths);

}  // namespace kera::receipt
