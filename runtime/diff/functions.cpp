// Walks the two functions together, from their results and effects back to their parameters. Each
// pair of terms is equal, or one wraps the other, or they are versions of one operation, or one
// replaced the other.
#include "runtime/diff/functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include "graph/limits.h"
#include "runtime/diff/matcher.h"
#include "runtime/diff/reporter.h"

namespace kera::diff {
namespace {

/// Where parameters were added, removed or reordered, their names say which is which. Otherwise
/// names count for nothing, and this is empty.
std::vector<size_t> identities_by_name(const FunctionInfo& before, const FunctionInfo& after) {
  const std::vector<std::string>& old_names = before.parameter_names;
  const std::vector<std::string>& names = after.parameter_names;
  std::vector<size_t> identities;
  if (old_names.empty() || old_names == names) return identities;
  if (old_names.size() == names.size() && !std::ranges::is_permutation(old_names, names)) {
    return identities;
  }
  for (const std::string& name : names) {
    const size_t place = std::ranges::find(old_names, name) - old_names.begin();
    identities.push_back(place < old_names.size() ? place : place + identities.size());
  }
  return identities;
}

class Comparison {
 public:
  Comparison(const FunctionVersion& before, const FunctionVersion& after, Effort& effort)
      : before_(before),
        after_(after),
        identities_(identities_by_name(before.info, after.info)),
        reporter_(before, after, !identities_.empty()),
        effort_(effort),
        matcher_(effort) {}

  FunctionDifference run() {
    const Use a{nullptr, &before_.info.position};
    const Use b{nullptr, &after_.info.position};
    const std::string name =
        after_.info.name.empty() ? "the function" : "`" + after_.info.name + "`";
    reporter_.compare_signatures(name, a, b);
    try {
      const Body old_body(before_.version.module(), before_.function, {}, effort_);
      const Body new_body(after_.version.module(), after_.function, identities_, effort_);
      compare_blocks(old_body.block(), new_body.block(), a, b);
      for (; !pending_.empty(); pending_.pop_front()) {
        compare(pending_.front().first, pending_.front().second);
      }
    } catch (const LimitExceeded&) {
      reporter_.report("other", name + " is too large to compare in full", a, b);
    }
    if (reporter_.is_empty() && changed_callees_.empty()) {
      reporter_.report("other", "the operations of " + name + " are arranged differently", a, b);
    }
    return {reporter_.take_changes(), std::move(changed_callees_)};
  }

 private:
  void compare_later(Use a, Use b) {
    // A leaf is shared by all that read it, and its change is reported at each.
    const bool are_leaves = a->parts.empty() && b->parts.empty();
    if (a->key != b->key && (are_leaves || seen_.emplace(a.term, b.term).second)) {
      pending_.emplace_back(a, b);
    }
  }

  void compare(Use a, Use b) {
    const double direct = std::max(matcher_.likeness(*a.term, *b.term), Matcher::kAlike);
    const Matcher::Found kept = matcher_.find_inside(*b.term, *a.term);
    const Matcher::Found left = matcher_.find_inside(*a.term, *b.term);
    // In a chain such as `p + q + r`, each link is very like the one inside it.
    const bool has_same_parts = std::ranges::equal(a->parts, b->parts, {}, &Term::key, &Term::key);
    if (std::max(kept.likeness, left.likeness) > direct && !has_same_parts &&
        !is_swap(*a.term, *b.term)) {
      return kept.likeness >= left.likeness ? wrapped(a, b, kept.path) : unwrapped(a, b, left.path);
    }
    if (!are_versions(*a.term, *b.term)) {
      const bool is_constant = is_literal(a->op()) && is_literal(b->op());
      return reporter_.report(is_constant ? "constant" : "operand",
                              reporter_.became(*a.term, *b.term, 2), a, b);
    }
    reporter_.compare_own_fields(a, b);
    const bool is_other_callee = a->callee && b->callee && !compare_callees(a, b);
    compare_operands(a, b, is_other_callee);
    if (a->op() != b->op()) return;
    if (is_branch(a->op()) && a->blocks[0].key != b->blocks[0].key &&
        a->blocks[0].key == b->blocks[1].key && a->blocks[1].key == b->blocks[0].key) {
      return reporter_.report("order", "the branches of an `if` were swapped", a, b);
    }
    for (size_t k = 0; k < a->blocks.size(); ++k) compare_blocks(a->blocks[k], b->blocks[k], a, b);
  }

  void wrapped(Use a, Use b, const Terms& path) {
    reporter_.report("added", reporter_.grew(*a.term, {}, *b.term, path), a, b);
    compare_later(a, b.along(path));
  }

