// Taking facts apart, putting them together and comparing them.
#include "graph/validation/rule.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/stand_ins.h"

namespace kera::validation {
namespace {

std::string brief(const TypeTable& types, TypeId type) {
  constexpr size_t kMostParts = 64;
  return types.part_count(type) > kMostParts ? "a large type" : types.to_string(type);
}

}  // namespace

void Scope::require_same(TypeId found, TypeId expected, const char* what) const {
  if (found == expected) return;
  throw Invalid(fmt::format("{} is {}, not {}", what, brief(types, found), brief(types, expected)));
}

void Scope::require_same(std::span<const Symbol> found, std::span<const Symbol> expected,
                         const char* what) {
  budget.spend(found.size());
  if (std::ranges::equal(found, expected)) return;
  throw Invalid(fmt::format("{} has the extents {}, not {}", what, symbols.to_string(found),
                            symbols.to_string(expected)));
}

void Scope::require_same(const Fact& found, const Fact& expected, const char* what) {
  require_same(found.type, expected.type, what);
  require_same(found.shape, expected.shape, what);
}

Symbol Scope::value_of(Fact& fact) {
  if (!fact.value) fact.value = symbols.opaque();
  return fact.value;
}

Fact Scope::clamp_payloads(Fact fact) {
  if (fact.shape.empty() || !types.contains(fact.type, TypeKind::Enum)) return fact;
  budget.spend(types.part_count(fact.type));
  const std::vector<bool> is_inside = extents_inside_enums(types, fact.type);
  for (size_t k = 0; k < fact.shape.size(); ++k) {
    if (is_inside.at(k)) fact.shape[k] = symbols.clamp(fact.shape[k]);
  }
  return fact;
}

std::span<const Symbol> Scope::axes(const Fact& fact) const {
  return std::span(fact.shape).first(types[fact.type].rank);
}

Fact Scope::element(const Fact& fact) const {
  budget.spend(fact.shape.size());
  return {types.element_of(fact.type),
          Symbols(fact.shape.begin() + types[fact.type].rank, fact.shape.end())};
}

Fact Scope::tensor(const Fact& item, std::span<const Symbol> leading) {
  Fact result{types.erased_tensor(item.type, static_cast<uint32_t>(leading.size())),
              Symbols(leading.begin(), leading.end())};
  result.shape.insert(result.shape.end(), item.shape.begin(), item.shape.end());
  return result;
}

Fact Scope::member(const Fact& fact, int64_t index) {
  const std::vector<TypeId>& members = types[fact.type].members;
  require(static_cast<uint64_t>(index) < members.size(), "there is no such member");
  const TypeId type = members[static_cast<size_t>(index)];
  const size_t length = types.shape_length(type);
  if (length == 0) return {type};
  budget.spend(static_cast<uint64_t>(index) / 16 + length);
  size_t offset = 0;
  for (const TypeId earlier : std::span(members).first(static_cast<size_t>(index))) {
    offset += types.shape_length(earlier);
  }
  const auto shape = std::span(fact.shape).subspan(offset, length);
  return {type, Symbols(shape.begin(), shape.end())};
}

Fact Scope::tuple(std::span<const Fact> members) {
  std::vector<TypeId> member_types;
  for (const Fact& member : members) member_types.push_back(member.type);
  Fact result{types.tuple(std::move(member_types))};
  for (const Fact& member : members) {
    result.shape.insert(result.shape.end(), member.shape.begin(), member.shape.end());
  }
  return result;
}

void Scope::broadcast(Symbols& into, std::span<const Symbol> other) {
  if (other.size() > into.size()) {
    into.insert(into.begin(), other.begin(), other.end() - std::ssize(into));
  }
  for (size_t back = 1; back <= other.size(); ++back) {
    Symbol& mine = into[into.size() - back];
    const Symbol theirs = other[other.size() - back];
    if (mine == theirs || symbols.is_one(theirs)) continue;
    if (!symbols.is_one(mine)) {
      throw Invalid(fmt::format("the extents {} and {} do not broadcast", symbols.to_string(into),
                                symbols.to_string(other)));
    }
    mine = theirs;
  }
}

Fact& Operands::any() {
  require(remaining() > 0, "there are too few operands");
  return *facts_[next_++];
}

Fact& Operands::elements(KindSet allowed) {
  Fact& fact = any();
  if (!scope_.generics.is_within(scope_.types.element_of(fact.type), allowed)) {
    throw Invalid(fmt::format("operand {} cannot be {}", next_, brief(scope_.types, fact.type)));
  }
  return fact;
}

Fact& Operands::scalar(KindSet allowed) {
  Fact& fact = elements(allowed);
  require(scope_.axes(fact).empty(), "an operand is a tensor, not a scalar");
  return fact;
}

Fact& Operands::tensor(KindSet allowed) {
  Fact& fact = elements(allowed);
  require(!scope_.axes(fact).empty(), "an operand is not a tensor");
  return fact;
}

Fact& Operands::of_kind(TypeKind kind) {
  Fact& fact = any();
  require(scope_.types[fact.type].kind == kind, "an operand has the wrong kind of type");
  return fact;
}

Symbols Operands::extents(size_t count) {
  Symbols result;
  for (size_t i = 0; i < count; ++i) {
    Fact& fact = scalar(kI64);
    require(fact.is_extent, "an extent is not a natural literal, a size or an Extent node");
    result.push_back(scope_.value_of(fact));
  }
  return result;
}

std::vector<Fact> Operands::rest() {
  std::vector<Fact> facts;
  while (remaining() > 0) {
    const Fact& fact = any();
    scope_.budget.spend(fact.shape.size());
    facts.push_back({fact.type, fact.shape});
  }
  return facts;
}

}  // namespace kera::validation
