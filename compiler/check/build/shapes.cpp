#include "check/build/shapes.h"

#include <fmt/core.h>

namespace kera::check {
namespace {

bool is_one(const Polynomial& extent) { return extent.as_constant() == 1; }

/// Extents are compared by this, since their difference may not fit in i64.
Polynomial without_constant(const Polynomial& extent) {
  std::vector<Term> terms = extent.terms();
  std::erase_if(terms, [](const Term& term) { return term.factors.empty(); });
  return Polynomial::of_terms(std::move(terms));
}

bool can_reach(Space side, Space space) {
  return space == side || (side == Space::Host && space == Space::Pinned) ||
         (space == Space::Unified && side != Space::Pinned);
}

}  // namespace

Built Shapes::element(const Built& value) const {
  return {.type = types_.element(value.type), .span = value.span, .origin = value.origin};
}

std::optional<Shapes::Pair> Shapes::differing_extents(TypeId a, TypeId b) const {
  if (a == b || !types_.have_one_form(a, b)) return std::nullopt;
  const Type& left = types_[a];
  const Type& right = types_[b];
  for (size_t i = 0; i < left.extents.size(); ++i) {
    if (left.extents[i] != right.extents[i]) return Pair(left.extents[i], right.extents[i]);
  }
  for (size_t i = 0; i < left.arguments.size(); ++i) {
    Pair sizes(left.arguments[i].size, right.arguments[i].size);
    if (sizes.first != sizes.second) return sizes;
  }
  std::optional<Pair> found;
  types_.zip_parts(a, b, [&](TypeId x, TypeId y) { return !(found = differing_extents(x, y)); });
  return found;
}

bool Shapes::have_same_spaces(TypeId a, TypeId b) const {
  if (a == b || ignores_spaces || !types_.have_one_form(a, b)) return true;
  return types_[a].space == types_[b].space &&
         types_.zip_parts(a, b, [this](TypeId x, TypeId y) { return have_same_spaces(x, y); });
}

void Shapes::explain(Diagnostic& error, const Pair& extents,
                     std::initializer_list<const Built*> values) {
  const bool are_constant = without_constant(extents.first) == without_constant(extents.second);
  const std::string first = extents_.describe(extents.first);
  const std::string second = extents_.describe(extents.second);
  error.label(fmt::format("{} is not {}{}", first, are_constant ? "" : "known to equal ", second));
  for (const Built* value : values) {
    const std::string type = extents_.describe(value->type);
    if (value->span.file && value->span != error.span) error.note(value->span, "this is " + type);
    if (value->origin.file) error.note(value->origin, "it gets the shape " + type + " here");
  }
  if (first == second) {
    error.help("they are written alike, but a variable changed or was declared again in between");
  } else if (!are_constant) {
    error.help("if they are equal at run time, say so with `reshape`, which checks it then");
  }
}

void Shapes::report(std::string message, Span span, const Pair& extents, const Built& a,
                    const Built& b) {
  message += fmt::format(": {} and {}", extents_.describe(a.type), extents_.describe(b.type));
  explain(unit_.error(Code::ShapeMismatch, span, std::move(message)), extents, {&a, &b});
  throw Abandoned();
}

void Shapes::require(const Built& value, TypeId wanted, const Demand& demand) {
  const std::optional<Pair> extents = differing_extents(value.type, wanted);
  const bool is_reachable = demand.is_loan && types_.rank(wanted) > 0 &&
                            can_reach(types_[wanted].space, types_[value.type].space) &&
                            have_same_spaces(types_.element(value.type), types_.element(wanted));
  if (!extents && (is_reachable || have_same_spaces(value.type, wanted))) return;
  const std::string expected = extents_.describe(wanted);
  Diagnostic& error =
      unit_.error(extents ? Code::ShapeMismatch : Code::SpaceMismatch, value.span,
                  fmt::format("expected {}, found {}", expected, extents_.describe(value.type)));
  if (extents) {
    explain(error, *extents, {&value});
  } else if (types_.rank(wanted) > 0) {
    error.suggest(
        "move it there:", value.span,
        fmt::format("to_{}({})", name_of(types_[wanted].space), unit_.program.text_of(value.span)));
  }
  if (demand.span.file) error.note(demand.span, fmt::format("{} asks for {}", demand.by, expected));
  throw Abandoned();
}

void Shapes::require_alike(const Built& a, const Built& b, std::string_view what, Span span) {
  if (const std::optional<Pair> extents = differing_extents(a.type, b.type)) {
    report(fmt::format("{} differ in shape", what), span, *extents, a, b);
  }
  require(b, a.type, {a.span, "this"});
}

void Shapes::require_equal(const Polynomial& of_a, const Polynomial& of_b, const Built& a,
                           const Built& b, std::string_view what, Span span) {
  if (of_a != of_b) report(fmt::format("{} differ", what), span, {of_a, of_b}, a, b);
}

void Shapes::require_fill(const Built& value, const Built& target, Span span) {
  const std::vector<Polynomial>& given = axes(value);
  const size_t skipped = axes(target).size() - given.size();
  for (size_t i = 0; i < given.size(); ++i) {
    const Polynomial& wanted = axes(target)[skipped + i];
    if (given[i] == wanted || is_one(given[i])) continue;
    report("the value does not fit its destination", span, {given[i], wanted}, value, target);
  }
  require(element(value), types_.element(target.type), {target.span, "the destination"});
  result_space(std::array{target, value}, span);
}

std::vector<Polynomial> Shapes::broadcast(std::span<const Built> operands, Span span) {
  // Both run from the last axis.
  std::vector<Polynomial> joint;
  std::vector<const Built*> givers;
  for (const Built& operand : operands) {
    const std::vector<Polynomial>& own = axes(operand);
    for (size_t back = 0; back < own.size(); ++back) {
      const Polynomial& extent = own[own.size() - 1 - back];
      if (back == joint.size()) {
        joint.push_back(extent);
        givers.push_back(&operand);
      } else if (is_one(joint[back])) {
        joint[back] = extent;
        givers[back] = &operand;
      } else if (joint[back] != extent && !is_one(extent)) {
        report("the shapes do not broadcast", span, {joint[back], extent}, *givers[back], operand);
      }
    }
  }
  return {joint.rbegin(), joint.rend()};
}

Space Shapes::result_space(std::span<const Built> operands, Span span) {
  const Built* on_host = nullptr;
  const Built* on_device = nullptr;
  bool has_unified = false;
  for (const Built& operand : operands) {
    if (types_.rank(operand.type) == 0) continue;
    const Space space = types_[operand.type].space;
    has_unified |= space == Space::Unified;
    if (space != Space::Unified) (space == Space::Device ? on_device : on_host) = &operand;
  }
  if (on_host != nullptr && on_device != nullptr && !ignores_spaces) {
    unit_.error(Code::MixedSpaces, span, "this reads tensors on both the device and the host")
        .note(on_device->span, "this is " + extents_.describe(on_device->type))
        .note(on_host->span, "this is " + extents_.describe(on_host->type))
        .help("move one of them with `to_device` or `to_host`");
    throw Abandoned();
  }
  if (on_device != nullptr) return Space::Device;
  return has_unified && on_host == nullptr ? Space::Unified : Space::Host;
}

TypeId Shapes::elementwise(TypeId element, std::span<const Built> operands, Span span) {
  std::vector<Polynomial> joint = broadcast(operands, span);
  return types_.table.tensor(element, std::move(joint), result_space(operands, span));
}

}  // namespace kera::check
