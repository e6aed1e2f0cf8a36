#include "opt/dead_code.h"

#include <array>
#include <optional>

#include "ir/facts.h"
#include "ir/walk.h"

namespace kera::ir {
namespace {

/// Where the lists that hold an instruction's k-th result, and whatever feeds it, have item k.
struct Columns {
  std::optional<size_t> operands;
  std::optional<size_t> params;
  /// For the first two blocks.
  std::array<std::optional<size_t>, 2> yields;
};

std::optional<Columns> columns_of(Op op) {
  switch (op) {
    case Op::If: return Columns{.yields = {0, 0}};
    case Op::Parallel: return Columns{.yields = {0}};
    case Op::Loop: return Columns{2, 1, {1}};
    case Op::Repeat: return Columns{0, 0, {std::nullopt, 0}};
    default: return std::nullopt;
  }
}

class Liveness {
 public:
  explicit Liveness(Function& function)
      : function_(function), sources_(function.values.size()), live_(function.values.size()) {
    index(function.body, kNone);
    for (const Value value : function.body.yields) mark(value);
    for (size_t k = 0; k < entries_.size(); ++k) {
      if (has_own_effect(*entries_[k].instr)) keep(static_cast<uint32_t>(k));
    }
    while (!pending_.empty()) {
      const Value value = pending_.back();
      pending_.pop_back();
      follow(value);
    }
  }

  void sweep(Block& block) {
    size_t kept = 0;
    for (Instr& instr : block.body) {
      const Entry& entry = entries_[next_++];
      const bool stays = instr.op == Op::Release ? live_[instr.operands[0].index] : entry.kept;
      if (!stays) {
        next_ = entry.end;
        continue;
      }
      for (Block& inner : instr.blocks) sweep(inner);
      drop_dead_columns(instr);
      if (&instr != &block.body[kept]) block.body[kept] = std::move(instr);
      ++kept;
    }
    block.body.resize(kept);
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Entry {
    const Instr* instr;
    uint32_t parent;
    /// One past its last descendant.
    uint32_t end = 0;
    bool kept = false;
  };
  struct Source {
    uint32_t entry = kNone;
    uint32_t column = 0;
  };

  void index(const Block& block, uint32_t parent) {
    for (const Instr& instr : block.body) {
      const auto entry = static_cast<uint32_t>(entries_.size());
      entries_.push_back({&instr, parent});
      const std::optional<Columns> columns = columns_of(instr.op);
      for (uint32_t k = 0; k < instr.results.size(); ++k) {
        sources_[instr.results[k].index] = {entry, k};
        if (columns && columns->params) {
          sources_[instr.blocks[0].params[*columns->params + k].index] = {entry, k};
        }
      }
      for (const Block& inner : instr.blocks) index(inner, entry);
      entries_[entry].end = static_cast<uint32_t>(entries_.size());
    }
  }

  void mark(Value value) {
    if (live_[value.index]) return;
    live_[value.index] = true;
    pending_.push_back(value);
  }

  void mark_leading(const Values& values, std::optional<size_t> count) {
    for (size_t k = 0; k < count.value_or(values.size()); ++k) mark(values[k]);
  }

  /// Keeps an instruction and those around it, with what steers them.
  void keep(uint32_t entry) {
    for (; entry != kNone && !entries_[entry].kept; entry = entries_[entry].parent) {
      entries_[entry].kept = true;
      const Instr& instr = *entries_[entry].instr;
      const Columns columns = columns_of(instr.op).value_or(Columns{});
      mark_leading(instr.operands, columns.operands);
      for (size_t k = 0; k < instr.blocks.size(); ++k) {
        mark_leading(instr.blocks[k].yields, k < 2 ? columns.yields[k] : std::nullopt);
      }
    }
  }

  void follow(Value value) {
    for (const Value extent : shape_of(function_, value)) mark(extent);
    const auto [entry, column] = sources_[value.index];
    if (entry == kNone) return;
    keep(entry);
    const Instr& instr = *entries_[entry].instr;
    const std::optional<Columns> columns = columns_of(instr.op);
    if (!columns) return;
    mark(instr.results[column]);
    if (columns->operands) mark(instr.operands[*columns->operands + column]);
    for (size_t k = 0; k < instr.blocks.size(); ++k) {
      if (const auto first = columns->yields[k]) mark(instr.blocks[k].yields[*first + column]);
    }
  }

  void drop_dead_columns(Instr& instr) const {
    const std::optional<Columns> columns = columns_of(instr.op);
    if (!columns) return;
    const Values results = instr.results;
    const auto drop = [&](auto& list, std::optional<size_t> first) {
      if (!first) return;
      size_t kept = *first;
      for (size_t k = 0; k < results.size(); ++k) {
        if (live_[results[k].index]) list[kept++] = list[*first + k];
      }
      list.resize(kept);
    };
    drop(instr.results, 0);
    drop(instr.operands, columns->operands);
    drop(instr.blocks[0].params, columns->params);
    if (instr.op == Op::Parallel) drop(instr.ints, 0);
    for (size_t k = 0; k < instr.blocks.size(); ++k) {
      drop(instr.blocks[k].yields, columns->yields[k]);
    }
  }

  const Function& function_;
  std::vector<Entry> entries_;
  std::vector<Source> sources_;
  std::vector<bool> live_;
  Values pending_;
  uint32_t next_ = 0;
};

}  // namespace

void remove_dead_code(Function& function) { Liveness(function).sweep(function.body); }

}  // namespace kera::ir
