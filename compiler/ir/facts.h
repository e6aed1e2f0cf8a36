// Questions about values that their Facts answer.
#pragma once

#include <optional>

#include "ir/ir.h"

namespace kera::ir {

inline const Facts& facts_of(const Function& function, Value value) {
  return function.facts[value.index];
}
inline const Values& shape_of(const Function& function, Value value) {
  return function.facts[value.index].shape;
}

Range range_of(ScalarKind kind);
/// The range of a scalar operation's result, from those of its operands.
Range infer_range(const Function& function, Op op, ScalarKind kind, const Values& operands);

std::optional<int64_t> constant_of(const Function& function, Value value);
/// The product of constant extents, saturating; nothing if one of them is not constant.
std::optional<int64_t> constant_count(const Function& function, const Values& shape);

Linear form_of(const Function& function, Value value);
/// a + factor * b, wrapping.
Linear add_scaled(const Linear& a, const Linear& b, int64_t factor);
/// The form's bounds as a mathematical integer, so beyond i64 if it can wrap.
Range range_of(const Function& function, const Linear& form);
/// Whether a + slack <= b for two i64 scalars, going by ranges and the bounds of loops.
bool proves_at_most(const Function& function, Value a, Value b, int64_t slack = 0);
/// Whether an i64 scalar is known to be a multiple of a power of two.
bool proves_multiple(const Function& function, Value value, int64_t power_of_two);

}  // namespace kera::ir
