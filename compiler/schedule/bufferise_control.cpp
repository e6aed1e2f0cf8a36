// Tensors that pass through branches and loops. Each has one home, chosen before the instruction,
// so no pointer that depends on the path taken outlives it.
#include <algorithm>

#include "ir/walk.h"
#include "schedule/allocations.h"
#include "schedule/bufferiser.h"

namespace kera::ir {
namespace {

/// Below this many bytes, copying a loop's new value back is cheaper than carrying two pointers.
constexpr int64_t kSmallestSwapped = 1024;

}  // namespace

Values Bufferiser::scalars_of(const Values& values) const {
  Values scalars;
  std::ranges::copy_if(values, std::back_inserter(scalars), [&](Value v) { return !is_tensor(v); });
  return scalars;
}

void Bufferiser::lower_branch(const Instr& instr, Place place) {
  const Place end = lifetimes_.outline()[place].end;
  Destinations homes(instr.results.size());
  for (size_t k = 0; k < homes.size(); ++k) {
    const Value start = lifetimes_.predecessor(instr.results[k]);
    if (start && can_take(start, end, 0) && std::ranges::count(homes, buffer_of(start)) == 0) {
      homes[k] = buffer_of(start);
    } else if (is_tensor(instr.results[k])) {
      homes[k] = find_room(instr.results[k], place);
    }
  }
  const auto arm = [&](size_t which) {
    const Block& block = instr.blocks[which];
    const Place first = which == 0 ? place + 1 : lifetimes_.outline().next_block(place + 1);
    const size_t changes = history_.size();
    if (which == 0) lifetimes_.enter_first_arm(place);
    Values yields = in_block([&] {
      for (size_t k = 0; k < homes.size(); ++k) {
        if (homes[k] != nullptr) suggest(block.yields[k], first, {homes[k]});
      }
      walk(block, first);
      deliver(block.yields, homes);
      return map(scalars_of(block.yields));
    });
    if (which == 0) lifetimes_.leave_first_arm();
    for (; history_.size() > changes; history_.pop_back()) {
      history_.back().first->occupant = history_.back().second;
    }
    return yields;
  };
  bind(scalars_of(instr.results), b_.branch(
                                      map(instr.operands[0]), [&] { return arm(0); },
                                      [&] { return arm(1); }, static_cast<Likelihood>(instr.imm)));
  for (size_t k = 0; k < homes.size(); ++k) {
    if (homes[k] != nullptr) occupy(homes[k], instr.results[k]);
  }
}

/// The state of a loop is its scalars, then the current and spare pointers and whether they have
/// changed places for each tensor that has a spare, and last whether this is the first iteration.
void Bufferiser::enter_iteration(const Instr& loop, std::vector<Carried>& tensors,
                                 const Values& state) {
  const Values parameters = carried_parameters(loop);
  const Values scalars = scalars_of(parameters);
  bind(scalars, {state.begin(), state.begin() + std::ssize(scalars)});
  for (Carried& carried : tensors) {
    View view = carried.home->view;
    if (carried.spare_pointer) {
      view.pointer = state[carried.slot + 1];
      carried.spare = lend(view);
      view.pointer = state[carried.slot];
    }
    carried.current = lend(view);
    occupy(carried.current, parameters[carried.column]);
  }
}

Values Bufferiser::run_iteration(const Instr& loop, Place place, std::vector<Carried>& tensors,
                                 const Values& state) {
  const Block& body = loop.blocks.back();
  const Place first = loop.op == Op::Loop ? place + 1 : lifetimes_.outline().next_block(place + 1);
  const size_t leading = body.yields.size() - loop.results.size();
  for (const Carried& carried : tensors) {
    const Value next = body.yields[leading + carried.column];
    std::vector<Buffer*> wanted{carried.current};
    if (carried.spare != nullptr) wanted.push_back(carried.spare);
    suggest(next, first, wanted);
    turns_[next] = {carried.current->occupant, carried.spare, state.back()};
  }
  walk(body, first);

  Values yields = map(scalars_of(body.yields));
  Destinations homes(body.yields.size());
  for (const Carried& carried : tensors) {
    const size_t column = leading + carried.column;
    const bool swaps = buffer_of(body.yields[column]) == carried.spare;
    homes[column] = swaps ? carried.spare : carried.current;
    if (carried.spare == nullptr) continue;
    const Value has_swapped = state[carried.slot + 2];
    yields.push_back(state[carried.slot + (swaps ? 1 : 0)]);
    yields.push_back(state[carried.slot + (swaps ? 0 : 1)]);
    yields.push_back(swaps ? b_.negate(has_swapped) : has_swapped);
  }
  deliver(body.yields, homes);
  yields.push_back(b_.boolean(false));
  return yields;
}

std::vector<Bufferiser::Carried> Bufferiser::house_carried(const Instr& loop, Place place,
                                                           Values& state) {
  const Values initial(loop.operands.end() - std::ssize(loop.results), loop.operands.end());
  state = map(scalars_of(initial));
  std::vector<Carried> tensors;
  for (size_t k = 0; k < initial.size(); ++k) {
    if (!is_tensor(initial[k])) continue;
    const Values extents = shape(initial[k]);
    Carried carried{k, state.size(), buffer_of(initial[k])};
    if (!can_take(initial[k], place, 1)) {
      carried.home = find_room(loop.results[k], place);
      copy_to_change(initial[k], carried.home);
    }
    occupy(carried.home, loop.results[k]);
    carried.home->is_reserved = true;
    const View& view = carried.home->view;
    const int64_t count = constant_count(b_.function(), extents).value_or(INT64_MAX);
    if (passes_.at(loop.origin)[Pass::DoubleBuffer] && is_whole(b_, view, extents) &&
        count >= kSmallestSwapped / byte_size(view.kind)) {
      // Unless the body turns out to need it, this is dead code.
      carried.spare_pointer = allocate_tensor(b_, view.kind, extents);
      state.insert(state.end(), {view.pointer, carried.spare_pointer, b_.boolean(false)});
    }
    tensors.push_back(carried);
  }
  for (const Carried& carried : tensors) carried.home->is_reserved = false;
  state.push_back(b_.boolean(true));
  return tensors;
}

void Bufferiser::lower_loop(const Instr& instr, Place place) {
  Values state;
  std::vector<Carried> tensors = house_carried(instr, place, state);
  const auto inside = [&](const auto& part) {
    return lifetimes_.inside_loop(place, [&] { return in_block(part); });
  };
  const auto iterate = [&](const Values& now) {
    return inside([&] { return run_iteration(instr, place, tensors, now); });
  };
  if (instr.op == Op::Loop) {
    const Values bounds = map({instr.operands[0], instr.operands[1]});
    state = b_.loop(bounds[0], bounds[1], instr.imm, state, [&](Value i, const Values& now) {
      bind(instr.blocks[0].params[0], i);
      enter_iteration(instr, tensors, now);
      return iterate(now);
    });
  } else {
    const auto test = [&](const Values& now) {
      enter_iteration(instr, tensors, now);
      // The test must leave the carried tensors whole, as they may be the results.
      return lifetimes_.inside_loop(place + 1, [&] {
        return in_block([&] {
          walk(instr.blocks[0], place + 1);
          return map(instr.blocks[0].yields);
        });
      })[0];
    };
    state = b_.repeat(state, test, iterate);
  }
  const Values scalars = scalars_of(instr.results);
  bind(scalars, {state.begin(), state.begin() + std::ssize(scalars)});
  for (const Carried& carried : tensors) {
    if (!carried.spare_pointer) continue;
    View spare = carried.home->view;
    spare.pointer = carried.spare_pointer;
    b_.when(state[carried.slot + 2],
            [&] { copy_elements(b_, spare, carried.home->view, spare.dims, CopyCause::OddTurn); });
    b_.emit(Op::Release, {carried.spare_pointer}, {});
  }
}

}  // namespace kera::ir
