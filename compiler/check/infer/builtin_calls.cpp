// The builtins that are not element-wise: their ranks, elements and constant arguments.
#include <fmt/core.h>

#include <algorithm>

#include "check/infer/inference.h"
#include "graph/format.h"

namespace kera::check {

TypeId Inference::call_builtin(const Builtin& named, Operands& arguments, Span span) {
  if (named.form == Form::Reduction && arguments.size() == 2 && !axis_) {
    const Span before{span.file, arguments[1].span.begin, arguments[1].span.begin};
    fail(Code::ArgumentCount, span, fmt::format("`{}` takes one tensor", named.name))
        .suggest("an axis is labelled with", before, "axis: ");
    return types_.error;
  }
  if (!require_count(named.name, named.least_arguments, named.most_arguments, arguments.size(),
                     span)) {
    return types_.error;
  }
  const Builtin builtin = overload(named, arguments.size());
  switch (builtin.form) {
    case Form::Elementwise:
    case Form::Extremum:
    case Form::Dot:
      for (Operand& argument : arguments) type_of(argument);
      return builtin.form == Form::Dot ? product(builtin, arguments[0], arguments[1], span)
                                       : elementwise(builtin, arguments, span);
    case Form::Reduction:
    case Form::Scan:
    case Form::Concat:
    case Form::Reverse: return along_axis(builtin, arguments, span);
    case Form::Reshape:
    case Form::Broadcast:
    case Form::Full: return relayout(builtin, arguments, span);
    case Form::Transpose:
      return require_tensor(builtin, arguments[0], span) ? transpose(arguments, span)
                                                         : types_.error;
    case Form::Scatter: return scatter(builtin, arguments, span);
    case Form::Reduce:
      return require_tensor(builtin, arguments[0], span) ? reduce(arguments) : types_.error;
    case Form::Copy: return type_of(arguments[0]);
    case Form::Transfer:
      return require_tensor(builtin, arguments[0], span) ? arguments[0].type : types_.error;
    case Form::Assert:
      for (Operand& argument : arguments) type_of(argument);
      if (rank_of(arguments[0]) > 0) {
        const Span condition = arguments[0].span;
        fail(Code::RankMismatch, condition, "`assert` takes one `bool`, not a tensor")
            .suggest("assert every element:", condition,
                     "all(" + unit_.program.text_of(condition) + ")");
      } else {
        require(arguments[0], types_.boolean);
      }
      if (arguments.size() == 2) require(arguments[1], types_.table.str());
      return types_.unit;
    case Form::Print: return print(arguments, span);
  }
  return types_.error;
}

bool Inference::require_tensor(const Builtin& builtin, Operand& operand, Span span) {
  const TypeId type = type_of(operand);
  if (is_error(type)) return false;
  if (types_.rank(type) > 0) return require_elements(builtin, operand, builtin.kinds, span);
  fail(Code::RankMismatch, operand.span,
       fmt::format("`{}` takes a tensor, not {}", builtin.name, unifier_.describe(type)));
  return false;
}

std::optional<int64_t> Inference::axis(ExprId id, uint32_t rank) {
  const Span span = unit_.span(id);
  TypeReader constants(unit_, [&](uint32_t, Span use) {
    unit_.error(Code::BadAxis, use, "an axis is a constant")
        .label("this is known only at run time");
    return std::nullopt;
  });
  const std::optional<Polynomial> written = constants.extent(id);
  if (!written) return std::nullopt;
  const std::optional<int64_t> number = written->as_constant();
  const int64_t count = rank;
  if (number && -count <= *number && *number < count) return (*number + count) % count;
  fail(Code::BadAxis, span,
       fmt::format("there is no axis {} in a tensor with {}", unit_.quote(span),
                   counted(rank, "axis", "axes")))
      .help("axes count from 0, and from -1 at the end");
  return std::nullopt;
}

TypeId Inference::along_axis(const Builtin& builtin, Operands& arguments, Span span) {
  for (Operand& argument : arguments) {
    if (!require_tensor(builtin, argument, span)) return types_.error;
  }
  uint32_t rank = rank_of(arguments[0]);
  if (axis_) {
    const std::optional<int64_t> chosen = axis(axis_, rank);
    if (!chosen) return types_.error;
    unit_.axes[current_] = {*chosen};
  } else if (builtin.form == Form::Reverse && rank > 1) {
    fail(Code::BadAxis, span, "`reverse` of more than one axis needs `axis:`");
  } else if (builtin.form == Form::Reverse || builtin.form == Form::Concat) {
    unit_.axes[current_] = {0};
  }
  if (builtin.form == Form::Concat) require(arguments[1], arguments[0].type);
  if (builtin.form == Form::Reduction) rank = axis_ ? rank - 1 : 0;
  return types_.table.erased_tensor(gives_index(builtin.op) ? types_.i64 : element_of(arguments[0]),
                                    rank);
}

const ast::Expr* Inference::list(Operand& operand, std::string_view what) {
  const ast::Expr& node = syntax_[operand.expr];
  if (node.kind == ExprKind::Tensor && !node.operands.empty()) {
    operand.type = types_.unit;
    return &node;
  }
  fail(Code::TypeMismatch, operand.span,
       fmt::format("expected one or more {}, written here in square brackets", what));
  return nullptr;
}

TypeId Inference::relayout(const Builtin& builtin, Operands& arguments, Span span) {
  const bool is_full = builtin.form == Form::Full;
  const ast::Expr* extents = list(arguments[is_full ? 0 : 1], "extents");
  if (extents == nullptr) return types_.error;
  for (const ExprId extent : extents->operands) expect(extent, types_.i64);
  Operand& source = arguments[is_full ? 1 : 0];
  const auto rank = static_cast<uint32_t>(extents->operands.size());
  if (is_error(type_of(source))) return types_.error;
  if (builtin.form == Form::Broadcast && rank_of(source) > rank) {
    fail(Code::RankMismatch, span,
         fmt::format("cannot broadcast {} to {}", unifier_.describe(source.type),
                     counted(rank, "axis", "axes")));
    return types_.error;
  }
  return tensor_of({.span = source.span, .type = is_full ? source.type : element_of(source)}, rank);
}

TypeId Inference::transpose(Operands& arguments, Span span) {
  const uint32_t rank = rank_of(arguments[0]);
  std::vector<int64_t>& permutation = unit_.axes[current_];
  if (arguments.size() == 1) {
    permutation = {1, 0};
    if (rank == 2) return arguments[0].type;
    fail(Code::RankMismatch, span,
         fmt::format("`transpose` takes a matrix, not {}", unifier_.describe(arguments[0].type)))
        .help("give the new order of the axes: `transpose(x, [2, 0, 1])`");
    return types_.error;
  }
  const ast::Expr* written = list(arguments[1], "axes");
  if (written == nullptr) return types_.error;
  for (const ExprId id : written->operands) {
    const std::optional<int64_t> chosen = axis(id, rank);
    if (!chosen) return types_.error;
    permutation.push_back(*chosen);
  }
  if (permutation.size() != rank ||
      std::set(permutation.begin(), permutation.end()).size() != rank) {
    fail(Code::BadAxis, written->span,
         fmt::format("this must name each of the {} once", counted(rank, "axis", "axes")));
  }
  return arguments[0].type;
}

TypeId Inference::scatter(const Builtin& builtin, Operands& arguments, Span span) {
  if (!require_tensor(builtin, arguments[0], span)) return types_.error;
  type_of(arguments[1]);
  if (is_error(arguments[1].type)) return types_.error;
  if (rank_of(arguments[1]) != 1 || !unifier_.narrow(element_of(arguments[1]), kIntegers)) {
    fail(Code::TypeMismatch, arguments[1].span,
         fmt::format("expected a vector of integers, found {}",
                     unifier_.describe(arguments[1].type)));
  }
  type_of(arguments[2]);
  require_fill(arguments[2], arguments[0].type);
  return arguments[0].type;
}

TypeId Inference::reduce(Operands& arguments) {
  const TypeId item =
      types_.table.erased_tensor(element_of(arguments[0]), rank_of(arguments[0]) - 1);
  type_of(arguments[1], item);
  require_fill(arguments[1], item);
  arguments[2].type = types_.function({item, item}, item);
  pass_function(arguments[2].expr, arguments[2].type);
  return item;
}

TypeId Inference::print(Operands& arguments, Span span) {
  require_effects(effect_bit(Effect::Console), "print", span);
  for (Operand& argument : arguments) type_of(argument);
  const ast::Expr& format = syntax_[arguments[0].expr];
  if (format.kind != ExprKind::String) {
    const Span before{span.file, format.span.begin, format.span.begin};
    fail(Code::BadFormat, format.span, "`print` starts with a format, written as a string literal")
        .suggest("start with", before, "\"{}\", ");
    return types_.unit;
  }
  const ParsedFormat parsed = parse_format(format.text);
  const auto wanted =
      static_cast<size_t>(std::ranges::count(parsed.pieces, true, &FormatPiece::takes_value));
  if (!parsed.error.empty()) {
    fail(Code::BadFormat, format.span, parsed.error)
        .help("a format has `{}` or `{:.3}` for a value, and `{{` and `}}` for braces");
  } else if (wanted != arguments.size() - 1) {
    fail(Code::BadFormat, span,
         fmt::format("the format takes {}, but is given {}", counted(wanted, "value"),
                     arguments.size() - 1));
  }
  return types_.unit;
}

}  // namespace kera::check
