// A loop over a few large items, such as the heads of attention, would give each item to one block.
// Spreading it gives each nest inside a kernel of its own, over all the items at once. Temporaries
// then have a copy for each item, so the items go in batches that fit the working space.
#include <unordered_map>
#include <unordered_set>

#include "gpu/host/passes.h"
#include "ir/walk.h"
#include "opt/dead_code.h"
#include "opt/tensor_builder.h"

namespace kera::gpu {
namespace {

constexpr double kFewItems = 256;
constexpr double kWideNest = 1 << 13;
constexpr int kMostRounds = 4;

/// How many threads something could keep busy.
double width_of(const Function& function, const Instr& instr) {
  if (instr.op == Op::MatMul) {
    return estimated_trips(function, instr.operands[0]) *
           estimated_trips(function, instr.operands[1]);
  }
  if (instr.op != Op::Parallel || !instr.results.empty()) return 1;
  double inner = 1;
  for (const Instr& part : instr.blocks[0].body) inner = std::max(inner, width_of(function, part));
  return estimated_trips(function, instr.operands[0]) * inner;
}

bool wants_own_kernel(const Function& function, const Instr& instr, double items) {
  if (instr.op == Op::MatMul && suits_tiles(function, instr)) return true;
  if (items < kFewItems && width_of(function, instr) >= kWideNest) return true;
  if (instr.op != Op::Parallel || !instr.results.empty()) return false;
  const double inside = items * estimated_trips(function, instr.operands[0]);
  return static_cast<ir::Schedule>(instr.imm) == ir::Schedule::Tiles ||
         std::ranges::any_of(instr.blocks[0].body, [&](const Instr& part) {
           return wants_own_kernel(function, part, inside);
         });
}

/// The body of a nest, cut into pieces that each become a kernel.
struct Pieces {
  Nest nest;
  /// For each instruction that is not repeatable, a slot or a Release: its piece.
  std::unordered_map<const Instr*, int> piece_of;
  int count = 0;
  /// The results of such instructions that a later piece needs, in order.
  Values handed_on;

  const Block& body() const { return nest.back()->blocks[0]; }
};

/// Repeatable instructions are in every piece, so what they use counts as used by all.
bool find_handed_on(const Function& function, Pieces& pieces) {
  constexpr int kEvery = -1;
  std::unordered_map<Value, int> made_in;
  std::unordered_set<Value> handed_on;
  for (const Instr& instr : pieces.body().body) {
    const auto own = pieces.piece_of.find(&instr);
    const int piece = own == pieces.piece_of.end() ? kEvery : own->second;
    for_each_use(instr, [&](Value used) {
      const auto maker = made_in.find(used);
      if (maker != made_in.end() && maker->second != piece && handed_on.insert(used).second) {
        pieces.handed_on.push_back(used);
      }
    });
    if (piece == kEvery) continue;
    for (const Value result : instr.results) made_in[result] = piece;
  }
  return std::ranges::none_of(pieces.handed_on,
                              [&](Value value) { return function.type(value).is_pointer(); });
}

std::optional<Pieces> cut(const Function& function, const Instr& outer) {
  Pieces pieces{rectangular_nest(function, outer)};
  if (pieces.nest.empty()) return std::nullopt;
  const double items = estimated_iterations(function, pieces.nest);
  const PointerClasses pointers(function, outer);
  bool is_open = false;
  for (const Instr& instr : pieces.body().body) {
    if (instr.op == Op::Allocate && !is_invariant(function, instr.operands[0], outer)) {
      return std::nullopt;
    }
    if (is_repeatable(instr, pointers) || is_slot(instr) || instr.op == Op::Release) continue;
    const bool stands_alone = wants_own_kernel(function, instr, items);
    if (stands_alone || !is_open) ++pieces.count;
    is_open = !stands_alone;
    pieces.piece_of[&instr] = pieces.count - 1;
  }
  if (pieces.count < 2 || !find_handed_on(function, pieces)) return std::nullopt;
  return pieces;
}

class Spreader : public ir::Rewriter {
 public:
  Spreader(const Function& function, Setting& setting)
      : Rewriter(function, setting.data, {}), working_space_(setting.working_space) {}

  bool plan(const Block& block) {
    for (const Instr& instr : block.body) {
      if (!is_nest(instr)) {
        for (const Block& inner : instr.blocks) plan(inner);
      } else if (std::optional<Pieces> pieces = cut(source_, instr)) {
        plans_.emplace(&instr, std::move(*pieces));
      }
    }
    return !plans_.empty();
  }

 private:
  /// Memory with a copy for each item of a batch.
  struct Copies {
    Value pointer;
    /// Of one copy, in units of kVectorBytes.
    Value units;
  };

  void visit(const Instr& instr) override {
    const auto found = plans_.find(&instr);
    if (found == plans_.end()) return copy(instr);
    const Pieces& pieces = found->second;
    Values extents;
    for (const Instr* loop : pieces.nest) {
      extents.push_back(b_.apply(Op::Max, {remake(*this, loop->operands[0], instr), b_.index(0)}));
    }
    const Value items = b_.product(extents);
    const Value batch = allocate(pieces, instr, items);
    const Value batches = b_.apply(Op::Div, {b_.add(items, b_.add(batch, -1)), batch});
    b_.each(b_.index(0), batches, 1, [&](Value number) {
      const Value first = b_.mul(number, batch);
      for (int piece = 0; piece < pieces.count; ++piece) {
        b_.parallel(b_.min(b_.sub(items, first), batch), [&](Value item) {
          enter(pieces.nest, ir::TensorBuilder(b_, false).unflatten(b_.add(first, item), extents));
          emit_piece(pieces, piece, item);
          return Values();
        });
      }
    });
    for (const Value buffer : buffers_) b_.emit(Op::Release, {buffer}, {});
    buffers_.clear();
  }

