// What the rule for one opcode works with: a node, and what is known of its operands in context.
#pragma once

#include <span>
#include <unordered_set>
#include <vector>

#include "graph/validation/extents.h"
#include "graph/validation/type_scope.h"

namespace kera::validation {

/// What is known of a value. Its type is erased, and `shape` has the extents.
struct Fact {
  TypeId type;
  Symbols shape;
  /// An i64's value; none until something asks for it.
  Symbol value;
  /// Known not to be negative, by its syntax.
  bool is_extent = false;
  bool is_zero = false;
};

/// The state of the validation of one function.
struct Scope {
  TypeTable& types;
  Budget& budget;
  TypeScope generics;
  SymbolTable symbols;
  /// The tensor constants whose elements have been checked, in any function.
  std::unordered_set<const Node*>& scanned;

  void require_same(const Fact& found, const Fact& expected, const char* what);
  void require_same(std::span<const Symbol> found, std::span<const Symbol> expected,
                    const char* what);
  void require_same(TypeId found, TypeId expected, const char* what) const;
  Symbol value_of(Fact& fact);
  /// With each extent that is inside an enum raised to zero; see graph/stand_ins.h.
  Fact clamp_payloads(Fact fact);

  /// A tensor's own extents; none for any other value.
  std::span<const Symbol> axes(const Fact& fact) const;
  /// One element of a tensor; any other value is its own.
  Fact element(const Fact& fact) const;
  /// With `leading` before the axes, if any, that `item` has.
  Fact tensor(const Fact& item, std::span<const Symbol> leading);
  /// Member `index` of a tuple, struct, enum or function.
  Fact member(const Fact& fact, int64_t index);
  Fact tuple(std::span<const Fact> members);
  Fact scalar(ScalarKind kind) { return {types.scalar(kind)}; }
  /// NumPy's rule, with `into` as one side and the result.
  void broadcast(Symbols& into, std::span<const Symbol> other);
};

/// A node's operands, taken from first to last.
class Operands {
 public:
  Operands(Scope& scope, std::vector<Fact*> facts) : scope_(scope), facts_(std::move(facts)) {}

  size_t remaining() const { return facts_.size() - next_; }
  Fact& any();
  /// Also takes a tensor of such scalars.
  Fact& elements(KindSet allowed);
  Fact& scalar(KindSet allowed);
  Fact& tensor(KindSet allowed = kElements);
  Fact& of_kind(TypeKind kind);
  Symbol integer() { return scope_.value_of(scalar(kI64)); }
  Symbols extents(size_t count);
  /// A value of `type`, whose extents are the next operands.
  Fact shaped(TypeId type) {
    return scope_.clamp_payloads({type, extents(scope_.types.shape_length(type))});
  }
  std::vector<Fact> rest();

 private:
  Scope& scope_;
  std::vector<Fact*> facts_;
  size_t next_ = 0;
};

struct Rule {
  Scope& scope;
  const Node& node;
  /// The type that the node claims, resolved.
  TypeId type;
  Operands operands;
};

// Each gives what the node's value must be. Between them they cover every opcode without regions.
Fact infer_literal(Rule& rule);
Fact infer_elementwise(Rule& rule);
Fact infer_reduction(Rule& rule);
/// Exact arithmetic, tuples, enums, and the statements.
Fact infer_plain(Rule& rule);
/// Indexing, layout and the other combining operations.
Fact infer_tensor(Rule& rule);

}  // namespace kera::validation
