// A nest that reads a matrix down its columns goes a tile at a time. The tile is read along its
// rows, transposed in registers and left in the frame, so that every access is contiguous.
#include <unordered_set>
#include "ir/rewriter.h"
#include "ir/walk.h"
#include "kernel/dependence.h"
#include "kernel/divergence.h"
#include "kernel/lowering.h"
#include "kernel/nests.h"
#include "kernel/transpose.h"

namespace kera::ir {
namespace {

constexpr int64_t kTile = 64;
constexpr int64_t kShortestSide = 16;
constexpr size_t kMostTransposed = 4;

struct Transposition {
  const Instr* inner = nullptr;
  std::vector<const Instr*> loads;
  /// The nest's values that need more than its indices and pure instructions.
  std::unordered_set<Value> loaded;
};

std::unordered_set<Value> loaded_values(const Block& rows) {
  std::unordered_set<Value> loaded;
  const auto is_loaded = [&](Value value) { return loaded.contains(value); };
  for_each_instr(rows, [&](const Instr& instr) {
    if (is_pure(instr) && std::ranges::none_of(instr.operands, is_loaded)) return;
    loaded.insert(instr.results.begin(), instr.results.end());
  });
  return loaded;
}

/// Everywhere, which `classify` does not promise: it overlooks the edges of clamps and remainders.
bool steps_by_one(const Linear& form, Value index, const Divergence& divergence) {
  return factor_of(form, index) == 1 && std::ranges::all_of(form.terms, [&](const auto& term) {
           return term.atom == index || !divergence.varies(term.atom);
         });
}

std::optional<Transposition> find_transposition(const Function& function, const Instr& outer) {
  const std::vector<const Instr*> nest = perfect_nest(outer);
  if (nest.size() != 2 || !is_innermost(*nest[1])) return std::nullopt;
  const Block& rows = outer.blocks[0];
  const Block& body = nest[1]->blocks[0];
  const uint32_t depth = facts_of(function, rows.params[0]).depth;
  for (const Instr* loop : nest) {
    if (estimated_trips(function, loop->operands[0]) < kShortestSide ||
        facts_of(function, loop->operands[0]).depth >= depth) {
      return std::nullopt;
    }
  }
  const Divergence down(rows, rows.params);
  const Divergence along(body, body.params);
  Transposition found{.inner = nest[1], .loaded = loaded_values(rows)};
  for (const Instr& instr : body.body) {
    // A load after a check may rely on it.
    if (!is_pure(instr) && instr.op != Op::Load) break;
    if (instr.op == Op::Load && facts_of(function, instr.operands[0]).depth < depth &&
        classify(function, instr, body.params[0], along) == Access::Scattered &&
        steps_by_one(form_of(function, instr.operands[1]), rows.params[0], down) &&
        !found.loaded.contains(instr.operands[1])) {
      found.loads.push_back(&instr);
    }
  }
  if (found.loads.empty() || found.loads.size() > kMostTransposed) return std::nullopt;
  return found;
}

class TransposeTiler : public Rewriter {
 public:
  TransposeTiler(const Function& function, Data& data, const KernelOptions& options)
      : Rewriter(function, data, options.passes.simplifications()), target_(options.target) {
    for_each_instr(function.body, [&](const Instr& loop) {
      if (loop.op != Op::Parallel || !options.passes.at(loop.origin)[Pass::Vectorise]) return;
      if (auto found = find_transposition(function, loop)) nests_[&loop] = std::move(*found);
    });
  }

  bool found_any() const { return !nests_.empty(); }

 private:
  struct Tile {
    Value first_row;
    Value rows;
    Value first_column;
    Value columns;
  };

  void visit(const Instr& instr) override {
    if (const auto staged = staged_.find(&instr); staged != staged_.end()) {
      return bind(instr.result(), b_.load(source_.type(instr.result()), staged->second, place_));
    }
    const auto found = nests_.find(&instr);
    if (found == nests_.end()) return copy(instr);
    const Value rows = map(instr.operands[0]);
    const Value columns = map(found->second.inner->operands[0]);
    const Value across = b_.div_up(columns, kTile);
    const auto task = [&](Value number) {
      const Value row = b_.mul(b_.apply(Op::Div, {number, across}), kTile);
      const Value column = b_.mul(b_.apply(Op::Rem, {number, across}), kTile);
      run_tile(instr, found->second,
               {row, extent_from(row, rows), column, extent_from(column, columns)});
      return Values();
    };
    b_.parallel(b_.mul(b_.div_up(rows, kTile), across), task, {}, Schedule::Tiles);
  }

  Value extent_from(Value first, Value end) { return b_.min(b_.sub(end, first), b_.index(kTile)); }

  void enter(const Transposition& nest, const Block& block, Value index) {
    bind(block.params[0], index);
    for (const Instr& instr : block.body) {
      if (is_pure(instr) && !nest.loaded.contains(instr.result())) rewrite(instr);
    }
  }

  void stage(const Transposition& nest, const Instr& load, const Tile& tile, Value slot) {
    const Type element = source_.type(load.result());
    const int width = square_width(target_, element.kind);
    b_.each(b_.index(0), tile.columns, width, [&](Value column) {
      b_.each(b_.index(0), tile.rows, width, [&](Value row) {
        enter(nest, outer_->blocks[0], b_.add(tile.first_row, row));
        const Value mask =
            b_.pure(Op::LaneMask, Type::of(ScalarKind::Bool, width), {b_.sub(tile.rows, row)});
        Values square;
        for (int lane = 0; lane < width; ++lane) {
          const Value own = b_.min(b_.add(column, lane), b_.add(tile.columns, -1));
          enter(nest, nest.inner->blocks[0], b_.add(tile.first_column, own));
          square.push_back(b_.load(element.with_lanes(width), map(load.operands[0]),
                                   map(load.operands[1]), mask));
        }
        transpose_square(b_, square);
        for (int lane = 0; lane < width; ++lane) {
          b_.store(slot, b_.add(b_.mul(b_.add(row, lane), kTile), column), square[lane]);
        }
      });
    });
  }

  void run_tile(const Instr& outer, const Transposition& nest, const Tile& tile) {
    outer_ = &outer;
    for (const Instr* load : nest.loads) {
      const Value slot =
          b_.stack_slot(kTile * kTile * byte_size(source_.type(load->result()).kind));
      stage(nest, *load, tile, slot);
      staged_[load] = slot;
    }
    b_.each(b_.index(0), tile.rows, 1, [&](Value row) {
      enter(nest, outer.blocks[0], b_.add(tile.first_row, row));
      b_.parallel(tile.columns, [&](Value column) {
        place_ = b_.add(b_.mul(row, kTile), column);
        return instantiate(nest.inner->blocks[0], {b_.add(tile.first_column, column)});
      });
    });
  }

  TargetInfo target_;
  std::unordered_map<const Instr*, Transposition> nests_;
  /// Of the nest being rebuilt: the frame slot of each load, and the element's place in them.
  const Instr* outer_ = nullptr;
  std::unordered_map<const Instr*, Value> staged_;
  Value place_;
};

}  // namespace

bool tile_transposes(Function& function, Data& data, const KernelOptions& options) {
  TransposeTiler tiler(function, data, options);
  if (!tiler.found_any()) return false;
  function = tiler.run();
  return true;
}

}  // namespace kera::ir
