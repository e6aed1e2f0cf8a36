// Tensors, and reads of those whose elements are known.
#include <algorithm>
#include <cstring>

#include "graph/scalar_eval.h"
#include "ir/builder.h"

namespace kera::ir {
namespace {

/// Up to this many elements, choosing among registers beats going through memory anywhere.
constexpr size_t kAlwaysSelect = 4;

}  // namespace

int64_t Builder::add_data(std::string bytes) {
  const auto found = std::ranges::find(data_, bytes);
  if (found != data_.end()) return found - data_.begin();
  data_.push_back(std::move(bytes));
  return static_cast<int64_t>(data_.size()) - 1;
}

Value Builder::table(ScalarKind kind, Values shape, int64_t data) {
  const Value value = intern(Op::Table, Type::tensor(kind, shape.size()), shape, data);
  function_.facts[value.index].shape = std::move(shape);
  return value;
}

Value Builder::borrow(Value pointer, ScalarKind kind, Values shape) {
  Values operands = shape;
  operands.insert(operands.begin(), pointer);
  const Value value = emit(Op::Borrow, std::move(operands), {Type::tensor(kind, shape.size())})[0];
  function_.facts[value.index].shape = std::move(shape);
  return value;
}

Value Builder::undefined(ScalarKind kind, Values shape) {
  const Value value = emit(Op::Undefined, shape, {Type::tensor(kind, shape.size())})[0];
  function_.facts[value.index].shape = std::move(shape);
  return value;
}

Value Builder::concat(Value a, Value b, int64_t axis) {
  Values extents = shape(a);
  extents[axis] = add(extents[axis], shape(b)[axis]);
  const Value value = emit(Op::Concat, {a, b}, {type(a)}, axis)[0];
  function_.facts[value.index].shape = std::move(extents);
  return value;
}

Value Builder::pack(ScalarKind kind, const std::vector<int64_t>& shape, Values elements) {
  if (shape.empty()) return elements[0];
  Values extents;
  for (const int64_t extent : shape) extents.push_back(index(extent));
  if (elements.empty()) return undefined(kind, std::move(extents));
  if (std::ranges::all_of(elements, [&](Value v) { return function_[v].is_constant; })) {
    const size_t size = byte_size(kind);
    std::string bytes(elements.size() * size, '\0');
    for (size_t k = 0; k < elements.size(); ++k) {
      std::memcpy(&bytes[k * size], &function_[elements[k]].bits, size);
    }
    return table(kind, std::move(extents), add_data(std::move(bytes)));
  }
  const Value value = emit(Op::Pack, elements, {Type::tensor(kind, shape.size())}, 0, shape)[0];
  Facts& known = function_.facts[value.index];
  known.origin = Facts::Origin::Pure;
  known.op = Op::Pack;
  known.operands = std::move(elements);
  known.shape = std::move(extents);
  return value;
}

/// An index may be out of bounds here: the check before it then fails, and any value will do.
Value Builder::read_known(Value tensor, const Values& indices) {
  const Facts source = facts(tensor);
  const Type element = Type::of(type(tensor).kind);
  Value flat = index(0);
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    flat = add(mul(flat, source.shape[axis]), indices[axis]);
  }
  const std::optional<int64_t> at = known(flat);
  if (at && (*at < 0 || *at >= constant_count(function_, source.shape))) {
    return constant(element, 0);
  }
  if (source.is(Op::Table)) {
    if (!at) return {};
    Bits bits = 0;
    std::memcpy(&bits, &data_[source.imm][*at * byte_size(element.kind)], byte_size(element.kind));
    return constant(element, bits);
  }
  if (at) return source.operands[*at];
  constexpr size_t kMostSelected = 16;
  if (source.operands.size() > (inside_parallel(tensor) ? kAlwaysSelect : kMostSelected)) return {};
  Value chosen = source.operands[0];
  for (size_t k = 1; k < source.operands.size(); ++k) {
    chosen = select(equal(flat, index(static_cast<int64_t>(k))), source.operands[k], chosen);
  }
  return chosen;
}

Value Builder::read(Value tensor, const Values& indices) {
  if (indices.empty()) return tensor;
  if (facts(tensor).is(Op::Pack) || facts(tensor).is(Op::Table)) {
    if (const Value element = read_known(tensor, indices)) return element;
  }
  bool in_bounds = enabled_.range_analysis;
  const Value zero = index(0);
  for (size_t axis = 0; in_bounds && axis < indices.size(); ++axis) {
    in_bounds = proves_at_most(function_, zero, indices[axis]) &&
                proves_at_most(function_, indices[axis], facts(tensor).shape[axis], 1);
  }
  Values operands{tensor};
  operands.insert(operands.end(), indices.begin(), indices.end());
  return intern(Op::Read, Type::of(type(tensor).kind), std::move(operands), in_bounds, in_bounds);
}

Value Builder::update(Value target, Value value, const Values& starts,
                      std::vector<int64_t> is_slice) {
  if (starts.empty()) return value;
  Values operands{target, value};
  operands.insert(operands.end(), starts.begin(), starts.end());
  return append(
      {Op::Update, std::move(operands), {define_like(target)}, {}, 0, std::move(is_slice)})[0];
}

}  // namespace kera::ir
