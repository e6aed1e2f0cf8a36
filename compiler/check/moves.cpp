// One walk covers loops too. Each loop notes the first use of every outer variable that may still
// hold its value from before the iteration; a variable that is moved when the iteration ends, and
// has such a use, is used after its move in the next one.
#include "check/moves.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/journal.h"
#include "check/scoped.h"

namespace kera::check {
namespace {

enum class Use : uint8_t { Borrow, Move };

struct Holding {
  /// Where it may have been moved.
  std::optional<Span> moved;
  /// In how many of the open loops it has certainly been given a value during this iteration.
  size_t fresh_loops = 0;
};

using Changes = Journal<Holding>::Changes;

class MoveChecker {
 public:
  explicit MoveChecker(Unit& unit)
      : unit_(unit), syntax_(unit.syntax), state_(unit.locals.size()) {}
  void walk(ExprId id, Use use);

 private:
  struct Loop {
    const Repetition* facts;
    size_t journal_depth;
    std::map<uint32_t, Span> first_uses;
    /// The moves that reach the next iteration, and those that reach the loop's end.
    std::map<uint32_t, Span> repeated;
    std::map<uint32_t, Span> leaving;
  };

  bool is_owner(ExprId id) const;
  void name(ExprId id, Use use);
  void read(uint32_t local, Span span);
  void report_borrowed(Span span, std::string_view what, Span declaration);
  void report_moved(uint32_t local, Span use, Span move, std::string_view when);
  void require_held(uint32_t local, Span use, Span operand, Span operation);
  void require_lent(ExprId lent, Span operand, Span operation);
  void require_lent(ExprId operand, Span operation);
  void call(const ast::Expr& node);
  void assign(const ast::Expr& node);
  void choose(std::span<const ExprId> arms, Use use);
  void repeat(ExprId id);
  void record(std::map<uint32_t, Span>& moves);

