#include "check/written_types.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/numbers.h"

namespace kera::check {
namespace {

std::optional<Space> space_named(std::string_view name) {
  if (name.empty()) return Space::Host;
  for (const Space space : {Space::Host, Space::Device, Space::Pinned, Space::Unified}) {
    if (name_of(space) == name) return space;
  }
  return std::nullopt;
}

/// A type parameter of the item being checked passes here and is judged where it is used.
bool is_accepted(const Type& type, KindSet kinds) {
  switch (type.kind) {
    case TypeKind::Scalar: return is_subset(kind_set(type.scalar), kinds);
    case TypeKind::Parameter: return (kinds_of(type.bound) & kinds) != 0;
    case TypeKind::Tensor: return is_subset(kTensors, kinds);
    default: return is_subset(kAggregates, kinds);
  }
}

}  // namespace

std::optional<Bound> bound_named(std::string_view name) {
  if (name == "Float") return Bound::Float;
  if (name == "Int") return Bound::Int;
  if (name == "Num") return Bound::Num;
  if (name == "Any") return Bound::Any;
  return std::nullopt;
}

KindSet accepted_kinds(const Entity& entity, size_t type_parameter) {
  const Bound bound = entity.signature.type_parameters[type_parameter];
  const bool is_element = (entity.element_parameters >> type_parameter & 1) != 0;
  return bound == Bound::Any && !is_element ? kElements | kTensors : kinds_of(bound);
}

std::optional<Polynomial> extent_arithmetic(Op op, const Polynomial& a, const Polynomial& b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    default: return std::nullopt;
  }
}

void report_too_large(Unit& unit, Span span) {
  unit.error(Code::TooComplex, span, "this type has too many parts, axes or levels")
      .help("keep long lists in tensors");
}

void report_extent_overflow(Unit& unit, Span span) {
  unit.error(Code::TooComplex, span, "an extent here is too large")
      .label("a coefficient is beyond `i64`, or there are too many terms");
}

void report_not_storable(Unit& unit, Span span) {
  unit.error(Code::NotStorable, span, "a `str` or a function cannot be kept here")
      .help("both can be passed to functions, but not stored in other values or returned");
}

void report_empty_element(Unit& unit, Span span) {
  unit.error(Code::NoValue, span, "the elements of this tensor would hold nothing")
      .help("a block's value is its last expression, written without `;`");
}

TypeId TypeReader::parameter(ast::TypeId id) {
  const ast::Type& node = unit_.syntax[id];
  return node.kind == ast::TypeKind::Function ? function(node) : local(id);
}

TypeId TypeReader::local(ast::TypeId id) {
  const Span span = unit_.syntax[id].span;
  try {
    const TypeId type = read(id);
    if (types_.summary(type).has_error) return types_.error;
    if (!types_.is_too_large(type)) return type;
    report_too_large(unit_, span);
  } catch (const PolynomialOverflow&) {
    report_extent_overflow(unit_, span);
  }
  return types_.error;
}

TypeId TypeReader::stored(ast::TypeId id) {
  if (!id) return types_.unit;
  const TypeId type = local(id);
  if (!types_.summary(type).has_transient) return type;
  report_not_storable(unit_, unit_.syntax[id].span);
  return types_.error;
}

TypeId TypeReader::read(ast::TypeId id) {
  const ast::Type& node = unit_.syntax[id];
  switch (node.kind) {
    case ast::TypeKind::Named: return named(unit_.meaning(id), node.arguments, node.span);
    case ast::TypeKind::Tensor: return tensor(node);
    case ast::TypeKind::Tuple: {
      std::vector<TypeId> members;
      for (const ast::TypeId member : node.members) members.push_back(stored(member));
      return types_.table.tuple(std::move(members));
    }
    case ast::TypeKind::Function: report_not_storable(unit_, node.span); break;
    case ast::TypeKind::Error: break;
  }
  return types_.error;
}

