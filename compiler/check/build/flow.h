// Variables, branches, loops and jumps, as nested blocks that have only results.
//
// A jump sets flags, which are variables like any other. Where one arm of a branch jumps, the code
// after the branch is written into the other arm, whose block stays open until the region around it
// ends. Where an arm only may jump, a new branch on the flag is left open in the same way. Flags
// that nothing reads are dropped on sealing, so code without jumps has none.
//
// An arm that jumps gives zeros in place of its value. Their extents must not trap, so the value
// of a branch that may jump has a lenient type until control is known to have come through.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "check/build/extents.h"
#include "check/journal.h"

namespace kera::check {

/// Thrown when control cannot reach the next expression. The innermost region catches it.
struct Diverged {};

class Flow {
 public:
  using Body = std::function<Built()>;

  struct Test {
    Span span;
    /// Of an If. An IfType has none, and has types instead.
    DraftId condition;
    std::vector<TypeId> types;
  };
  struct Arm {
    DraftBlockId block;
    Journal<DraftId>::Changes changes;
    /// None if the arm always jumps.
    std::optional<Built> value;
  };
  struct Loop {
    Span span;
    const Repetition* facts = nullptr;
    /// Of a For: its begin and end.
    std::vector<DraftId> range;
    /// Of a While.
    Body test;
    /// Is given the index of a For.
    std::function<void(DraftId)> body;
    bool is_endless = false;
  };
  struct Checkpoint {
    size_t blocks, frames, guards;
  };

  Flow(Unit& unit, Writer& writer, Extents& extents);

  /// None if the variable's declaration had an error.
  DraftId value_of(uint32_t local) const { return values_[local]; }
  TypeId type_of(uint32_t local) const { return types_[local]; }
  void declare(uint32_t local, const Built& value);
  void assign(uint32_t local, DraftId node) { values_.set(local, node); }

  /// The result type of the innermost function or closure; none until its first `return` decides.
  TypeId& result_type() { return types_[result_]; }
  /// Writes a body into the current block. Gives its result, then the last value of each `kept`.
  std::vector<DraftId> function_body(const Body& body, const std::vector<uint32_t>& kept = {});

  Arm arm(const Body& body);
  bool may_jump(const Arm& arm) const;
  /// The arm's value, if it has one, given the extents of `type` if it `is_recast`.
  DraftId value_as(const Arm& arm, TypeId type, bool is_recast);
  /// `type` is that of the arms' values.
  Built branch(const Test& test, Arm yes, Arm no, TypeId type);
  void loop(const Loop& loop);
  [[noreturn]] void leave_iteration(bool goes_on);
  [[noreturn]] void leave_function(const Built& result);

  Checkpoint checkpoint() const { return {writer_.depth(), values_.depth(), guards_.size()}; }
  /// Closes whatever an abandoned statement left open.
  void unwind(const Checkpoint& to);

 private:
  /// A branch with one arm that has jumped and one that is still being written.
  struct Guard {
    Test test;
    Arm finished;
    bool is_first_open = false;
  };

  void open(DraftBlockId block);
  Arm close(std::optional<Built> value);
  std::optional<Built> region(const Body& body);
  void reset_flags();
  void guard_rest(Span span);
  std::optional<Built> merge(const Test& test, const Arm& yes, const Arm& no, TypeId type);
  DraftId merge_flag(const Test& test, DraftId yes, DraftId no);
  DraftId or_zero(DraftId node, const Arm& arm, TypeId type, Span span);
  std::vector<uint32_t> carried_by(const Loop& loop);
  DraftBlockId loop_block(const std::vector<uint32_t>& carried, bool has_index,
                          const std::function<std::vector<DraftId>(DraftId)>& write);
  Built nothing() const { return {writer_.unit(), view_.unit}; }

  TypeView& view_;
  Writer& writer_;
  Extents& extents_;
  /// The slots after the locals. Control is here; the loop goes on; the function has not returned.
  const uint32_t live_, goes_on_, running_, result_;
  Journal<DraftId> values_;
  std::vector<TypeId> types_;
  std::vector<Guard> guards_;
};

}  // namespace kera::check
