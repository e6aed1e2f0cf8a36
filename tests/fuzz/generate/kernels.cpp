// The loops that passes look for, which are too unlikely to come about by chance.
#include <algorithm>

#include "generator.h"

namespace kera::fuzz {
namespace {

/// Two buffers of this many `f32` are too large for one band of a tiled stencil.
constexpr int64_t kTiledElements = 150000;

}  // namespace

/// Adds up shifted boxes of a tensor into its inside, again and again.
Code Generator::sweeps_over(const Place& grid) {
  Extents lengths;
  std::vector<int64_t> margins;
  for (const Extent& extent : grid.type.shape) {
    margins.push_back(std::min(random_.pick<int64_t>({0, 1, 2, 2, 2, 4}), extent.least));
    lengths.push_back(extent - Extent::of(margins.back()));
  }
  const auto box = [&](bool is_centred) {
    std::vector<Code> steps;
    for (const int64_t margin : margins) {
      const Extent start = Extent::of(is_centred ? margin / 2 : random_.between(0, margin));
      steps.push_back(start.text + ".." + (start + lengths[steps.size()]).text);
    }
    return fill("$0[$1]", {grid.code, join(steps)});
  };
  const std::string plain = plain_value(grid.type.with_shape(lengths));
  Code value = in_span(box(false), plain);
  for (int64_t terms = random_.between(0, 2); terms > 0; --terms) {
    value = in_span(fill("($0 $1 $2)", {value, random_.pick({"+", "-"}), box(false)}), plain);
  }
  const Code count = random_.percent(30) ? small_number(7) : std::to_string(random_.between(2, 5));
  return fill("for sweep in 0..$0 {\n$1 = $2 * $3 + $4($5);\n}\n",
              {count, box(random_.percent(80)), value, constant(grid.type.kind),
               name_of(grid.type.kind), random_.pick({"sweep", "1"})});
}

Attempt Generator::stencil() {
  const std::optional<Place> grid = pick_place(places(true));
  if (!grid || !grid->type.is_number() || grid->type.rank() == 0 || room(grid->type) < 2) {
    return std::nullopt;
  }
  return sweeps_over(*grid);
}

/// Its grid is made from a row and a column, which the interpreter does quickly.
Code Generator::tiled_stencil() {
  const ScalarKind kind = random_.pick({ScalarKind::F32, ScalarKind::F64, ScalarKind::I32});
  const Extent columns = Extent::of(random_.pick({3, 64, 301, 2000}));
  const Extent rows = Extent::of((kTiledElements + random_.between(0, 50000)) / columns.most);
  Type type{kind, {rows, columns}};
  Code value =
      fill("reshape([$0(k % 97) for k in 0..$1], [$1, 1]) * [$0(k % 7 + 1) for k in 0..$2]",
           {name_of(kind), rows.text, columns.text});
  if (random_.percent(30)) {
    type.shape = {rows * columns};
    value = fill("reshape($0, $1)", {value, to_string(type.shape)});
  }
  const std::string name = declare("grid", {.type = type, .access = Variable::Access::Owned});
  return in_span(fill("var $0 = $1;\n$2", {name, value, in_span(sweeps_over({name, type}), "")}),
                 "");
}

/// Combines into a scalar in a way whose order may or may not matter.
Code Generator::accumulation() {
  std::vector<Place> totals = places(true);
  std::erase_if(totals, [](const Place& p) { return p.type.rank() > 0 || !p.type.is_number(); });
  const std::optional<Place> total = pick_place(totals);
  if (!total) return "";
  const char* pattern = random_.pick({"$0 += $1;\n", "$0 -= $1;\n", "$0 = max($0, $1);\n",
                                      "$0 = min($1, $0);\n", "$0 = $1 - $0;\n"});
  const Code step = fill(pattern, {total->code, expression(total->type)});
  return in_span(random_.percent(30) ? fill("if $0 {\n$1}\n", {condition(), step}) : step, "");
}

/// A nest of `for` statements that writes each element of a tensor, from its neighbours perhaps.
Attempt Generator::filling_loops() {
  const std::optional<Place> target = pick_place(places(true));
  if (!target || target->type.rank() == 0 || room(target->type) < 1) return std::nullopt;
  const Code total = random_.percent(40) ? in_span(bind({number_kind()}, true), "") : "";
  const Scope scope(*this);
  const Extents& shape = target->type.shape;
  const auto split = shape.begin() + (random_.percent(70) ? std::ssize(shape) : 1);
  Extents order(shape.begin(), split);
  if (random_.percent(25)) random_.shuffle(order);
  Code heads;
  Code tails;
  for (const Extent& end : order) {
    const Extent first = Extent::of(random_.percent(80) ? 0 : 1);
    heads += fill("for $0 in $1..$2 {\n", {declare_index(first, end), first.text, end.text});
    tails += "}\n";
  }
  std::vector<Code> steps;
  for (auto extent = shape.begin(); extent != split; ++extent) {
    steps.push_back(index(*extent).value_or("0"));
  }
  if (random_.percent(40)) context_.focus = target->variable;
  const Type item = target->type.with_shape({split, shape.end()});
  const Code store = in_span(fill("$0[$1] = $2;\n", {target->code, join(steps), owned(item)}), "");
  return fill("$0$1$2$3$4", {total, heads, store, total.empty() ? "" : accumulation(), tails});
}

}  // namespace kera::fuzz
