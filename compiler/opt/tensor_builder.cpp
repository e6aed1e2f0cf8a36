#include "opt/tensor_builder.h"

#include <algorithm>
#include <bit>

#include "graph/scalar_eval.h"

namespace kera::ir {
namespace {

constexpr int64_t kMostTinyElements = 16;
/// A row this long fills a vector by itself.
constexpr int64_t kVectorRow = 8;
constexpr int64_t kUnrollBudget = 1500;

Values present(const Values& values) {
  Values result;
  std::ranges::copy_if(values, std::back_inserter(result), [](Value v) { return bool(v); });
  return result;
}

}  // namespace

ScalarKind unsigned_of_width(ScalarKind kind) {
  return static_cast<ScalarKind>(static_cast<int>(ScalarKind::U8) +
                                 std::countr_zero(static_cast<unsigned>(byte_size(kind))));
}

Value combine(Builder& builder, Combiner combiner, Value a, Value b) {
  switch (combiner) {
    case Combiner::Max: return builder.apply(Op::Max, {a, b});
    case Combiner::Min: return builder.min(a, b);
    case Combiner::Any: return builder.apply(Op::Or, {a, b});
    case Combiner::All: return builder.both(a, b);
    default: return builder.add(a, b);
  }
}

Value multiply_add(Builder& builder, Value a, Value b, Value total) {
  if (is_float(builder.type(a).kind)) return builder.apply(Op::Fma, {a, b, total});
  return builder.add(total, builder.mul(a, b));
}

Value identity(Builder& builder, Combiner combiner, Type type) {
  switch (combiner) {
    case Combiner::Max: return builder.constant(type, lowest_value(type.kind));
    case Combiner::Min: return builder.constant(type, highest_value(type.kind));
    case Combiner::All: return builder.constant(type, 1);
    default: return builder.constant(type, 0);
  }
}

bool TensorBuilder::is_tiny(const Values& shape) const {
  if (!scalarises_ || shape.empty()) return false;
  const int64_t count = constant_count(b_.function(), shape).value_or(0);
  return count > 0 && count <= kMostTinyElements && b_.known(shape.back()) < kVectorRow;
}

bool TensorBuilder::can_unroll(int64_t copies, size_t size) const {
  if (!scalarises_ || copies > kMostTinyElements) return false;
  return size <= 1 || copies <= 1 || Wide{copies} * copies_ * size <= kUnrollBudget;
}

void TensorBuilder::unrolled(int64_t count, const std::function<void(int64_t)>& body) {
  const int64_t outer = copies_;
  copies_ = std::min(outer * count, kUnrollBudget);
  for (int64_t k = 0; k < count; ++k) body(k);
  copies_ = outer;
}

std::vector<int64_t> TensorBuilder::constant_shape(const Values& shape) const {
  std::vector<int64_t> extents;
  for (const Value extent : shape) extents.push_back(b_.known(extent).value_or(0));
  return extents;
}

Values TensorBuilder::generate_all(const Values& shape, const Items& items, bool unroll) {
  if (unroll) {
    std::vector<Values> columns;
    unrolled(constant_count(b_.function(), shape).value_or(0), [&](int64_t flat) {
      const Values row = items(unflatten(b_.index(flat), shape));
      columns.resize(row.size());
      for (size_t k = 0; k < row.size(); ++k) columns[k].push_back(row[k]);
    });
    Values tensors;
    for (const Values& column : columns) tensors.push_back(stack(column, constant_shape(shape)));
    return tensors;
  }
  Values indices;
  const std::function<Values()> nest = [&] {
    if (indices.size() == shape.size()) return items(indices);
    return b_.parallel(shape[indices.size()], [&](Value i) {
      indices.push_back(i);
      return nest();
    });
  };
  return nest();
}

Value TensorBuilder::generate(const Values& shape, const Item& item, size_t size) {
  const bool unroll =
      is_tiny(shape) && can_unroll(constant_count(b_.function(), shape).value_or(0), size);
  return generate_all(shape, [&](const Values& at) { return Values{item(at)}; }, unroll)[0];
}

Value TensorBuilder::canonical(Value tensor) {
  return generate(b_.shape(tensor),
                  [&](const Values& at) { return b_.apply(Op::Canonical, {b_.read(tensor, at)}); });
}

Value TensorBuilder::reduce(Value count, Combiner combiner,
                            const std::function<Value(Value)>& item) {
  if (!is_tiny({count})) {
    return b_.parallel(count, [&](Value i) { return Values{item(i)}; }, {combiner})[0];
  }
  Values lanes;
  unrolled(b_.known(count).value_or(0), [&](int64_t k) { lanes.push_back(item(b_.index(k))); });
  // The lanes of a sum fold in halves, and their starting at zero is one addition at the end.
  for (size_t half = std::bit_ceil(lanes.size()) / 2; half > 0; half /= 2) {
    for (size_t k = half; k < lanes.size(); ++k) {
      lanes[k - half] = combine(b_, combiner, lanes[k - half], lanes[k]);
    }
    lanes.resize(half);
  }
  if (combiner != Combiner::Sum) return lanes[0];
  return b_.add(lanes[0], identity(b_, combiner, b_.type(lanes[0])));
}

Values TensorBuilder::elements(Value tensor, const Values& shape) {
  Values scalars;
  for (int64_t flat = 0; flat < constant_count(b_.function(), shape); ++flat) {
    scalars.push_back(b_.read(tensor, unflatten(b_.index(flat), shape)));
  }
  return scalars;
}

Value TensorBuilder::stack(const Values& items, std::vector<int64_t> shape) {
  const ScalarKind kind = b_.type(items[0]).kind;
  const Values inner = b_.shape(items[0]);
  Values outer;
  for (const int64_t extent : shape) outer.push_back(b_.index(extent));
  if (inner.empty() || is_tiny(inner)) {
    Values scalars;
    for (const Value item : items) {
      std::ranges::copy(elements(item, inner), std::back_inserter(scalars));
    }
    std::ranges::copy(constant_shape(inner), std::back_inserter(shape));
    return b_.pack(kind, shape, std::move(scalars));
  }
  Values whole = outer;
  whole.insert(whole.end(), inner.begin(), inner.end());
  Value result = b_.undefined(kind, whole);
  for (size_t k = 0; k < items.size(); ++k) {
    const Values at = unflatten(b_.index(static_cast<int64_t>(k)), outer);
    result = update(result, at, Values(at.size()), items[k]);
  }
  return result;
}

Values TensorBuilder::broadcast_shape(const Values& a, const Values& b) {
  if (a.size() < b.size()) return broadcast_shape(b, a);
  Values shape = a;
  for (size_t k = 0; k < b.size(); ++k) {
    Value& extent = shape[a.size() - b.size() + k];
    if (extent == b[k] || b_.known(b[k]) == 1) continue;
    // The checker may have proved a computed extent to be 1 in a way that is lost here.
    extent = b_.known(b[k]) ? b[k] : b_.select(b_.equal(extent, b_.index(1)), b[k], extent);
  }
  return shape;
}

Value TensorBuilder::broadcast_read(Value tensor, const Values& shape, const Values& indices) {
  Values at = b_.shape(tensor);
  const size_t skipped = shape.size() - at.size();
  for (size_t k = 0; k < at.size(); ++k) {
    const Value i = indices[skipped + k];
    at[k] =
        at[k] == shape[skipped + k] ? i : b_.select(b_.equal(at[k], b_.index(1)), b_.index(0), i);
  }
  return b_.read(tensor, at);
}

Values TensorBuilder::unflatten(Value flat, const Values& shape) {
  Values indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 1;) {
    indices[axis] = b_.apply(Op::Rem, {flat, shape[axis]});
    flat = b_.apply(Op::Div, {flat, shape[axis]});
  }
  if (!indices.empty()) indices[0] = flat;
  return indices;
}

