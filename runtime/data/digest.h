// Digests of values and of runs, as spec/digest.md defines them. Both are 64 hexadecimal digits.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "runtime/data/results.h"

namespace kera {

std::string value_digest(const TypeTable& types, const Value& value);

/// `printed` is all that the program printed, with a line feed after each line.
std::string run_digest(const TypeTable& types, std::span<const Result> results,
                       std::string_view printed, bool trapped);

}  // namespace kera
