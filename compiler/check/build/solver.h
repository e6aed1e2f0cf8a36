// Inferring the sizes of one use of a generic item from the shapes that it is given.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "check/written_types.h"

namespace kera::check {

class Solver {
 public:
  explicit Solver(TypeView& view) : view_(view) {}

  /// By the variables of the item's declaration.
  std::vector<std::optional<Polynomial>> sizes;
  /// Shaped; none where the shape is still unknown.
  std::vector<TypeId> types;

  /// Notes that `declared` must be `actual`, which has the same form. The first use of a name
  /// decides it; whether the others agree is for the caller to check.
  void match(TypeId declared, TypeId actual);
  void solve();
  /// None while it mentions anything unknown.
  TypeId instantiate(TypeId declared) const;
  /// An extent that mentions `size`, and what it would have to equal.
  std::optional<std::pair<Polynomial, Polynomial>> obstacle(uint32_t size) const;

 private:
  void equate(const Polynomial& declared, const Polynomial& actual);
  bool solve_one(const Polynomial& declared, const Polynomial& actual);

  TypeView& view_;
  std::vector<std::pair<Polynomial, Polynomial>> equations_;
};

}  // namespace kera::check
