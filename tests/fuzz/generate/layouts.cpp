// Comprehensions, and the operations that move elements without changing them.
#include <algorithm>
#include <numeric>

#include "generator.h"

namespace kera::fuzz {
namespace {

constexpr size_t kMostAxes = 4;

Code subscript_at(size_t axis, const Code& step) {
  std::vector<Code> steps(axis, "..");
  steps.push_back(step);
  return join(steps);
}

}  // namespace

Code Generator::over_indices(const Extents& shape, const std::function<Code()>& item) {
  const Scope scope(*this);
  std::vector<Code> ranges;
  for (const Extent& extent : shape) {
    const Extent first = Extent::of(random_.percent(10) ? random_.between(1, 3) : 0);
    const Extent end = first + extent;
    ranges.push_back(fill("$0 in $1..$2", {declare_index(first, end), first.text, end.text}));
  }
  return fill("[$0 for $1]", {item(), join(ranges)});
}

Attempt Generator::comprehension(const Type& type) {
  if (type.rank() == 0) return std::nullopt;
  const auto split = type.shape.begin() + random_.between(1, std::ssize(type.shape));
  ++context_.depth;
  return over_indices({type.shape.begin(), split},
                      [&] { return owned(type.with_shape({split, type.shape.end()})); });
}

Attempt Generator::listed(const Type& type) {
  if (type.rank() == 0) return std::nullopt;
  const Extent& length = type.shape[0];
  if (length.least != length.most || length.most == 0 || length.most > 9) return std::nullopt;
  const Type item = type.with_shape({type.shape.begin() + 1, type.shape.end()});
  const bool is_table = item.is_scalar() && random_.percent(40);
  context_.depth = std::min(context_.depth, 1);
  std::vector<Code> items;
  while (std::ssize(items) < length.most)
    items.push_back(is_table ? constant(type.kind) : owned(item));
  return fill(length.is_literal() ? "[$0]" : "reshape([$0], $1)",
              {join(items), to_string(type.shape)});
}

Attempt Generator::transposed(const Type& type) {
  if (type.rank() < 2) return std::nullopt;
  if (type.rank() == 2) {
    return fill("transpose($0)", {expression(type.with_shape({type.shape[1], type.shape[0]}))});
  }
  std::vector<size_t> axes(type.rank());
  std::iota(axes.begin(), axes.end(), 0);
  random_.shuffle(axes);
  Type source = type;
  std::vector<Code> permutation;
  for (const size_t axis : axes) {
    source.shape[axis] = type.shape[permutation.size()];
    permutation.push_back(std::to_string(axis));
  }
  return fill("transpose($0, [$1])", {expression(source), join(permutation)});
}

/// From the same extents in another order, with two merged, or with one split.
Attempt Generator::reshaped(const Type& type) {
  if (type.rank() == 0) return std::nullopt;
  Type source = type;
  if (random_.percent(40)) random_.shuffle(source.shape);
  const size_t axis = random_.below(source.rank());
  const Extent extent = source.shape[axis];
  if (axis > 0 && random_.percent(70)) {
    source.shape[axis - 1] = source.shape[axis - 1] * extent;
    source.shape.erase(source.shape.begin() + static_cast<ptrdiff_t>(axis));
  } else if (source.rank() < kMostAxes) {
    int64_t factor = random_.pick({2, 3, 4, 5, 8, 16, 64});
    while ((extent.least != extent.most || extent.most % factor != 0) && factor > 1 && !dares()) {
      --factor;
    }
    source = source.with_extent(axis, extent / factor);
    source = source.with_axis(axis + random_.below(2), Extent::of(factor));
  }
  return fill("reshape($0, $1)", {expression(source), to_string(type.shape)});
}

Attempt Generator::sliced(const Type& type) {
  if (type.rank() == 0) return std::nullopt;
  const size_t axis = random_.below(type.rank());
  const Extent& length = type.shape[axis];
  const Extent other = any_extent(room(type.with_extent(axis, Extent::of(1))));
  if (const Attempt range = random_.percent(50) ? slice(other, length) : std::nullopt) {
    return fill("$0[$1]", {expression(type.with_extent(axis, other)), subscript_at(axis, *range)});
  }
  const int64_t extra = random_.pick({1, 1, 3});
  const Code source = expression(type.with_extent(axis, length + Extent::of(extra)));
  const Code range = subscript_at(axis, fill("$0..$0 + $1", {"start", length.text}));
  const Code start =
      random_.percent(50) ? small_number(extra) : std::to_string(random_.between(0, extra));
  return fill("({ let start = $0; $1[$2] })", {start, source, range});
}

Attempt Generator::indexed(const Type& type) {
  if (type.rank() >= kMostAxes) return std::nullopt;
  const size_t axis = random_.below(type.rank() + 1);
  const Extent extent = any_extent(room(type));
  const Attempt at = index(extent);
  if (!at) return std::nullopt;
  return fill("$0[$1]", {expression(type.with_axis(axis, extent)), subscript_at(axis, *at)});
}

Attempt Generator::widened(const Type& type) {
  if (type.rank() == 0) return std::nullopt;
  if (random_.percent(30)) {
    return fill("full($0, $1)", {to_string(type.shape), expression(type.element())});
  }
  const Type source = type.with_extent(random_.below(type.rank()), Extent::of(1));
  return fill("broadcast($0, $1)", {expression(source), to_string(type.shape)});
}

Attempt Generator::concatenated(const Type& type) {
  if (type.rank() == 0) return std::nullopt;
  const size_t axis = random_.below(type.rank());
  const Extent& whole = type.shape[axis];
  Extent first = any_extent(whole.least);
  if (first.most > whole.least || random_.percent(20)) first = whole / 2;
  Extent second = whole - first;
  if (random_.percent(50)) std::swap(first, second);
  return fill("concat($0, $1, axis: $2)",
              {expression(type.with_extent(axis, first)),
               expression(type.with_extent(axis, second)), std::to_string(axis)});
}

Attempt Generator::reversed(const Type& type) {
  if (type.rank() == 0) return std::nullopt;
  return fill("reverse($0, axis: $1)",
              {expression(type), std::to_string(random_.below(type.rank()))});
}

Attempt Generator::gathered(const Type& type) {
  if (type.rank() == 0) return std::nullopt;
  const Extent rows = any_extent(room(type.with_extent(0, Extent::of(1))));
  if (rows.least == 0) return std::nullopt;
  const Code table = owned(type.with_extent(0, rows));
  const std::string name = fresh_name("t");
  const Code items =
      over_indices({type.shape[0]}, [&] { return fill("$0[$1]", {name, index(rows).value()}); });
  return fill("({ let $0 = $1; $2 })", {name, table, items});
}

Attempt Generator::scattered(const Type& type) {
  if (type.rank() == 0 || type.shape[0].least == 0) return std::nullopt;
  const Extent& rows = type.shape[0];
  const Extent count = any_extent(room(type.with_extent(0, Extent::of(1))));
  return fill(
      "$0($1, $2, $3)",
      {type.is_number() && random_.percent(50) ? "scatter_add" : "scatter", expression(type),
       over_indices({count}, [&] { return fill("i32($0)", {index(rows).value()}); }),
       expression(type.with_extent(0, count))});
}

}  // namespace kera::fuzz