TypeId TypeReader::function(const ast::Type& node) {
  std::vector<TypeId> parameters;
  for (const ast::TypeId member : node.members) parameters.push_back(stored(member));
  return types_.function(std::move(parameters), stored(node.result));
}

TypeId TypeReader::named(const Meaning& meaning, const std::vector<ast::GenericArgument>& arguments,
                         Span span) {
  if (meaning.is_item(ast::ItemKind::Struct) || meaning.is_item(ast::ItemKind::Enum)) {
    if (!meaning.entity->is_usable) return types_.error;
    const std::optional<Instance> given = instance(*meaning.entity, arguments, span);
    if (!given) return types_.error;
    return types_.table.substitute(meaning.entity->type, given->types,
                                   [&](uint32_t variable) { return given->sizes[variable]; });
  }
  if (meaning.kind == Meaning::Error) return types_.error;
  if (!arguments.empty()) {
    unit_.error(Code::GenericArguments, span, "only a struct or an enum takes generic arguments");
    return types_.error;
  }
  if (meaning.kind == Meaning::Str) return types_.table.str();
  if (meaning.kind == Meaning::Scalar) {
    return types_.table.scalar(static_cast<ScalarKind>(meaning.index));
  }
  if (meaning.kind == Meaning::TypeParameter) {
    const std::optional<Bound> bound =
        bound_named(unit_.type_parameters[meaning.index]->bound.text);
    return bound ? types_.table.parameter(meaning.index, *bound) : types_.error;
  }
  Diagnostic& error = unit_.error(Code::WrongKindOfName, span,
                                  fmt::format("`{}` is not a type", unit_.quote(span)));
  if (meaning.kind == Meaning::Local && unit_.locals[meaning.index].kind == LocalKind::Size) {
    const ast::Name& name = unit_.locals[meaning.index].name;
    error.note(name.span, "without a bound, this declares a size")
        .suggest("give it a bound: `Float`, `Int`, `Num` or `Any`", name.span, name.text + ": Num");
  }
  return types_.error;
}

TypeId TypeReader::tensor(const ast::Type& node) {
  const TypeId element = stored(node.members[0]);
  std::vector<Polynomial> extents;
  for (const ExprId size : node.extents) {
    if (std::optional<Polynomial> read = extent(size)) extents.push_back(std::move(*read));
  }
  const std::optional<Space> space = space_named(node.space.text);
  if (!space) {
    unit_
        .error(Code::UnknownWord, node.space.span,
               fmt::format("`{}` is not a memory space", node.space.text))
        .help("the spaces are `@host`, `@device`, `@pinned` and `@unified`");
  }
  if (!space || extents.size() != node.extents.size()) return types_.error;
  if (types_.rank(element) > 0 || extents.empty()) {
    unit_.error(Code::RankMismatch, node.span, "a tensor type has one list of one or more extents")
        .help("a matrix is written `f32[M, N]`, and a scalar `f32`");
    return types_.error;
  }
  if (types_.summary(element).has_leaves)
    return types_.table.tensor(element, std::move(extents), *space);
  report_empty_element(unit_, node.span);
  return types_.error;
}

std::optional<Instance> TypeReader::instance(const Entity& entity,
                                             const std::vector<ast::GenericArgument>& arguments,
                                             Span span) {
  const std::vector<ast::GenericParameter>& generics = entity.item->generics;
  if (arguments.size() != generics.size()) {
    unit_
        .error(Code::GenericArguments, span,
               fmt::format("`{}` takes {}, but is given {}", entity.name(),
                           counted(generics.size(), "generic argument"), arguments.size()))
        .note(entity.item->name.span, "declared here");
    return std::nullopt;
  }
  Instance result;
  for (size_t i = 0; i < generics.size(); ++i) {
    if (generics[i].bound.text.empty()) {
      const std::optional<Polynomial> size = size_argument(arguments[i]);
      if (!size) return std::nullopt;
      result.sizes.push_back(*size);
      continue;
    }
    const TypeId type = type_argument(arguments[i]);
    if (type == types_.error) return std::nullopt;
    const KindSet kinds = accepted_kinds(entity, result.types.size());
    if (!is_accepted(types_[type], kinds) || types_.summary(type).has_transient) {
      unit_
          .error(Code::UnsupportedType, span,
                 fmt::format("`{}` of `{}` takes only {}", generics[i].name.text, entity.name(),
                             describe_kinds(kinds)))
          .note(generics[i].name.span, "declared here");
      return std::nullopt;
    }
    result.types.push_back(type);
  }
  return result;
}

