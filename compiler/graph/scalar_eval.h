// The meaning of the scalar operations, shared by the interpreter and the constant folder.
#pragma once

#include "base/scalar.h"
#include "graph/op.h"

namespace kera {

/// `from` is the operands' type (a Select's arms') and `to` the result's. Total: an integer Div or
/// Rem by zero gives 0, and the caller traps. A NaN result is canonical. Needs the default
/// floating-point mode.
Bits evaluate(Op op, ScalarKind from, ScalarKind to, Bits a, Bits b = 0, Bits c = 0);

/// The one NaN for any NaN; anything else unchanged.
Bits canonical_bits(ScalarKind kind, Bits bits);
/// What `max` and `min` of nothing give: the infinities, for floats.
Bits lowest_value(ScalarKind kind);
Bits highest_value(ScalarKind kind);
/// Rises in the order of `sort`: `-0` comes before `+0`, and every NaN has the one highest key.
uint64_t sort_key(ScalarKind kind, Bits bits);

}  // namespace kera
