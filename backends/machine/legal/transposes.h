// The kernel IR writes a transpose as rounds of Interleave, each of which crosses the whole
// register. This follows those rounds, and when they amount to one column of a square it makes that
// column more cheaply: rows are loaded in halves, and most shuffles stay within 16 bytes.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "machine/legal/term.h"

namespace kera::machine::low {

class TransposeFinder {
 public:
  /// The same lanes as `low::interleave`.
  Term interleave(Term a, Term b, int which);

 private:
  /// Lane i is lane `first + i / rows.size()` of row `i % rows.size()`.
  struct Weave {
    Terms rows;
    int first = 0;
  };

  Weave weave_of(Term term) const;

  std::unordered_map<Ref, Weave> weaves_;
};

}  // namespace kera::machine::low
