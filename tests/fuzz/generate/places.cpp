// Variables and their parts, with indices and slices that stay within them.
#include <algorithm>
#include <bit>
#include <numeric>

#include "generator.h"

namespace kera::fuzz {
namespace {

using enum ScalarKind;

void add_with_fields(const Place& place, std::vector<Place>& found) {
  found.push_back(place);
  const Record* record = place.type.record;
  if (record == nullptr || record->form == Record::Form::Enum || place.type.rank() > 0) return;
  for (size_t k = 0; k < record->members.size(); ++k) {
    add_with_fields({place.code + "." + record->label(k), record->members[k], place.variable},
                    found);
  }
}

bool holds(const Extent& whole, const Extent& part) {
  return whole == part || whole.least >= part.most;
}

Code subscripted(const Code& tensor, std::vector<Code> steps) {
  while (!steps.empty() && steps.back() == "..") steps.pop_back();
  return steps.empty() ? tensor : fill("$0[$1]", {tensor, join(steps)});
}

/// `axes` says which of `shape` each axis of `code` becomes; the others repeat it.
Code arranged(Code code, const std::vector<size_t>& axes, const Extents& shape) {
  std::vector<Code> permutation;
  Extents padded = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto found = std::ranges::find(axes, axis);
    if (found != axes.end()) permutation.push_back(std::to_string(found - axes.begin()));
    if (found == axes.end()) padded[axis] = Extent::of(1);
  }
  if (!std::ranges::is_sorted(axes)) code = fill("transpose($0, [$1])", {code, join(permutation)});
  if (axes.size() == shape.size()) return code;
  if (std::ranges::min(axes) + axes.size() != shape.size()) {
    code = fill("reshape($0, $1)", {code, to_string(padded)});
  }
  return fill("broadcast($0, $1)", {code, to_string(shape)});
}

}  // namespace

std::vector<Place> Generator::places(bool are_mutable) const {
  std::vector<Place> found;
  const size_t first = are_mutable ? context_.first_mutable : context_.first_visible;
  for (size_t k = first; k < variables_.size(); ++k) {
    const Variable& variable = variables_[k];
    if (variable.is_hidden || (are_mutable && variable.access == Variable::Access::Shared))
      continue;
    add_with_fields({variable.name, variable.type, k}, found);
  }
  return found;
}

/// Mostly the focus or a recent one, so that values flow on to the results.
std::optional<Place> Generator::pick_place(const std::vector<Place>& candidates) {
  if (candidates.empty()) return std::nullopt;
  for (const Place& place : candidates) {
    if (place.variable == context_.focus && random_.percent(50)) return place;
  }
  const size_t first = random_.below(candidates.size());
  return candidates[std::max(first, random_.below(candidates.size()))];
}

std::vector<Variable> Generator::ranged_variables() const {
  std::vector<Variable> found;
  for (size_t k = context_.first_visible; k < variables_.size(); ++k) {
    if (variables_[k].range) found.push_back(variables_[k]);
  }
  return found;
}

Code Generator::small_number(int64_t mask) {
  const ScalarKind kind = number_kind();
  return fill(is_float(kind) ? "(i64($0 * 7.0) & $1)" : "(i64($0) & $1)",
              {scalar(kind), std::to_string(mask)});
}

/// Made of loop indices, so that it can be proved in bounds, and loaded as a vector.
Attempt Generator::structured_index(const Extent& extent) {
  const std::vector<Variable> indices = ranged_variables();
  if (indices.empty()) return std::nullopt;
  std::vector<Variable> own = indices;
  std::erase_if(own, [&](const Variable& index) { return index.below != extent.text; });
  const Variable chosen = random_.pick(own.empty() || random_.percent(15) ? indices : own);
  Extent at = chosen.range.value();
  const Extent few = Extent::of(random_.between(1, 3));
  if (chosen.below == extent.text) {
    if (random_.percent(70)) return at.text;
    if (dares()) return fill(random_.pick({"$0 + $1", "$0 - $1"}), {at.text, few.text});
    return fill(random_.pick({"$1 - 1 - $0", "min($0 + $2, $1 - 1)", "max($0 - $2, 0)",
                              "($0 + $2) % $1", "$0 / 2", "$0 - $0 % 4", "u32($0)"}),
                {at.text, extent.text, few.text});
  }
  if (random_.percent(25)) at = at * few;
  if (random_.percent(25))
    at = at + (random_.percent(50) ? few : random_.pick(indices).range.value());
  if (at.most < extent.least || dares()) return at.text;
  if (extent.least == 0) return std::nullopt;
  return fill(random_.percent(70) ? "$0 % $1" : "min($0, $1 - 1)", {at.text, extent.text});
}

Attempt Generator::index(const Extent& extent) {
  Attempt code;
  if (random_.percent(85)) code = structured_index(extent);
  if (code) return in_span(*code, "0");
  const Scope scope(*this);
  const bool is_computed = context_.depth >= 0 && random_.percent(40);
  context_.depth = std::min(context_.depth - 1, 1);
  if (is_computed && dares()) return in_span(scalar(integer_kind()), "0");
  if (extent.least == 0) return std::nullopt;
  if (!is_computed) {
    if (random_.percent(15)) return in_span(extent.text + " - 1", "0");
    return in_span(std::to_string(random_.below(extent.least)), "0");
  }
  const auto mask = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(extent.least))) - 1;
  if (random_.percent(35)) return in_span(small_number(mask), "0");
  const char* pattern = random_.pick({"u32($0) % u32($1)", "min(max(i64($0), 0), $1 - 1)",
                                      "min(i32(u8($0)), i32($1) - 1)", "u64($0) % u64($1)"});
  return in_span(fill(pattern, {scalar(integer_kind()), extent.text}), "0");
}

