// The graph's types as the checker uses them.
//
// Three forms exist only while checking, and are written as type parameters with reserved indices:
// the type of an expression with an error, that of one which never finishes, and inference
// variables.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "graph/kinds.h"
#include "graph/types.h"

namespace kera::check {

inline constexpr size_t kMaxGenerics = 64;

/// What a type contains, at any depth.
struct TypeSummary {
  /// Written out in full. Saturates.
  uint32_t parts = 0;
  uint32_t depth = 0;
  bool has_error = false;
  bool has_variable = false;
  bool has_parameter = false;
  /// A tensor, or a `T: Any`, which may be one.
  bool has_owner = false;
  /// A tensor or a size argument: something that erasing loses.
  bool has_shape = false;
  bool has_open_size = false;
  /// A str or a function.
  bool has_transient = false;
  /// Anything but empty tuples and structs.
  bool has_leaves = false;
  /// A bit for each type parameter, and for each that is in the element of a tensor.
  uint64_t parameters = 0;
  uint64_t element_parameters = 0;
};

/// How to print the parts of a type that have no spelling of their own.
struct TypeNames {
  std::function<std::string(const Type&)> parameter;
  /// If not given, every extent is `_`.
  std::function<std::string(uint32_t)> size;
};

class TypeView {
 public:
  explicit TypeView(TypeTable& types);

  TypeTable& table;
  const TypeId error;
  const TypeId never;
  const TypeId unit;
  const TypeId boolean;
  const TypeId i64;

  const Type& operator[](TypeId id) const { return table[id]; }
  TypeId variable(size_t number);
  /// The number of an inference variable.
  std::optional<uint32_t> as_variable(TypeId id) const;
  bool is(TypeId id, TypeKind kind) const { return table[id].kind == kind; }
  uint32_t rank(TypeId id) const { return is(id, TypeKind::Tensor) ? table[id].rank : 0; }
  TypeId element(TypeId id) const { return table.element_of(id); }
  TypeId function(std::vector<TypeId> parameters, TypeId result);

  TypeSummary summary(TypeId id);
  bool is_too_large(TypeId id);

  /// The same type around other parts: its element, its members and its type arguments.
  TypeId map_parts(TypeId id, const std::function<TypeId(TypeId)>& replace);
  /// Visits the parts of two types of one form, in the same order, until `visit` returns false.
  bool zip_parts(TypeId a, TypeId b, const std::function<bool(TypeId, TypeId)>& visit) const;
  /// Whether the types agree but for their parts, extents and spaces.
  bool have_one_form(TypeId a, TypeId b) const;
  /// Keeps the ranks, and drops extents and spaces.
  TypeId skeleton(TypeId id) { return table.erase(id); }

  /// Types are structural, so the first name given to a structure stands for it in messages.
  void name(TypeId declared, const std::string& name);
  void forget_name(TypeId declared, const std::string& name);
  std::string name_of(TypeId declared) const;
  std::string describe(TypeId id, const TypeNames& names) const;

 private:
  TypeSummary summarise(const Type& type);
  std::string describe_all(std::span<const TypeId> ids, const TypeNames& names) const;

  std::vector<TypeSummary> summaries_;
  std::vector<TypeId> variables_;
  std::map<std::pair<TypeKind, std::vector<std::string>>,
           std::vector<std::pair<TypeId, std::string>>>
      names_;
};

/// For messages: "integers or `bool`".
std::string describe_kinds(KindSet kinds);
std::string_view name_of(Space space);
/// "a, b, c".
std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");
/// "1 axis", "2 axes".
std::string counted(size_t count, std::string_view one, std::string_view many = {});

}  // namespace kera::check
