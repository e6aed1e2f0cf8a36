// One item on its way through the passes, with what they have found out about its inside.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "check/program.h"

namespace kera::check {

using ast::ExprId;
using ast::ExprKind;

enum class LocalKind : uint8_t {
  Size,
  /// A shared parameter, of a function or a closure.
  Borrowed,
  /// A `&mut` parameter.
  Exclusive,
  /// An `own` parameter.
  Owned,
  Let,
  Var,
  /// Of a loop or a comprehension.
  Index,
};

/// Locals are numbered in order of declaration. An item's sizes come first and then its
/// parameters, so for these the number is also the variable that a signature knows them by.
struct Local {
  ast::Name name;
  LocalKind kind = LocalKind::Let;
  /// The `let` that `var` could replace.
  std::optional<Span> keyword;
  /// Without extents and spaces.
  TypeId type;

  bool is_mutable() const {
    return kind == LocalKind::Var || kind == LocalKind::Exclusive || kind == LocalKind::Owned;
  }
};

/// A loop, a comprehension or a closure: code that may run many times.
struct Repetition {
  /// Earlier locals are declared outside it. Its indices or parameters come first.
  uint32_t first_local = 0;
  /// The outer locals that it changes.
  std::set<uint32_t> assigned;
  bool has_break = false;
  bool has_return = false;
  /// The condition of a `while` changes a variable or jumps.
  bool has_active_condition = false;
  /// Each index of a loop or a comprehension.
  std::vector<uint32_t> indices;
  /// For each range of a comprehension, whether it mentions an earlier index.
  std::vector<bool> is_dependent;
};

struct Dependency {
  Entity* entity = nullptr;
  Span use;
};

/// A number, with the minus sign that counts as part of it.
struct NumberLiteral {
  const ast::Expr* digits = nullptr;
  bool is_negative = false;

  bool is_float() const { return digits->kind == ExprKind::Float; }
  /// As graph/numbers.h reads it.
  std::string spelling() const;
  /// The number is known to fit.
  Bits bits(ScalarKind kind) const;
};

/// What the last pass knows and an editor wants to show. Its types have their extents.
struct ShapeNotes {
  std::vector<std::pair<ExprId, TypeId>> exprs;
  /// None for a local that the pass did not reach.
  std::vector<TypeId> locals;
  /// Where each variable of those extents is declared or computed.
  std::vector<Span> variables;
  /// If so, whether two extents are equal may depend on the body of another function.
  bool has_size_from_call = false;
};

class Unit {
 public:
  Unit(Program& whole, Entity& checked);

  Program& program;
  TypeView& types;
  Entity& entity;
  Source& source;
  const ast::Item& item;
  const ast::File& syntax;

  std::vector<Local> locals;
  std::vector<const ast::GenericParameter*> type_parameters;
  std::vector<Dependency> dependencies;
  std::unordered_map<ExprId, Repetition> repetitions;
  /// By the expression that names the callee, struct or variant. Without extents.
  std::unordered_map<ExprId, std::vector<TypeId>> type_arguments;
  /// By call: a builtin's axis, or a transposition's permutation.
  std::unordered_map<ExprId, std::vector<int64_t>> axes;
  /// It has an error, or uses something that has one.
  bool has_failed = false;
  /// Filled if it is set.
  ShapeNotes* shapes = nullptr;

  Diagnostic& error(Code code, Span span, std::string message);
  ExprFacts& facts(ExprId id) const { return source.exprs[id.index]; }
  const Meaning& meaning(ExprId id) const { return facts(id).meaning; }
  const Meaning& meaning(ast::TypeId id) const { return source.types[id.index]; }
  const Meaning& meaning(ast::PatternId id) const { return source.patterns[id.index]; }
  Span span(ExprId id) const { return syntax[id].span; }
  /// The source text, cut short if it is long.
  std::string quote(Span span) const;
  /// Likewise, in parentheses if it needs them as a factor.
  std::string quote_term(Span span) const;

  std::optional<NumberLiteral> as_number(ExprId id) const;
  /// The local that `id` is a part of, if it is a place.
  std::optional<uint32_t> root_of(ExprId id) const;
  /// The binary operators down the left side of `id`, innermost first. Passes loop over these, so
  /// that a sum of thousands of terms needs no stack.
  std::vector<ExprId> operator_chain(ExprId id) const;
  /// The expression that gives a block its value, however many blocks it is in.
  ExprId tail_of(ExprId id) const;
  /// The `::<…>` of a callee, a struct or a variant; null if there is none.
  const ast::Expr* instantiation_of(ExprId id) const;
  /// A call's arguments, without a labelled last one.
  std::span<const ExprId> arguments_of(const ast::Expr& call) const;
  /// Whether it is `while true` without a `break`.
  bool is_endless(ExprId loop) const;
};

/// Whether a call with tensors applies the function to each element.
bool is_liftable(const TypeView& types, const Signature& signature);
/// How a value of a function type is called.
Signature signature_of(const Type& function);
/// The place of a struct's field, or of a tuple's member named by its number.
std::optional<size_t> member_named(const Type& type, std::string_view name);

}  // namespace kera::check
