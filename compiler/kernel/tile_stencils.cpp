// A loop that sweeps a large tensor again and again takes each band of it through several sweeps
// while the band is in cache.
//
// A band loses its neighbours' rows at both ends with each sweep, so it shrinks: a trapezoid. A
// second round then grows a triangle from each border to fill the gaps. Neither round overwrites
// a row of either buffer that the other still needs, and every element is computed exactly once.
#include "ir/rewriter.h"
#include "ir/walk.h"
#include "kernel/dependence.h"
#include "kernel/lowering.h"

namespace kera::ir {
namespace {

/// Of all the buffers together: about half of a core's second-level cache.
constexpr int64_t kBandBytes = 512 << 10;
constexpr int64_t kLeastSweeps = 4;
constexpr int64_t kMostSweeps = 64;

/// The loop's state, as bufferisation lays it out.
constexpr size_t kCurrent = 1;
constexpr size_t kSpare = 2;

struct Stencil {
  const Instr* sweep = nullptr;
  /// Copies the border to the spare buffer in the first iteration.
  const Instr* border = nullptr;
  int64_t rows = 0;
  int64_t radius = 0;
  int64_t band = 0;
  int64_t sweeps = 0;
};

/// Whether the loop carries nothing, or only two pointers that swap and flags about them.
bool only_swaps(const Function& function, const Instr& loop, const Instr* border) {
  const Block& body = loop.blocks[0];
  const size_t flags = border != nullptr ? 1 : 0;
  if (loop.results.empty()) return border == nullptr;
  if (loop.results.size() != 3 + flags || !function.type(body.params[kCurrent]).is_pointer() ||
      body.yields[kCurrent] != body.params[kSpare] ||
      body.yields[kSpare] != body.params[kCurrent]) {
    return false;
  }
  const Facts& parity = facts_of(function, body.yields[kSpare + 1]);
  return parity.is(Op::Not) && parity.operands[0] == body.params[kSpare + 1] &&
         (border == nullptr || (border->operands[0] == body.params.back() &&
                                constant_of(function, body.yields.back()) == 0 &&
                                constant_of(function, loop.operands.back()) == 1));
}

/// How many rows away a sweep reads what the one before wrote.
std::optional<int64_t> radius_of(const Instr& loop,
                                 const std::unordered_map<Value, Traffic>& traffic) {
  const Values& params = loop.blocks[0].params;
  const bool swaps = !loop.results.empty();
  int64_t radius = 0;
  for (const auto& [pointer, written] : traffic) {
    if (!written.is_written) continue;
    if (!written.is_regular || !written.stores || (swaps && pointer == params[kCurrent]) ||
        overlap_distance(*written.stores, *written.stores) != 0) {
      return std::nullopt;
    }
    const bool is_spare = swaps && pointer == params[kSpare];
    const auto read = traffic.find(is_spare ? params[kCurrent] : pointer);
    if (read == traffic.end() || !read->second.loads) continue;
    const auto distance =
        overlap_distance(read->second.loads.value_or(Footprint()), *written.stores);
    if (!distance || !read->second.is_regular ||
        (is_spare ? written.loads.has_value() : *distance > 0)) {
      return std::nullopt;
    }
    radius = std::max(radius, *distance);
  }
  return radius;
}

int64_t bytes_in_row(const Function& function, const Block& body,
                     const std::unordered_map<Value, Traffic>& traffic) {
  std::unordered_map<Value, int> sizes;
  for_each_instr(body, [&](const Instr& access) {
    if (access.op != Op::Load && access.op != Op::Store) return;
    const Value element = access.op == Op::Load ? access.result() : access.operands[2];
    sizes[access.operands[0]] = byte_size(function.type(element).kind);
  });
  Wide bytes = 0;
  for (const auto& [pointer, used] : traffic) {
    const Wide stride = used.loads.value_or(used.stores.value_or(Footprint())).stride;
    bytes += std::max(stride, -stride) * sizes[pointer];
  }
  return static_cast<int64_t>(std::clamp<Wide>(bytes, 1, kBandBytes));
}

std::optional<Stencil> find_stencil(const Function& function, const Instr& loop) {
  const Block& body = loop.blocks[0];
  Stencil stencil;
  for (const Instr& instr : body.body) {
    if (instr.op == Op::Parallel && stencil.sweep == nullptr && instr.results.empty()) {
      stencil.sweep = &instr;
    } else if (instr.op == Op::If && stencil.border == nullptr && instr.results.empty() &&
               instr.blocks[1].body.empty()) {
      stencil.border = &instr;
    } else if (!is_pure(instr)) {
      return std::nullopt;
    }
  }
  if (stencil.sweep == nullptr || loop.imm != 1 || constant_of(function, body.yields[0]) != 1 ||
      facts_of(function, loop.operands[0]).range.low < 0 ||
      !only_swaps(function, loop, stencil.border)) {
    return std::nullopt;
  }
  const Block& row = stencil.sweep->blocks[0];
  const auto traffic = traffic_of(function, row);
  const std::optional<int64_t> radius = radius_of(loop, traffic);
  // Rows that move from sweep to sweep could meet in ways that the radius does not show.
  const uint32_t depth = facts_of(function, body.params[0]).depth;
  const auto moves = [&](const auto& entry) {
    const Footprint where = entry.second.stores.value_or(Footprint());
    return std::ranges::any_of(where.fixed.terms, [&](const Linear::Term& term) {
      return facts_of(function, term.atom).depth >= depth;
    });
  };
  if (!radius || std::ranges::any_of(traffic, moves)) return std::nullopt;
  stencil.radius = *radius;
  stencil.rows = constant_of(function, stencil.sweep->operands[0]).value_or(0);
  stencil.band = kBandBytes / bytes_in_row(function, row, traffic);
  stencil.sweeps = std::min(stencil.band / std::max<int64_t>(2 * stencil.radius, 1), kMostSweeps);
  const bool pays = stencil.rows > 2 * stencil.band && stencil.sweeps >= kLeastSweeps &&
                    estimated_loop_trips(function, loop) >= 2;
  return pays ? std::optional(stencil) : std::nullopt;
}

class StencilTiler : public Rewriter {
 public:
  StencilTiler(const Function& function, Data& data, const KernelOptions& options)
      : Rewriter(function, data, options.passes.simplifications()) {
    for_each_instr(function.body, [&](const Instr& loop) {
      if (loop.op != Op::Loop || !options.passes.at(loop.origin)[Pass::TileStencils]) return;
      if (const std::optional<Stencil> stencil = find_stencil(function, loop)) {
        stencils_[&loop] = *stencil;
      }
    });
  }

