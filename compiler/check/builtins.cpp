#include "check/builtins.h"

#include <algorithm>
#include <cstdint>

#include "base/error.h"

namespace kera::check {
namespace {

constexpr Builtin each(std::string_view name, Op op, KindSet kinds, size_t arguments = 1) {
  return {name, Form::Elementwise, op, kinds, arguments};
}

constexpr Builtin transfer(std::string_view name, Space space) {
  return {name, Form::Transfer, Op::ToSpace, kElements, 1, 1, space};
}

constexpr Builtin kBuiltins[] = {
    each("abs", Op::Abs, kNumbers),
    each("select", Op::Select, kElements, 3),
    each("sqrt", Op::Sqrt, kFloats),
    each("fma", Op::Fma, kFloats, 3),
    each("floor", Op::Floor, kFloats),
    each("ceil", Op::Ceil, kFloats),
    each("trunc", Op::Trunc, kFloats),
    each("round", Op::Round, kFloats),
    each("copysign", Op::Copysign, kFloats, 2),
    each("is_nan", Op::IsNan, kFloats),
    each("to_bits", Op::ToBits, kAllFloats),
    each("from_bits", Op::FromBits, kind_set(ScalarKind::U32, ScalarKind::U64)),
    each("clz", Op::Clz, kIntegers),
    each("ctz", Op::Ctz, kIntegers),
    each("popcount", Op::Popcount, kIntegers),
    each("rotl", Op::Rotl, kIntegers, 2),
    each("rotr", Op::Rotr, kIntegers, 2),
    each("mul_hi", Op::MulHi, kIntegers, 2),
    each("exp", Op::Exp, kFloats),
    each("exp2", Op::Exp2, kFloats),
    each("expm1", Op::Expm1, kFloats),
    each("log", Op::Log, kFloats),
    each("log2", Op::Log2, kFloats),
    each("log1p", Op::Log1p, kFloats),
    each("sin", Op::Sin, kFloats),
    each("cos", Op::Cos, kFloats),
    each("tan", Op::Tan, kFloats),
    each("asin", Op::Asin, kFloats),
    each("acos", Op::Acos, kFloats),
    each("atan", Op::Atan, kFloats),
    each("tanh", Op::Tanh, kFloats),
    each("erf", Op::Erf, kFloats),
    each("erfc", Op::Erfc, kFloats),
    each("atan2", Op::Atan2, kFloats, 2),
    each("pow", Op::Pow, kFloats, 2),
    {"max", Form::Extremum, Op::Max, kNumbers, 1, 2},
    {"min", Form::Extremum, Op::Min, kNumbers, 1, 2},
    {"sum", Form::Reduction, Op::Sum, kNumbers},
    {"sum_exact", Form::Reduction, Op::SumExact, kFloats},
    {"argmax", Form::Reduction, Op::Argmax, kNumbers},
    {"argmin", Form::Reduction, Op::Argmin, kNumbers},
    {"any", Form::Reduction, Op::Any, kBools},
    {"all", Form::Reduction, Op::All, kBools},
    {"cumsum", Form::Scan, Op::Cumsum, kNumbers},
    {"sort", Form::Scan, Op::Sort, kNumbers},
    {"argsort", Form::Scan, Op::Argsort, kNumbers},
    {"dot", Form::Dot, Op::Dot, kNumbers, 2},
    {"reduce", Form::Reduce, Op::Fold, kElements, 3},
    {"transpose", Form::Transpose, Op::Transpose, kElements, 1, 2},
    {"reshape", Form::Reshape, Op::Reshape, kElements, 2},
    {"broadcast", Form::Broadcast, Op::Broadcast, kElements, 2},
    {"concat", Form::Concat, Op::Concat, kElements, 2},
    {"reverse", Form::Reverse, Op::Reverse},
    {"full", Form::Full, Op::Full, kElements, 2},
    {"scatter", Form::Scatter, Op::Scatter, kElements, 3},
    {"scatter_add", Form::Scatter, Op::ScatterAdd, kNumbers, 3},
    {"copy", Form::Copy},
    transfer("to_device", Space::Device),
    transfer("to_host", Space::Host),
    transfer("to_pinned", Space::Pinned),
    transfer("to_unified", Space::Unified),
    {"assert", Form::Assert, Op::Assert, kBools, 1, 2},
    {"print", Form::Print, Op::Print, kElements, 1, SIZE_MAX},
};

}  // namespace

std::span<const Builtin> all_builtins() { return kBuiltins; }

const Builtin* find_builtin(std::string_view name) {
  const Builtin* found = std::ranges::find(kBuiltins, name, &Builtin::name);
  return found == std::end(kBuiltins) ? nullptr : found;
}

std::string_view foreign_name_advice(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kAdvice[] = {
      {" len shape size ", "a tensor's extents are named in its type: `fn f<N>(x: f32[N])`"},
      {" zeros ones ", "write `full([N], 0.0)`"},
      {" arange range linspace ", "write a comprehension: `[i for i in 0..N]`"},
      {" where ", "write `select(c, a, b)`"},
      {" maximum minimum fmax fmin ", "`min(a, b)` and `max(a, b)` work element by element"},
      {" clip clamp ", "write `min(max(x, low), high)`"},
      {" matmul ", "write `a @ b`"},
      {" concatenate ", "write `concat(a, b, axis: 0)`"},
      {" clone ", "write `copy(x)`"},
      {" ln ", "the natural logarithm is `log`"},
      // Each of these is spelt like a builtin that computes something else.
      {" log10 ", "write `log(x) / log(10.0)`"},
      {" sinh cosh asinh acosh atanh ",
       "`tanh` is the only hyperbolic builtin; use `exp` or `log`"},
      {" rsqrt ", "write `1.0 / sqrt(x)`"},
      {" sign ", "write `f32(x > 0.0) - f32(x < 0.0)`, or use `copysign`"},
      {" assert_eq assert_ne ", "write `assert(a == b)`, or for tensors `assert(all(a == b))`"},
      {" PI pi ", "declare it: `const PI: f64 = 3.141592653589793;`"},
      {" println ", "`print` ends its line"},
      {" int long usize isize ",
       "the integers are `i8` to `i64` and `u8` to `u64`; sizes are `i64`"},
      {" float double float32 float64 ", "the floats are `f32` and `f64`"},
  };
  for (const auto& [names, advice] : kAdvice) {
    if (names.find(" " + std::string(name) + " ") != std::string_view::npos) return advice;
  }
  return {};
}

Builtin operator_builtin(ast::Operator op) {
  using enum ast::Operator;
  constexpr KindSet kBitwise = kIntegers | kBools;
  switch (op) {
    case Negate: return each("-", Op::Neg, kNumbers);
    case Not: return each("!", Op::Not, kBitwise);
    case Add: return each("+", Op::Add, kNumbers, 2);
    case Subtract: return each("-", Op::Sub, kNumbers, 2);
    case Multiply: return each("*", Op::Mul, kNumbers, 2);
    case Divide: return each("/", Op::Div, kNumbers, 2);
    case Remainder: return each("%", Op::Rem, kNumbers, 2);
    case MatMul: return {"@", Form::Dot, Op::MatMul, kNumbers, 2};
    case BitAnd: return each("&", Op::And, kBitwise, 2);
    case BitOr: return each("|", Op::Or, kBitwise, 2);
    case BitXor: return each("^", Op::Xor, kBitwise, 2);
    case ShiftLeft: return each("<<", Op::Shl, kIntegers, 2);
    case ShiftRight: return each(">>", Op::Shr, kIntegers, 2);
    case Equal: return each("==", Op::Eq, kNumbers | kBools, 2);
    case NotEqual: return each("!=", Op::Ne, kNumbers | kBools, 2);
    case Less: return each("<", Op::Lt, kNumbers, 2);
    case LessEqual: return each("<=", Op::Le, kNumbers, 2);
    case Greater: return each(">", Op::Gt, kNumbers, 2);
    case GreaterEqual: return each(">=", Op::Ge, kNumbers, 2);
    case And: return each("&&", Op::And, kBools, 2);
    case Or: return each("||", Op::Or, kBools, 2);
    case None: break;
  }
  internal_error("a plain assignment has no operator");
}

Builtin overload(const Builtin& builtin, size_t arguments) {
  if (builtin.form != Form::Extremum) return builtin;
  if (arguments == 2) return each(builtin.name, builtin.op, builtin.kinds, 2);
  return {builtin.name, Form::Reduction, builtin.op == Op::Max ? Op::ReduceMax : Op::ReduceMin,
          builtin.kinds};
}

}  // namespace kera::check
