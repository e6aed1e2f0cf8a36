// The rules that compare shapes and memory spaces, and their messages. Each throws Abandoned after
// it reports an error. Ranks and elements were checked by an earlier pass.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "check/build/extents.h"

namespace kera::check {

/// What demands a type, for the note that points at it.
struct Demand {
  Span span;
  std::string_view by;
  /// The value is only lent, so any memory that the wanted side can reach will do.
  bool is_loan = false;
};

class Shapes {
 public:
  Shapes(Unit& unit, Extents& extents) : unit_(unit), types_(unit.types), extents_(extents) {}

  /// Inside a comprehension, which runs wholly on one side, spaces do not matter.
  bool ignores_spaces = false;

  void require(const Built& value, TypeId wanted, const Demand& demand);
  /// For two values that must have one shape: `what` is "the branches".
  void require_alike(const Built& a, const Built& b, std::string_view what, Span span);
  void require_equal(const Polynomial& of_a, const Polynomial& of_b, const Built& a, const Built& b,
                     std::string_view what, Span span);
  /// The value can be broadcast to the target's shape.
  void require_fill(const Built& value, const Built& target, Span span);

  std::vector<Polynomial> broadcast(std::span<const Built> operands, Span span);
  /// Where the result of an operation on these lives.
  Space result_space(std::span<const Built> operands, Span span);
  /// A tensor of `element` over the broadcast shape, in the result's space.
  TypeId elementwise(TypeId element, std::span<const Built> operands, Span span);
  const std::vector<Polynomial>& axes(const Built& value) const {
    return types_[value.type].extents;
  }
  Built element(const Built& value) const;

 private:
  using Pair = std::pair<Polynomial, Polynomial>;
  std::optional<Pair> differing_extents(TypeId a, TypeId b) const;
  bool have_same_spaces(TypeId a, TypeId b) const;
  void explain(Diagnostic& error, const Pair& extents, std::initializer_list<const Built*> values);
  [[noreturn]] void report(std::string message, Span span, const Pair& extents, const Built& a,
                           const Built& b);

  Unit& unit_;
  TypeView& types_;
  Extents& extents_;
};

}  // namespace kera::check
