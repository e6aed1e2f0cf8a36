// Seeded arguments that reach the places where an elementary function is most likely to be wrong.
#pragma once

#include <cstddef>
#include <vector>

#include "functions.h"

namespace kera::maths {

using Samples = std::vector<Arguments>;

/// Zeros, infinities, NaN, the ends of the range and the thresholds of the algorithms. For a binary
/// function they come in pairs, with exact results and midpoints too.
Samples special_samples(const Function& function, ScalarKind kind);

/// A mix of everyday, tiny, huge and subnormal arguments, those near 1 and near multiples of
/// pi / 2, and those whose results are about to overflow or underflow.
Samples random_samples(const Function& function, ScalarKind kind, size_t count);

/// Arguments whose results are very near the midpoint of two floats.
Samples hard_samples(const Function& function, ScalarKind kind, size_t count);

}  // namespace kera::maths
