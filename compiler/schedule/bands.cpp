// Loops and products that go row by row become one sequential loop over bands of rows. A tensor
// that only they read then exists a band at a time; the others are filled in place. Threads share
// each band, so they do not multiply its memory. Where the aim is speed, each thread takes whole
// bands instead.
#include <algorithm>
#include <set>
#include <unordered_map>

#include "ir/rewriter.h"
#include "ir/walk.h"
#include "opt/tensor_builder.h"
#include "schedule/allocations.h"
#include "schedule/fusion.h"
#include "schedule/outline.h"
#include "schedule/savings.h"

namespace kera::ir {
namespace {

constexpr size_t kMostMembers = 32;
/// What one core is taken to keep close at hand.
constexpr int64_t kCacheBytes = 1 << 20;
/// Each band packs the right operand again, which fewer rows would not repay.
constexpr int64_t kProductBand = 96;
/// Fewer would not keep the threads evenly busy.
constexpr int64_t kLeastBands = 8;
constexpr int64_t kLeastShrinking = 8;

/// Instructions of one block.
using Group = std::set<Place>;

class GroupFinder {
 public:
  GroupFinder(const Function& function, const Outline& outline, Value seed)
      : function_(function),
        outline_(outline),
        block_(outline[outline.definition(seed)].block),
        rows_(shape_of(function, seed)[0]),
        pending_{seed} {}

  /// The largest group found in which the seed is never whole; empty if there is none.
  Group run() {
    Group group;
    Group best;
    for (size_t next = 0; next < pending_.size() && group.size() < kMostMembers; ++next) {
      const Group users = row_wise_users(pending_[next]);
      if (users.empty() && next == 0) break;
      const size_t before = group.size();
      for (const Place place : users) {
        if (group.insert(place).second) note_tensors(*outline_[place].instr);
      }
      if (group.size() > before && can_run_together(group)) best = group;
    }
    return best;
  }

  /// The least group in which the seed is never whole; empty if it cannot run together.
  Group seed_and_readers() const {
    const Group group = row_wise_users(pending_[0]);
    return !group.empty() && can_run_together(group) ? group : Group();
  }

 private:
  void note_tensors(const Instr& member) {
    const auto note = [&](Value value) {
      if (!function_.type(value).is_tensor() || outline_.producer(value) == nullptr) return;
      const bool is_sibling = outline_[outline_.definition(value)].block == block_;
      if (is_sibling && std::ranges::count(pending_, value) == 0) pending_.push_back(value);
    };
    std::ranges::for_each(member.results, note);
    for_each_use(member, note);
  }

  bool is_row_wise(const Instr* instr) const {
    if (instr == nullptr || !is_nest(*instr)) return false;
    if (instr->op == Op::MatMul && static_cast<MatMulAxes>(instr->imm) == MatMulAxes::Columns) {
      return false;
    }
    return instr->operands[0] == rows_ && std::ranges::none_of(instr->blocks, [](const Block& b) {
             return contains_op(b, Op::Print);
           });
  }

  Place sibling_around(Place place) const {
    return outline_.sibling_around(place, outline_.definition(pending_[0]));
  }

  bool reads_own_row(Place use) const {
    const Instr* read = outline_[use].instr;
    const Instr* user = outline_[sibling_around(use)].instr;
    if (read == nullptr || read->op != Op::Read || !is_row_wise(user)) return false;
    return read->operands[1] == user->blocks.front().params[0] ||
           read->operands[1] == user->blocks.back().params[0];
  }

  /// The tensor's producer and readers, if it need never be whole.
  Group row_wise_users(Value tensor) const {
    if (!is_row_wise(outline_.producer(tensor))) return {};
    Group users{outline_.definition(tensor)};
    for (const Place use : outline_.uses(tensor)) {
      if (!reads_own_row(use)) return {};
      users.insert(sibling_around(use));
    }
    return users;
  }

  /// Whether all can move down to the last, and there need only their own rows of each other.
  bool can_run_together(const Group& group) const {
    const auto is_made_by_group = [&](Value value) {
      return outline_.producer(value) != nullptr && group.contains(outline_.definition(value));
    };
    bool moves_effect = false;
    for (Place place = *group.begin(); place <= *group.rbegin(); place = outline_[place].end) {
      const bool is_member = group.contains(place);
      if (!is_member && moves_effect && !is_pure(*outline_[place].instr)) return false;
      moves_effect = moves_effect || (is_member && has_effect(*outline_[place].instr));
      for (Place at = place; at < outline_[place].end; ++at) {
        const Outline::Entry& entry = outline_[at];
        const Values& used = entry.instr != nullptr ? entry.instr->operands : entry.block->yields;
        const auto count = std::ranges::count_if(used, is_made_by_group);
        if (count > (is_member && count == 1 && is_made_by_group(used[0]) && reads_own_row(at))) {
          return false;
        }
      }
    }
    return true;
  }

