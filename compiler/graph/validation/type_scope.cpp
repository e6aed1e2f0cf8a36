// The rules for types themselves, apart from the nodes that have them.
#include "graph/validation/type_scope.h"

#include <algorithm>
#include <string_view>

namespace kera::validation {
namespace {

void check_names(const Type& type) {
  std::vector<std::string_view> names(type.names.begin(), type.names.end());
  require(std::ranges::all_of(names, is_name), "a field or variant has a malformed name");
  std::ranges::sort(names);
  require(std::ranges::adjacent_find(names) == names.end(), "two fields or variants share a name");
}

}  // namespace

TypeScope::TypeScope(TypeTable& types, std::span<const Bound> bounds, Budget& budget)
    : types_(types),
      bounds_(bounds),
      budget_(budget),
      known_(bounds.size()),
      is_stored_(bounds.size()) {
  for (const Bound bound : bounds) possible_.push_back(kinds_of(bound));
}

void TypeScope::check(TypeId id) {
  const Type& type = types_[id];
  if (type.kind == TypeKind::Scalar || !checked_.insert(id).second) return;
  budget_.spend(1 + type.members.size() + type.arguments.size());
  if (types_.leaf_rank(id) > kMaxRank) {
    throw LimitExceeded("a tensor has more than " + std::to_string(kMaxRank) + " axes");
  }
  check_parts(type);
  check_names(type);
  switch (type.kind) {
    case TypeKind::Tensor:
      require(type.rank > 0, "a tensor has no axes");
      require(type.extents.empty() || type.extents.size() == type.rank,
              "a tensor's extents do not match its rank");
      check_element(type.element);
      break;
    case TypeKind::Enum:
      require(!type.members.empty(), "an enum has no variants");
      for (const TypeId payload : type.members) {
        require(types_[payload].kind == TypeKind::Tuple, "a variant's payload is not a tuple");
      }
      break;
    case TypeKind::Function: require(!type.members.empty(), "a function type has no result"); break;
    case TypeKind::Parameter:
      require(type.index < bounds_.size() && bounds_[type.index] == type.bound,
              "a type parameter is not one that the function declares");
      break;
    default: break;
  }
}

void TypeScope::check_parts(const Type& type) {
  const auto check_part = [&](TypeId part) {
    if (!part) return;
    require(types_[part].kind != TypeKind::Function, "a function type is inside another type");
    check(part);
  };
  check_part(type.element);
  for (const TypeId member : type.members) check_part(member);
  for (const GenericArgument& argument : type.arguments) check_part(argument.type);
}

void TypeScope::check_element(TypeId type) {
  budget_.spend(types_.part_count(type));
  require(types_[type].kind != TypeKind::Tensor, "a tensor's element is a tensor");
  require(!types_.contains(type, TypeKind::Str), "a tensor holds a str");
  require(has_leaves(type), "a tensor's element holds nothing");
  note_stored(type);
}

bool TypeScope::has_leaves(TypeId id) const {
  const Type& type = types_[id];
  if (type.kind != TypeKind::Tuple && type.kind != TypeKind::Struct) return true;
  return std::ranges::any_of(type.members, [&](TypeId member) { return has_leaves(member); });
}

void TypeScope::note_stored(TypeId id) {
  if (!types_.contains(id, TypeKind::Parameter)) return;
  const Type& type = types_[id];
  if (type.kind == TypeKind::Parameter) is_stored_[type.index] = true;
  for (const TypeId member : type.members) note_stored(member);
}

TypeId TypeScope::resolve(TypeId type) {
  if (!types_.contains(type, TypeKind::Parameter)) return type;
  TypeId& resolved = resolved_[type];
  if (!resolved) {
    budget_.spend(types_.part_count(type));
    resolved = types_.substitute(type, known_);
  }
  return resolved;
}

KindSet TypeScope::kinds(TypeId id) const {
  const Type& type = types_[id];
  if (type.kind == TypeKind::Parameter) return possible_[type.index];
  return type.kind == TypeKind::Scalar ? kind_set(type.scalar) : kAggregates;
}

void TypeScope::assume(uint32_t parameter, KindSet possible) {
  possible_[parameter] = possible;
  const std::optional<ScalarKind> only = only_scalar(possible);
  known_[parameter] = only ? types_.scalar(*only) : TypeId();
  resolved_ = {};
}

}  // namespace kera::validation
