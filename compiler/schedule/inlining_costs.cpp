#include "schedule/inlining_costs.h"

#include <algorithm>
#include <ranges>

#include "ir/facts.h"
#include "ir/walk.h"
#include "schedule/traffic.h"

namespace kera::ir {
namespace {

/// Work that is done once a row must stay below this, as inlining may repeat it for each element.
constexpr double kMostRowWork = 12;
/// A view that is gathered more often than this is cheaper to copy once.
constexpr double kMostStridedReads = 4;
constexpr double kMostCopiedInstrs = 400;
/// How much dearer an element is when it is computed alone rather than in a vector.
constexpr double kScalarPenalty = 8;

}  // namespace

InliningCosts::InliningCosts(const Function& function, const Outline& outline, PassSet passes,
                             const Veto& veto)
    : function_(function), outline_(outline), passes_(passes), inlined_(outline.size()) {
  decide_within(0, static_cast<Place>(outline.size()), veto);
}

/// The loop inside `outer` that does nothing but make one of its items.
bool InliningCosts::is_inner_loop(const Instr& instr, Place outer) const {
  return instr.op == Op::Parallel && std::ranges::all_of(instr.results, [&](Value result) {
           if (!function_.type(result).is_tensor()) return false;
           return std::ranges::all_of(outline_.uses(result),
                                      [&](Place use) { return use + 1 == outline_[outer].end; });
         });
}

/// Arithmetic on loop indices and what is known before the loop, but not on elements.
bool InliningCosts::is_index_arithmetic(const Instr& instr) const {
  if (!is_scalar_op(instr.op)) return false;
  return std::ranges::all_of(instr.operands, [&](Value operand) {
    const Type type = function_.type(operand);
    return (type == kIndex || type == kBool) && !is_element(operand);
  });
}

/// A load does this for nothing.
bool InliningCosts::widens_integer(const Instr& instr) const {
  if (instr.op != Op::Convert) return false;
  const ScalarKind from = function_.type(instr.operands[0]).kind;
  const ScalarKind to = function_.type(instr.result()).kind;
  return is_integer(from) && to == ScalarKind::I32 && byte_size(from) < byte_size(to);
}

bool InliningCosts::is_element(Value value) const {
  const Facts& known = facts_of(function_, value);
  if (known.is(Op::Read)) return known.depth >= depth_;
  return std::ranges::any_of(known.form.terms,
                             [&](const Linear::Term& term) { return is_element(term.atom); });
}

bool InliningCosts::measure(Place place, Nest& nest) const {
  const Instr& loop = *outline_[place].instr;
  nest.loops.push_back(place);
  double own = 0;
  for (Place at = place + 1; outline_[at].instr != nullptr; at = outline_[at].end) {
    const Instr& instr = *outline_[at].instr;
    if (is_inner_loop(instr, place) && !instr.results.empty()) {
      if (!measure(at, nest)) return false;
    } else if (!is_index_arithmetic(instr) && !widens_integer(instr)) {
      own += estimated_work(function_, instr);
      // Updates go on to fill all of it, however few instructions they are.
      if (instr.op == Op::Undefined) own += estimated_elements(function_, instr.result());
      for (Place inner = at; inner < outline_[at].end; ++inner) {
        nest.has_temporaries |=
            outline_[inner].instr && needs_memory(function_, *outline_[inner].instr);
      }
    }
  }
  nest.work += own;
  const auto is_tensor = [&](Value item) { return function_.type(item).is_tensor(); };
  return own <= kMostRowWork || std::ranges::none_of(loop.blocks[0].yields, is_tensor);
}

/// Whether neighbouring elements of a view lie in different rows of what it reads.
bool InliningCosts::is_strided(const Nest& nest) const {
  const Block& body = outline_[nest.loops.back()].instr->blocks[0];
  const auto counts = [&](Value index) {
    const Linear form = form_of(function_, index);
    return std::ranges::count(form.terms, body.params[0], &Linear::Term::atom) != 0;
  };
  return contains(body, [&](const Instr& read) {
    return read.op == Op::Read &&
           std::any_of(read.operands.begin() + 1, read.operands.end() - 1, counts);
  });
}

/// One operand of a product is packed once, a vector at a time; the other is read one element
/// at a time for each panel of columns.
double InliningCosts::product_runs(const Instr& product, const Block& block) const {
  const auto extent = [&](size_t k) { return estimated_trips(function_, product.operands[k]); };
  const auto which = &block - product.blocks.data();
  if (which == 2) return extent(0) * extent(1);
  const bool is_packed = which == (extent(1) == 1 ? 0 : 1);
  const double panels = std::max(extent(1 - which) / kMaxLanes, 1.0);
  return extent(which) * extent(2) * (is_packed ? 1 : panels * kScalarPenalty);
}

/// Adds the read at `site`, as seen from the block of the tensor's producer.
void InliningCosts::add_site(Place site, Place producer, double reads, Demand& demand) const {
  double copies = 1;
  double stuck = 1;
  Place last = site;
  bool is_innermost = true;
  for (Place at = site; outline_[at].parent != outline_[producer].parent;) {
    const Block& block = *outline_[at].block;
    const bool is_row_work = !inlined_[at];
    at = outline_[at].parent;
    const Instr& around = *outline_[at].instr;
    if (around.op == Op::If) continue;
    if (around.op == Op::MatMul) {
      reads *= product_runs(around, block);
      demand.feeds_product = true;
    } else if (around.op == Op::Parallel) {
      reads *= std::max(estimated_trips(function_, around.operands[0]), 1.0);
    } else {
      reads *= estimated_loop_trips(function_, around) * (is_innermost ? kScalarPenalty : 1);
    }
    is_innermost = false;
    if (const std::optional<Demand>& outer = inlined_[at]) {
      reads *= outer->repeats;
      stuck *= outer->repeats > 0 ? outer->stuck_repeats / outer->repeats : 1;
      if (is_row_work && outline_[site].instr)
        stuck *= estimated_elements(function_, block.yields[0]);
      copies *= outer->copies;
      demand.feeds_product |= outer->feeds_product;
      last = std::max(last, outer->last_read);
    }
  }
  demand.repeats += reads;
  demand.stuck_repeats += reads * stuck;
  demand.copies += copies;
  demand.last_read = std::max(demand.last_read, last);
}

std::optional<Demand> InliningCosts::demand_on(Place place) const {
  Demand demand;
  for (const Value result : outline_[place].instr->results) {
    if (!function_.type(result).is_tensor()) return std::nullopt;
    for (const Place use : outline_.uses(result)) {
      const Outline::Entry& user = outline_[use];
      if (user.instr != nullptr && user.instr->op == Op::Read) {
        add_site(use, place, 1 / estimated_elements(function_, result), demand);
      } else if (user.instr != nullptr ? user.instr->op == Op::Concat
                                       : user.parent != kNowhere && inlined_[user.parent]) {
        add_site(use, place, 1, demand);
      } else {
        return std::nullopt;
      }
    }
  }
  return demand;
}

void InliningCosts::decide_within(Place begin, Place end, const Veto& veto) {
  std::vector<Place> nests;
  for (Place at = begin; at < end; at = outline_[at].end) {
    if (outline_[at].end > at + 1) nests.push_back(at);
  }
  for (const Place place : std::views::reverse(nests)) {
    const Instr& instr = *outline_[place].instr;
    if (instr.op == Op::Parallel && !inlined_[place] && !instr.results.empty()) {
      if (const std::optional<Obstacle> obstacle = decide(place, veto)) {
        for (const Value result : instr.results) obstacles_.emplace_back(result, *obstacle);
      }
    }
    decide_within(place + 1, outline_[place].end, veto);
  }
}

std::optional<Obstacle> InliningCosts::decide(Place place, const Veto& veto) {
  const Instr& loop = *outline_[place].instr;
  const std::optional<Demand> demand = demand_on(place);
  depth_ = facts_of(function_, loop.blocks[0].params[0]).depth;
  Nest nest;
  const auto is_tensor = [&](Value result) { return function_.type(result).is_tensor(); };
  if (!std::ranges::all_of(loop.results, is_tensor)) return Obstacle::SharesReduction;
  if (!demand) return Obstacle::NeededWhole;
  if (has_effect(loop)) return Obstacle::CanTrap;
  if (!measure(place, nest)) return Obstacle::HeavyRows;
  if (demand->feeds_product && nest.has_temporaries) return Obstacle::TooRichForProduct;
  const bool is_view = nest.work <= 1;
  if (!passes_.at(loop.origin)[is_view ? Pass::VirtualTensors : Pass::Fuse]) {
    return is_view ? Obstacle::VirtualTensorsOff : Obstacle::FuseOff;
  }
  double repeated_work = 0;
  if (!is_view) {
    const double size = outline_[place].end - place;
    const double repeats = is_movable(loop) ? demand->repeats : demand->stuck_repeats;
    repeated_work = (repeats - 1) * nest.work;
    if (repeated_work > kMemoryWork) return Obstacle::ReadOften;
    if ((demand->copies - 1) * size > kMostCopiedInstrs) return Obstacle::TooMuchCode;
  }
  if (is_view && !demand->feeds_product && demand->repeats > kMostStridedReads &&
      is_strided(nest)) {
    return Obstacle::ReadOften;
  }
  if (veto) {
    if (const std::optional<Obstacle> obstacle = veto(place, demand->last_read)) return obstacle;
  }
  candidates_.push_back({place, inlining_saving(function_, loop.result(), repeated_work),
                         demand->last_read, nest.has_temporaries});
  for (const Place inner : nest.loops) inlined_[inner] = Demand{1, 1, 1};
  inlined_[place] = demand;
  return std::nullopt;
}

}  // namespace kera::ir
