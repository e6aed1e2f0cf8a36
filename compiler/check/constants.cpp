#include "check/constants.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "graph/limits.h"

namespace kera::check {
namespace {

static_assert(std::endian::native == std::endian::little, "an array has the bytes of its literal");

/// Each becomes nodes of its own.
constexpr int64_t kMostCompoundElements = 1 << 20;

/// The value of a draft that only writes one literal down, which needs no interpreter.
std::optional<Value> literal_value(const Draft& draft, const TypeView& types) {
  const auto is_inert = [&](const DraftNode& node) {
    return node.op == Op::Const || node.op == Op::TensorConst || node.op == Op::Text ||
           node.op == Op::Tuple;
  };
  const DraftNode& node = draft.nodes[draft.blocks[draft.entry.index].results[0].index];
  if (node.op == Op::Tuple || !std::ranges::all_of(draft.nodes, is_inert)) return std::nullopt;
  Value value{node.type};
  const ScalarKind kind = types[types.element(node.type)].scalar;
  if (node.op == Op::Text) {
    value.leaves.push_back(Array::of_text(node.bytes));
  } else if (node.op == Op::Const) {
    value.leaves.push_back(Array::of_scalar(kind, static_cast<Bits>(node.ints[0])));
  } else {
    Array& array = value.leaves.emplace_back(kind, node.ints);
    std::ranges::copy(std::as_bytes(std::span(node.bytes)), array.data());
  }
  return value;
}

/// A value is one array for each leaf of its type. `at` counts, in row-major order, the elements
/// of the tensors around the part that is being written.
class LiteralWriter {
 public:
  LiteralWriter(const Value& value, TypeView& types, Writer& writer, Extents& extents)
      : leaves_(value.leaves), types_(types), writer_(writer), extents_(extents) {}

  DraftId write(TypeId id, size_t leaf, int64_t at) {
    const Type& type = types_[id];
    switch (type.kind) {
      case TypeKind::Scalar: return writer_.constant(id, leaves_[leaf].get(at));
      case TypeKind::Str:
        return writer_.emit(
            {.op = Op::Text, .type = id, .bytes = std::string(leaves_[leaf].text())});
      case TypeKind::Tensor: return tensor(id, leaf, at);
      case TypeKind::Enum: {
        const Bits variant = leaves_[leaf++].get(at);
        for (size_t i = 0; i < variant; ++i) leaf += leaf_count(type.members[i]);
        return writer_.emit(Op::Variant, id,
                            members({extents_.zero(id, {})}, type.members[variant], leaf, at), {},
                            {static_cast<int64_t>(variant)});
      }
      default: return writer_.emit(Op::Tuple, id, members({}, id, leaf, at), {});
    }
  }

 private:
  size_t leaf_count(TypeId id) {
    const auto [known, is_new] = leaf_counts_.try_emplace(id);
    if (is_new) known->second = types_.table.leaves(id).size();
    return known->second;
  }

  std::vector<DraftId> members(std::vector<DraftId> nodes, TypeId id, size_t leaf, int64_t at) {
    for (const TypeId member : types_[id].members) {
      nodes.push_back(write(member, leaf, at));
      leaf += leaf_count(member);
    }
    return nodes;
  }

  DraftId tensor(TypeId id, size_t leaf, int64_t at) {
    const Type& type = types_[id];
    Shape shape;
    for (const Polynomial& extent : type.extents) shape.push_back(*extent.as_constant());
    const int64_t count = *element_count(shape);
    if (types_.is(type.element, TypeKind::Scalar)) {
      const int64_t size = count * byte_size(types_[type.element].scalar);
      std::string bytes;
      if (size > 0)
        bytes.assign(reinterpret_cast<const char*>(leaves_[leaf].data()) + at * size, size);
      return writer_.emit(
          {.op = Op::TensorConst, .type = id, .ints = shape, .bytes = std::move(bytes)});
    }
    if (std::ranges::count(shape, 0) > 0) return extents_.zero(id, {});
    if ((at + 1) * count > kMostCompoundElements) {
      throw LimitExceeded(
          fmt::format("a constant that it uses has more than {} structs, tuples or enums; compute "
                      "it in a function",
                      kMostCompoundElements));
    }
    const TypeId item =
        types_.table.tensor(type.element, {type.extents.begin() + 1, type.extents.end()});
    std::vector<DraftId> items;
    for (int64_t i = 0; i < shape[0]; ++i) items.push_back(write(item, leaf, at * shape[0] + i));
    return writer_.emit(Op::Stack, id, std::move(items), {});
  }

  const std::vector<Array>& leaves_;
  TypeView& types_;
  Writer& writer_;
  Extents& extents_;
  std::unordered_map<TypeId, size_t> leaf_counts_;
};

/// A lack of memory is the machine's failure and no diagnostic, but it says where it happened too.
std::variant<Value, ConstantFailure> compute(Unit& unit, const Draft& draft) {
  Program& program = unit.program;
  try {
    return program.host.evaluate(seal(draft, program.sources, program.module));
  } catch (const UserError& error) {
    const Span span = unit.item.name.span;
    const Position at = program.sources.position(span);
    throw UserError(error.status(), fmt::format("{}:{}:{}: cannot compute `{}`: {}",
                                                program.sources[span.file].path, at.line, at.column,
                                                unit.entity.name(), error.what()));
  }
}

}  // namespace

void evaluate_constant(Unit& unit, const Draft& draft) {
  Entity& entity = unit.entity;
  const Span span = unit.item.name.span;
  if (unit.types.summary(draft.signature.result).has_open_size) {
    unit.error(Code::CannotInfer, span,
               "the shape of this constant is not known until it is computed")
        .help("give the size a `const` of its own");
    return;
  }
  std::optional<Value> value = literal_value(draft, unit.types);
  if (!value) {
    auto outcome = compute(unit, draft);
    if (const auto* failure = std::get_if<ConstantFailure>(&outcome)) {
      unit.error(Code::ConstantFailed, span, fmt::format("cannot compute `{}`", entity.name()))
          .label(failure->message);
      return;
    }
    value = std::move(std::get<Value>(outcome));
  }
  for (const Array& leaf : value->leaves)
    check_literal_size(static_cast<int64_t>(leaf.size_in_bytes()));
  entity.type = draft.signature.result;
  entity.value = std::move(*value);
  entity.is_usable = true;
}

DraftId write_constant(const Entity& constant, TypeView& types, Writer& writer, Extents& extents) {
  const DraftId node =
      LiteralWriter(constant.value, types, writer, extents).write(constant.type, 0, 0);
  const Space space = types[constant.type].space;
  if (space == Space::Host) return node;
  return writer.emit(Op::ToSpace, constant.type, {node}, {}, {static_cast<int64_t>(space)});
}

}  // namespace kera::check
