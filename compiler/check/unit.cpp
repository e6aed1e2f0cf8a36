#include "check/unit.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "graph/numbers.h"
#include "graph/scalar_eval.h"

namespace kera::check {

std::string NumberLiteral::spelling() const {
  const std::string& text = digits->text;
  const bool is_integer_zero = !is_float() && parse_number(text, ScalarKind::U64) == 0;
  return is_negative && !is_integer_zero ? "-" + text : text;
}

Bits NumberLiteral::bits(ScalarKind kind) const {
  const std::optional<Bits> parsed = parse_number(spelling(), kind);
  KERA_CHECK(parsed, "a literal that does not fit was admitted");
  return canonical_bits(kind, *parsed);
}

Unit::Unit(Program& whole, Entity& checked)
    : program(whole),
      types(whole.types),
      entity(checked),
      source(*checked.source),
      item(*checked.item),
      syntax(checked.source->parsed->syntax) {}

Diagnostic& Unit::error(Code code, Span span, std::string message) {
  has_failed = true;
  return program.diagnostics.error(code, span, std::move(message));
}

std::string Unit::quote(Span span) const {
  constexpr size_t kLongest = 48;
  const std::string_view whole =
      std::string_view(program.sources[span.file].text).substr(span.begin, span.end - span.begin);
  size_t length = std::min(whole.substr(0, kLongest).find_first_of("\r\n"), kLongest);
  if (length >= whole.size()) return std::string(whole);
  while (length > 0 && is_continuation_byte(whole[length])) --length;
  return std::string(whole.substr(0, length)) + "…";
}

std::string Unit::quote_term(Span span) const {
  const std::string text = quote(span);
  const bool is_loose = text.find(' ') < text.find_first_of("([");
  return is_loose ? "(" + text + ")" : text;
}

std::optional<NumberLiteral> Unit::as_number(ExprId id) const {
  const ast::Expr* expr = &syntax[id];
  const bool is_negative = expr->kind == ExprKind::Unary && expr->op == ast::Operator::Negate;
  if (is_negative) expr = &syntax[expr->operands[0]];
  if (expr->kind != ExprKind::Integer && expr->kind != ExprKind::Float) return std::nullopt;
  return NumberLiteral{expr, is_negative};
}

std::optional<uint32_t> Unit::root_of(ExprId id) const {
  while (syntax[id].kind == ExprKind::Index ||
         (syntax[id].kind == ExprKind::Field && meaning(id).kind == Meaning::None)) {
    id = syntax[id].operands[0];
  }
  if (syntax[id].kind != ExprKind::Name || meaning(id).kind != Meaning::Local) return std::nullopt;
  return meaning(id).index;
}

std::vector<ExprId> Unit::operator_chain(ExprId id) const {
  std::vector<ExprId> chain;
  for (; syntax[id].kind == ExprKind::Binary; id = syntax[id].operands[0]) chain.push_back(id);
  std::ranges::reverse(chain);
  return chain;
}

ExprId Unit::tail_of(ExprId id) const {
  while (syntax[id].kind == ExprKind::Block && syntax[id].operands.back()) {
    id = syntax[id].operands.back();
  }
  return id;
}

const ast::Expr* Unit::instantiation_of(ExprId id) const {
  if (syntax[id].kind == ExprKind::Field && meaning(id).kind == Meaning::Variant) {
    id = syntax[id].operands[0];
  }
  return syntax[id].kind == ExprKind::Instantiate ? &syntax[id] : nullptr;
}

std::span<const ExprId> Unit::arguments_of(const ast::Expr& call) const {
  const bool is_labelled = !call.names.empty() && !call.names.back().text.empty();
  return std::span(call.operands).subspan(1, call.operands.size() - (is_labelled ? 2 : 1));
}

bool Unit::is_endless(ExprId loop) const {
  const ast::Expr& head = syntax[syntax[loop].operands[0]];
  return head.kind == ExprKind::Bool && head.text == "true" && !repetitions.at(loop).has_break;
}

bool is_liftable(const TypeView& types, const Signature& signature) {
  const auto is_scalar = [&](TypeId id) {
    return types.is(id, TypeKind::Scalar) ||
           (types.is(id, TypeKind::Parameter) && types[id].bound != Bound::Any);
  };
  return signature.effects == 0 && is_scalar(signature.result) &&
         std::ranges::all_of(signature.parameters, [&](const Parameter& parameter) {
           return parameter.passing != Passing::Mutable && is_scalar(parameter.type);
         });
}

Signature signature_of(const Type& function) {
  Signature signature{.result = function.members.back()};
  for (size_t i = 0; i + 1 < function.members.size(); ++i) {
    signature.parameters.push_back({function.members[i]});
  }
  return signature;
}

std::optional<size_t> member_named(const Type& type, std::string_view name) {
  size_t member = type.members.size();
  if (type.kind == TypeKind::Struct)
    member = std::ranges::find(type.names, name) - type.names.begin();
  if (type.kind == TypeKind::Tuple) std::from_chars(name.data(), name.data() + name.size(), member);
  return member < type.members.size() ? std::optional(member) : std::nullopt;
}

}  // namespace kera::check
