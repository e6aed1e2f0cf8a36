// Where the interpreter needs a type: to make a value from nothing, and at its boundary.
#pragma once

#include <span>

#include "interp/datum.h"

namespace kera::interp {

/// All zero bits. `shape` is `shape(type)` of graph/opcodes.def, and the type arguments are shaped.
Datum zero_of(Heap& heap, const TypeTable& types, TypeId type, std::span<const int64_t> shape,
              std::span<const TypeId> type_arguments);

/// Views the arrays of `value`, which must outlive the result.
Datum from_value(Heap& heap, const TypeTable& types, const Value& value);
/// `type` is erased and has no parameters. Every NaN comes out canonical. `datum` is spent.
Value to_value(TypeId type, Datum& datum);

}  // namespace kera::interp