  void unwrapped(Use a, Use b, const Terms& path) {
    reporter_.report("removed", reporter_.grew(*a.term, path, *b.term, {}), a, b);
    compare_later(a.along(path), b);
  }

  bool is_swap(const Term& a, const Term& b) {
    if (a.label != b.label || a.operands.size() != 2 || b.operands.size() != 2) return false;
    const auto likeness = [&](size_t i, size_t j) {
      return matcher_.likeness(*a.operands[i], *b.operands[j]);
    };
    const double crossed = std::min(likeness(0, 1), likeness(1, 0));
    return crossed > Matcher::kAlike && crossed > std::max(likeness(0, 0), likeness(1, 1));
  }

  /// Whether it says more to compare their parts than to show each whole.
  bool are_versions(const Term& a, const Term& b) {
    if (a.op() == Op::Get && b.op() == Op::Get) {
      const bool is_silent = &as_written(a) != &a || &as_written(b) != &b;
      if (is_silent) return a.operands[0]->op() == b.operands[0]->op();
    }
    if (a.op() == b.op() && (!is_elementwise(a.op()) || a.operands.size() < 2)) return true;
    const auto reads_only_literals = [](const Term& term) {
      return std::ranges::all_of(term.operands, is_literal, &Term::op);
    };
    if (a.op() == b.op() && reads_only_literals(a) && reads_only_literals(b)) return true;
    if (a.operands.size() != b.operands.size() || !a.blocks.empty() || !b.blocks.empty()) {
      return false;
    }
    if (&as_written(a) != &a || &as_written(b) != &b) return false;
    for (size_t k = 0; k < a.operands.size(); ++k) {
      if (matcher_.likeness(*a.operands[k], *b.operands[k]) > Matcher::kAlike) return true;
    }
    return is_swap(a, b);
  }

  /// False if the call now goes to another function, rather than to a new version of the same.
  bool compare_callees(Use a, Use b) {
    const Digest x = before_.version.graph().hash(a->callee);
    const Digest y = after_.version.graph().hash(b->callee);
    if (x == y) return true;
    const FunctionInfo& old_info = before_.version.info(a->callee);
    const FunctionInfo& new_info = after_.version.info(b->callee);
    const bool has_same_name = !new_info.name.empty() && old_info.name == new_info.name;
    // A released function of the library never changes.
    const bool is_other = old_info.is_library || new_info.is_library ||
                          after_.version.has_function(x) || before_.version.has_function(y);
    if (has_same_name || !is_other) {
      changed_callees_.emplace_back(a->callee, b->callee);
      return true;
    }
    reporter_.report("call",
                     fmt::format("a call of `{}` became one of `{}`", old_.operation(*a.term),
                                 new_.operation(*b.term)),
                     a, b);
    return false;
  }

  void compare_operands(Use a, Use b, bool is_other_callee) {
    const Terms& x = a->operands;
    const Terms& y = b->operands;
    const auto key = &Term::key;
    const bool is_short = x.size() == y.size() && x.size() <= 16;
    const bool is_reordered = is_short && !std::ranges::equal(x, y, {}, key, key) &&
                              std::ranges::is_permutation(x, y, {}, key, key);
    if (is_reordered || is_swap(*a.term, *b.term)) {
      reporter_.report("order",
                       fmt::format("the operands of `{}` were {}", new_.operation(*b.term),
                                   x.size() == 2 ? "swapped" : "reordered"),
                       a, b);
    } else if (x.size() == y.size() && !is_other_callee) {
      for (size_t k = 0; k < x.size(); ++k) compare_later(a.to(x[k]), b.to(y[k]));
      return;
    }
    const Alignment alignment = compare_lists(x, y, a, b);
    // Steps, and a callee's parameters, decide the operands, and their change has been reported.
    if (a->label != b->label && a->op() != Op::Print) return;
    const std::string_view noun = is_loop(b->op()) ? "variable that starts as" : "operand";
    for (const size_t k : alignment.removed) {
      reporter_.report("removed",
                       fmt::format("`{}` lost the {} `{}`", old_.operation(*a.term), noun,
                                   old_.expression(*x[k], 2)),
                       a, b);
    }
    for (const size_t k : alignment.added) {
      reporter_.report("added",
                       fmt::format("`{}` gained the {} `{}`", new_.operation(*b.term), noun,
                                   new_.expression(*y[k], 2)),
                       a, b);
    }
  }

  Alignment compare_lists(const Terms& x, const Terms& y, Use a, Use b) {
    Alignment alignment = matcher_.align(x, y);
    for (const auto& [i, j] : alignment.pairs) compare_later(a.to(x[i]), b.to(y[j]));
    return alignment;
  }

