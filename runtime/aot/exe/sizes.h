// Works out an executable's sizes from the lengths of its arguments, as runtime/data/sizes.h does.
#pragma once

#include <vector>

#include "runtime/aot/callee.h"
#include "runtime/aot/exe/process.h"

namespace kera::aot {

/// Each method writes code, which exits if anything is amiss.
class Sizes {
 public:
  /// `variables` and `leaves` are as for `Callee::run`.
  Sizes(Process process, const Callee& callee, Word variables, Word leaves);

  /// The values of `--size`.
  void read_options(WordList words) const;
  void note_length(const Polynomial& extent, Word length) const;
  /// Once every axis has been noted and every scalar argument read.
  void solve() const;
  /// Of the axes that have this extent.
  Cell length_of(const Polynomial& extent) const;

 private:
  void infer_from(const Polynomial& extent) const;
  void check_length(const Polynomial& extent) const;
  bool is_always_there(const Polynomial& extent) const;

  Process process_;
  const Callee& callee_;
  Word variables_;
  Word leaves_;
  std::vector<Polynomial> extents_;
  /// A word for each of those.
  Word lengths_;
};

}  // namespace kera::aot
