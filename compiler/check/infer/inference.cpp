// The walk over expressions, and how a type is demanded of one.
#include "check/infer/inference.h"

#include <fmt/core.h>

#include "check/infer/infer.h"

namespace kera::check {

void infer_types(Unit& unit) { Inference(unit).run(); }

Inference::Inference(Unit& unit)
    : unit_(unit),
      types_(unit.types),
      syntax_(unit.syntax),
      unifier_(unit),
      reader_(unit, [this](uint32_t local, Span use) { return local_size(local, use); }),
      current_(unit.item.body),
      refinements_{unifier_.possible} {}

void Inference::run() {
  const Signature& signature = unit_.entity.signature;
  for (uint32_t i = 0; i < signature.size_count; ++i) unit_.locals[i].type = types_.i64;
  for (size_t i = 0; i < signature.parameters.size(); ++i) {
    unit_.locals[signature.size_count + i].type = types_.skeleton(signature.parameters[i].type);
  }
  if (unit_.item.kind == ast::ItemKind::Constant) pure_context_ = "a constant";
  if (signature.result) {
    result_ = types_.skeleton(signature.result);
    expect(unit_.item.body, result_);
  } else {
    result_ = types_.error;
    value(unit_.item.body);
  }
  finish();
}

void Inference::finish() {
  apply_defaults();
  for (const ExprId id : visited_) unit_.facts(id).type = unifier_.resolve(unit_.facts(id).type);
  for (Local& local : unit_.locals) local.type = unifier_.resolve(local.type);
  for (auto& entry : unit_.type_arguments) {
    for (TypeId& argument : entry.second) argument = unifier_.resolve(argument);
  }
  for (const LiteralUse& use : literals_) check_range(use);
  for (const LiteralUse& use : literal_divisions_) check_division(use);
}

TypeId Inference::infer(ExprId id, TypeId hint) {
  const Scoped current(current_, id);
  return record(id, dispatch(id, hint));
}

TypeId Inference::record(ExprId id, TypeId type) {
  type = unifier_.resolve(type);
  if (types_.summary(type).has_error) {
    unifier_.poison(type);
    type = types_.error;
  } else if (types_.is_too_large(type)) {
    report_too_large(unit_, unit_.span(id));
    type = types_.error;
  }
  visited_.push_back(id);
  return unit_.facts(id).type = type;
}

TypeId Inference::dispatch(ExprId id, TypeId hint) {
  const ast::Expr& node = syntax_[id];
  if (unit_.meaning(id).kind != Meaning::None) return name(id);
  if (const std::optional<NumberLiteral> number = unit_.as_number(id)) return literal(id, *number);
  const auto misplaced = [&](std::string message) {
    fail(Code::Misplaced, node.span, std::move(message));
    return types_.error;
  };
  switch (node.kind) {
    case ExprKind::Bool: return types_.boolean;
    case ExprKind::String: return types_.table.str();
    case ExprKind::Field: return field(node);
    case ExprKind::Unary:
      return elementwise(operator_builtin(node.op), {operand(node.operands[0])}, node.focus);
    case ExprKind::Binary: return binary_chain(id);
    case ExprKind::Call: return call(id);
    case ExprKind::Index: return index(node);
    case ExprKind::Tuple: return tuple(node, hint);
    case ExprKind::Tensor: return tensor(node);
    case ExprKind::Comprehension: return comprehension(id);
    case ExprKind::Struct: return structure(node);
    case ExprKind::Block: return block(node, hint);
    case ExprKind::If: return conditional(node, hint);
    case ExprKind::Match: return match(node, hint);
    case ExprKind::For:
    case ExprKind::While: return loop(id);
    case ExprKind::Break:
    case ExprKind::Continue:
    case ExprKind::Return: return leave(node);
    case ExprKind::Let: return let(node);
    case ExprKind::Assign: return assign(node);
    case ExprKind::Instantiate: return misplaced("only an item takes generic arguments");
    case ExprKind::MutableBorrow: return misplaced("`&mut` is written only before an argument");
    case ExprKind::Range:
      return misplaced("a range belongs in a slice, a `for` or a comprehension");
    case ExprKind::Closure:
      return misplaced("a closure is written only as an argument, where a function is expected");
    case ExprKind::Is: return misplaced("`is` must be the whole condition of an `if`");
    default: return types_.error;
  }
}

TypeId Inference::name(ExprId id) {
  const Meaning& meaning = unit_.meaning(id);
  const Span span = unit_.span(id);
  const auto wrong = [&](std::string_view what) -> Diagnostic& {
    return fail(Code::WrongKindOfName, span,
                fmt::format("`{}` is {}, not a value", unit_.quote(span), what));
  };
  if (meaning.kind == Meaning::Error) return types_.error;
  if (meaning.kind == Meaning::Variant) {
    Operands none;
    return call_variant(id, none, span);
  }
  const bool is_local = meaning.kind == Meaning::Local;
  if (meaning.is_function() || meaning.kind == Meaning::BuiltinFunction ||
      (is_local && types_.is(unit_.locals[meaning.index].type, TypeKind::Function))) {
    wrong("a function").help("call it, or pass it where a function is expected");
  } else if (!is_local && !meaning.is_item(ast::ItemKind::Constant)) {
    wrong(meaning.kind == Meaning::Module ? "a module" : "a type");
  } else if (syntax_[id].kind == ExprKind::Instantiate) {
    fail(Code::GenericArguments, span, "a variable or a constant takes no generic arguments");
  } else if (is_local) {
    // A `T: Any` that is known to be a scalar is copied as one.
    const TypeId type = unifier_.resolve(unit_.locals[meaning.index].type);
    return types_.summary(type).has_owner ? unifier_.known_here(type) : type;
  } else if (meaning.entity->is_usable) {
    return types_.skeleton(meaning.entity->type);
  }
  return types_.error;
}

TypeId Inference::value(ExprId id, TypeId hint) {
  const TypeId type = infer(id, hint);
  if (type != types_.never) return type;
  fail(Code::NoValue, unit_.span(id), "a value is needed here, but this never finishes");
  return types_.error;
}

TypeId Inference::type_of(Operand& operand, TypeId hint) {
  if (!operand.type) operand.type = value(operand.expr, hint);
  return unifier_.resolve(operand.type);
}

TypeId Inference::expect(ExprId id, TypeId wanted) {
  const TypeId type = infer(id, wanted);
  const ExprId tail = unit_.tail_of(id);
  Span span = unit_.span(tail);
  if (syntax_[tail].kind == ExprKind::Block) span.begin = span.end - 1;
  const Scoped blamed(current_, tail);
  require({tail, span, type}, wanted);
  return type == types_.never ? type : wanted;
}

Diagnostic* Inference::require(const Operand& operand, TypeId wanted) {
  if (unifier_.unify(wanted, operand.type)) return nullptr;
  const Unifier::Variable* open = unifier_.open_variable(wanted);
  const bool is_bound = open != nullptr && !open->is_literal;
  const TypeId known = unifier_.resolve(wanted);
  const bool is_generic_tensor = types_.rank(known) != rank_of(operand) && types_.rank(known) > 0 &&
                                 types_.summary(known).has_variable;
  const std::string expected = is_bound ? describe_kinds(open->kinds)
                               : is_generic_tensor
                                   ? "a tensor with " + counted(types_.rank(known), "axis", "axes")
                                   : unifier_.describe(wanted);
  const std::string found = unifier_.describe(operand.type);
  Diagnostic& error =
      is_bound ? fail(Code::UnsupportedType, operand.span,
                      fmt::format("this type parameter takes {}, not {}", expected, found))
               : fail(Code::TypeMismatch, operand.span,
                      fmt::format("expected {}, found {}", expected, found));
  advise(error.label("this is " + found), operand, known);
  unifier_.poison(wanted);
  unifier_.poison(operand.type);
  return &error;
}

void Inference::advise(Diagnostic& error, const Operand& operand, TypeId wanted) {
  if (!operand.expr) return;
  const Meaning& meaning = unit_.meaning(operand.expr);
  if (meaning.kind == Meaning::Local && types_.as_variable(unit_.locals[meaning.index].type)) {
    // GCC 12 warns wrongly if this string is moved, as `note` would do.
    Label& note = error.notes.emplace_back();
    note.span = unit_.locals[meaning.index].name.span;
    note.text = "a literal takes one type from all its uses";
  }
  if (syntax_[operand.expr].kind == ExprKind::Block) {
    error.label("the block ends without a value")
        .help("a block's value is its last expression, written without `;`");
  } else if (wanted == types_.unit) {
    error.help("drop the value with `;`, or declare a result type with `->`");
  } else if (wanted == types_.boolean && element_of(operand) == wanted) {
    error.help("reduce it with `all` or `any`, or choose element by element with `select`");
  } else if (types_.rank(wanted) > 0 && is_subset(unifier_.kinds(operand.type), kScalars)) {
    error.help("a scalar fills a slice, as in `x[..] = 0`, and `full` makes a tensor of one");
  } else {
    suggest_conversion(error, operand, wanted);
  }
}

void Inference::suggest_conversion(Diagnostic& error, const Operand& operand, TypeId wanted) {
  wanted = unifier_.resolve(wanted);
  const TypeId target = types_.element(wanted);
  if (!operand.expr || types_.rank(wanted) != rank_of(operand) || types_.as_variable(target) ||
      !is_subset(unifier_.kinds(target), kAllNumbers) ||
      !is_subset(unifier_.kinds(element_of(operand)), kScalars)) {
    return;
  }
  const std::string quoted = unifier_.describe(target);
  error.suggest("convert it:", operand.span,
                fmt::format("{}({})", quoted.substr(1, quoted.size() - 2),
                            unit_.program.text_of(operand.span)));
}

void Inference::discard(ExprId id) {
  const ast::Expr& node = syntax_[id];
  const Meaning& meaning = unit_.meaning(id);
  if (meaning.kind == Meaning::Local) {
    unifier_.doubt(unit_.locals[meaning.index].type);
  } else if (node.kind == ExprKind::MutableBorrow || node.kind == ExprKind::Range) {
    for (const ExprId inner : node.operands) {
      if (inner) discard(inner);
    }
  } else if (node.kind == ExprKind::Closure) {
    closure(id, types_.function(std::vector(node.patterns.size(), types_.error), types_.error));
  } else if (meaning.kind == Meaning::None) {
    unifier_.doubt(infer(id));
  }
}

Diagnostic& Inference::fail(Code code, Span span, std::string message) {
  give_up();
  return unit_.error(code, span, std::move(message));
}

TypeId Inference::give_up() {
  unit_.facts(current_).failed = true;
  return types_.error;
}

TypeId Inference::annotation(ast::TypeId id) {
  const TypeId type = reader_.local(id);
  return type == types_.error ? give_up() : types_.skeleton(type);
}

std::optional<Polynomial> Inference::local_size(uint32_t local, Span use) {
  const TypeId type = unit_.locals[local].type;
  if (is_error(type)) return std::nullopt;
  if (unifier_.unify(type, types_.i64)) return Polynomial::variable(local);
  fail(Code::NotAnExtent, use, fmt::format("`{}` cannot be an extent", unit_.quote(use)))
      .label(fmt::format("this is {}, not `i64`", unifier_.describe(type)));
  return std::nullopt;
}

}  // namespace kera::check
