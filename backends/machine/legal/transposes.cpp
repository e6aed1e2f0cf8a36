#include "machine/legal/transposes.h"

#include <array>

#include "machine/legal/rules.h"

namespace kera::machine::low {
namespace {

constexpr int kBlockBytes = 16;

/// One block of each of the rows `first`, `first + step`, and so on.
Term gather_blocks(const Terms& rows, size_t first, size_t step, int block) {
  Builder& builder = *rows.front().builder;
  const Type type = rows.front().type();
  const auto halves = [&](size_t row, int which) {
    // Both are made at once, so that a row's halves are read together: rows that lie a power of
    // two apart evict each other from the cache.
    std::array<Term, 2> pairs;
    for (const int half : {0, 1}) {
      const Term low = rows[row].half(half);
      pairs[half] = builder.concat(low, rows[row + step].half(half));
    }
    return pairs[which];
  };
  if (type.bytes() == 2 * kBlockBytes) return halves(first, block);
  const Term low = halves(first, block / 2);
  return builder.emit(
      {Op::AlternateBlocks, type, low, halves(first + 2 * step, block / 2), {}, block % 2});
}

Term column_of(const Terms& rows, int column) {
  const Type type = rows.front().type();
  const int side = kBlockBytes / type.lane_bytes();
  Terms vectors;
  for (int i = 0; i < side; ++i) vectors.push_back(gather_blocks(rows, i, side, column / side));
  // Each block now holds a small square. The builder shares what other columns have in common.
  for (int half = side / 2; half > 0; half /= 2) {
    const int which = (column & half) != 0 ? 1 : 0;
    for (int i = 0; i < half; ++i) {
      vectors[i] = vectors[i].builder->emit(
          {Op::InterleaveBlocks, type, vectors[i], vectors[i + half], {}, which});
    }
  }
  return vectors.front();
}

bool has_cheaper_transpose(Term row) {
  const Type type = row.type();
  const Op needed = type.bytes() == 2 * kBlockBytes ? Op::InterleaveBlocks : Op::AlternateBlocks;
  return !type.is_mask() && type.bytes() > kBlockBytes && row.builder->fits(type) &&
         row.builder->target().supports({needed, type, type});
}

}  // namespace

TransposeFinder::Weave TransposeFinder::weave_of(Term term) const {
  const auto found = weaves_.find(term.ref);
  return found == weaves_.end() ? Weave{{term}} : found->second;
}

Term TransposeFinder::interleave(Term a, Term b, int which) {
  if (!has_cheaper_transpose(a)) return low::interleave(a, b, which);
  const Weave left = weave_of(a);
  const Weave right = weave_of(b);
  if (left.rows.size() != right.rows.size() || left.first != right.first)
    return low::interleave(a, b, which);
  Weave both;
  for (size_t i = 0; i < left.rows.size(); ++i)
    both.rows.insert(both.rows.end(), {left.rows[i], right.rows[i]});
  const int columns = a.type().lanes / static_cast<int>(both.rows.size());
  both.first = left.first + which * columns;
  if (columns == 1) return column_of(both.rows, both.first);
  const Term result = low::interleave(a, b, which);
  weaves_.try_emplace(result.ref, std::move(both));
  return result;
}

}  // namespace kera::machine::low
