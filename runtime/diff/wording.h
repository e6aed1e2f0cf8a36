// Writes terms and signatures much as their source did. Locals have no names in the graph, so an
// expression is written out a few operations deep, with `...` for the rest.
#pragma once

#include <string>

#include "runtime/diff/terms.h"
#include "runtime/diff/version.h"

namespace kera::diff {

/// Passes over what has no text of its own: the Get of a call, branch or loop, and an Extent.
const Term& as_written(const Term& term);

class Wording {
 public:
  Wording(Version& version, FunctionInfo function)
      : version_(version), types_(version.graph().types), function_(std::move(function)) {}

  /// `depth` operations deep, and in any case all the way along `path`.
  std::string expression(const Term& term, int depth, const Terms& path = {}) const;
  /// `+`, `sum`, `stats.mean`, `if`.
  std::string operation(const Term& term) const;
  std::string type(TypeId id) const;
  /// Without its effects: `<T: Num, N>(x: T[N]) -> T`.
  std::string signature(const Signature& signature) const;
  /// Of a TensorConst.
  std::string element(const Term& table, int64_t index) const;

 private:
  std::string variable(const Variable& variable) const;
  std::string table(const Term& term) const;
  std::string member(const Term& aggregate, int64_t index) const;
  std::string steps(const Term& term, const std::vector<std::string>& operands) const;
  std::string compound(const Term& term, std::vector<std::string> operands) const;

  Version& version_;
  const TypeTable& types_;
  FunctionInfo function_;
};

}  // namespace kera::diff
