#include "check/build/flow.h"

#include <set>

#include "graph/limits.h"

namespace kera::check {

Flow::Flow(Unit& unit, Writer& writer, Extents& extents)
    : view_(unit.types),
      writer_(writer),
      extents_(extents),
      live_(static_cast<uint32_t>(unit.locals.size())),
      goes_on_(live_ + 1),
      running_(live_ + 2),
      result_(live_ + 3),
      values_(result_ + 1),
      types_(result_ + 1, view_.boolean) {
  result_type() = {};
}

void Flow::declare(uint32_t local, const Built& value) {
  types_[local] = value.type;
  values_.set(local, value.node);
}

void Flow::open(DraftBlockId block) {
  check_nesting(writer_.depth());
  writer_.enter(block);
  values_.begin();
}

Flow::Arm Flow::close(std::optional<Built> value) {
  const DraftBlockId block = writer_.current();
  writer_.leave();
  return {block, values_.end(), std::move(value)};
}

void Flow::unwind(const Checkpoint& to) {
  while (writer_.depth() > to.blocks) writer_.leave();
  while (values_.depth() > to.frames) values_.end();
  guards_.resize(to.guards);
}

void Flow::reset_flags() {
  for (const uint32_t flag : {live_, goes_on_, running_}) values_.set(flag, writer_.truth(true));
}

std::optional<Built> Flow::region(const Body& body) {
  const size_t outer_guards = guards_.size();
  std::optional<Built> value;
  try {
    value = body();
  } catch (const Diverged&) {
    value = std::nullopt;
  }
  while (guards_.size() > outer_guards) {
    const Guard guard = std::move(guards_.back());
    guards_.pop_back();
    const TypeId type = value ? value->type : TypeId();
    const Arm rest = close(value);
    value = guard.is_first_open ? merge(guard.test, rest, guard.finished, type)
                                : merge(guard.test, guard.finished, rest, type);
  }
  return value;
}

Flow::Arm Flow::arm(const Body& body) {
  open(writer_.new_block());
  return close(region(body));
}

std::vector<DraftId> Flow::function_body(const Body& body, const std::vector<uint32_t>& kept) {
  values_.begin();
  reset_flags();
  values_.set(result_, {});
  region([&] {
    const Built result = body();
    if (result.type != view_.unit) values_.set(result_, result.node);
    return nothing();
  });
  if (!result_type()) throw Abandoned();
  std::vector<DraftId> results{result_type() == view_.unit ? writer_.unit() : values_[result_]};
  // Every path loops for ever.
  if (!results[0]) results[0] = extents_.zero(result_type(), {});
  for (const uint32_t local : kept) results.push_back(values_[local]);
  values_.end();
  return results;
}

void Flow::leave_iteration(bool goes_on) {
  values_.set(live_, writer_.truth(false));
  values_.set(goes_on_, writer_.truth(goes_on));
  throw Diverged();
}

void Flow::leave_function(const Built& result) {
  if (result.type != view_.unit) values_.set(result_, result.node);
  values_.set(running_, writer_.truth(false));
  leave_iteration(false);
}

DraftId Flow::or_zero(DraftId node, const Arm& arm, TypeId type, Span span) {
  if (node) return node;
  writer_.enter(arm.block);
  const DraftId zero = extents_.zero(type, span);
  writer_.leave();
  return zero;
}

bool Flow::may_jump(const Arm& arm) const {
  return !arm.value || values_.after(arm.changes, live_) != writer_.truth(true);
}

DraftId Flow::value_as(const Arm& arm, TypeId type, bool is_recast) {
  if (!arm.value) return {};
  if (!is_recast) return arm.value->node;
  writer_.enter(arm.block);
  const DraftId node = extents_.recast(arm.value->node, arm.value->type, type, arm.value->span);
  writer_.leave();
  return node;
}

/// A flag that differs between the arms only as their condition does; none if it is not so simple.
DraftId Flow::merge_flag(const Test& test, DraftId yes, DraftId no) {
  if (!test.condition) return {};
  if (yes == writer_.truth(true) && no == writer_.truth(false)) return test.condition;
  if (yes != writer_.truth(false) || no != writer_.truth(true)) return {};
  return writer_.emit(Op::Not, view_.boolean, {test.condition}, test.span);
}

std::optional<Built> Flow::merge(const Test& test, const Arm& yes, const Arm& no, TypeId type) {
  std::vector<TypeId> result_types;
  const auto add_result = [&](DraftId first, DraftId second, TypeId result_type) {
    const DraftId from_yes = or_zero(first, yes, result_type, test.span);
    const DraftId from_no = or_zero(second, no, result_type, test.span);
    writer_[yes.block].results.push_back(from_yes);
    writer_[no.block].results.push_back(from_no);
    result_types.push_back(result_type);
  };
  std::optional<Built> value = yes.value ? yes.value : no.value;
  const bool has_value = value && type != view_.unit;
  if (has_value) {
    extents_.require_visible(type, value->span);
    const TypeId given = may_jump(yes) || may_jump(no) ? extents_.lenient(type, test.span) : type;
    const DraftId first = value_as(yes, given, given != type);
    const DraftId second = value_as(no, given, given != type);
    add_result(first, second, given);
  }
  std::set<uint32_t> changed;
  for (const Arm* arm : {&yes, &no}) {
    for (const auto& change : arm->changes) changed.insert(change.first);
  }
  std::vector<uint32_t> merged;
  for (const uint32_t slot : changed) {
    if (!values_[slot] && slot != result_) continue;
    const DraftId first = values_.after(yes.changes, slot);
    const DraftId second = values_.after(no.changes, slot);
    const bool is_flag = slot >= live_ && slot != result_;
    const DraftId known = first == second ? first
                          : is_flag       ? merge_flag(test, first, second)
                                          : DraftId();
    if (known || first == second) {
      values_.set(slot, known);
    } else {
      add_result(first, second, types_[slot]);
      merged.push_back(slot);
    }
  }
  const DraftId node = writer_.emit(
      {.op = test.condition ? Op::If : Op::IfType,
       .type = view_.table.tuple(result_types),
       .operands = test.condition ? std::vector{test.condition} : std::vector<DraftId>(),
       .types = test.types,
       .blocks = {yes.block, no.block},
       .span = test.span});
  int64_t next = 0;
  const auto take = [&](TypeId member) {
    return writer_.emit(Op::Get, member, {node}, test.span, {next++});
  };
  if (value)
    value = has_value ? Built{.node = take(type), .type = type, .span = value->span} : nothing();
  for (const uint32_t slot : merged) values_.set(slot, take(types_[slot]));
  return value;
}

Built Flow::branch(const Test& test, Arm yes, Arm no, TypeId type) {
  Arm& rest = yes.value ? yes : no;
  Arm& finished = yes.value ? no : yes;
  if (test.condition && rest.value && !finished.value &&
      values_.after(rest.changes, live_) == writer_.truth(true)) {
    open(rest.block);
    for (const auto& [slot, node] : rest.changes) values_.set(slot, node);
    guards_.push_back({test, std::move(finished), &rest == &yes});
    return *rest.value;
  }
  const bool is_lenient = may_jump(yes) || may_jump(no);
  std::optional<Built> value = merge(test, yes, no, type);
  if (!value) throw Diverged();
  guard_rest(test.span);
  if (is_lenient) value->node = extents_.recast(value->node, type, type, value->span);
  return *value;
}

void Flow::guard_rest(Span span) {
  if (values_[live_] == writer_.truth(true)) return;
  const Arm skipped{writer_.new_block(), {{live_, writer_.truth(false)}}};
  guards_.push_back({{span, values_[live_]}, skipped, true});
  open(writer_.new_block());
  reset_flags();
}

std::vector<uint32_t> Flow::carried_by(const Loop& loop) {
  std::vector<uint32_t> carried(loop.facts->assigned.begin(), loop.facts->assigned.end());
  for (const uint32_t local : carried) {
    if (!values_[local]) throw Abandoned();
  }
  if (!loop.facts->has_return) return carried;
  carried.push_back(running_);
  if (result_type() == view_.unit) return carried;
  carried.push_back(result_);
  if (!values_[result_]) values_.set(result_, extents_.zero(result_type(), loop.span));
  return carried;
}

DraftBlockId Flow::loop_block(const std::vector<uint32_t>& carried, bool has_index,
                              const std::function<std::vector<DraftId>(DraftId)>& write) {
  const DraftBlockId block = writer_.new_block();
  open(block);
  const DraftId index = has_index ? extents_.parameter(view_.i64) : DraftId();
  for (const uint32_t slot : carried) values_.set(slot, extents_.parameter(types_[slot]));
  reset_flags();
  std::vector<DraftId> results = write(index);
  writer_[block].results = std::move(results);
  close({});
  return block;
}

void Flow::loop(const Loop& loop) {
  const std::vector<uint32_t> carried = carried_by(loop);
  DraftNode node{.op = loop.test ? Op::While : Op::For, .operands = loop.range, .span = loop.span};
  std::vector<TypeId> carried_types;
  for (const uint32_t slot : carried) {
    node.operands.push_back(values_[slot]);
    carried_types.push_back(types_[slot]);
  }
  node.type = view_.table.tuple(carried_types);
  if (loop.test) {
    node.blocks.push_back(loop_block(carried, false, [&](DraftId) {
      const std::optional<Built> condition = region(loop.test);
      return std::vector{condition ? condition->node : writer_.truth(false)};
    }));
  }
  node.blocks.push_back(loop_block(carried, !loop.test, [&](DraftId index) {
    region([&] {
      loop.body(index);
      return nothing();
    });
    std::vector<DraftId> results{values_[goes_on_]};
    for (const uint32_t slot : carried) results.push_back(values_[slot]);
    return results;
  }));
  const DraftId tuple = writer_.emit(std::move(node));
  int64_t next = 0;
  for (const uint32_t slot : carried) {
    values_.set(slot, writer_.emit(Op::Get, types_[slot], {tuple}, loop.span, {next++}));
  }
  if (loop.is_endless) {
    values_.set(running_, writer_.truth(false));
    leave_iteration(false);
  }
  values_.set(live_, values_[running_]);
  values_.set(goes_on_, values_[running_]);
  guard_rest(loop.span);
}

}  // namespace kera::check