  const Function& function_;
  const Outline& outline_;
  const Block* block_;
  Value rows_;
  Values pending_;
};

struct Banding {
  std::vector<const Instr*> members;
  int64_t rows = 0;
  /// At most.
  int64_t height = 0;
  /// Then only the last member's results are wanted, and they are tensors.
  bool is_parallel = false;
};

class Bander : public Rewriter {
 public:
  Bander(const Function& function, std::vector<std::string>& data, Simplifications enabled,
         const std::vector<Banding>& bandings)
      : Rewriter(function, data, enabled) {
    for (const Banding& banding : bandings) {
      for (const Instr* member : banding.members) bandings_[member] = &banding;
    }
  }

 private:
  void visit(const Instr& instr) override {
    if (const auto found = bandings_.find(&instr); found != bandings_.end()) {
      if (&instr == found->second->members.back()) emit(*found->second);
      return;
    }
    if (instr.op != Op::Read || !bands_.contains(instr.operands[0])) return copy(instr);
    Values indices = map(instr.operands, 1);
    indices[0] = row_in_band_;
    bind(instr.result(), b_.read(bands_.at(instr.operands[0]), indices));
  }

  void emit(const Banding& banding) {
    members_ = banding.members;
    rows_ = banding.rows;
    count_ = (rows_ - 1) / banding.height + 1;
    height_ = (rows_ - 1) / count_ + 1;
    banding.is_parallel ? emit_parallel() : emit_loop();
  }

  /// The last band overlaps the one before it, so that all have one shape.
  Value first_row(Value band) { return b_.min(b_.mul(band, height_), b_.index(rows_ - height_)); }

  void emit_parallel() {
    const Values stacks = b_.parallel(b_.index(count_), [&](Value number) {
      Values bands;
      for_each_member([&](const Instr& member) {
        bands = emit_band(member, first_row(number));
        for (size_t k = 0; k < bands.size(); ++k) bands_[member.results[k]] = bands[k];
      });
      return bands;
    });
    bands_.clear();
    for (size_t k = 0; k < stacks.size(); ++k) {
      const auto item = [&](Values at) {
        const Value band = b_.div(at[0], height_);
        at[0] = rows_ % height_ == 0 ? b_.apply(Op::Rem, {at[0], b_.index(height_)})
                                     : b_.sub(at[0], first_row(band));
        at.insert(at.begin(), band);
        return b_.read(stacks[k], at);
      };
      const Value result = members_.back()->results[k];
      bind(result, TensorBuilder(b_, false).generate(map(shape_of(source_, result)), item));
    }
  }

  template <typename Visit>
  void for_each_member(const Visit& visit_member) {
    for (const Instr* member : members_) {
      const int64_t outer = b_.set_origin(member->origin);
      visit_member(*member);
      b_.set_origin(outer);
    }
  }

  /// Every result is filled in; those that nothing else reads are dead code. A reduction's items
  /// are collected, and reduced afterwards in the order they always were.
  void emit_loop() {
    Values wholes;
    for_each_member([&](const Instr& member) {
      for (const Value result : member.results) {
        Values shape = map(shape_of(source_, result));
        if (shape.empty()) shape = {b_.index(rows_)};
        wholes.push_back(b_.undefined(source_.type(result).kind, std::move(shape)));
      }
    });
    wholes = b_.count(b_.index(0), b_.index(count_), 1, wholes,
                      [&](Value number, const Values& so_far) { return fill(number, so_far); });
    bands_.clear();
    auto next = wholes.begin();
    for_each_member([&](const Instr& member) {
      for (size_t k = 0; k < member.results.size(); ++k) {
        Value whole = *next++;
        if (!source_.type(member.results[k]).is_tensor()) {
          const auto item = [&](Value i) { return Values{b_.read(whole, {i})}; };
          whole = b_.parallel(b_.index(rows_), item, {combiners_of(member)[k]})[0];
        }
        bind(member.results[k], whole);
      }
    });
  }

  Values fill(Value number, Values wholes) {
    const Value first = first_row(number);
    auto whole = wholes.begin();
    for_each_member([&](const Instr& member) {
      const Values bands = emit_band(member, first);
      for (size_t k = 0; k < bands.size(); ++k, ++whole) {
        bands_[member.results[k]] = bands[k];
        Values starts(b_.type(bands[k]).rank, b_.index(0));
        starts[0] = first;
        *whole = b_.update(*whole, bands[k], starts, std::vector<int64_t>(starts.size(), 1));
      }
    });
    return wholes;
  }