  /// Gives how many items go in a batch.
  Value allocate(const Pieces& pieces, const Instr& outer, Value items) {
    Values slots;
    Value bytes = b_.index(1 + std::ssize(pieces.handed_on) * byte_size(ScalarKind::F64));
    for (const Instr& instr : pieces.body().body) {
      if (!is_slot(instr)) continue;
      const Value count =
          instr.op == Op::StackSlot ? b_.index(1) : remake(*this, instr.operands[0], outer);
      const Value units = units_of(b_, count, instr.imm);
      copies_[instr.result()].units = units;
      slots.push_back(instr.result());
      bytes = b_.add(bytes, b_.mul(units, kVectorBytes));
    }
    const Value affordable = b_.apply(Op::Div, {b_.index(working_space_), bytes});
    const Value batch = b_.apply(Op::Max, {b_.min(affordable, items), b_.index(1)});
    const auto reserve = [&](Value key, Value count, int64_t size) {
      buffers_.push_back(b_.emit(Op::Allocate, {count}, {Type::pointer()}, size)[0]);
      copies_[key].pointer = buffers_.back();
    };
    const Value used = b_.min(batch, items);
    for (const Value slot : slots) reserve(slot, b_.mul(copies_[slot].units, used), kVectorBytes);
    for (const Value value : pieces.handed_on) {
      reserve(value, used, byte_size(source_.type(value).kind));
    }
    return batch;
  }

  void enter(const Nest& nest, const Values& indices) {
    for (size_t k = 0; k < nest.size(); ++k) {
      const Block& block = nest[k]->blocks[0];
      bind(block.params[0], indices[k]);
      for (size_t at = 0; k + 1 < nest.size() && at + 1 < block.body.size(); ++at) {
        rewrite(block.body[at]);
      }
    }
  }

  void emit_piece(const Pieces& pieces, int piece, Value item) {
    for (const Instr& instr : pieces.body().body) {
      if (is_slot(instr)) {
        const Copies& slot = copies_[instr.result()];
        bind(instr.result(), b_.pure(Op::Offset, Type::pointer(),
                                     {slot.pointer, b_.mul(item, slot.units)}, kVectorBytes));
        continue;
      }
      const auto own = pieces.piece_of.find(&instr);
      if (own == pieces.piece_of.end()) {
        if (instr.op != Op::Release) rewrite(instr);
        continue;
      }
      if (own->second > piece) return;
      const bool is_own = own->second == piece;
      if (is_own) rewrite(instr);
      for (const Value result : instr.results) {
        if (!copies_.contains(result)) continue;
        const Value cells = copies_[result].pointer;
        is_own ? b_.store(cells, item, map(result))
               : bind(result, b_.load(source_.type(result), cells, item));
      }
    }
  }

  int64_t working_space_;
  std::unordered_map<const Instr*, Pieces> plans_;
  std::unordered_map<Value, Copies> copies_;
  Values buffers_;
};

class Untiler : public ir::Rewriter {
 public:
  Untiler(const Function& function, Setting& setting)
      : Rewriter(function, setting.data, {}), notes_(setting.notes) {}

 private:
  void visit(const Instr& instr) override {
    if (!is_nest(instr)) return copy(instr);
    if (depth_++ == 0) tiled_ = batched_product(source_, instr);
    if (instr.op == Op::MatMul && (&instr != tiled_ || !suits_tiles(source_, instr))) {
      untile(instr);
    } else {
      copy(instr);
    }
    --depth_;
  }

  void untile(const Instr& product) {
    notes_.push_back({Note::Kind::TensorCores, product.origin,
                      "not used: " + std::string(tensor_core_obstacle(source_, product)
                                                     .value_or("the product is not tiled: it is "
                                                               "narrow, or inside other work"))});
    const Values sizes = map(product.operands);
    const auto& blocks = product.blocks;
    b_.parallel(sizes[0], [&](Value i) {
      return b_.parallel(sizes[1], [&](Value j) {
        return b_.matmul(
            b_.index(1), b_.index(1), sizes[2],
            [&](Value, Value k) { return instantiate(blocks[0], {i, k})[0]; },
            [&](Value k, Value) { return instantiate(blocks[1], {k, j})[0]; },
            [&](Value, Value, Value total) { return instantiate(blocks[2], {i, j, total}); });
      });
    });
  }

  std::vector<Note>& notes_;
  const Instr* tiled_ = nullptr;
  int depth_ = 0;
};

}  // namespace

void spread(Function& function, Setting& setting) {
  for (int round = 0; round < kMostRounds; ++round) {
    Spreader spreader(function, setting);
    if (!spreader.plan(function.body)) break;
    function = spreader.run();
    remove_dead_code(function);
  }
  if (contains_op(function.body, Op::MatMul)) function = Untiler(function, setting).run();
}

}  // namespace kera::gpu
