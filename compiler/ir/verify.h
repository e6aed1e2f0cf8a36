// Catches a broken pass at the pass that broke it.
#pragma once

#include <string_view>

#include "ir/ir.h"

namespace kera::ir {

/// Throws InternalError, naming `stage`, unless every value is defined once and before its uses,
/// is what its facts say, and the types of operands, parameters and yields agree.
void verify(const Function& function, std::string_view stage);

}  // namespace kera::ir
