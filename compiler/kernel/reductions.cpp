#include "kernel/reductions.h"

#include <algorithm>
#include <bit>

#include "opt/tensor_builder.h"

namespace kera::ir {
namespace {

/// An array in the frame whose elements may be vectors.
class Scratch {
 public:
  Scratch(Builder& b, Type type, int64_t length)
      : b_(&b), type_(type), slot_(b.stack_slot(length * type.lanes * byte_size(type.kind))) {}

  Value get(Value at) const { return b_->load(type_, slot_, b_->mul(at, type_.lanes)); }
  void set(Value at, Value item) const { b_->store(slot_, b_->mul(at, type_.lanes), item); }

 private:
  Builder* b_;
  Type type_;
  Value slot_;
};

/// Adds a stream of items pairwise. Like a binary counter, it holds the sum of one finished subtree
/// for each bit of the number of items so far.
class PairwiseSum {
 public:
  PairwiseSum(Builder& b, Type type, Value count)
      : b_(&b),
        type_(type),
        subtrees_(b, type, std::bit_width(static_cast<uint64_t>(b.facts(count).range.high)) + 1) {}

  void add(Value position, Value item) const {
    const Value carries = b_->apply(Op::Ctz, {b_->add(position, 1)});
    const auto merge = [&](Value level, const Values& sum) {
      return Values{b_->add(subtrees_.get(level), sum[0])};
    };
    subtrees_.set(carries, b_->count(b_->index(0), carries, 1, {item}, merge)[0]);
  }

  /// Starting from +0 changes nothing, because no item is -0.
  Value total(Value count) const {
    const Value levels = b_->sub(b_->index(64), b_->apply(Op::Clz, {count}));
    const auto merge = [&](Value level, const Values& sum) {
      const Value bit = b_->both(b_->apply(Op::Shr, {count, level}), b_->index(1));
      return b_->branch(
          b_->equal(bit, b_->index(0)), [&] { return sum; },
          [&] { return Values{b_->add(subtrees_.get(level), sum[0])}; });
    };
    return b_->count(b_->index(0), levels, 1, {b_->constant(type_, 0)}, merge)[0];
  }

 private:
  Builder* b_;
  Type type_;
  Scratch subtrees_;
};

/// The lanes of one block of a sum, as many of the 64 as can be reached.
class LaneSum {
 public:
  LaneSum(Builder& b, Type type, Value length)
      : b_(&b),
        lanes_(static_cast<int64_t>(std::bit_ceil(
            static_cast<uint64_t>(std::clamp<Wide>(b.facts(length).range.high, 1, kSumLanes))))),
        sums_(b, type, lanes_) {
    b.each(b.index(0), b.index(lanes_), 1,
           [&](Value lane) { sums_.set(lane, b.constant(type, 0)); });
  }

  void add(Value position, Value item) const {
    const Value lane = b_->both(position, b_->index(lanes_ - 1));
    sums_.set(lane, b_->add(sums_.get(lane), item));
  }

  Value total(Value /*count*/) const {
    const Value halvings = b_->index(std::countr_zero(static_cast<uint64_t>(lanes_)));
    b_->each(b_->index(0), halvings, 1, [&](Value round) {
      const Value half = b_->apply(Op::Shr, {b_->index(lanes_ / 2), round});
      b_->each(b_->index(0), half, 1, [&](Value lane) {
        const Value low = sums_.get(lane);
        sums_.set(lane, b_->add(low, sums_.get(b_->add(lane, half))));
      });
    });
    return sums_.get(b_->index(0));
  }

