// The state of type inference over one body. Each group of members has a file of its own.
#pragma once

#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "check/infer/unifier.h"
#include "check/scoped.h"
#include "check/written_types.h"

namespace kera::check {

class Inference {
 public:
  explicit Inference(Unit& unit);
  void run();

 private:
  /// An argument. It has no expression when a function's name is passed in place of a closure.
  struct Operand {
    ExprId expr;
    Span span;
    /// None until it is inferred.
    TypeId type;
  };
  using Operands = std::vector<Operand>;

  // inference.cpp
  /// May give `never`. `hint` is the type that is wanted, where that is known.
  TypeId infer(ExprId id, TypeId hint = {});
  TypeId dispatch(ExprId id, TypeId hint);
  TypeId record(ExprId id, TypeId type);
  /// For an expression whose value is needed.
  TypeId value(ExprId id, TypeId hint = {});
  Operand operand(ExprId id) { return {id, unit_.span(id), value(id)}; }
  /// Infers the operand if that is still to do.
  TypeId type_of(Operand& operand, TypeId hint = {});
  /// Gives `never` for an expression that does not finish, else `wanted`.
  TypeId expect(ExprId id, TypeId wanted);
  /// Gives the error, if there is one, for the caller to add to.
  Diagnostic* require(const Operand& operand, TypeId wanted);
  /// Looks for errors inside an expression whose context is already in error.
  void discard(ExprId id);
  /// Reports an error in the current expression.
  Diagnostic& fail(Code code, Span span, std::string message);
  TypeId give_up();
  bool is_error(TypeId type) { return types_.summary(unifier_.resolve(type)).has_error; }
  void advise(Diagnostic& error, const Operand& operand, TypeId wanted);
  void suggest_conversion(Diagnostic& error, const Operand& operand, TypeId wanted);
  TypeId name(ExprId id);
  TypeId annotation(ast::TypeId id);
  std::optional<Polynomial> local_size(uint32_t local, Span use);
  void finish();

  // literals.cpp
  struct LiteralUse {
    ExprId expr;
    /// Which of `refinements_` holds there.
    size_t refinement = 0;
  };
  /// The floats and the unsigned integers that `to_bits` or `from_bits` goes between.
  struct BitCast {
    ExprId expr;
    TypeId floating;
    TypeId bits;
  };
  TypeId literal(ExprId id, const NumberLiteral& number, TypeId neighbour = {});
  TypeId bit_cast(Op op, TypeId from, Span span);
  bool settle(const BitCast& cast);
  void apply_default(TypeId type);
  void drop_harmful_guesses();
  void apply_defaults();
  KindSet kinds_at(const LiteralUse& use);
  void check_range(const LiteralUse& use);
  void check_division(const LiteralUse& use);

  // operators.cpp
  TypeId binary_chain(ExprId id);
  TypeId binary(ExprId id, Operand left);
  TypeId elementwise(const Builtin& builtin, Operands operands, Span focus);
  /// `peer` is the element type of another operand, which a suggested conversion should match.
  bool require_elements(const Builtin& builtin, const Operand& operand, KindSet kinds, Span focus,
                        TypeId peer = {});
  bool require_same_elements(const Builtin& builtin, const Operand& a, const Operand& b,
                             Span focus);
  TypeId product(const Builtin& builtin, const Operand& a, const Operand& b, Span focus);
  TypeId conversion(TypeId target, Operand argument);
  TypeId assign(const ast::Expr& node);
  void require_fill(const Operand& value, TypeId place);
  uint32_t rank_of(const Operand& operand) { return types_.rank(unifier_.resolve(operand.type)); }
  TypeId element_of(const Operand& operand) {
    return types_.element(unifier_.resolve(operand.type));
  }

  // aggregates.cpp
  TypeId tuple(const ast::Expr& node, TypeId hint);
  TypeId tensor(const ast::Expr& node);
  TypeId comprehension(ExprId id);
  TypeId tensor_of(const Operand& item, uint32_t axes);
  TypeId structure(const ast::Expr& node);
  TypeId field(const ast::Expr& node);
  TypeId index(const ast::Expr& node);
  void subscript(ExprId id);
  void range(ExprId id);

  // control.cpp
  TypeId block(const ast::Expr& node, TypeId hint);
  TypeId let(const ast::Expr& node);
  TypeId conditional(const ast::Expr& node, TypeId hint);
  TypeId type_test(const ast::Expr& node, TypeId hint);
  TypeId match(const ast::Expr& node, TypeId hint);
  TypeId join(const Operand& earlier, const Operand& later);
  TypeId loop(ExprId id);
  TypeId leave(const ast::Expr& node);
  void pattern(ast::PatternId id, TypeId type);
  void reject_lookalike(ast::PatternId id, TypeId type);
  bool is_instance(TypeId type, const Entity& entity);
  std::vector<TypeId> pattern_members(ast::PatternId id, TypeId type);
  void require_exhaustive(const ast::Expr& node);

  // calls.cpp
  TypeId call(ExprId id);
  TypeId apply(ExprId callee, Operands& arguments, Span span);
  bool require_count(std::string_view name, size_t least, size_t most, size_t given, Span span,
                     const ast::Item* callee = nullptr);
  std::optional<std::vector<TypeId>> instantiate_generics(ExprId head);
  TypeId substitute(TypeId declared, const std::vector<TypeId>& arguments);
  TypeId call_item(ExprId callee, Operands& arguments, Span span);
  TypeId call_value(ExprId callee, Operands& arguments, Span span);
  TypeId call_variant(ExprId callee, Operands& arguments, Span span);
  uint32_t pass_all(Operands& arguments, const std::vector<Parameter>& parameters, bool may_lift,
                    const Entity* callee = nullptr);
  void explain_parameter(Diagnostic& error, const Entity& callee, size_t index,
                         uint32_t given_rank);
  void prepare(Operand& argument, const Parameter& parameter);
  void require_effects(Effects effects, std::string_view callee, Span span);

  // function_values.cpp
  void pass_function(ExprId id, TypeId wanted);
  void closure(ExprId id, TypeId wanted);

  // builtin_calls.cpp
  TypeId call_builtin(const Builtin& builtin, Operands& arguments, Span span);
  TypeId along_axis(const Builtin& builtin, Operands& arguments, Span span);
  TypeId relayout(const Builtin& builtin, Operands& arguments, Span span);
  TypeId transpose(Operands& arguments, Span span);
  TypeId scatter(const Builtin& builtin, Operands& arguments, Span span);
  TypeId reduce(Operands& arguments);
  TypeId print(Operands& arguments, Span span);
  bool require_tensor(const Builtin& builtin, Operand& operand, Span span);
  const ast::Expr* list(Operand& operand, std::string_view what);
  std::optional<int64_t> axis(ExprId id, uint32_t rank);

  Unit& unit_;
  TypeView& types_;
  const ast::File& syntax_;
  Unifier unifier_;
  TypeReader reader_;

  ExprId current_;
  /// Of the innermost function or closure.
  TypeId result_;
  /// What forbids effects here: "a closure". Empty if the signature decides.
  std::string_view pure_context_;
  /// The `axis:` of the current call.
  ExprId axis_;
  /// Every state of `Unifier::possible` so far, and the current one.
  std::vector<std::vector<KindSet>> refinements_;
  size_t refinement_ = 0;

  std::vector<ExprId> visited_;
  std::vector<LiteralUse> literals_;
  std::vector<LiteralUse> literal_divisions_;
  std::unordered_set<ExprId> literal_arithmetic_;
  std::vector<BitCast> bit_casts_;
};

}  // namespace kera::check
