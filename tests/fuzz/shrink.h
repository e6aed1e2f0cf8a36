// Makes a failing program small.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "sample.h"

namespace kera::fuzz {

/// Gives the first of the candidates that still fails in the same way, if any. A candidate need
/// not be a valid program.
using FirstFailing = std::function<std::optional<size_t>(std::span<const Sample>)>;

/// Simplifies results, statements, expressions, sizes and arguments until nothing more helps.
Sample shrink(Sample sample, const FirstFailing& first_failing);

}  // namespace kera::fuzz
