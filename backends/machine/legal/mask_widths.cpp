#include "machine/legal/mask_widths.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

namespace kera::machine {
namespace {

class Election {
 public:
  explicit Election(const ir::Function& function)
      : function_(function), leader_(function.values.size()), votes_(function.values.size()) {
    std::iota(leader_.begin(), leader_.end(), 0);
    visit(function.body);
  }

  uint8_t width_of(uint32_t value) {
    const Votes& votes = votes_[find(value)];
    const auto* best = std::ranges::max_element(votes);
    return *best == 0 ? 4 : 1 << (best - votes.begin());
  }

 private:
  using Votes = std::array<uint32_t, 4>;
  using Span = std::span<const ir::Value>;

  bool is_mask(ir::Value value) const {
    const ir::ValueInfo& info = function_[value];
    return info.type.kind == ScalarKind::Bool && info.type.is_vector() && !info.is_constant;
  }

  uint32_t find(uint32_t value) {
    while (leader_[value] != value) value = leader_[value] = leader_[leader_[value]];
    return value;
  }

  void join(ir::Value a, ir::Value b) {
    if (!is_mask(a) || !is_mask(b)) return;
    const uint32_t from = find(a.index);
    const uint32_t to = find(b.index);
    if (from == to) return;
    leader_[from] = to;
    for (size_t i = 0; i < votes_[to].size(); ++i) votes_[to][i] += votes_[from][i];
  }

  void join_each(Span a, Span b) {
    // The values line up at their ends: an index or a condition comes first.
    for (size_t i = 1; i <= std::min(a.size(), b.size()); ++i)
      join(a[a.size() - i], b[b.size() - i]);
  }

  void visit(const ir::Block& block) {
    for (const ir::Instr& instr : block.body) {
      if (instr.blocks.empty()) {
        visit_simple(instr);
      } else {
        visit_nested(instr);
      }
    }
  }

  void visit_nested(const ir::Instr& instr) {
    const ir::Block& first = instr.blocks.front();
    const ir::Block& last = instr.blocks.back();
    for (const ir::Block& block : instr.blocks) visit(block);
    join_each(first.yields, instr.results);
    join_each(instr.operands, first.params);
    join_each(last.yields, instr.op == ir::Op::If ? instr.results : first.params);
    join_each(last.params, instr.results);
  }

  void visit_simple(const ir::Instr& instr) {
    int lane_bytes = 0;
    ir::Value some_mask;
    const auto look = [&](ir::Value value) {
      const ir::Type type = function_.type(value);
      if (type.is_vector() && type.kind != ScalarKind::Bool) lane_bytes = byte_size(type.kind);
      if (!is_mask(value)) return;
      if (some_mask) join(value, some_mask);
      some_mask = value;
    };
    std::ranges::for_each(instr.operands, look);
    std::ranges::for_each(instr.results, look);
    if (some_mask && lane_bytes != 0) {
      ++votes_[find(some_mask.index)][std::countr_zero(static_cast<unsigned>(lane_bytes))];
    }
  }

  const ir::Function& function_;
  std::vector<uint32_t> leader_;
  std::vector<Votes> votes_;
};

}  // namespace

std::vector<uint8_t> choose_mask_widths(const ir::Function& function) {
  Election election(function);
  std::vector<uint8_t> widths(function.values.size());
  for (uint32_t i = 0; i < widths.size(); ++i) widths[i] = election.width_of(i);
  return widths;
}

}  // namespace kera::machine
