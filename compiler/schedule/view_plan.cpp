#include "schedule/view_plan.h"

#include <algorithm>

#include "ir/walk.h"
#include "schedule/traffic.h"

namespace kera::ir {
namespace {

using Kind = Opportunity::Kind;

/// Most vectors of a shorter run would straddle the seam, and read both parts under masks.
constexpr double kShortestRun = 128;
constexpr size_t kMostPartsToChoose = 4;
/// How many places for one tensor are weighed, which keeps the plan linear.
constexpr size_t kMostUses = 64;

bool consumes(const Instr* user, Value tensor) {
  if (user == nullptr) return false;
  return user->op == Op::Update ? user->operands[0] == tensor : is_sequential_loop(*user);
}

/// How many elements of `box` are neighbours in `whole`; nothing if all are. `is_slice` is as in an
/// Update.
std::optional<double> run_in(const Function& function, Value box, Value whole,
                             const std::vector<int64_t>& is_slice) {
  const Values& extents = shape_of(function, box);
  size_t left = extents.size();
  double run = 1;
  for (size_t axis = is_slice.size(); left > 0 && is_slice[--axis] != 0;) {
    run *= std::max(estimated_trips(function, extents[--left]), 1.0);
    if (extents[left] != shape_of(function, whole)[axis]) break;
  }
  return run < estimated_elements(function, box) ? std::optional(run) : std::nullopt;
}

}  // namespace

ViewPlan::ViewPlan(const Function& function, PassSet passes, const Loans& loans)
    : function_(function),
      passes_(passes),
      loans_(loans),
      outline_(function),
      costs_(function, outline_, passes, {}) {
  offer_inlines();
  for (Place place = 0; place < outline_.size(); ++place) {
    const Instr* instr = outline_[place].instr;
    if (instr != nullptr && instr->op == Op::Concat) offer_concat(place);
    if (instr != nullptr && instr->op == Op::Parallel) offer_view(place);
  }
  graph_.choose();
  settle();
}

ViewPlan::Node ViewPlan::offer(Kind kind, Place place, int64_t saving) {
  return graph_.add({kind, outline_[place].instr->origin, saving});
}

void ViewPlan::claim(Node node, Place maker) {
  const auto [at, is_new] = contests_.try_emplace(maker);
  if (is_new) at->second = graph_.add_contest();
  graph_.enter(node, at->second);
}

/// The first update or loop from `begin` to `last` that would change `tensor` where it is.
std::optional<ViewPlan::Node> ViewPlan::next_update(Value tensor, Place begin, Place last) {
  const Instr* maker = outline_.producer(tensor);
  const bool is_read_only = maker != nullptr && (maker->op == Op::Borrow || maker->op == Op::Table);
  if (is_read_only && loan_of(function_, loans_, *maker) == nullptr) return std::nullopt;
  const auto [consumers, is_first] = consumers_.try_emplace(tensor);
  std::vector<Place>& places = consumers->second;
  if (is_first) {
    std::ranges::copy_if(outline_.uses(tensor), std::back_inserter(places),
                         [&](Place use) { return consumes(outline_[use].instr, tensor); });
  }
  const auto found = std::ranges::lower_bound(places, begin);
  if (found == places.end() || *found > last) return std::nullopt;
  const auto [at, is_new] = updates_.try_emplace(uint64_t{*found} << 32U | tensor.index);
  if (is_new) at->second = offer(Kind::UpdateInPlace, *found, copy_cost(function_, tensor));
  return at->second;
}

/// Those that would have to copy if the loop read its inputs as late as `last`.
std::vector<ViewPlan::Node> ViewPlan::updates_of_inputs(Place loop, Place last) {
  std::vector<Node> updates;
  for (Place at = loop; at < outline_[loop].end; ++at) {
    const Outline::Entry& entry = outline_[at];
    for (const Value input : entry.instr ? entry.instr->operands : entry.block->yields) {
      if (!function_.type(input).is_tensor()) continue;
      if (const auto update = next_update(input, outline_[loop].end, last)) {
        updates.push_back(*update);
      }
    }
  }
  return updates;
}

void ViewPlan::offer_inlines() {
  for (const InliningCosts::Candidate& candidate : costs_.candidates()) {
    const Node node = offer(Kind::Inline, candidate.place, candidate.saving);
    inlines_.push_back(node);
    if (!candidate.is_rich) light_.insert(candidate.place);
    claim(node, candidate.place);
    for (const Node update : updates_of_inputs(candidate.place, candidate.last_read)) {
      graph_.exclude(node, update);
    }
  }
}

/// Nothing unless a loop or a product beside `home` makes the tensor, and it is only ever read.
std::optional<Demand> ViewPlan::demand_on_stored(Value tensor, Place home) const {
  const Instr* maker = outline_.producer(tensor);
  if (maker == nullptr || !is_nest(*maker) || maker->results.size() != 1) return std::nullopt;
  const Place place = outline_.definition(tensor);
  if (outline_[place].block != outline_[home].block || outline_.uses(tensor).size() > kMostUses ||
      !passes_.at(outline_[home].instr->origin)[Pass::VirtualTensors]) {
    return std::nullopt;
  }
  // A tensor that only `home` uses is inlined there, which comes to the same.
  if (costs_.is_inlined(tensor) && outline_.uses(tensor).size() == 1 && light_.contains(place)) {
    return std::nullopt;
  }
  return costs_.demand_on(place);
}

/// `holder` is the tensor that then has the elements, and must not change while they are read.
ViewPlan::Node ViewPlan::offer_write(const Write& write, int64_t saving, Value holder,
                                     Place last_read) {
  const Node node = offer(Kind::WriteInPlace, write.home, saving);
  claim(node, outline_.definition(write.tensor));
  if (write.has_readers) {
    if (const auto update = next_update(holder, write.home, last_read)) {
      graph_.exclude(node, *update);
    }
  }
  offered_writes_.emplace_back(node, write);
  return node;
}

void ViewPlan::offer_view(Place place) {
  const Instr& nest = *outline_[place].instr;
  if (nest.results.empty() || costs_.is_inlined(nest.result())) return;
  std::optional<Rearrangement> map = as_rearrangement(function_, nest);
  const std::optional<Demand> demand = map ? demand_on_stored(map->source, place) : std::nullopt;
  if (!map || !demand) return;
  const std::vector<Place>& uses = outline_.uses(map->source);
  const Place maker = outline_.definition(map->source);
  Write write{map->source, place, *map, nullptr, uses.size() > 1, uses.front() < place};
  if (!write.has_readers && costs_.is_inlined(write.tensor)) return;

  const double reads = write.has_readers ? std::max(demand->repeats - 1, 0.0) : 0;
  int64_t saving = passage_saving(function_, write.tensor, map->run, reads);
  const std::vector<Place>& users = outline_.uses(nest.result());
  const Instr* user = users.size() == 1 ? outline_[users[0]].instr : nullptr;
  if (user != nullptr && user->op == Op::Update && user->operands[1] == nest.result()) {
    // The producer moves down to the update, whose checks guard the place.
    const bool is_read_between = write.has_readers && uses[1] < users[0];
    if (write.is_read_first || is_read_between || has_effect(*outline_[maker].instr) ||
        outline_[users[0]].block != outline_[place].block) {
      return;
    }
    write.update = user;
    const auto run = run_in(function_, nest.result(), user->result(), user->ints);
    saving = std::min(saving, writing_saving(function_, write.tensor, run, reads));
  } else if (write.is_read_first) {
    // The view moves up to the producer.
    Values needs = free_values(function_, nest.blocks[0]);
    needs.push_back(nest.operands[0]);
    const auto is_made_later = [&](Value value) {
      return outline_.definition(value) > maker && outline_.definition(value) != kNowhere;
    };
    if (std::ranges::any_of(needs, is_made_later)) return;
  }
  if (saving == 0) return;
  const Value holder = write.update != nullptr ? write.update->result() : nest.result();
  const Node node = offer_write(write, saving, holder, demand->last_read);
  claim(node, place);
  if (write.update == nullptr) return;
  for (const Node update : updates_of_inputs(maker, place)) graph_.exclude(node, update);
}

bool ViewPlan::is_nested_concat(Value tensor) const {
  const Instr* maker = outline_.producer(tensor);
  if (maker == nullptr || maker->op != Op::Concat || outline_.uses(tensor).size() != 1)
    return false;
  const Outline::Entry& user = outline_[outline_.uses(tensor)[0]];
  return user.instr != nullptr && user.instr->op == Op::Concat &&
         user.block == outline_[outline_.definition(tensor)].block &&
         passes_.at(maker->origin)[Pass::VirtualTensors];
}

void ViewPlan::list_parts(const Instr& concat, Values& parts) const {
  for (const Value part : concat.operands) {
    if (is_nested_concat(part)) {
      list_parts(*outline_.producer(part), parts);
    } else {
      parts.push_back(part);
    }
  }
}

bool ViewPlan::suits_readers(const Instr& concat, size_t parts) const {
  const auto is_read = [&](Place use) {
    return outline_[use].instr != nullptr && outline_[use].instr->op == Op::Read;
  };
  const Values& shape = shape_of(function_, concat.result());
  const bool has_short_runs =
      concat.imm + 1 == std::ssize(shape) &&
      estimated_trips(function_, shape.back()) < static_cast<double>(parts) * kShortestRun;
  return passes_.at(concat.origin)[Pass::VirtualTensors] && !has_short_runs &&
         parts <= kMostPartsToChoose &&
         std::ranges::all_of(outline_.uses(concat.result()), is_read);
}

/// Readers that choose between the parts save only what writing in place would not.
void ViewPlan::offer_concat(Place place) {
  has_concats_ = true;
  const Instr& concat = *outline_[place].instr;
  const Value whole = concat.result();
  if (is_nested_concat(whole)) return;
  Values parts;
  list_parts(concat, parts);
  const bool can_move_up = std::ranges::all_of(parts, [&](Value part) {
    return constant_count(function_, shape_of(function_, part)).has_value();
  });
  const std::vector<int64_t> is_slice(function_.type(whole).rank, 1);
  std::vector<Node> rivals;
  int64_t unwritten = 0;
  for (const Value part : parts) {
    const std::optional<Demand> demand = demand_on_stored(part, place);
    if (!demand || light_.contains(outline_.definition(part))) {
      unwritten = std::min(unwritten + copy_cost(function_, part), INT64_MAX / 2);
    }
    if (!demand) continue;
    const std::vector<Place>& uses = outline_.uses(part);
    const bool has_readers = uses.size() > 1;
    const Write write{part, place, {}, nullptr, has_readers, has_readers && uses.front() < place};
    const double reads = std::max(demand->repeats - 1, 0.0);
    const int64_t saving =
        writing_saving(function_, part, run_in(function_, part, whole, is_slice), reads);
    if (saving == 0 || (write.is_read_first && !can_move_up)) continue;
    rivals.push_back(offer_write(write, saving, whole, demand->last_read));
  }
  if (unwritten == 0 || !suits_readers(concat, parts.size())) return;
  const Node node = offer(Kind::ReadParts, place, unwritten);
  read_concats_.emplace(&concat, node);
  for (const Node rival : rivals) graph_.exclude(node, rival);
}

bool ViewPlan::readers_choose(const Instr& concat) const {
  const auto found = read_concats_.find(&concat);
  return found != read_concats_.end() && !graph_.has_lost(found->second);
}

void ViewPlan::settle() {
  const auto is_chosen = [&](Node node) { return !graph_.has_lost(node); };
  std::unordered_set<Place> written;
  for (const auto& [node, write] : offered_writes_) {
    if (!is_chosen(node)) continue;
    writes_.push_back(write);
    written.insert({outline_.definition(write.tensor), write.home});
  }
  if (std::ranges::all_of(inlines_, is_chosen)) return;
  const auto veto = [&](Place loop, Place last_read) -> std::optional<Obstacle> {
    if (written.contains(loop)) return Obstacle::WrittenInPlace;
    if (std::ranges::any_of(updates_of_inputs(loop, last_read), is_chosen)) {
      return Obstacle::InputUpdated;
    }
    return std::nullopt;
  };
  final_costs_.emplace(function_, outline_, passes_, veto);
}

std::unordered_map<Value, Obstacle> obstacles_to_inlining(const Function& function, PassSet passes,
                                                          const Loans& loans) {
  const ViewPlan plan(function, passes, loans);
  const auto& obstacles = plan.inlining().obstacles();
  return {obstacles.begin(), obstacles.end()};
}

}  // namespace kera::ir
