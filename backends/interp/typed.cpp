#include "interp/typed.h"

namespace kera::interp {
namespace {

/// The datum of a type, with each leaf made by `maker`.
template <typename Maker>
Datum build(const TypeTable& types, TypeId id, Maker& maker) {
  const Type& type = types[id];
  switch (type.kind) {
    case TypeKind::Scalar: return maker.leaf(type.scalar);
    case TypeKind::Str: return maker.text();
    case TypeKind::Function: return {};
    case TypeKind::Parameter: return build(types, maker.argument(type.index), maker);
    case TypeKind::Tensor: {
      maker.enter(type);
      Datum tensor = build(types, type.element, maker);
      maker.leave(type);
      return tensor;
    }
    default: break;
  }
  std::vector<Datum> members;
  if (type.kind == TypeKind::Enum) members.push_back(maker.leaf(ScalarKind::U32));
  for (const TypeId member : type.members) members.push_back(build(types, member, maker));
  return Datum(std::move(members));
}

struct ZeroMaker {
  Heap& heap;
  std::span<const int64_t> unused_extents;
  std::span<const TypeId> type_arguments;
  Shape axes;

  Datum leaf(ScalarKind kind) const { return Datum::zeros(heap, kind, axes); }
  static Datum text() { return Datum(std::string()); }
  TypeId argument(uint32_t index) const { return type_arguments[index]; }
  void enter(const Type& tensor) {
    for (const Polynomial& extent : tensor.extents) axes.push_back(extent.as_constant().value());
    if (!tensor.extents.empty()) return;
    KERA_CHECK(tensor.rank <= unused_extents.size(), "a type has more axes than extents");
    axes.insert(axes.end(), unused_extents.begin(), unused_extents.begin() + tensor.rank);
    unused_extents = unused_extents.subspan(tensor.rank);
  }
  void leave(const Type& tensor) { axes.resize(axes.size() - tensor.rank); }
};

struct ViewMaker {
  Heap& heap;
  const Value& value;
  size_t used = 0;

  Datum leaf(ScalarKind kind) {
    const Array& array = value.leaves.at(used++);
    KERA_CHECK(array.kind() == kind, "an argument is not of its type");
    if (array.shape().empty()) return {kind, array.get(0)};
    return {kind, std::make_shared<Tensor>(heap, kind, array.shape(), array.data())};
  }
  Datum text() { return Datum(std::string(value.leaves.at(used++).text())); }
  static TypeId argument(uint32_t /*index*/) { internal_error("an argument's type is generic"); }
  static void enter(const Type& /*tensor*/) {}
  static void leave(const Type& /*tensor*/) {}
};

void collect_leaves(Datum& datum, std::vector<Array>& leaves) {
  if (datum.is_group()) {
    for (Datum& member : datum.own_members()) collect_leaves(member, leaves);
    return;
  }
  if (datum.is_scalar()) {
    leaves.push_back(Array::of_scalar(datum.kind(), datum.bits()));
  } else if (datum.is_tensor()) {
    leaves.push_back(datum.own_tensor().release());
  } else {
    leaves.push_back(Array::of_text(datum.text()));
  }
  leaves.back().canonicalize();
}

}  // namespace

Datum zero_of(Heap& heap, const TypeTable& types, TypeId type, std::span<const int64_t> shape,
              std::span<const TypeId> type_arguments) {
  ZeroMaker maker{heap, shape, type_arguments, {}};
  return build(types, type, maker);
}

Datum from_value(Heap& heap, const TypeTable& types, const Value& value) {
  ViewMaker maker{heap, value};
  return build(types, value.type, maker);
}

Value to_value(TypeId type, Datum& datum) {
  Value value{type, {}};
  collect_leaves(datum, value.leaves);
  return value;
}

}  // namespace kera::interp
