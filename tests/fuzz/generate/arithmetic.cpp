// Element-wise operations, on scalars and tensors alike.
#include "generator.h"

namespace kera::fuzz {

using enum ScalarKind;

Attempt Generator::unary(const Type& type) {
  if (type.is(Bool)) {
    if (random_.percent(70)) return fill("(!$0)", {expression(type)});
    return fill("is_nan($0)", {expression(type.with_kind(random_.pick({F32, F64})))});
  }
  if (!type.is_number()) return std::nullopt;
  const char* pattern =
      type.is_real()
          ? random_.pick({"(-$0)", "abs($0)", "sqrt(abs($0))", "floor($0)", "ceil($0)", "trunc($0)",
                          "round($0)", flavour_ == Flavour::Edgy ? "sqrt($0)" : "(-$0)"})
          : random_.pick({"(-($0 + 0))", "(!$0)", "abs($0)", "clz($0)", "ctz($0)", "popcount($0)"});
  return fill(pattern, {expression(type)});
}

Attempt Generator::binary(const Type& type) {
  const char* pattern = nullptr;
  if (type.is(Bool)) {
    pattern = random_.pick({"($0 & $1)", "($0 | $1)", "($0 ^ $1)", "($0 == $1)", "($0 != $1)"});
  } else if (!type.is_number()) {
    return std::nullopt;
  } else if (random_.percent(70)) {
    pattern = random_.pick({"($0 + $1)", "($0 + $1)", "($0 - $1)", "($0 * $1)"});
  } else if (type.is_real()) {
    pattern = random_.pick({"($0 / $1)", "min($0, $1)", "max($0, $1)", "copysign($0, $1)"});
  } else {
    pattern = random_.pick(
        {"($0 & $1)", "($0 | $1)", "($0 ^ $1)", "min($0, $1)", "max($0, $1)", "mul_hi($0, $1)"});
  }
  if (random_.percent(30)) return fill(pattern, {broadcastable(type), expression(type)});
  return fill(pattern, {expression(type), broadcastable(type)});
}

Attempt Generator::shifted(const Type& type) {
  if (!type.is_integer()) return std::nullopt;
  const char* pattern = random_.pick({"($0 << $1)", "($0 >> $1)", "rotl($0, $1)", "rotr($0, $1)"});
  const Type count = random_.percent(50) ? type : type.with_kind(integer_kind());
  return fill(pattern, {expression(type), random_.percent(50) ? std::to_string(random_.below(70))
                                                              : broadcastable(count)});
}

Code Generator::divisor(const Type& type) {
  if (dares()) return broadcastable(type);
  if (random_.percent(50)) {
    const std::string number = random_number(random_, type.kind, flavour_);
    return literal(type.kind, number == "0" ? "64" : number);
  }
  return fill(random_.pick({"($0 | 1)", "max($0, 1)", "(($0 & 7) + 1)"}), {broadcastable(type)});
}

Attempt Generator::divided(const Type& type) {
  if (!type.is_integer()) return std::nullopt;
  const char* sign = random_.pick({"/", "%"});
  if (type.rank() > 0 || random_.percent(60)) {
    return fill("($0 $1 $2)", {expression(type), sign, divisor(type)});
  }
  return fill("({ let $0 = $1; if $0 != 0 { $2 $3 $0 } else { $4 } })",
              {fresh_name("d"), expression(type), expression(type), sign, expression(type)});
}

Attempt Generator::compared(const Type& type) {
  if (!type.is(Bool)) return std::nullopt;
  const Type compared = type.with_kind(random_.percent(25) ? I64 : number_kind());
  return fill("($0 $1 $2)", {expression(compared), random_.pick({"<", "<=", ">", ">=", "==", "!="}),
                             broadcastable(compared)});
}

Attempt Generator::converted(const Type& type) {
  if (type.record != nullptr || type.is(Bool)) return std::nullopt;
  const ScalarKind from =
      random_.percent(60) ? any_kind() : static_cast<ScalarKind>(random_.below(kScalarKindCount));
  return fill("$0($1)", {name_of(type.kind), expression(type.with_kind(from))});
}

Attempt Generator::reinterpreted(const Type& type) {
  if (type.is_real()) {
    return fill("from_bits($0)", {expression(type.with_kind(type.is(F32) ? U32 : U64))});
  }
  if (!type.is_integer()) return std::nullopt;
  return fill("$0(to_bits($1))", {name_of(type.kind),
                                  expression(type.with_kind(random_.pick({F16, BF16, F32, F64})))});
}

Attempt Generator::fused(const Type& type) {
  if (!type.is_real()) return std::nullopt;
  return fill("fma($0, $1, $2)", {broadcastable(type), expression(type), broadcastable(type)});
}

/// These take long to compile, so few programs have them.
Attempt Generator::elementary(const Type& type) {
  if (!type.is_real() || !uses_elementary_ || type.weight() * context_.repeats > 600) {
    return std::nullopt;
  }
  uses_elementary_ = random_.percent(50);
  if (random_.percent(30)) {
    return fill(random_.pick({"($0 % $1)", "($0 % $1)", "pow($0, $1)", "atan2($0, $1)"}),
                {expression(type), broadcastable(type)});
  }
  return fill("$0($1)", {random_.pick({"exp", "exp2", "expm1", "log", "log2", "log1p", "sin", "cos",
                                       "tan", "asin", "acos", "atan", "tanh", "erf", "erfc"}),
                         expression(type)});
}

Attempt Generator::short_circuit(const Type& type) {
  if (type != Type{Bool}) return std::nullopt;
  return fill("($0 $1 $2)", {condition(), random_.pick({"&&", "||"}), condition()});
}

/// What range analysis, the index algebra and narrow vector lanes reason about.
Attempt Generator::index_arithmetic(const Type& type) {
  const std::vector<Variable> indices = ranged_variables();
  if (!type.is_scalar() || indices.empty()) return std::nullopt;
  const auto term = [&] {
    if (random_.percent(60)) return random_.pick(indices).name;
    return random_.percent(50) ? random_.pick(sizes_).text : constant(I64);
  };
  Code code = random_.pick(indices).name;
  for (int64_t steps = random_.between(1, 4); steps > 0; --steps) {
    const char* pattern = random_.pick(
        {"($0 + $1)", "($0 - $1)", "($1 - $0)", "($0 * $1)", "($0 * $2 + $1)", "($0 / $2)",
         "($0 % $2)", "($0 / $2 * $2 + $0 % $2)", "($0 & $1)", "($0 ^ $1)", "($0 >> $2)",
         "($0 << $2)", "min($0, $1)", "max($0, $1)", "abs($0)", "i64(i32($0))", "i64(u8($0))"});
    code = fill(pattern, {code, term(), random_.pick({"1", "2", "3", "4", "8", "16", "31", "64"})});
    code = in_span(code, plain_value({I64}));
  }
  if (!type.is(Bool)) return fill("$0($1)", {name_of(type.kind), code});
  return fill("($0 $1 $2)", {code, random_.pick({"<", "<=", ">", ">=", "==", "!="}), term()});
}

}  // namespace kera::fuzz
