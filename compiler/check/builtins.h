// The builtin functions and the operators: what each takes, and the opcode it becomes.
#pragma once

#include <span>
#include <string_view>

#include "graph/kinds.h"
#include "graph/op.h"
#include "syntax/ast.h"

namespace kera::check {

/// Builtins of one form are checked by one rule.
enum class Form : uint8_t {
  Elementwise,
  /// `min` and `max`: element-wise with two arguments, a reduction with one.
  Extremum,
  Reduction,
  /// Along the last axis.
  Scan,
  Dot,
  Reduce,
  Transpose,
  Reshape,
  Broadcast,
  Concat,
  Reverse,
  Full,
  Scatter,
  Copy,
  Transfer,
  Assert,
  Print,
};

struct Builtin {
  std::string_view name;
  Form form = Form::Elementwise;
  Op op = Op::Param;
  /// The elements it takes.
  KindSet kinds = kElements;
  /// Not counting `axis:`.
  size_t least_arguments = 1;
  size_t most_arguments = least_arguments;
  /// Where a Transfer goes.
  Space space = Space::Host;
};

std::span<const Builtin> all_builtins();
const Builtin* find_builtin(std::string_view name);
/// What to write instead of a name that other languages have; empty for any other.
std::string_view foreign_name_advice(std::string_view name);
/// An operator, as if it were a builtin named by its symbol.
Builtin operator_builtin(ast::Operator op);
/// `builtin`, but for an Extremum the form that it takes with that many arguments.
Builtin overload(const Builtin& builtin, size_t arguments);

constexpr bool is_shift(Op op) { return op >= Op::Shl && op <= Op::Rotr; }
constexpr bool gives_bool(Op op) { return is_comparison(op) || op == Op::IsNan; }
constexpr bool gives_index(Op op) {
  return op == Op::Argmax || op == Op::Argmin || op == Op::Argsort;
}

}  // namespace kera::check
