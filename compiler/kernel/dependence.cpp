#include "kernel/dependence.h"

#include "ir/walk.h"

namespace kera::ir {
namespace {

Footprint footprint_of(const Function& function, Value index, Value loop_index) {
  const uint32_t depth = facts_of(function, loop_index).depth;
  const Linear form = form_of(function, index);
  Footprint footprint;
  Linear inner{form.constant, {}};
  for (const Linear::Term& term : form.terms) {
    if (term.atom == loop_index) {
      footprint.stride = term.factor;
    } else {
      (facts_of(function, term.atom).depth < depth ? footprint.fixed : inner).terms.push_back(term);
    }
  }
  footprint.reach = range_of(function, inner);
  return footprint;
}

bool move_together(const Footprint& a, const Footprint& b) {
  return a.fixed == b.fixed && a.stride == b.stride;
}

}  // namespace

int64_t factor_of(const Linear& form, Value atom) {
  const auto term = std::ranges::find(form.terms, atom, &Linear::Term::atom);
  return term == form.terms.end() ? 0 : term->factor;
}

std::unordered_map<Value, Traffic> traffic_of(const Function& function, const Block& body) {
  std::unordered_map<Value, Traffic> traffic;
  const Value index = body.params[0];
  for_each_instr(body, [&](const Instr& access) {
    if (access.op != Op::Load && access.op != Op::Store) return;
    const Value pointer = access.operands[0];
    const Facts& source = facts_of(function, pointer);
    if (source.depth >= facts_of(function, index).depth) {
      // A buffer made in the body is the iteration's own, but a carried pointer may be any.
      if (source.origin == Facts::Origin::Carried) traffic[pointer] = {{}, {}, true, false};
      return;
    }
    Traffic& found = traffic[pointer];
    found.is_written |= access.op == Op::Store;
    const Footprint own = footprint_of(function, access.operands[1], index);
    std::optional<Footprint>& all = access.op == Op::Store ? found.stores : found.loads;
    if (!all) all = own;
    found.is_regular &= move_together(*all, own);
    all->reach = {std::min(all->reach.low, own.reach.low),
                  std::max(all->reach.high, own.reach.high)};
  });
  return traffic;
}

std::optional<int64_t> overlap_distance(const Footprint& a, const Footprint& b) {
  if (!move_together(a, b) || a.stride == 0) return std::nullopt;
  const Wide gap = std::max({a.reach.high - b.reach.low, b.reach.high - a.reach.low, Wide{0}});
  const Wide distance = gap / std::max(Wide{a.stride}, -Wide{a.stride});
  if (distance > INT32_MAX) return std::nullopt;
  return static_cast<int64_t>(distance);
}

}  // namespace kera::ir