  Unit& unit_;
  const ast::File& syntax_;
  Journal<Holding> state_;
  std::vector<Loop> loops_;
  /// Locals before this one are captured by the innermost closure or comprehension.
  uint32_t first_own_local_ = 0;
  bool is_reachable_ = true;
  std::set<uint32_t> reported_;
  /// Every use so far of a variable from outside a closure or comprehension.
  std::vector<std::pair<uint32_t, Span>> captures_;
};

bool MoveChecker::is_owner(ExprId id) const {
  const TypeId type = unit_.facts(id).type;
  return type && !unit_.facts(id).failed && unit_.types.summary(type).has_owner;
}

void MoveChecker::walk(ExprId id, Use use) {
  if (!id || !is_reachable_) return;
  const ast::Expr& node = syntax_[id];
  if (unit_.meaning(id).kind != Meaning::None) return name(id, use);
  const std::span<const ExprId> operands = node.operands;
  switch (node.kind) {
    case ExprKind::Binary: {
      const std::vector<ExprId> chain = unit_.operator_chain(id);
      walk(syntax_[chain[0]].operands[0], Use::Borrow);
      for (const ExprId link : chain) {
        const ExprId right = syntax_[link].operands[1];
        const ast::Operator op = syntax_[link].op;
        const bool may_skip = op == ast::Operator::And || op == ast::Operator::Or;
        may_skip ? choose(std::array{right, ExprId()}, Use::Borrow) : walk(right, Use::Borrow);
        if (link == chain[0]) require_lent(syntax_[link].operands[0], unit_.span(link));
      }
      return;
    }
    case ExprKind::Call: return call(node);
    case ExprKind::Assign: return assign(node);
    case ExprKind::Block:
      for (const ExprId statement : operands.first(operands.size() - 1)) {
        walk(statement, Use::Borrow);
      }
      return walk(operands.back(), use);
    case ExprKind::If:
    case ExprKind::Match: walk(operands[0], Use::Borrow); return choose(operands.subspan(1), use);
    case ExprKind::For:
    case ExprKind::While:
    case ExprKind::Comprehension:
    case ExprKind::Closure: return repeat(id);
    case ExprKind::Break:
    case ExprKind::Continue:
      if (unit_.facts(id).failed) return;
      record(node.kind == ExprKind::Break ? loops_.back().leaving : loops_.back().repeated);
      is_reachable_ = false;
      return;
    case ExprKind::Return:
      walk(operands[0], Use::Move);
      is_reachable_ = false;
      return;
    case ExprKind::Let: {
      const bool binds = syntax_[node.patterns[0]].kind != ast::PatternKind::Wildcard;
      return walk(operands[0], binds ? Use::Move : Use::Borrow);
    }
    default: {
      const bool stores = node.kind == ExprKind::Tuple || node.kind == ExprKind::Struct;
      for (const ExprId operand : operands) walk(operand, stores ? Use::Move : Use::Borrow);
      if (stores || operands.size() < 2) return;
      for (const ExprId operand : operands) require_lent(operand, node.span);
    }
  }
}

void MoveChecker::name(ExprId id, Use use) {
  if (!is_owner(id)) return;
  const Meaning& meaning = unit_.meaning(id);
  const Span span = unit_.span(id);
  if (meaning.is_item(ast::ItemKind::Constant) && use == Use::Move) {
    return report_borrowed(span, "a constant", meaning.entity->item->name.span);
  }
  if (meaning.kind != Meaning::Local) return;
  const Local& local = unit_.locals[meaning.index];
  read(meaning.index, span);
  if (meaning.index < first_own_local_) captures_.emplace_back(meaning.index, span);
  if (use == Use::Borrow) return;
  if (local.kind == LocalKind::Borrowed || local.kind == LocalKind::Exclusive) {
    report_borrowed(span, "a borrowed parameter", local.name.span);
  } else if (meaning.index < first_own_local_) {
    report_borrowed(span, "declared outside this closure or comprehension", local.name.span);
  } else {
    state_.set(meaning.index, {span, state_[meaning.index].fresh_loops});
  }
}

void MoveChecker::read(uint32_t local, Span span) {
  const Holding& holding = state_[local];
  if (holding.moved) return report_moved(local, span, *holding.moved, "moved here");
  for (size_t i = holding.fresh_loops; i < loops_.size(); ++i) {
    if (local < loops_[i].facts->first_local) loops_[i].first_uses.try_emplace(local, span);
  }
}

void MoveChecker::report_borrowed(Span span, std::string_view what, Span declaration) {
  const std::string text = unit_.program.text_of(span);
  unit_.error(Code::MoveOfBorrow, span, fmt::format("cannot move `{}`: it is {}", text, what))
      .label("this would move it")
      .note(declaration, "declared here")
      .suggest("move a copy:", span, "copy(" + text + ")");
}

void MoveChecker::report_moved(uint32_t local, Span use, Span move, std::string_view when) {
  if (!reported_.insert(move.begin).second) return;
  const std::string& name = unit_.locals[local].name.text;
  unit_.error(Code::UseAfterMove, use, fmt::format("`{}` is used after it has moved", name))
      .label("used here")
      .note(move, std::string(when))
      .suggest("move a copy:", move, "copy(" + name + ")");
}

/// A borrow lasts until its operation is done, so no other operand may move what `operand` lends.
void MoveChecker::require_held(uint32_t local, Span use, Span operand, Span operation) {
  const std::optional<Span> move = state_[local].moved;
  if (!move || !is_reachable_) return;
  const auto is_in = [&](Span span) { return span.begin <= move->begin && move->end <= span.end; };
  if (is_in(operation) && !is_in(operand)) report_moved(local, use, *move, "moved here");
}

/// `lent` is `operand`, or a branch that may give its value.
void MoveChecker::require_lent(ExprId lent, Span operand, Span operation) {
  if (!lent || !is_owner(lent)) return;
  const ast::Expr& node = syntax_[lent];
  if (const std::optional<uint32_t> root = unit_.root_of(lent)) {
    require_held(*root, node.span, operand, operation);
  } else if (node.kind == ExprKind::Block) {
    require_lent(node.operands.back(), operand, operation);
  } else if (node.kind == ExprKind::Field || node.kind == ExprKind::Index) {
    require_lent(node.operands[0], operand, operation);
  } else if (node.kind == ExprKind::If || node.kind == ExprKind::Match) {
    for (const ExprId arm : std::span(node.operands).subspan(1)) {
      require_lent(arm, operand, operation);
    }
  }
}

void MoveChecker::require_lent(ExprId operand, Span operation) {
  if (operand) require_lent(operand, unit_.span(operand), operation);
}

void MoveChecker::call(const ast::Expr& node) {
  const Meaning& callee = unit_.meaning(node.operands[0]);
  const auto use_of = [&](size_t i) {
    if (callee.kind == Meaning::Variant) return Use::Move;
    if (callee.builtin != nullptr && callee.builtin->form == Form::Transfer) return Use::Move;
    if (!callee.is_function() || i >= callee.entity->item->members.size()) return Use::Borrow;
    return callee.entity->item->members[i].passing == ast::Passing::Own ? Use::Move : Use::Borrow;
  };
  const std::span<const ExprId> arguments = std::span(node.operands).subspan(1);
  std::vector<size_t> first_captures{captures_.size()};
  for (size_t i = 0; i < arguments.size(); ++i) {
    walk(arguments[i], use_of(i));
    first_captures.push_back(captures_.size());
  }
  for (size_t i = 0; i < arguments.size() && is_reachable_; ++i) {
    const ast::Expr& argument = syntax_[arguments[i]];
    if (argument.kind == ExprKind::MutableBorrow) {
      const ExprId place = argument.operands[0];
      if (const std::optional<uint32_t> root = unit_.root_of(place)) read(*root, unit_.span(place));
    } else if (argument.kind == ExprKind::Closure) {
      for (size_t next = first_captures[i]; next < first_captures[i + 1]; ++next) {
        require_held(captures_[next].first, captures_[next].second, argument.span, node.span);
      }
    } else if (use_of(i) == Use::Borrow) {
      require_lent(arguments[i], node.span);
    }
  }
}

void MoveChecker::assign(const ast::Expr& node) {
  const ExprId place = node.operands[0];
  ExprId base = place;
  while (syntax_[base].kind == ExprKind::Field) base = syntax_[base].operands[0];
  const bool replaces = node.op == ast::Operator::None && syntax_[base].kind == ExprKind::Name;
  walk(node.operands[1], replaces ? Use::Move : Use::Borrow);
  if (replaces && base == place && unit_.meaning(place).kind == Meaning::Local) {
    if (is_owner(place)) state_.set(unit_.meaning(place).index, {std::nullopt, loops_.size()});
  } else {
    walk(place, Use::Borrow);
    if (!replaces) require_lent(node.operands[1], node.span);
  }
}

void MoveChecker::choose(std::span<const ExprId> arms, Use use) {
  if (!is_reachable_) return;
  size_t finishing = 0;
  std::map<uint32_t, std::vector<Holding>> outcomes;
  for (const ExprId arm : arms) {
    state_.begin();
    walk(arm, use);
    const Changes changes = state_.end();
    if (!std::exchange(is_reachable_, true)) continue;
    ++finishing;
    for (const auto& [local, holding] : changes) outcomes[local].push_back(holding);
  }
  is_reachable_ = finishing > 0;
  for (auto& [local, holdings] : outcomes) {
    if (holdings.size() < finishing) holdings.push_back(state_[local]);
    Holding merged = holdings[0];
    for (const Holding& holding : holdings) {
      if (!merged.moved) merged.moved = holding.moved;
      merged.fresh_loops = std::min(merged.fresh_loops, holding.fresh_loops);
    }
    state_.set(local, merged);
  }
}

void MoveChecker::record(std::map<uint32_t, Span>& moves) {
  if (!is_reachable_) return;
  for (const auto& [local, holding] : state_.since(loops_.back().journal_depth)) {
    if (holding.moved && local < loops_.back().facts->first_local) {
      moves.try_emplace(local, *holding.moved);
    }
  }
}

void MoveChecker::repeat(ExprId id) {
  const ast::Expr& node = syntax_[id];
  const Repetition& facts = unit_.repetitions.at(id);
  if (node.kind == ExprKind::Closure || node.kind == ExprKind::Comprehension) {
    const Scoped own(first_own_local_, facts.first_local);
    for (const ExprId range : std::span(node.operands).subspan(1)) walk(range, Use::Borrow);
    walk(node.operands[0], node.kind == ExprKind::Closure ? Use::Move : Use::Borrow);
    is_reachable_ = true;
    return;
  }
  if (node.kind == ExprKind::For) walk(node.operands[0], Use::Borrow);
  if (!is_reachable_) return;
  loops_.push_back({&facts, state_.depth()});
  state_.begin();
  if (node.kind == ExprKind::While) {
    walk(node.operands[0], Use::Borrow);
    record(loops_.back().leaving);
  }
  walk(node.operands[1], Use::Borrow);
  record(loops_.back().repeated);
  state_.end();
  Loop loop = std::move(loops_.back());
  loops_.pop_back();
  for (const auto& [local, move] : loop.repeated) {
    loop.leaving.try_emplace(local, move);
    if (const auto use = loop.first_uses.find(local); use != loop.first_uses.end()) {
      report_moved(local, use->second, move, "moved here, in the iteration before");
    }
  }
  for (const auto& [local, move] : loop.leaving)
    state_.set(local, {move, state_[local].fresh_loops});
  is_reachable_ = !unit_.is_endless(id);
}

}  // namespace

void check_moves(Unit& unit) { MoveChecker(unit).walk(unit.item.body, Use::Move); }

}  // namespace kera::check
