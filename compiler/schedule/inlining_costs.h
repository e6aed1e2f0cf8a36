// Which tensors are worth computing where they are read, and what that saves.
#pragma once

#include <functional>
#include <optional>

#include "schedule/outline.h"
#include "schedule/remarks.h"

namespace kera::ir {

/// What inlining a tensor would cost.
struct Demand {
  /// Evaluations for each element.
  double repeats = 0;
  /// Likewise, if what an inlined nest does once a row cannot be moved out of the reader's loops.
  double stuck_repeats = 0;
  /// Copies of its code.
  double copies = 0;
  Place last_read = 0;
  /// Then it must be code that the vectoriser can always widen.
  bool feeds_product = false;
};

/// Goes from the last tensor to the first, so that a producer knows how often it will really be
/// read once its consumers have been inlined in turn.
class InliningCosts {
 public:
  struct Candidate {
    Place place = 0;
    int64_t saving = 0;
    Place last_read = 0;
    /// Whether an element needs loops or memory of its own.
    bool is_rich = false;
  };
  /// Why a loop that is worth inlining must stay, if it must.
  using Veto = std::function<std::optional<Obstacle>(Place loop, Place last_read)>;

  InliningCosts(const Function& function, const Outline& outline, PassSet passes, const Veto& veto);

  bool is_inlined(Value tensor) const {
    return outline_.producer(tensor) != nullptr && inlined_[outline_.definition(tensor)];
  }
  /// The outermost loop of each nest that is inlined, from the last to the first.
  const std::vector<Candidate>& candidates() const { return candidates_; }
  /// For the results of the other Parallels.
  const std::vector<std::pair<Value, Obstacle>>& obstacles() const { return obstacles_; }
  /// On the results of the instruction at `place`. Nothing if one of them is needed whole.
  std::optional<Demand> demand_on(Place place) const;

 private:
  struct Nest {
    /// For each element, apart from index arithmetic.
    double work = 0;
    std::vector<Place> loops;
    bool has_temporaries = false;
  };

  bool is_inner_loop(const Instr& instr, Place outer) const;
  bool is_index_arithmetic(const Instr& instr) const;
  bool widens_integer(const Instr& instr) const;
  bool is_element(Value value) const;
  bool measure(Place place, Nest& nest) const;
  bool is_strided(const Nest& nest) const;
  double product_runs(const Instr& product, const Block& block) const;
  void add_site(Place site, Place producer, double reads, Demand& demand) const;
  void decide_within(Place begin, Place end, const Veto& veto);
  std::optional<Obstacle> decide(Place place, const Veto& veto);

  const Function& function_;
  const Outline& outline_;
  PassSet passes_;
  /// Of the body of the loop being decided.
  uint32_t depth_ = 0;
  std::vector<std::optional<Demand>> inlined_;
  std::vector<Candidate> candidates_;
  std::vector<std::pair<Value, Obstacle>> obstacles_;
};

}  // namespace kera::ir
