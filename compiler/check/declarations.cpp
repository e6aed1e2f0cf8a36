#include "check/declarations.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/runtime_effects.h"
#include "check/written_types.h"
#include "graph/effects.h"

namespace kera::check {
namespace {

bool declare_generics(Unit& unit) {
  Signature& signature = unit.entity.signature;
  if (unit.item.generics.size() > kMaxGenerics) {
    unit.error(Code::TooComplex, unit.item.name.span,
               fmt::format("an item may have {} generic parameters at most", kMaxGenerics));
    return false;
  }
  signature.size_count =
      static_cast<uint32_t>(unit.item.generics.size() - unit.type_parameters.size());
  for (const ast::GenericParameter* generic : unit.type_parameters) {
    if (const std::optional<Bound> bound = bound_named(generic->bound.text)) {
      signature.type_parameters.push_back(*bound);
      continue;
    }
    unit.error(Code::UnknownWord, generic->bound.span,
               fmt::format("`{}` is not a bound", generic->bound.text))
        .help("the bounds are `Float`, `Int`, `Num` and `Any`; a size has none");
  }
  return signature.type_parameters.size() == unit.type_parameters.size();
}

/// In a declaration, a size or an `i64` parameter stands for itself.
std::optional<Polynomial> declared_size(Unit& unit, uint32_t local, Span use) {
  const uint32_t sizes = unit.entity.signature.size_count;
  if (local >= sizes) {
    const Meaning& type = unit.meaning(unit.item.members[local - sizes].type);
    if (type.kind == Meaning::Error) return std::nullopt;
    if (type.kind != Meaning::Scalar || static_cast<ScalarKind>(type.index) != ScalarKind::I64) {
      unit.error(Code::NotAnExtent, use, fmt::format("`{}` cannot be an extent", unit.quote(use)))
          .label("not an `i64`")
          .note(unit.locals[local].name.span, "declared here");
      return std::nullopt;
    }
  }
  return Polynomial::variable(local);
}

bool declare_effects(Unit& unit) {
  const std::span<const std::string_view> names = kEffectNames;
  bool are_known = true;
  for (const ast::Name& effect : unit.item.effects) {
    const auto found = std::ranges::find(names, effect.text);
    if (found != names.end()) {
      unit.entity.signature.effects |= effect_bit(static_cast<Effect>(found - names.begin()));
      continue;
    }
    are_known = false;
    const std::vector<std::string> candidates(names.begin(), names.end());
    suggest_spelling(unit.error(Code::UnknownWord, effect.span,
                                fmt::format("`{}` is not an effect", effect.text))
                         .help("the effects are " + join(candidates)),
                     effect, candidates);
  }
  return are_known;
}

bool check_extern(Unit& unit) {
  if (runtime_effect_of(unit)) return true;
  const Signature& signature = unit.entity.signature;
  const auto reject = [&](Span span, std::string message) {
    unit.error(Code::BadExtern, span, std::move(message));
    return false;
  };
  const auto is_c_scalar = [&](TypeId type) {
    return unit.types.is(type, TypeKind::Scalar) && !is_storage_float(unit.types[type].scalar);
  };
  if (!unit.item.generics.empty()) {
    return reject(unit.item.generics[0].name.span, "a C function cannot be generic");
  }
  for (size_t i = 0; i < signature.parameters.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    if (is_c_scalar(parameter.type) && parameter.passing == Passing::Borrow) continue;
    return reject(unit.item.members[i].name.span,
                  "a C function takes only `bool`, integers, `f32` and `f64`, by value");
  }
  if (!is_c_scalar(signature.result) && signature.result != unit.types.unit) {
    return reject(unit.syntax[unit.item.type].span,
                  "a C function returns a `bool`, an integer, an `f32`, an `f64` or nothing");
  }
  if ((signature.effects & effect_bit(Effect::Ffi)) == 0) {
    return reject(unit.item.name.span, "an `extern fn` must declare `uses ffi`");
  }
  return true;
}

bool declare_function(Unit& unit, TypeReader& reader) {
  Signature& signature = unit.entity.signature;
  bool is_sound = declare_effects(unit);
  const auto take = [&](TypeId type) {
    const TypeSummary summary = unit.types.summary(type);
    is_sound &= !summary.has_error;
    unit.entity.element_parameters |= summary.element_parameters;
    return type;
  };
  for (const ast::Member& member : unit.item.members) {
    const Passing passing = member.passing == ast::Passing::Borrow ? Passing::Borrow
                            : member.passing == ast::Passing::Own  ? Passing::Own
                                                                   : Passing::Mutable;
    const TypeId type =
        passing == Passing::Borrow ? reader.parameter(member.type) : reader.stored(member.type);
    signature.parameters.push_back({take(type), passing});
  }
  signature.result = take(reader.stored(unit.item.type));
  return is_sound && (unit.item.kind != ast::ItemKind::Extern || check_extern(unit));
}

std::vector<GenericArgument> own_generics(Unit& unit) {
  std::vector<GenericArgument> arguments;
  uint32_t sizes = 0;
  uint32_t types = 0;
  for (const ast::GenericParameter& generic : unit.item.generics) {
    if (generic.bound.text.empty()) {
      arguments.push_back({.size = Polynomial::variable(sizes++)});
    } else {
      const Bound bound = unit.entity.signature.type_parameters[types];
      arguments.push_back({.type = unit.types.table.parameter(types++, bound)});
    }
  }
  return arguments;
}

bool declare_type(Unit& unit, TypeReader& reader) {
  const bool is_enum = unit.item.kind == ast::ItemKind::Enum;
  Type type{.kind = is_enum ? TypeKind::Enum : TypeKind::Struct, .arguments = own_generics(unit)};
  for (const ast::Member& field : unit.item.members) {
    type.names.push_back(field.name.text);
    type.members.push_back(reader.stored(field.type));
  }
  for (const ast::Variant& variant : unit.item.variants) {
    std::vector<TypeId> payload;
    for (const ast::TypeId member : variant.payload) payload.push_back(reader.stored(member));
    type.names.push_back(variant.name.text);
    type.members.push_back(unit.types.table.tuple(std::move(payload)));
  }
  if (is_enum && type.members.empty()) {
    unit.error(Code::NoValue, unit.item.name.span, "an enum needs at least one variant");
  }
  const TypeId id = unit.types.table.intern(std::move(type));
  const TypeSummary summary = unit.types.summary(id);
  if (!summary.has_error && unit.types.is_too_large(id))
    report_too_large(unit, unit.item.name.span);
  if (summary.has_error || unit.has_failed) return false;
  unit.entity.type = id;
  unit.entity.element_parameters = summary.element_parameters;
  unit.types.name(id, unit.item.name.text);
  return true;
}

}  // namespace

bool declare(Unit& unit) {
  if (!declare_generics(unit)) return false;
  TypeReader reader(unit,
                    [&](uint32_t local, Span use) { return declared_size(unit, local, use); });
  switch (unit.item.kind) {
    case ast::ItemKind::Struct:
    case ast::ItemKind::Enum: return declare_type(unit, reader);
    case ast::ItemKind::Constant:
      if (!unit.item.type) return true;
      unit.entity.signature.result = reader.local(unit.item.type);
      return unit.entity.signature.result != unit.types.error;
    default: return declare_function(unit, reader);
  }
}

}  // namespace kera::check