  /// Effects and checks that came or went. A check whose value is read is part of another change.
  void report_unpaired(const Alignment& alignment, const Terms& x, const Terms& y, Use a, Use b) {
    const auto stands_alone = [](const Term* term) { return term->node->order || !term->is_read; };
    for (const size_t k : alignment.removed) {
      if (!stands_alone(x[k])) continue;
      reporter_.report("removed", "`" + old_.expression(*x[k], 2) + "` was removed", a.to(x[k]),
                       {});
    }
    for (const size_t k : alignment.added) {
      if (!stands_alone(y[k])) continue;
      reporter_.report("added", "`" + new_.expression(*y[k], 2) + "` was added", {}, b.to(y[k]));
    }
  }

  void compare_blocks(const Block& x, const Block& y, Use a, Use b) {
    if (x.key == y.key) return;
    if (x.results.size() == y.results.size()) {
      for (size_t k = 0; k < x.results.size(); ++k) {
        compare_later(a.to(x.results[k]), b.to(y.results[k]));
      }
    } else {
      compare_lists(x.results, y.results, a, b);
    }
    const Alignment effects = compare_lists(x.effects, y.effects, a, b);
    report_unpaired(effects, x.effects, y.effects, a, b);
    const auto& pairs = effects.pairs;
    const auto inverted = std::ranges::adjacent_find(
        pairs, [](const auto& p, const auto& q) { return p.second > q.second; });
    if (inverted != pairs.end()) {
      moved(a.to(x.effects[inverted->first]), b.to(y.effects[inverted->second]), "after",
            *y.effects[std::next(inverted)->second]);
    }
    compare_checks(x, y, a, b, inverted == pairs.end() ? effects : Alignment());
  }

  /// `effects` are in the same order on both sides.
  void compare_checks(const Block& x, const Block& y, Use a, Use b, const Alignment& effects) {
    const auto terms_of = [](const Block& block) {
      Terms terms;
      for (const Check& check : block.checks) terms.push_back(check.term);
      return terms;
    };
    const Terms old_checks = terms_of(x);
    const Terms new_checks = terms_of(y);
    const Alignment checks = matcher_.align(old_checks, new_checks);
    report_unpaired(checks, old_checks, new_checks, a, b);
    using Pair = std::pair<size_t, size_t>;
    for (const auto& [i, j] : checks.pairs) {
      const Use old_check = a.to(old_checks[i]);
      const Use new_check = b.to(new_checks[j]);
      const bool stands_alone = !old_check->is_read || !new_check->is_read;
      if (stands_alone) compare_later(old_check, new_check);
      if (!stands_alone && old_check->key != new_check->key) continue;
      const auto was =
          std::ranges::lower_bound(effects.pairs, x.checks[i].effects_before, {}, &Pair::first);
      const auto is =
          std::ranges::lower_bound(effects.pairs, y.checks[j].effects_before, {}, &Pair::second);
      if (was == is) continue;
      moved(old_check, new_check, is > was ? "after" : "before",
            *y.effects[std::min(was, is)->second]);
    }
  }

  void moved(Use a, Use b, std::string_view where, const Term& other) {
    reporter_.report("order",
                     fmt::format("`{}` now comes {} `{}`", new_.expression(*b.term, 2), where,
                                 new_.expression(other, 1)),
                     a, b);
  }

  const FunctionVersion& before_;
  const FunctionVersion& after_;
  const std::vector<size_t> identities_;
  Reporter reporter_;
  const Wording& old_ = reporter_.old_wording();
  const Wording& new_ = reporter_.new_wording();
  Effort& effort_;
  Matcher matcher_;

  std::deque<std::pair<Use, Use>> pending_;
  std::set<std::pair<const Term*, const Term*>> seen_;
  std::vector<std::pair<RegionId, RegionId>> changed_callees_;
};

/// A .keg has no names for a private function, but the source that it is compared with may.
void borrow_names(FunctionVersion& nameless, const FunctionVersion& other) {
  const auto count = [](const FunctionVersion& each) {
    return each.version.graph()[each.function].parameters.size();
  };
  if (!nameless.info.name.empty()) return;
  nameless.info.name = other.info.name;
  if (count(nameless) == count(other)) nameless.info.parameter_names = other.info.parameter_names;
}

}  // namespace

FunctionDifference compare_functions(FunctionVersion before, FunctionVersion after,
                                     Effort& effort) {
  borrow_names(before, after);
  borrow_names(after, before);
  return Comparison(before, after, effort).run();
}

}  // namespace kera::diff
