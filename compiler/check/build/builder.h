// The state of the walk that writes one draft. Each group of members has a file of its own.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "check/build/flow.h"
#include "check/build/shapes.h"
#include "check/build/solver.h"
#include "check/scoped.h"

namespace kera::check {

class Builder {
 public:
  explicit Builder(Unit& unit);
  Draft run();

 private:
  // builder.cpp
  /// `hint` is the wanted type, from which sizes that nothing else gives are inferred.
  Built build(ExprId id, TypeId hint = {});
  Built dispatch(ExprId id, TypeId hint);
  /// Throws Abandoned if an earlier pass found an error at `id`.
  void admit(ExprId id) const;
  Built expect(ExprId id, TypeId wanted, const Demand& demand);
  Built emit(Op op, TypeId type, std::vector<DraftId> operands, Span span,
             std::vector<int64_t> ints = {});
  Built nothing() const { return {writer_.unit(), types_.unit}; }
  TypeId inferred(ExprId id) { return writer_.refine(unit_.facts(id).type); }
  std::vector<DraftId> function_body();
  Built literal(ExprId id, const NumberLiteral& number);
  Built name(ExprId id, TypeId hint);
  Built read(uint32_t local, Span span);
  Built constant(const Entity& entity);
  void declare(uint32_t local, const Built& value);
  TypeId annotation(ast::TypeId id);
  [[noreturn]] static void abandon(const Diagnostic&) { throw Abandoned(); }

  // operators.cpp
  Built unary(const ast::Expr& node);
  Built binary_chain(ExprId id);
  Built binary(ExprId id, const Built& left);
  Built short_circuit(const ast::Expr& node, const Built& left);
  Built elementwise(Op op, std::vector<Built> operands, Span span);
  Built convert(const Built& value, TypeId element, Span span);
  Built shift_count(const Built& count, TypeId element, Span span);
  Built matrix_product(const Built& a, const Built& b, Span span);
  Built tag(const Built& value);

  // aggregates.cpp
  /// What the outermost comprehension reads from outside, which decides its memory space.
  struct Reads {
    uint32_t first_local = 0;
    std::vector<Built> tensors;
  };
  Built tuple(const ast::Expr& node, TypeId hint);
  Built tensor(ExprId id, TypeId hint);
  std::optional<Built> number_table(ExprId id);
  Built stack(const std::vector<Built>& items, Span span);
  Built structure(const ast::Expr& node, TypeId hint);
  Built comprehension(ExprId id);
  std::pair<Built, Built> range(ExprId id);
  void note_read(uint32_t local, const Built& value);

  // places.cpp
  struct Subscript {
    Step step = Step::Whole;
    std::vector<DraftId> operands;
    /// What it covers, where that is known: a Point has length 1.
    std::optional<Polynomial> start;
    Polynomial length;
  };
  /// One `.field` or `[…]`.
  struct Selector {
    std::optional<int64_t> member;
    std::vector<Subscript> subscripts;
    TypeId type;
    Span span;
    /// It leaves no sliced axis, so a path can go on after it.
    bool is_open = true;
  };
  struct Place {
    uint32_t local = 0;
    std::vector<Selector> path;
    TypeId type;
    Span span;
  };
  Built part(ExprId id);
  Selector selector(ExprId id, TypeId base);
  Subscript slice(const ast::Expr& range, const Polynomial& extent);
  Built select(const Built& base, const Selector& selector);
  Place place(ExprId id);
  Built read(const Place& place);
  void write(const Place& place, DraftId value);
  DraftId update(const Built& target, std::span<const Selector> path, DraftId value);
  Built assign(const ast::Expr& node);
  /// These prove that two do not overlap, and write the checks that the proof rests on.
  bool keep_before(Subscript& first, Subscript& second, Span span);
  bool keep_apart(Place& a, Place& b);

  // control.cpp
  Built block(ExprId id, TypeId hint);
  void statement(ExprId id);
  Built let(const ast::Expr& node);
  Built conditional(ExprId id, TypeId hint);
  Built type_test(ExprId id, TypeId hint);
  Flow::Arm arm(ExprId id, TypeId hint);
  Built join(ExprId id, const Flow::Test& test, Flow::Arm yes, Flow::Arm no);
  TypeId with_leaves_of(TypeId shaped, TypeId leaves);
  Built match(ExprId id, TypeId hint);
  Built choose(ExprId id, const Built& subject, std::span<const DraftId> tests, size_t first,
               TypeId hint);
  Built member_of(ast::PatternId id, const Built& value, size_t member);
  DraftId test(ast::PatternId id, const Built& value);
  void bind(ast::PatternId id, const Built& value);
  Built loop(ExprId id);
  void declare_index(uint32_t local, DraftId node, const Built& begin, const Built& end);
  /// These check a value that the innermost function or closure returns.
  Built result(ExprId id);
  Built give(Built value, Span span);

  // calls.cpp
  struct Argument {
    /// Of a function value, which is built last.
    ExprId function;
    Built value;
    /// Of a `&mut` argument, and of any other that might overlap one.
    std::optional<Place> place;
    bool is_mutable = false;
  };
  using Arguments = std::vector<Argument>;
  Built call(ExprId id, TypeId hint);
  Arguments arguments(const ast::Expr& node);
  void require_disjoint(Arguments& arguments);
  Built invoke(ExprId callee, Arguments arguments, Span span, TypeId hint);
  Solver start_solving(ExprId head);
  void finish_solving(Solver& solver, const Entity& entity, TypeId result, TypeId hint, Span span);
  Built call_item(ExprId callee, Arguments& arguments, Span span, TypeId hint);
  void pass_functions(Solver& solver, const Entity& callee, Arguments& arguments, TypeId hint);
  DraftNode call_node(const Solver& solver, const Entity& callee, const Arguments& arguments,
                      Span span);
  Built variant(ExprId callee, const std::vector<Built>& payload, Span span, TypeId hint);

  // function_values.cpp
  Built call_value(const Built& function, const std::vector<Built>& arguments, Span span);
  Built lift_value(const Built& function, const std::vector<Built>& arguments, Span span);
  Built function_value(ExprId id, const std::vector<TypeId>& parameters, TypeId wanted);
  /// Writes the function `id` as a block. Sets `wanted`, its result type, if that is none.
  DraftBlockId function_block(ExprId id, const std::vector<TypeId>& parameters, TypeId& wanted);

  // builtin_calls.cpp
  Built call_builtin(ExprId id, const Builtin& builtin, TypeId hint);
  Built along_axis(ExprId id, const Builtin& builtin, const std::vector<Built>& operands);
  Built relayout(const Builtin& builtin, std::span<const ExprId> arguments, Span span);
  Built filled(const Built& value, const Built& target, Span span);
  Built scatter(Op op, std::vector<Built> operands, Span span);
  Built reduce(std::span<const ExprId> arguments, Span span);

  Unit& unit_;
  TypeView& types_;
  const ast::File& syntax_;
  Writer writer_;
  Extents extents_;
  Shapes shapes_;
  Flow flow_;
  TypeReader reader_;

  /// What each immutable i64 local stands for.
  std::vector<std::optional<Polynomial>> sizes_;
  std::unordered_map<const Entity*, Built> constants_;
  /// The members of each tuple written out, so that `let (m, n) = (M, N)` keeps its extents.
  std::unordered_map<DraftId, std::vector<Built>> tuples_;
  /// What each type parameter may be here.
  std::vector<KindSet> possible_;
  Demand result_demand_;
  Reads* reads_ = nullptr;
};

std::vector<DraftId> nodes_of(std::span<const Built> values);

}  // namespace kera::check
