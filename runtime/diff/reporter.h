// Puts the differences of one function into words, and collects them.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/diff/functions.h"
#include "runtime/diff/wording.h"

namespace kera::diff {

/// A term, and its position or else that of the operation which reads it.
struct Use {
  const Term* term = nullptr;
  const std::optional<Position>* at = nullptr;

  const Term* operator->() const { return term; }
  Use to(const Term* part) const {
    const Term& written = as_written(*part);
    return {part, written.position ? &written.position : at};
  }
  Use along(const Terms& path) const {
    Use use = *this;
    for (const Term* part : path) use = use.to(part);
    return use;
  }
};

class Reporter {
 public:
  /// Both must outlive it. `by_name` says that parameters are paired by name, and not by place.
  Reporter(const FunctionVersion& before, const FunctionVersion& after, bool by_name)
      : before_(before),
        after_(after),
        old_(before.version, before.info),
        new_(after.version, after.info),
        by_name_(by_name) {}

  const Wording& old_wording() const { return old_; }
  const Wording& new_wording() const { return new_; }

  /// Goes only as deep as it takes to tell the two apart.
  std::string became(const Term& a, const Term& b, int depth) const;
  /// Shows all that is on either path, and of the rest as much as fits in a line.
  std::string grew(const Term& a, const Terms& old_path, const Term& b, const Terms& path) const;

  void report(std::string_view kind, std::string what, Use a, Use b);
  void compare_signatures(const std::string& name, Use a, Use b);
  /// Of two versions of one operation: all but their operands, blocks and callees.
  void compare_own_fields(Use a, Use b);

  bool is_empty() const { return changes_.empty(); }
  std::vector<Change> take_changes() { return std::move(changes_); }

 private:
  bool is_moved_member(const Term& a, const Term& b) const;
  void compare_constants(Use a, Use b);

  const FunctionVersion& before_;
  const FunctionVersion& after_;
  const Wording old_;
  const Wording new_;
  const bool by_name_;
  std::vector<Change> changes_;
};

}  // namespace kera::diff
