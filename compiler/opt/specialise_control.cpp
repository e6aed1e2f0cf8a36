// Branches, loops and comprehensions.
#include <algorithm>

#include "opt/specialiser.h"

namespace kera::ir {

Values Specialiser::run_leaves(const Operation& op, size_t region, Objects arguments) {
  return leaves_of(run(op.frame, op.node.regions[region], std::move(arguments), op.captures));
}

Values Specialiser::lower_branch(const Operation& op) {
  if (op.node.op == kera::Op::IfType) {
    return run_leaves(op, concrete(op.frame, op.node.types[0]) == op.node.types[1] ? 0 : 1, {});
  }
  if (const auto taken = b_.known(op.leaf(0))) return run_leaves(op, *taken != 0 ? 0 : 1, {});
  Values models;
  const Values scalars = b_.branch(
      op.leaf(0),
      [&] {
        models = run_leaves(op, 0, {});
        return tensors_.scatter(models, models);
      },
      [&] { return tensors_.scatter(run_leaves(op, 1, {}), models); });
  return tensors_.gather(scalars, models);
}

Values Specialiser::lower_for(const Operation& op) {
  const std::vector<TypeId>& types = graph_.types[op.type].members;
  const auto iterate = [&](Value i, const Values& carried) {
    Objects arguments = split(carried, types);
    arguments.insert(arguments.begin(), {op.operands[0].type, {i}});
    return run_leaves(op, 0, std::move(arguments));
  };
  Values carried = op.leaves(2);

  const Node& go_on = graph_[graph_[op.node.regions[0]].results[0]];
  const std::optional<int64_t> begin = b_.known(op.leaf(0));
  const std::optional<int64_t> end = b_.known(op.leaf(1));
  if (begin && end && go_on.op == kera::Op::Const && go_on.ints[0] == 1) {
    const auto trips = static_cast<int64_t>(std::clamp<Wide>(Wide{*end} - *begin, 0, INT32_MAX));
    if (tensors_.can_unroll(trips, shared_.summary(op.node.regions[0]).size + 2)) {
      tensors_.unrolled(trips, [&](int64_t k) {
        carried = iterate(b_.index(*begin + k), carried);
        carried.erase(carried.begin());
      });
      return carried;
    }
  }

  const auto body = [&](Value i, const Values& scalars) {
    const Values next = iterate(i, tensors_.gather(scalars, carried));
    Values yields = tensors_.scatter({next.begin() + 1, next.end()}, carried);
    yields.insert(yields.begin(), next[0]);
    return yields;
  };
  return tensors_.gather(
      b_.loop(op.leaf(0), op.leaf(1), 1, tensors_.scatter(carried, carried), body), carried);
}

/// The last carried value says whether the body has asked to go on.
Values Specialiser::lower_while(const Operation& op) {
  const std::vector<TypeId>& types = graph_.types[op.type].members;
  const Values models = op.leaves(0);
  const Node& go_on = graph_[graph_[op.node.regions[1]].results[0]];
  const bool can_break = go_on.op != kera::Op::Const || go_on.ints[0] == 0;
  const auto objects = [&](const Values& scalars) {
    return split(tensors_.gather(scalars, models), types);
  };
  const auto test = [&](const Values& scalars) {
    return b_.branch(
        can_break ? scalars.back() : b_.boolean(true),
        [&] { return run_leaves(op, 0, objects(scalars)); },
        [&] { return Values{b_.boolean(false)}; })[0];
  };
  const auto body = [&](const Values& scalars) {
    const Values next = run_leaves(op, 1, objects(scalars));
    Values yields = tensors_.scatter({next.begin() + 1, next.end()}, models);
    yields.push_back(next[0]);
    return yields;
  };
  Values initial = tensors_.scatter(models, models);
  initial.push_back(b_.boolean(true));
  return tensors_.gather(b_.repeat(std::move(initial), test, body), models);
}

Values Specialiser::lower_map(const Operation& op) {
  const auto rank = static_cast<size_t>(op.node.ints[0]);
  const Values shape = op.leaves(0, rank);
  const TypeId item_type = graph_[graph_[op.node.regions[0]].results[0]].type;
  bool is_tiny = true;
  for (const Values& whole : leaf_shapes(op.frame, item_type, op.leaves(rank), shape)) {
    check_count(op, whole);
    is_tiny = is_tiny && tensors_.is_tiny(whole);
  }
  const auto items = [&](const Values& at) {
    Objects indices;
    for (const Value i : at) indices.push_back({op.operands[0].type, {i}});
    return run_leaves(op, 0, std::move(indices));
  };
  const bool unroll =
      is_tiny && tensors_.can_unroll(constant_count(b_.function(), shape).value_or(INT64_MAX),
                                     shared_.summary(op.node.regions[0]).size + 2);
  return tensors_.generate_all(shape, items, unroll);
}

}  // namespace kera::ir
