// Deciding for each item whether its last check still stands, in the ordinary checker's order.
#include <utility>

#include "check/incremental/incremental.h"
#include "check/resolve.h"
#include "check/scoped.h"

namespace kera::check {
namespace {

/// The item that must be checked before the one that made this lookup, if there is one.
Entity* dependency_of(const Lookup& lookup) {
  Entity* const entity = lookup.slot->entity;
  const bool is_needed = lookup.is_use && entity != nullptr && !entity->item->has_errors &&
                         entity->item->kind != ast::ItemKind::Import;
  return is_needed ? entity : nullptr;
}

uint64_t stamp_of(const Lookup& lookup) {
  const Slot& slot = *lookup.slot;
  if (slot.entity == nullptr) return 0;
  return lookup.is_use ? slot.stamp : 1 + static_cast<uint64_t>(slot.entity->item->kind);
}

bool needs_bodies(const Entity& entity) {
  return entity.item->kind == ast::ItemKind::Constant || entity.memo->shapes.has_size_from_call;
}

}  // namespace

void IncrementalChecker::visit(Entity& entity) {
  if (entity.progress != Progress::Unvisited) return;
  enter(entity);
  while (!waiting_.empty()) {
    if (waiting_.back().is_remembered) {
      confirm_next();
    } else {
      follow_next();
    }
  }
}

void IncrementalChecker::enter(Entity& entity) {
  entity.progress = Progress::Waiting;
  entity.waits_at = waiting_.size();
  waiting_.push_back({&entity, true});
  if (!entity.memo->is_reusable) start_over();
}

void IncrementalChecker::leave() {
  waiting_.back().entity->progress = Progress::Done;
  waiting_.pop_back();
}

/// The earlier lookups found what they did before, so a fresh check would make this one too.
void IncrementalChecker::confirm_next() {
  Waiting& top = waiting_.back();
  Memo& memo = *top.entity->memo;
  if (!memo.is_reusable) return start_over();
  if (top.next == memo.lookups.size()) {
    return memo.is_stale && needs_bodies(*top.entity) ? start_over() : leave();
  }
  const Lookup& lookup = memo.lookups[top.next];
  if (Entity* used = dependency_of(lookup)) {
    if (used->progress == Progress::Unvisited) return enter(*used);
    if (used->progress == Progress::Waiting) return start_over();
    memo.is_stale |= used->memo->is_stale || used->function != lookup.function;
  }
  if (stamp_of(lookup) != lookup.stamp) return start_over();
  ++top.next;
}

void IncrementalChecker::start_over() {
  Entity& entity = *waiting_.back().entity;
  waiting_.back() = {&entity};
  if (resolve(entity)) return;
  publish(entity);
  leave();
}

void IncrementalChecker::follow_next() {
  Entity& entity = *waiting_.back().entity;
  Unit& unit = *entity.memo->unit;
  if (waiting_.back().next == unit.dependencies.size()) {
    // A constant is not computed from outdated code; what else needs bodies is known only after.
    if (needs_bodies(entity)) refresh(entity.memo->lookups);
    finish(entity);
    if (entity.memo->is_stale && needs_bodies(entity)) {
      refresh(entity.memo->lookups);
      if (resolve(entity)) finish(entity);
    }
    return leave();
  }
  const size_t index = waiting_.back().next++;
  Entity& used = *unit.dependencies[index].entity;
  if (used.memo == nullptr) {
    library_.check_entity(used);
  } else if (used.progress == Progress::Unvisited) {
    enter(used);
  } else if (used.progress == Progress::Waiting) {
    // What its last check left must not be seen from inside the cycle.
    used.is_usable = used.memo->is_reusable = false;
    used.function = {};
    const std::span cycle = std::span(waiting_).subspan(used.waits_at);
    watch(entity, false, [&] {
      report_recursion(unit, index, cycle.size(),
                       [&](size_t i) { return cycle[i].entity->name(); });
    });
  }
}

void IncrementalChecker::watch(Entity& entity, bool are_uses, const std::function<void()>& pass) {
  Memo& memo = *entity.memo;
  const Scoped watched(watched_, &memo);
  const Scoped uses(lookups_are_uses_, are_uses);
  const size_t earlier = program_.diagnostics.count();
  pass();
  for (size_t i = earlier; i < program_.diagnostics.count(); ++i) {
    memo.reports.push_back(i);
    if (memo.is_muted) withdrawn_.insert(i);
  }
}

bool IncrementalChecker::resolve(Entity& entity) {
  ++checks_;
  Memo& memo = *entity.memo;
  withdrawn_.insert(memo.reports.begin(), memo.reports.end());
  forget_check(entity, program_.types);
  memo.unit = std::make_unique<Unit>(program_, entity);
  memo.unit->shapes = &memo.shapes;
  memo.unit->has_failed = memo.is_muted;
  bool is_walkable = false;
  watch(entity, true, [&] { is_walkable = resolve_names(*memo.unit); });
  memo.shapes.locals.resize(memo.unit->locals.size());
  return is_walkable;
}

void IncrementalChecker::finish(Entity& entity) {
  Memo& memo = *entity.memo;
  watch(entity, false, [&] { check_item(*memo.unit); });
  bool is_in_cycle = false;
  for (Lookup& lookup : memo.lookups) {
    lookup.stamp = stamp_of(lookup);
    const Entity* used = dependency_of(lookup);
    if (used == nullptr) continue;
    lookup.function = used->function;
    memo.is_stale |= used->memo->is_stale;
    is_in_cycle |= used->progress != Progress::Done;
  }
  memo.is_reusable = memo.reports.empty() && !memo.is_muted;
  // With errors of its own it has no function to be out of date, but they may be a callee's fault.
  memo.is_stale &= !is_in_cycle && (memo.is_reusable || (!memo.is_muted && needs_bodies(entity)));
  publish(entity);
}

void IncrementalChecker::refresh(const std::vector<Lookup>& lookups) {
  struct Step {
    Entity* entity;
    const std::vector<Lookup>* lookups;
    size_t next = 0;
  };
  std::vector<Step> path{{nullptr, &lookups}};
  while (!path.empty()) {
    Step& step = path.back();
    if (step.next == step.lookups->size()) {
      if (step.entity != nullptr && resolve(*step.entity)) finish(*step.entity);
      path.pop_back();
      continue;
    }
    Entity* used = dependency_of((*step.lookups)[step.next++]);
    if (used != nullptr && used->progress == Progress::Done &&
        std::exchange(used->memo->is_stale, false)) {
      path.push_back({used, &used->memo->lookups});
    }
  }
}

RegionId IncrementalChecker::function_of(Entity& entity) {
  if (entity.memo == nullptr) {
    library_.check_entity(entity);
  } else if (entity.memo->is_stale) {
    refresh(entity.memo->lookups);
    if (resolve(entity)) finish(entity);
  }
  return entity.function;
}

}  // namespace kera::check
