// The operations that combine elements, whose order must not change.
#include <algorithm>

#include "generator.h"

namespace kera::fuzz {

using enum ScalarKind;

Attempt Generator::reduced(const Type& type) {
  if ((!type.is_number() && !type.is(Bool)) || type.rank() > 3) return std::nullopt;
  const size_t axis = random_.below(type.rank() + 1);
  const bool is_whole = type.rank() == 0 && random_.percent(80);
  Type source = is_whole ? type.with_shape(any_shape(random_.pick({1, 1, 2, 2, 3}), room()))
                         : type.with_axis(axis, any_extent(room(type)));
  const char* pattern =
      random_.pick({"sum($0$1)", "sum($0$1)", "sum($0$1)", "max($0$1)", "min($0$1)"});
  const bool has_elements = std::ranges::count(source.shape, 0, &Extent::least) == 0;
  if (type.is(Bool)) {
    pattern = random_.pick({"any($0$1)", "all($0$1)"});
  } else if (random_.percent(type.is(I64) ? 30 : 8) && (has_elements || dares())) {
    pattern = random_.pick({"$2(argmax($0$1))", "$2(argmin($0$1))"});
    source.kind = number_kind();
  } else if (type.is_real() && random_.percent(3) && type.weight() * context_.repeats < 40) {
    pattern = "sum_exact($0$1)";
  }
  return fill(pattern, {expression(source), is_whole ? "" : ", axis: " + std::to_string(axis),
                        name_of(type.kind)});
}

Attempt Generator::dotted(const Type& type) {
  if (!type.is_number() || type.rank() > 0) return std::nullopt;
  const Type vector = type.with_shape({any_extent(room())});
  return fill("dot($0, $1)", {expression(vector), expression(vector)});
}

Attempt Generator::folded(const Type& type) {
  if (type.rank() > 2) return std::nullopt;
  const Extent count = any_extent(room(type));
  const Code items = fill("$0, $1", {expression(type.with_axis(0, count)), owned(type)});
  context_.repeats *= std::max<int64_t>(count.most, 1);
  context_.focus = variables_.size();
  const std::string first = declare("x", {.type = type});
  const std::string second = declare("x", {.type = type});
  const char* pattern = type.is_number() && random_.percent(70) ? "reduce($0, |$1, $2| $3 - $2)"
                                                                : "reduce($0, |$1, $2| $3)";
  return fill(pattern, {items, first, second, owned(type)});
}

Attempt Generator::scanned(const Type& type) {
  if (!type.is_number() || type.rank() == 0) return std::nullopt;
  if (random_.percent(25)) {
    return fill("$0(argsort($1))", {name_of(type.kind), expression(type.with_kind(number_kind()))});
  }
  return fill(random_.percent(70) ? "cumsum($0)" : "sort($0)", {expression(type)});
}

Attempt Generator::multiplied(const Type& type) {
  if (!type.is_number() || type.rank() == 0) return std::nullopt;
  const size_t last = type.rank() - 1;
  const Type row = type.with_extent(last, Extent::of(1));
  const Type column = last == 0 ? type : type.with_extent(last - 1, Extent::of(1));
  // The interpreter is quick at the product itself, but not at making its operands.
  const Extent depth = any_extent(std::min({8 * room(type), room(row), room(column)}));
  Type left = type.with_extent(last, depth);
  Type right = last == 0 ? type.with_axis(0, depth) : type.with_extent(last - 1, depth);
  if (last == 0 && random_.percent(50)) {
    left = type.with_axis(1, depth);
    right = type.with_shape({depth});
  }
  if (random_.percent(type.is_integer() ? 50 : 5)) {
    left.kind = random_.pick({I8, I8, U8, I16, U16});
    right.kind = random_.pick({I8, I8, U8, I16});
    return fill("$0(i32($1) @ i32($2))", {name_of(type.kind), expression(left), expression(right)});
  }
  return fill("($0 @ $1)", {expression(left), expression(right)});
}

/// As in a softmax or a layer norm: a tensor is used again beside its own reduction.
Attempt Generator::by_rows(const Type& type) {
  if (!type.is_number() || type.rank() == 0) return std::nullopt;
  const size_t axis = random_.below(type.rank());
  Code total =
      fill("$0(rows, axis: $1)", {random_.pick({"sum", "sum", "max"}), std::to_string(axis)});
  if (axis > 0) {
    total =
        fill("reshape($0, $1)", {total, to_string(type.with_extent(axis, Extent::of(1)).shape)});
  }
  return fill("({ let rows = $0; rows $1 $2 })", {owned(type), random_.pick({"-", "*"}), total});
}

}  // namespace kera::fuzz