Attempt Generator::slice(const Extent& whole, const Extent& length) {
  if (whole == length) return "..";
  const bool is_wild = dares();
  if (!holds(whole, length) && !is_wild) return std::nullopt;
  const int64_t slack = std::max<int64_t>(whole.least - length.most, 0) + (is_wild ? 1 : 0);
  Extent start =
      Extent::of(random_.between(0, random_.percent(70) ? std::min<int64_t>(slack, 2) : slack));
  if (random_.percent(15)) return (whole - length).text + "..";
  for (const Variable& index : ranged_variables()) {
    const Extent at = index.range.value();
    const Extent moving = random_.percent(50) ? at : at * length;
    if (moving.most <= slack && random_.percent(70)) start = moving;
  }
  return fill("$0..$1", {start.text, (start + length).text});
}

/// Slices, indexes, transposes and broadcasts `place` until it has the shape.
Attempt Generator::view_as(const Place& place, const Extents& shape) {
  const Extents& source = place.type.shape;
  if (source == shape && random_.percent(90)) return place.code;
  std::vector<size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (random_.percent(40)) random_.shuffle(order);
  std::vector<std::optional<size_t>> becomes(source.size());
  for (const bool must_equal : {true, false}) {
    for (size_t from = 0; from < source.size(); ++from) {
      const auto fits = std::ranges::find_if(order, [&](size_t to) {
        return must_equal ? source[from] == shape[to] : holds(source[from], shape[to]);
      });
      if (becomes[from] || fits == order.end()) continue;
      becomes[from] = *fits;
      order.erase(fits);
    }
  }
  if (!shape.empty() && order.size() == shape.size()) return std::nullopt;
  std::vector<Code> steps;
  std::vector<size_t> axes;
  for (size_t from = 0; from < source.size(); ++from) {
    const std::optional<size_t> to = becomes[from];
    const Attempt step = to ? slice(source[from], shape[*to]) : index(source[from]);
    if (!step) return std::nullopt;
    steps.push_back(*step);
    if (to) axes.push_back(*to);
  }
  return arranged(subscripted(place.code, steps), axes, shape);
}

Attempt Generator::from_variable(const Type& type) {
  std::vector<Place> candidates;
  for (const Place& place : places(false)) {
    const Record* record = place.type.record;
    const bool is_exact = place.type == type;
    if (place.type.element() == type.element())
      candidates.insert(candidates.end(), is_exact && type.rank() > 0 ? 3 : 1, place);
    const bool has_field = record != nullptr && record->form != Record::Form::Enum &&
                           place.type.rank() > 0 && std::ranges::count(record->members, type) != 0;
    if (has_field) candidates.push_back(place);
  }
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::optional<Place> place = pick_place(candidates);
    if (!place) break;
    const Record* holder = place->type.record != type.record ? place->type.record : nullptr;
    Attempt view = view_as(*place, holder != nullptr ? Extents() : type.shape);
    if (!view) continue;
    variables_[place->variable].is_used = true;
    if (holder == nullptr) return view;
    return *view + "." +
           holder->label(std::ranges::find(holder->members, type) - holder->members.begin());
  }
  return std::nullopt;
}

/// An element, a row, a box or a field of an element; now and then the whole.
Place Generator::part_of(Place place) {
  std::vector<Code> steps;
  Extents shape;
  const int point_chance = random_.pick({0, 50, 100, 100});
  for (const Extent& whole : place.type.shape) {
    const int64_t most = room(place.type.with_shape(shape));
    if (random_.percent(point_chance) || whole.most > most) {
      if (const Attempt at = index(whole)) {
        steps.push_back(*at);
        continue;
      }
    }
    const Extent cut = Extent::of(random_.between(1, 2));
    Extent length = random_.percent(60) && whole.least >= cut.most ? whole - cut
                    : random_.percent(50)                          ? whole
                                                                   : any_extent(whole.least);
    if (!holds(whole, length)) length = whole;
    steps.push_back(slice(whole, length).value());
    shape.push_back(length);
  }
  place = {subscripted(place.code, steps), place.type.with_shape(shape), place.variable};
  std::vector<Place> parts;
  add_with_fields(place, parts);
  const size_t chosen = random_.below(parts.size());
  return chosen == 0 ? place : part_of(parts[chosen]);
}

/// A read that would trap if it ran where its guard fails.
Attempt Generator::guarded_read(const Type& type) {
  std::vector<Place> candidates = places(false);
  std::erase_if(candidates, [&](const Place& place) {
    return place.type.rank() == 0 || place.type != type.with_axis(0, place.type.shape[0]);
  });
  const std::optional<Place> place = pick_place(candidates);
  if (!place) return std::nullopt;
  const std::vector<Variable> indices = ranged_variables();
  const Code at = !indices.empty() && random_.percent(60)
                      ? fill("$0 + $1", {random_.pick(indices).name, constant(I64)})
                      : fill("i64($0)", {scalar(number_kind())});
  return fill(random_.percent(50)
                  ? "({ let $0 = $1; if $0 >= 0 && $0 < $2 { $3[$0] } else { $4 } })"
                  : "({ let $0 = $1; if $0 < 0 || $0 >= $2 { $4 } else { $3[$0] } })",
              {fresh_name("g"), at, place->type.shape[0].text, place->code, owned(type)});
}

}  // namespace kera::fuzz
