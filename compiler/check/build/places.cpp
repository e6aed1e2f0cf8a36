// Fields, elements and slices: reading them, writing them, and proving that two do not overlap.
#include <algorithm>

#include "check/build/builder.h"

namespace kera::check {

Builder::Subscript Builder::slice(const ast::Expr& range, const Polynomial& extent) {
  if (!range.operands[0] && !range.operands[1]) return {Step::Whole, {}, Polynomial(), extent};
  const auto bound = [&](ExprId id, const Polynomial& otherwise) {
    return id ? extents_.of(convert(build(id), types_.i64, unit_.span(id))) : otherwise;
  };
  const Polynomial start = bound(range.operands[0], Polynomial());
  const Polynomial length = bound(range.operands[1], extent) - start;
  return {Step::Slice,
          {extents_.value(start, range.span), extents_.extent(length, range.span)},
          start,
          length};
}

Builder::Selector Builder::selector(ExprId id, TypeId base) {
  const ast::Expr& node = syntax_[id];
  const Type& type = types_[base];
  if (node.kind == ExprKind::Field) {
    const size_t member = *member_named(type, node.text);
    return {.member = member, .type = type.members[member], .span = node.span};
  }
  Selector result{.span = node.span};
  std::vector<Polynomial> kept;
  for (size_t axis = 0; axis < type.extents.size(); ++axis) {
    if (axis + 1 >= node.operands.size()) {
      kept.push_back(type.extents[axis]);
    } else if (const ExprId written = node.operands[axis + 1];
               syntax_[written].kind == ExprKind::Range) {
      kept.push_back(
          result.subscripts.emplace_back(slice(syntax_[written], type.extents[axis])).length);
      result.is_open = false;
    } else {
      Built position = build(written);
      if (position.type == types_.i64) position.size = extents_.of(position);
      result.subscripts.push_back(
          {Step::Point, {position.node}, position.size, Polynomial::constant(1)});
    }
  }
  result.type = types_.table.tensor(type.element, std::move(kept), type.space);
  return result;
}

Built Builder::select(const Built& base, const Selector& selector) {
  if (selector.member)
    return emit(Op::Get, selector.type, {base.node}, selector.span, {*selector.member});
  if (types_[base.type].space == Space::Device && types_.rank(selector.type) == 0 &&
      !shapes_.ignores_spaces) {
    abandon(unit_
                .error(Code::DeviceElement, selector.span,
                       "an element of a device tensor can be read only in a comprehension")
                .note(base.origin.file ? base.origin : base.span,
                      "this is " + extents_.describe(base.type))
                .help("bring the tensor, or a slice of it, back with `to_host`"));
  }
  std::vector<DraftId> operands{base.node};
  std::vector<int64_t> steps;
  for (const Subscript& subscript : selector.subscripts) {
    steps.push_back(static_cast<int64_t>(subscript.step));
    operands.insert(operands.end(), subscript.operands.begin(), subscript.operands.end());
  }
  return emit(Op::Index, selector.type, std::move(operands), selector.span, std::move(steps));
}

Built Builder::part(ExprId id) {
  const Built base = build(syntax_[id].operands[0]);
  const Selector step = selector(id, base.type);
  Built value = select(base, step);
  if (!step.member) {
    value.type = shapes_.elementwise(types_.element(value.type), {&value, 1}, value.span);
  } else if (const std::optional<uint32_t> root =
                 reads_ != nullptr ? unit_.root_of(id) : std::nullopt;
             root && syntax_[syntax_[id].operands[0]].kind != ExprKind::Index) {
    note_read(*root, value);
  }
  return value;
}

Builder::Place Builder::place(ExprId id) {
  admit(id);
  const ast::Expr& node = syntax_[id];
  if (node.kind == ExprKind::Name) {
    const uint32_t local = unit_.meaning(id).index;
    return {.local = local, .type = read(local, node.span).type, .span = node.span};
  }
  Place result = place(node.operands[0]);
  result.type = result.path.emplace_back(selector(id, result.type)).type;
  result.span = node.span;
  return result;
}

Built Builder::read(const Place& place) {
  Built value = read(place.local, place.span);
  for (const Selector& step : place.path) value = select(value, step);
  return value;
}

/// One Update takes the path up to its first slice; a part of that slice needs another.
DraftId Builder::update(const Built& target, std::span<const Selector> path, DraftId value) {
  if (path.empty()) return value;
  const size_t open = std::ranges::find(path, false, &Selector::is_open) - path.begin();
  const std::span<const Selector> own = path.first(std::min(open + 1, path.size()));
  if (own.size() < path.size()) {
    Built inner = target;
    for (const Selector& step : own) inner = select(inner, step);
    value = update(inner, path.subspan(own.size()), value);
  }
  std::vector<DraftId> operands{target.node};
  std::vector<int64_t> steps;
  for (const Selector& step : own) {
    if (step.member) steps.insert(steps.end(), {static_cast<int64_t>(Step::Field), *step.member});
    for (const Subscript& subscript : step.subscripts) {
      steps.push_back(static_cast<int64_t>(subscript.step));
      operands.insert(operands.end(), subscript.operands.begin(), subscript.operands.end());
    }
  }
  operands.push_back(value);
  return writer_.emit(Op::Update, target.type, std::move(operands), own.back().span,
                      std::move(steps));
}

void Builder::write(const Place& place, DraftId value) {
  flow_.assign(place.local, update(read(place.local, place.span), place.path, value));
}

Built Builder::assign(const ast::Expr& node) {
  const ExprId written = node.operands[0];
  const bool is_plain = node.op == ast::Operator::None;
  const bool is_variable = is_plain && syntax_[written].kind == ExprKind::Name;
  Built value = build(node.operands[1], is_variable ? place(written).type : TypeId());
  const Place target = place(written);
  const Span declaration = unit_.locals[target.local].name.span;
  if (is_plain && syntax_[written].kind != ExprKind::Index) {
    shapes_.require(value, target.type,
                    {is_variable ? declaration : target.span, "the destination"});
  } else {
    const Span origin = target.path.empty() ? declaration : Span();
    shapes_.require_fill(value, {.type = target.type, .span = target.span, .origin = origin},
                         node.focus);
  }
  if (!is_plain)
    value = elementwise(operator_builtin(node.op).op, {read(target), value}, node.focus);
  write(target, value.node);
  return nothing();
}

bool Builder::keep_before(Subscript& first, Subscript& second, Span span) {
  if (!first.start || !second.start) return false;
  const Polynomial end = *first.start + first.length;
  const Polynomial gap = *second.start - end;
  // A negative start or length has trapped before the call, so each may be taken as natural.
  const std::array known{Polynomial(), *first.start, first.length, *second.start, second.length};
  const auto* used = std::ranges::find_if(known, [&](const Polynomial& natural) {
    return extents_.is_provably_natural(gap - natural);
  });
  if (used == known.end()) return false;
  // The proof is about mathematical integers, where a position would otherwise wrap.
  for (Subscript* subscript : {&first, &second}) {
    if (subscript->step != Step::Point) continue;
    subscript->operands[0] = extents_.value(*subscript->start, span);
  }
  if (extents_.may_leave_range(gap - *used)) {
    const DraftId is_apart =
        writer_.emit(Op::Le, types_.boolean,
                     {extents_.value(end, span), extents_.value(*second.start, span)}, span);
    const DraftId why = writer_.emit({.op = Op::Text,
                                      .type = types_.table.str(),
                                      .bytes = "arguments overlap, as a loop's bound overflowed"});
    writer_.emit(Op::Assert, types_.unit, {is_apart, why}, span);
  }
  return true;
}

bool Builder::keep_apart(Place& a, Place& b) {
  if (a.local != b.local) return true;
  // Each step is a field or a subscript. After a slice, positions are relative to it.
  const auto flatten = [](Place& place) {
    std::vector<std::pair<std::optional<int64_t>, Subscript*>> steps;
    for (Selector& step : place.path) {
      if (step.member) steps.emplace_back(step.member, nullptr);
      for (Subscript& subscript : step.subscripts) steps.emplace_back(std::nullopt, &subscript);
      if (!step.is_open) break;
    }
    return steps;
  };
  const auto left = flatten(a);
  const auto right = flatten(b);
  for (size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    if (left[i].first != right[i].first) return true;
    if (left[i].first) continue;
    Subscript& one = *left[i].second;
    Subscript& other = *right[i].second;
    if (keep_before(one, other, b.span) || keep_before(other, one, b.span)) return true;
  }
  return false;
}

}  // namespace kera::check