TypeId TypeReader::type_argument(const ast::GenericArgument& argument) {
  if (argument.type) return stored(argument.type);
  return named(unit_.meaning(argument.size), {}, unit_.span(argument.size));
}

std::optional<Polynomial> TypeReader::size_argument(const ast::GenericArgument& argument) {
  if (argument.size) return extent(argument.size);
  return named_size(unit_.meaning(argument.type), unit_.syntax[argument.type].span);
}

std::nullopt_t TypeReader::reject_extent(Span span, std::string why) {
  unit_.error(Code::NotAnExtent, span, fmt::format("`{}` cannot be an extent", unit_.quote(span)))
      .label(std::move(why))
      .help("an extent is built with `+ - * /` from integers, constants and immutable `i64` names");
  return std::nullopt;
}

std::optional<Polynomial> TypeReader::named_size(const Meaning& meaning, Span span) {
  if (meaning.kind == Meaning::Error) return std::nullopt;
  if (meaning.kind == Meaning::Local) {
    if (unit_.locals[meaning.index].is_mutable()) return reject_extent(span, "it can change");
    return local_size_(meaning.index, span);
  }
  if (!meaning.is_item(ast::ItemKind::Constant)) return reject_extent(span, "not a known size");
  if (!meaning.entity->is_usable) return std::nullopt;
  if (meaning.entity->type != types_.i64) return reject_extent(span, "not an `i64`");
  return Polynomial::constant(static_cast<int64_t>(meaning.entity->value.leaves[0].get(0)));
}

std::optional<Polynomial> TypeReader::extent(ExprId id) {
  const ast::Expr& node = unit_.syntax[id];
  if (const std::optional<NumberLiteral> number = unit_.as_number(id)) {
    const bool is_i64 = number->digits->suffix.value_or(ScalarKind::I64) == ScalarKind::I64;
    const std::optional<Bits> bits = parse_number(number->spelling(), ScalarKind::I64);
    if (!bits || !is_i64 || number->is_float()) return reject_extent(node.span, "not an `i64`");
    return Polynomial::constant(static_cast<int64_t>(*bits));
  }
  try {
    if (node.kind == ExprKind::Binary) return arithmetic(id);
    if (node.kind != ExprKind::Unary || node.op != ast::Operator::Negate) {
      return named_size(unit_.meaning(id), node.span);
    }
    const std::optional<Polynomial> operand = extent(node.operands[0]);
    return operand ? std::optional(Polynomial() - *operand) : std::nullopt;
  } catch (const PolynomialOverflow&) {
    report_extent_overflow(unit_, node.span);
    return std::nullopt;
  }
}

std::optional<Polynomial> TypeReader::arithmetic(ExprId id) {
  const std::vector<ExprId> chain = unit_.operator_chain(id);
  std::optional<Polynomial> left = extent(unit_.syntax[chain[0]].operands[0]);
  for (const ExprId link : chain) {
    const ast::Expr& node = unit_.syntax[link];
    const std::optional<Polynomial> right = extent(node.operands[1]);
    if (!left || !right) return std::nullopt;
    const Builtin operation = operator_builtin(node.op);
    left = extent_arithmetic(operation.op, *left, *right);
    if (!left) return reject_extent(node.span, fmt::format("it uses `{}`", operation.name));
  }
  return left;
}

}  // namespace kera::check
