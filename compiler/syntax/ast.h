// A source file as plain data, for the checker: no trivia, no parentheses, names in NFC.
//
// Nodes sit in vectors behind ids, so a deep tree costs no stack to copy or destroy. Where the
// parser reported an error it leaves an Error node or an empty name, about which the checker is
// silent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/id.h"
#include "base/scalar.h"
#include "base/source.h"

namespace kera::ast {

using ExprId = Id<struct ExprTag>;
using TypeId = Id<struct TypeExprTag>;
using PatternId = Id<struct PatternTag>;

struct Name {
  std::string text;
  Span span;
};

/// `#[pass(NAME)]` has the name "pass" and the one argument NAME.
struct Attribute {
  Name name;
  std::vector<Name> arguments;
  Span span;
};

/// One of the two is set. A bare or dotted name may be given as either: the checker decides.
struct GenericArgument {
  TypeId type;
  ExprId size;
};

enum class TypeKind : uint8_t {
  Error,
  /// `f32`, `str`, `T`, `vector.Vector`, `Layer<D>`: path, arguments.
  Named,
  /// `element[extents] @space`: members = {element}, extents, space (empty if not written).
  Tensor,
  /// `()`, `(a,)`, `(a, b)`: members.
  Tuple,
  /// `fn(a, b) -> r`: members = {a, b}, result (none if not written).
  Function,
};

struct Type {
  TypeKind kind = TypeKind::Error;
  Span span;
  std::vector<Name> path;
  std::vector<GenericArgument> arguments;
  std::vector<TypeId> members;
  std::vector<ExprId> extents;
  Name space;
  TypeId result;
};

enum class PatternKind : uint8_t {
  Error,
  Wildcard,
  /// path = {name}.
  Binding,
  /// literal: an Integer or Bool expression, or a Negate of an Integer.
  Literal,
  /// members.
  Tuple,
  /// `Payoff.Call(k)`, `module.Side.Buy`, or (an error for the checker) `Call(k)`: path, members.
  Variant,
};

struct Pattern {
  PatternKind kind = PatternKind::Error;
  Span span;
  std::vector<Name> path;
  std::vector<PatternId> members;
  ExprId literal;
};

enum class Operator : uint8_t {
  /// A plain `=`.
  None,
  Negate,
  Not,
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  MatMul,
  BitAnd,
  BitOr,
  BitXor,
  ShiftLeft,
  ShiftRight,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  And,
  Or,
};

/// Each comment names the fields of Expr in use; a list in braces is `operands`.
enum class ExprKind : uint8_t {
  Error,
  /// text: without `_`, sign or suffix, with any `0x` or `0b`; suffix.
  Integer,
  /// As Integer, for a literal with a point or an exponent, `inf` and `nan`.
  Float,
  /// text: "true" or "false".
  Bool,
  /// text: unescaped.
  String,
  /// text.
  Name,
  /// {base}; text: a field, a tuple's index in decimal, a variant or a module's item; focus.
  Field,
  /// `base::<arguments>`: {base}; arguments.
  Instantiate,
  /// {operand}; op; focus.
  Unary,
  /// {left, right}; op; focus.
  Binary,
  /// `&mut place`: {place}.
  MutableBorrow,
  /// {callee, arguments...}; names: one for each argument, empty unless it is labelled (`axis:`).
  Call,
  /// {base, subscripts...}: each subscript is a Range or any other expression.
  Index,
  /// {begin, end}: either may be none in a subscript.
  Range,
  /// {members...}: `()`, `(a,)`, `(a, b)`.
  Tuple,
  /// `[a, b]`: {items...}.
  Tensor,
  /// {body, a Range for each index...}; names: the indices, "_" included.
  Comprehension,
  /// {the type as a Name, Field or Instantiate, values...}; names: a field for each value. The
  /// short form `P { x }` has a Name as its value.
  Struct,
  /// {body}; patterns and types: one of each for a parameter, the type none if not written;
  /// type: the result, if written.
  Closure,
  /// {statements..., value}: the value is none if there is none, so there is always one operand. A
  /// statement is a Let or any other expression. An `if`, `match`, loop or block that ends the
  /// block without `;` is its value.
  Block,
  /// {condition, Block, otherwise}: the last is none, a Block or an If.
  If,
  /// `T is f32`: {the Name T}; type.
  Is,
  /// {subject, arms...}; patterns: one for each arm; focus: the keyword.
  Match,
  /// {Range, Block}; names = {the index, or "_"}.
  For,
  /// {condition, Block}.
  While,
  Break,
  Continue,
  /// {value}: none if there is none.
  Return,
  /// {value}; patterns = {pattern}; type: if written; is_mutable: `var`; focus: the keyword.
  Let,
  /// {place, value}; op: None, or the operator of `+=` and the like; focus.
  Assign,
};

struct Expr {
  ExprKind kind = ExprKind::Error;
  Operator op = Operator::None;
  bool is_mutable = false;
  std::optional<ScalarKind> suffix;
  Span span;
  /// The operator, keyword or field name that an error about this node points at.
  Span focus;
  TypeId type;
  std::string text;
  std::vector<ExprId> operands;
  std::vector<Name> names;
  std::vector<PatternId> patterns;
  std::vector<TypeId> types;
  std::vector<GenericArgument> arguments;
};

struct GenericParameter {
  Name name;
  /// Empty for a size.
  Name bound;
};

enum class Passing : uint8_t { Borrow, Mutable, Own };

/// A function's parameter or a struct's field.
struct Member {
  Name name;
  TypeId type;
  Passing passing = Passing::Borrow;
};

struct Variant {
  Name name;
  std::vector<TypeId> payload;
};

enum class ItemKind : uint8_t { Function, Extern, Constant, Struct, Enum, Test, Import };

struct Item {
  ItemKind kind = ItemKind::Function;
  bool is_public = false;
  /// The parser reported an error inside the item, so parts may be missing without a trace. The
  /// checker then says nothing about the item or its uses.
  bool has_errors = false;
  Span span;
  /// Test: the string. Import: the name after `as`, else the last of `path`.
  Name name;
  /// The `///` lines without their markers, joined by newlines.
  std::string documentation;
  std::vector<Attribute> attributes;
  std::vector<GenericParameter> generics;
  /// Function and Extern: the parameters. Struct: the fields.
  std::vector<Member> members;
  std::vector<Variant> variants;
  /// A result's or constant's type; none if not written.
  TypeId type;
  std::vector<Name> effects;
  /// Function and Test: a Block. Constant: its value.
  ExprId body;
  /// Import: `std`, `nn`.
  std::vector<Name> path;
};

/// An attribute written before a statement.
struct StatementAttribute {
  ExprId statement;
  Attribute attribute;
};

struct File {
  FileId id;
  std::vector<Item> items;
  std::vector<Expr> exprs;
  std::vector<Type> types;
  std::vector<Pattern> patterns;
  std::vector<StatementAttribute> statement_attributes;

  const Expr& operator[](ExprId expr) const { return exprs[expr.index]; }
  const Type& operator[](TypeId type) const { return types[type.index]; }
  const Pattern& operator[](PatternId pattern) const { return patterns[pattern.index]; }
};

}  // namespace kera::ast
