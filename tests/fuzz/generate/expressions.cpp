// The table of expressions, and the rules that suit every type.
#include "generator.h"

namespace kera::fuzz {

Code Generator::expression(const Type& type) {
  using G = Generator;
  static constexpr ExpressionRule kRules[] = {
      {4, &G::conditional},
      {1, &G::matched},
      {5, &G::block},
      {12, &G::constructed},
      {2, &G::member},
      {3, &G::selected},
      {5, &G::unary},
      {20, &G::binary},
      {3, &G::shifted},
      {3, &G::divided},
      {30, &G::compared},
      {5, &G::converted},
      {1, &G::reinterpreted},
      {2, &G::fused},
      {8, &G::elementary},
      {5, &G::short_circuit},
      {8, &G::index_arithmetic},
      {3, &G::guarded_read},
      {14, &G::comprehension},
      {2, &G::listed},
      {5, &G::transposed},
      {4, &G::reshaped},
      {4, &G::sliced},
      {3, &G::indexed},
      {2, &G::widened},
      {4, &G::concatenated},
      {2, &G::reversed},
      {2, &G::gathered},
      {2, &G::scattered},
      {9, &G::reduced},
      {2, &G::dotted},
      {1, &G::folded},
      {1, &G::scanned},
      {7, &G::multiplied},
      {3, &G::by_rows},
      {2, &G::called},
      {1, &G::lifted},
      {1, &G::generic_call},
  };
  Attempt code;
  if (context_.depth > 0 && fuel_ > 0 && random_.percent(80)) {
    const Scope scope(*this);
    --context_.depth;
    --fuel_;
    code = apply_one(kRules, type);
  }
  return in_span(code ? *code : leaf(type), plain_value(type));
}

Code Generator::owned(const Type& type) {
  Code code = expression(type);
  if (type.is_scalar() || !is_name(without_spans(code))) return code;
  return in_span(fill("copy($0)", {code}), plain_value(type));
}

Code Generator::broadcastable(const Type& type) {
  if (type.rank() == 0 || random_.percent(60)) return expression(type);
  Type smaller = type.with_shape(
      {type.shape.begin() + random_.between(0, std::ssize(type.shape)), type.shape.end()});
  for (Extent& extent : smaller.shape) {
    if (random_.percent(20)) extent = Extent::of(1);
  }
  return expression(smaller);
}

Code Generator::constant(ScalarKind kind) {
  if (is_float(kind) && random_.percent(20)) {
    return literal(kind, random_.pick({"0.0", "-0.0", "1.0", "-1.0", "2.0", "0.5", "4.0"}));
  }
  return literal(kind, random_number(random_, kind, flavour_));
}

/// A variable seen through views, or else something made from one.
Code Generator::leaf(const Type& type) {
  if (type.is_scalar() && random_.percent(15)) return constant(type.kind);
  if (const Attempt view = from_variable(type)) return *view;
  if (type.record == nullptr) {
    const Type other = type.with_kind(random_.percent(30) ? ScalarKind::I64 : number_kind());
    if (const Attempt view = from_variable(other)) {
      if (!type.is(ScalarKind::Bool)) return fill("$0($1)", {name_of(type.kind), *view});
      return fill("($0 $1 $2)", {*view, random_.pick({"<", ">="}), constant(other.kind)});
    }
  }
  if (type.is_scalar()) return constant(type.kind);
  const Scope scope(*this);
  context_.depth = 0;
  if (type.rank() == 0) return constructed(type).value();
  return over_indices(type.shape, [&] { return owned(type.element()); });
}

Attempt Generator::conditional(const Type& type) {
  return fill("(if $0 { $1 } else { $2 })", {condition(), owned(type), owned(type)});
}

Code Generator::match_on(const std::function<Code()>& arm) {
  for (const Record& record : records_) {
    if (record.form != Record::Form::Enum) continue;
    Code code = fill("match $0 {\n", {owned({ScalarKind::Bool, {}, &record})});
    for (size_t k = 0; k < record.members.size(); ++k) {
      const Scope scope(*this);
      context_.focus = variables_.size();
      code += fill("$0($1) => $2,\n",
                   {record.label(k), declare("p", {.type = record.members[k]}), arm()});
    }
    return code + fill("_ => $0,\n}", {arm()});
  }
  return fill("match $0 {\n0 => $1,\n2 => $2,\n_ => $3,\n}",
              {small_number(3), arm(), arm(), arm()});
}

Attempt Generator::matched(const Type& type) {
  return fill("($0)", {match_on([&] { return owned(type); })});
}

/// Statements inside an expression change only their own variables, and never jump out.
Attempt Generator::block(const Type& type) {
  context_.first_mutable = variables_.size();
  context_.in_loop = false;
  context_.can_print = false;
  context_.result.reset();
  context_.nesting = 2;
  context_.depth = std::max(context_.depth, 2);
  Code code = random_.percent(40) ? in_span(bind(any_type(), true), "") : "";
  if (random_.percent(30)) {
    code += statements(2);
    context_.focus = variables_.size() - 1;
    return fill("({\n$0$1\n})", {code, owned(type)});
  }
  code += bind(type, true);
  const std::string name = variables_.back().name;
  return fill("({\n$0$1$2\n})", {code, statements(3), name});
}

Attempt Generator::constructed(const Type& type) {
  if (type.record == nullptr || type.rank() > 0) return std::nullopt;
  const Record& record = *type.record;
  if (record.form == Record::Form::Enum) {
    const size_t variant = random_.below(record.members.size());
    Code first = fill("$0($1)", {record.label(variant), owned(record.members[variant])});
    if (random_.percent(50)) return first;
    return fill("(if $0 { $1 } else { $2 })", {condition(), first, owned(type)});
  }
  std::vector<Code> values;
  for (const Type& member : record.members) values.push_back(owned(member));
  return record.build(values);
}

Attempt Generator::member(const Type& type) {
  for (const Record& record : records_) {
    for (size_t k = 0; k < record.members.size(); ++k) {
      if (record.form == Record::Form::Enum || record.members[k] != type) continue;
      return fill("$0.$1", {expression({ScalarKind::Bool, {}, &record}), record.label(k)});
    }
  }
  return std::nullopt;
}

Attempt Generator::selected(const Type& type) {
  return fill("select($0, $1, $2)", {broadcastable(type.with_kind(ScalarKind::Bool)),
                                     expression(type), broadcastable(type)});
}

}  // namespace kera::fuzz