  Values emit_band(const Instr& member, Value first) {
    const auto run = [&](const Block& block, Values arguments) {
      row_in_band_ = arguments[0];
      arguments[0] = b_.add(first, arguments[0]);
      return instantiate(block, arguments);
    };
    const std::vector<Block>& blocks = member.blocks;
    if (member.op == Op::Parallel) {
      return b_.parallel(b_.index(height_), [&](Value i) { return run(blocks[0], {i}); });
    }
    const Values sizes = map(member.operands);
    return b_.matmul(
        b_.index(height_), sizes[1], sizes[2],
        [&](Value i, Value k) { return run(blocks[0], {i, k})[0]; },
        [&](Value k, Value j) { return instantiate(blocks[1], {k, j})[0]; },
        [&](Value i, Value j, Value total) { return run(blocks[2], {i, j, total}); },
        static_cast<MatMulAxes>(member.imm));
  }

  std::unordered_map<const Instr*, const Banding*> bandings_;
  // Of the banding being emitted.
  std::vector<const Instr*> members_;
  int64_t rows_ = 0;
  int64_t count_ = 0;
  int64_t height_ = 0;
  /// Within the loop: the current band of each member's result.
  std::unordered_map<Value, Value> bands_;
  Value row_in_band_;
};

/// A height that leaves no overlap, if there is one near the least that repays packing.
int64_t product_band_height(int64_t rows) {
  for (int64_t height = kProductBand; height <= 2 * kProductBand; ++height) {
    if (rows % height == 0) return height;
  }
  return kProductBand;
}

/// A product that would leave the cache, and the one loop that reduces its rows, if a band of it
/// and its right operand fit there together.
std::optional<Banding> reduced_product(const Function& function, const Outline& outline,
                                       Place place) {
  const Instr& product = *outline[place].instr;
  const int64_t bytes = tensor_bytes(function, product.result()).value_or(0);
  const std::optional<int64_t> depth = constant_of(function, product.operands[2]);
  if (bytes <= kCacheBytes || !depth || static_cast<MatMulAxes>(product.imm) != MatMulAxes::Both) {
    return std::nullopt;
  }
  const int64_t rows = constant_of(function, product.operands[0]).value_or(1);
  const int64_t height = product_band_height(rows);
  if (rows < kLeastBands * height || (Wide{*depth} + height) * (bytes / rows) > kCacheBytes) {
    return std::nullopt;
  }
  const Group group = GroupFinder(function, outline, product.result()).seed_and_readers();
  if (group.size() != 2) return std::nullopt;
  const Instr& reader = *outline[*group.rbegin()].instr;
  const auto is_small = [&](Value result) {
    return tensor_bytes(function, result).value_or(bytes) <= bytes / kLeastShrinking;
  };
  if (reader.op != Op::Parallel || contains_op(reader.blocks[0], Op::MatMul) ||
      !std::ranges::all_of(reader.results, is_small)) {
    return std::nullopt;
  }
  return Banding{{&product, &reader}, rows, height, true};
}

}  // namespace

bool fuse_row_reductions(Function& function, std::vector<std::string>& data, PassSet passes) {
  if (!contains_op(function.body, Op::MatMul)) return false;
  const Outline outline(function);
  std::vector<Banding> bandings;
  std::set<const Instr*> readers;
  for (Place place = 0; place < outline.size(); ++place) {
    const Instr* instr = outline[place].instr;
    if (instr == nullptr || !is_nest(*instr)) continue;
    const PassSet own = passes.at(instr->origin);
    if (instr->op == Op::MatMul && own[Pass::Fuse] && own[Pass::PrepareProducts]) {
      std::optional<Banding> banding = reduced_product(function, outline, place);
      if (banding && readers.insert(banding->members.back()).second) bandings.push_back(*banding);
    }
    place = outline[place].end - 1;
  }
  if (bandings.empty()) return false;
  function = Bander(function, data, passes.simplifications(), bandings).run();
  return true;
}

std::optional<Function> compute_in_bands(const Function& function, std::vector<std::string>& data,
                                         Simplifications enabled, Value tensor, int64_t height) {
  const int64_t rows = constant_of(function, shape_of(function, tensor)[0]).value_or(0);
  if (rows <= height) return std::nullopt;
  const Outline outline(function);
  std::vector<const Instr*> members;
  for (const Place place : GroupFinder(function, outline, tensor).run()) {
    members.push_back(outline[place].instr);
  }
  if (members.empty()) return std::nullopt;
  const std::vector<Banding> one{{std::move(members), rows, height}};
  return Bander(function, data, enabled, one).run();
}

}  // namespace kera::ir