 private:
  Builder* b_;
  int64_t lanes_;
  Scratch sums_;
};

/// A loop over items in which the outputs that `is_special` picks go to a `Sum` each.
template <typename Sum, typename Pick>
Values accumulate(Builder& b, Value count, const Outputs& outputs, const Builder::Body& item,
                  const Pick& is_special) {
  std::vector<std::optional<Sum>> sums(outputs.size());
  for (size_t k = 0; k < outputs.size(); ++k) {
    if (is_special(outputs[k])) sums[k].emplace(b, outputs[k].type, count);
  }
  Values totals =
      b.count(b.index(0), count, 1, identities(b, outputs), [&](Value i, Values carried) {
        const Values items = item(i);
        for (size_t k = 0; k < items.size(); ++k) {
          if (const std::optional<Sum>& sum = sums[k]) {
            sum->add(i, items[k]);
          } else {
            carried[k] = combine(b, outputs[k].combiner, carried[k], items[k]);
          }
        }
        return carried;
      });
  for (size_t k = 0; k < outputs.size(); ++k) {
    if (const std::optional<Sum>& sum = sums[k]) totals[k] = sum->total(count);
  }
  return totals;
}

bool is_pairwise(const Output& output) { return output.combiner == Combiner::Pairwise; }
bool needs_order(const Output& output) { return output.is_ordered(); }

}  // namespace

Outputs outputs_of(const Function& function, const Instr& loop, int lanes) {
  Outputs outputs;
  for (size_t k = 0; k < loop.results.size(); ++k) {
    outputs.push_back(
        {static_cast<Combiner>(loop.ints[k]), function.type(loop.results[k]).with_lanes(lanes)});
  }
  return outputs;
}

Values identities(Builder& b, const Outputs& outputs) {
  Values values;
  for (const Output& output : outputs) values.push_back(identity(b, output.combiner, output.type));
  return values;
}

Values reduce_in_blocks(Builder& b, Value count, const Outputs& outputs,
                        const BlockReducer& block) {
  if (b.facts(count).range.high <= kSumBlock || std::ranges::none_of(outputs, needs_order)) {
    return block(b.index(0), count);
  }
  const auto item = [&](Value number) {
    const Value begin = b.mul(number, kSumBlock);
    return block(begin, b.min(b.sub(count, begin), b.index(kSumBlock)));
  };
  return accumulate<PairwiseSum>(b, b.div_up(count, kSumBlock), outputs, item, needs_order);
}

Values reduce_in_sequence(Builder& b, Value count, const Outputs& outputs,
                          const Builder::Body& item) {
  if (std::ranges::any_of(outputs, is_pairwise)) {
    return accumulate<PairwiseSum>(b, count, outputs, item, is_pairwise);
  }
  return reduce_in_blocks(b, count, outputs, [&](Value begin, Value length) {
    const auto shifted = [&](Value i) { return item(b.add(begin, i)); };
    return accumulate<LaneSum>(b, length, outputs, shifted, needs_order);
  });
}

Values reduce_unrolled(Builder& b, int64_t count, const Outputs& outputs,
                       const Builder::Body& item) {
  const auto join = [&](Values totals, const Values& items) {
    for (size_t k = 0; k < totals.size(); ++k) {
      totals[k] = combine(b, outputs[k].combiner, totals[k], items[k]);
    }
    return totals;
  };
  // What lane `first` holds once `lanes` are left.
  const std::function<Values(int64_t, int64_t)> folded = [&](int64_t first, int64_t lanes) {
    Values totals = lanes == kSumLanes ? item(b.index(first)) : folded(first, 2 * lanes);
    for (int64_t next = first + lanes; next < count; next += lanes) {
      if (lanes < kSumLanes) return join(totals, folded(next, 2 * lanes));
      totals = join(totals, item(b.index(next)));
    }
    return totals;
  };
  return join(folded(0, 1), identities(b, outputs));
}

Value fold_lanes(Builder& b, Combiner combiner, Value vector) {
  if (combiner == Combiner::Any) return b.pure(Op::AnyLane, kBool, {vector});
  if (combiner == Combiner::All) return b.negate(b.pure(Op::AnyLane, kBool, {b.negate(vector)}));
  while (b.type(vector).is_vector()) {
    const Type half = b.type(vector).with_lanes(b.type(vector).lanes / 2);
    const Value low = b.pure(Op::ExtractLanes, half, {vector}, 0);
    vector = combine(b, combiner, low, b.pure(Op::ExtractLanes, half, {vector}, half.lanes));
  }
  return vector;
}

}  // namespace kera::ir