  bool found_any() const { return !stencils_.empty(); }

 private:
  void visit(const Instr& instr) override {
    const auto found = stencils_.find(&instr);
    if (found == stencils_.end()) return copy(instr);
    const Stencil& stencil = found->second;
    const Value begin = map(instr.operands[0]);
    const Value count = b_.sub(b_.apply(Op::Max, {begin, map(instr.operands[1])}), begin);
    if (stencil.border != nullptr) {
      b_.when(b_.less(b_.index(0), count), [&] {
        enter_sweep(instr, b_.index(0));
        instantiate(stencil.border->blocks[0]);
      });
    }
    b_.each(b_.index(0), b_.div_up(count, stencil.sweeps), 1, [&](Value group) {
      const Value first = b_.mul(group, stencil.sweeps);
      const Value sweeps = b_.min(b_.sub(count, first), b_.index(stencil.sweeps));
      b_.each(b_.index(0), b_.index(stencil.radius > 0 ? 2 : 1), 1,
              [&](Value round) { run_round(instr, stencil, first, sweeps, round); });
    });
    Values state = state_after(instr, count);
    if (stencil.border != nullptr) state.back() = b_.equal(count, b_.index(0));
    bind(instr.results, state);
  }

  Values state_after(const Instr& loop, Value sweeps) {
    Values state = map(loop.operands, 2);
    if (state.empty()) return state;
    const Value is_odd = b_.equal(b_.both(sweeps, b_.index(1)), b_.index(1));
    const Values pointers = b_.branch(
        is_odd, [&] { return Values{state[1], state[0]}; },
        [&] { return Values{state[0], state[1]}; });
    std::ranges::copy(pointers, state.begin());
    state[2] = b_.apply(Op::Xor, {state[2], is_odd});
    return state;
  }

  void enter_sweep(const Instr& loop, Value number) {
    Values arguments = state_after(loop, number);
    arguments.insert(arguments.begin(), b_.add(map(loop.operands[0]), number));
    bind(loop.blocks[0].params, arguments);
    for (const Instr& instr : loop.blocks[0].body) {
      if (is_pure(instr)) rewrite(instr);
    }
  }

  /// Round 0 runs the trapezoids, and round 1 the triangles at each band's upper border.
  void run_round(const Instr& loop, const Stencil& stencil, Value first, Value sweeps,
                 Value round) {
    const int64_t bands = (stencil.rows - 1) / stencil.band + 1;
    const Value is_triangle = b_.equal(round, b_.index(1));
    const auto task = [&](Value band) {
      const Value top = b_.mul(band, stencil.band);
      b_.each(b_.index(0), sweeps, 1, [&](Value sweep) {
        const Value lost = b_.mul(sweep, stencil.radius);
        const Value from = b_.select(is_triangle, b_.sub(top, lost), b_.add(top, lost));
        const Value to =
            b_.select(is_triangle, b_.add(top, lost), b_.sub(b_.add(top, stencil.band), lost));
        const auto clamp = [&](Value row) {
          return b_.min(b_.apply(Op::Max, {row, b_.index(0)}), b_.index(stencil.rows));
        };
        const Value length = b_.apply(Op::Max, {b_.sub(clamp(to), clamp(from)), b_.index(0)});
        enter_sweep(loop, b_.add(first, sweep));
        b_.parallel(b_.min(length, b_.index(stencil.band)), [&](Value offset) {
          return instantiate(stencil.sweep->blocks[0], {b_.add(clamp(from), offset)});
        });
      });
      return Values();
    };
    // One more than there are bands, for the triangle below the last.
    b_.parallel(b_.index(bands + 1), task, {}, Schedule::Tiles);
  }

  std::unordered_map<const Instr*, Stencil> stencils_;
};

}  // namespace

bool tile_stencils(Function& function, Data& data, const KernelOptions& options) {
  StencilTiler tiler(function, data, options);
  if (!tiler.found_any()) return false;
  function = tiler.run();
  return true;
}

}  // namespace kera::ir