void TensorBuilder::pad(Value tensor, Values& starts, Values& lengths) {
  const Values shape = b_.shape(tensor);
  lengths.insert(lengths.end(), shape.begin() + std::ssize(starts), shape.end());
  starts.resize(shape.size(), b_.index(0));
}

Value TensorBuilder::part(Value tensor, const Values& leading) {
  return slice(tensor, leading, Values(leading.size()));
}

Value TensorBuilder::slice(Value tensor, Values starts, Values lengths) {
  pad(tensor, starts, lengths);
  return generate(present(lengths), [&](const Values& offsets) {
    Values at = starts;
    auto offset = offsets.begin();
    for (size_t axis = 0; axis < at.size(); ++axis) {
      if (lengths[axis]) at[axis] = b_.add(at[axis], *offset++);
    }
    return b_.read(tensor, at);
  });
}

Value TensorBuilder::update_tiny(Value target, const Values& starts, const Values& lengths,
                                 const Item& item) {
  return generate(b_.shape(target), [&](const Values& at) {
    Value hit = b_.boolean(true);
    Values offsets;
    for (size_t axis = 0; axis < at.size(); ++axis) {
      if (!lengths[axis]) {
        hit = b_.both(hit, b_.equal(at[axis], starts[axis]));
        continue;
      }
      offsets.push_back(b_.sub(at[axis], starts[axis]));
      const std::optional<int64_t> offset = b_.known(offsets.back());
      if (offset < 0 || offset >= b_.known(lengths[axis])) return b_.read(target, at);
    }
    const Value changed = item(offsets);
    return b_.select(hit, changed, b_.read(target, at));
  });
}

Value TensorBuilder::update(Value target, Values starts, Values lengths, Value value) {
  pad(target, starts, lengths);
  const Values shape = present(lengths);
  const Item item = [&](const Values& at) { return broadcast_read(value, shape, at); };
  std::vector<int64_t> is_slice;
  bool slices_are_known = true;
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    is_slice.push_back(lengths[axis] ? 1 : 0);
    slices_are_known &= !lengths[axis] || (b_.known(starts[axis]) && b_.known(lengths[axis]));
  }
  if (slices_are_known && is_tiny(b_.shape(target))) {
    return update_tiny(target, starts, lengths, item);
  }
  // The copy comes after the caller's checks, and fusion then brings the value's producer to it.
  return b_.update(target, generate(shape, item), starts, std::move(is_slice));
}

Values TensorBuilder::scatter(const Values& values, const Values& models) {
  Values scalars;
  for (size_t k = 0; k < values.size(); ++k) {
    const Values shape = b_.shape(models[k]);
    std::ranges::copy(is_tiny(shape) ? elements(values[k], shape) : Values{values[k]},
                      std::back_inserter(scalars));
  }
  return scalars;
}

Values TensorBuilder::gather(const Values& scalars, const Values& models) {
  Values values;
  auto next = scalars.begin();
  for (const Value model : models) {
    const Values shape = b_.shape(model);
    if (!is_tiny(shape)) {
      values.push_back(*next++);
      continue;
    }
    const auto end = next + constant_count(b_.function(), shape).value_or(0);
    values.push_back(b_.pack(b_.type(model).kind, constant_shape(shape), Values(next, end)));
    next = end;
  }
  return values;
}

}  // namespace kera::ir
