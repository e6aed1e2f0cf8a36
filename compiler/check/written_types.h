// Types and extents as they are written, in declarations and in bodies alike.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "check/unit.h"

namespace kera::check {

/// The generic arguments of one use of an item, each sort in its order of declaration.
struct Instance {
  std::vector<TypeId> types;
  std::vector<Polynomial> sizes;
};

/// Reports what is wrong, and gives nothing or the error type for it.
class TypeReader {
 public:
  /// What an immutable local stands for in an extent; nothing once it has reported why it cannot.
  using LocalSize = std::function<std::optional<Polynomial>(uint32_t local, Span use)>;

  TypeReader(Unit& unit, LocalSize local_size)
      : unit_(unit), types_(unit.types), local_size_(std::move(local_size)) {}

  /// A parameter's type, which may be a function.
  TypeId parameter(ast::TypeId id);
  /// A local's type, which may be `str`.
  TypeId local(ast::TypeId id);
  /// The type of what a field, a tensor or a result holds.
  TypeId stored(ast::TypeId id);
  std::optional<Polynomial> extent(ExprId id);
  std::optional<Instance> instance(const Entity& entity,
                                   const std::vector<ast::GenericArgument>& arguments, Span span);

 private:
  TypeId read(ast::TypeId id);
  TypeId named(const Meaning& meaning, const std::vector<ast::GenericArgument>& arguments,
               Span span);
  TypeId tensor(const ast::Type& node);
  TypeId function(const ast::Type& node);
  TypeId type_argument(const ast::GenericArgument& argument);
  std::optional<Polynomial> size_argument(const ast::GenericArgument& argument);
  std::optional<Polynomial> named_size(const Meaning& meaning, Span span);
  std::optional<Polynomial> arithmetic(ExprId id);
  std::nullopt_t reject_extent(Span span, std::string why);

  Unit& unit_;
  TypeView& types_;
  LocalSize local_size_;
};

/// The bound that a type parameter's declaration names.
std::optional<Bound> bound_named(std::string_view name);
/// The types that may be given for a type parameter of `entity`.
KindSet accepted_kinds(const Entity& entity, size_t type_parameter);
/// `a op b`, if `op` is one that extents are built with.
std::optional<Polynomial> extent_arithmetic(Op op, const Polynomial& a, const Polynomial& b);

void report_too_large(Unit& unit, Span span);
void report_extent_overflow(Unit& unit, Span span);
void report_not_storable(Unit& unit, Span span);
void report_empty_element(Unit& unit, Span span);

}  // namespace kera::check
