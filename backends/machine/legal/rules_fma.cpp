// A fused multiply-add with one rounding, on a target that has no such instruction.
#include <algorithm>

#include "machine/legal/rules.h"

namespace kera::machine::low {
namespace {

using enum ScalarKind;

/// An exact value as its nearest float and the remainder.
struct Pair {
  Term high, low;
};

Pair exact_sum(Term a, Term b) {
  const Term sum = a + b;
  const Term from_b = sum - a;
  const Term error_a = a - (sum - from_b);
  return {sum, error_a + (b - from_b)};
}

/// Veltkamp's split into two halves whose products are exact.
Pair halves(Term x) {
  const Term scaled = x * x.with_real(0x1p27 + 1);
  const Term high = scaled - (scaled - x);
  return {high, x - high};
}

Pair exact_product(Term a, Term b) {
  const Pair x = halves(a);
  const Pair y = halves(b);
  const Term product = a * b;
  Term error = x.high * y.high - product;
  error = error + x.high * y.low;
  error = error + x.low * y.high;
  return {product, error + x.low * y.low};
}

/// The neighbour of a + b whose last bit is set, unless the sum is exact or not finite.
Term sum_to_odd(Term a, Term b) {
  const Pair sum = exact_sum(a, b);
  const Term bits = sum.high.as(U64);
  const Term inexact =
      select(gt(magnitude(sum.low), a.with_real(0)), bits.with_bits(1), bits.with_bits(0));
  const Term overshot = ((bits ^ sum.low.as(U64)) >> 63) & inexact;
  return ((bits - overshot) | inexact).as(F64);
}

Term unless_rare(Term is_rare, Term usual, const std::function<Term()>& rare) {
  return usual.builder
      ->branch(
          any_lane(is_rare), true, {usual.type()}, [&](const Terms&) { return Terms{rare()}; },
          [&](const Terms&) { return Terms{usual}; })
      .front();
}

/// Whether narrowing an f64 might round a second time the wrong way: it is halfway between two
/// normal f32, or among the subnormal ones. Each is a range of one of its words, so one signed
/// comparison of words tests both.
Term may_round_twice(Term sum) {
  constexpr Bits kBias = 0x80000000;
  const auto words = [](Bits high, Bits low) { return high << 32 | (low & 0xFFFFFFFF); };
  const Type type = Type::vector(I32, 2 * sum.type().lanes);
  const Term bits = sum.as(U64);
  const Term fields = (bits & words(0x7FFFFFFF, 0x1FFFFFFF)).as(type);
  const Term from_start = fields + bits.with_bits(words(kBias - 1, kBias - 0x10000000)).as(type);
  return lt(from_start, bits.with_bits(words(kBias + 0x380FFFFF, kBias + 1)).as(type));
}

Term fma_f32(Term a, Term b, Term c) {
  const Term wide_a = a.to(F64);
  const Term product = wide_a * b.to(F64);
  const Term sum = product + c.to(F64);
  return unless_rare(may_round_twice(sum), sum.to(F32),
                     [&] { return sum_to_odd(product, c.to(F64)).to(F32); });
}

Term call_soft_fma(Term a, Term b, Term c) {
  Context& context = a.builder->context();
  context.needs_soft_fma = true;
  Terms lanes;
  for (int i = 0; i < a.type().lanes; ++i) {
    const Terms arguments{a.lane(i).as(I64), b.lane(i).as(I64), c.lane(i).as(I64)};
    lanes.push_back(a.builder->call(context.soft_fma, arguments).as(F64));
  }
  return from_lanes(lanes);
}

/// Boldo and Melquiond's algorithm, which is right unless something overflows or the product's
/// remainder underflows.
Term fma_f64(Term a, Term b, Term c, const std::function<Term()>& otherwise) {
  const Term zero = a.with_real(0);
  const Pair product = exact_product(a, b);
  const Pair sum = exact_sum(c, product.high);
  const Term rest = sum_to_odd(sum.low, product.low);
  // Subtracting +0 keeps the sign of a zero, which adding would not.
  const Term result = sum.high - (zero - rest);
  const Term is_tiny = lt(magnitude(product.high), a.with_real(0x1p-900));
  const Term underflows = is_tiny & ne(a, zero) & ne(b, zero);
  return unless_rare(underflows | ne(result - result, zero), result, otherwise);
}

// ---- The software fma, in scalar integers ----

constexpr Bits kSign = Bits{1} << 63;
constexpr Bits kInfinity = 0x7FF0000000000000;
constexpr Bits kFraction = (Bits{1} << 52) - 1;

/// A 128-bit integer is a Pair of u64.
Pair choose(Term condition, Pair a, Pair b) {
  return {select(condition, a.high, b.high), select(condition, a.low, b.low)};
}

Pair add(Pair a, Pair b) {
  const Term low = a.low + b.low;
  return {a.high + b.high + lt(low, a.low).to(U64), low};
}

Pair negate(Pair a) { return {-a.high - ne(a.low, 0).to(U64), -a.low}; }

/// Shifts right by any count, and sets the last bit if a set bit falls off.
Pair shift_sticky(Pair x, Term count) {
  count = minimum(count.as(U64), 127);
  const Term zero = count.with_bits(0);
  x = choose(ge(count, 64), {zero, x.high | ne(x.low, 0).to(U64)}, x);
  const Term by = count & 63;
  const auto falls_off = [&](Term word) { return (word << 1) << (by ^ 63); };
  return {x.high >> by, falls_off(x.high) | (x.low >> by) | ne(falls_off(x.low), 0).to(U64)};
}

/// significand * 2^(exponent - 1075), with the leading one at bit 52.
struct Unpacked {
  Term significand, exponent;
};

Unpacked unpack(Term bits) {
  const Term field = (bits & ~kSign) >> 52;
  const Term raw = (bits & kFraction) | (minimum(field, 1) << 52);
  const Term shift = apply(Op::Clz, raw) - 11;
  return {raw << shift, (maximum(field, 1) - shift).as(I64)};
}

/// Rounds size * 2^(exponent - 1023 - 126), where size is positive and below 2^127.
Term round_and_pack(Pair size, Term exponent) {
  const Term zero = size.low.with_bits(0);
  const Term is_short = eq(size.high, 0);
  size = choose(is_short, {size.low >> 1, size.low << 63}, size);
  exponent = select(is_short, exponent - 63, exponent);
  const Term shift = (apply(Op::Clz, size.high) - 1) & 63;
  exponent = exponent - shift.as(I64);
  const Term top =
      (size.high << shift) | ((size.low >> 1) >> (shift ^ 63)) | ne(size.low << shift, 0).to(U64);
  const Term kept = shift_sticky({zero, top}, maximum(exponent.with_bits(1) - exponent, 0)).low;
  const Term significand = (kept + 0x1FF + ((kept >> 10) & 1)) >> 10;
  const Term field = minimum(maximum(exponent, 1), 0x7FF).as(U64) - 1;
  return minimum((field << 52) + significand, kInfinity);
}

/// For finite operands and a product that is not zero.
Term finite_fma(Term a, Term b, Term c) {
  const Term zero = a.with_bits(0);
  const Unpacked x = unpack(a);
  const Unpacked y = unpack(b);
  const Unpacked z = unpack(c);
  const Term left = x.significand << 10;
  const Term right = y.significand << 10;
  const Term product_exponent = x.exponent + y.exponent - 1021;
  const Term addend_exponent = select(eq(c & ~kSign, 0), product_exponent, z.exponent + 1);
  const Term exponent = maximum(product_exponent, addend_exponent);
  const Pair product =
      shift_sticky({apply(Op::MulHi, left, right), left * right}, exponent - product_exponent);
  const Pair addend = shift_sticky({z.significand << 9, zero}, exponent - addend_exponent);

  const Pair sum = add(product, choose(ge(a ^ b ^ c, kSign), negate(addend), addend));
  const Term size = round_and_pack(choose(ge(sum.high, kSign), negate(sum), sum), exponent);
  return select(eq(sum.high | sum.low, 0), zero, size | ((a ^ b ^ sum.high) & kSign));
}

Term integer_fma(Term a, Term b, Term c) {
  const auto is_zero_or_special = [](Term x) { return ge((x & ~kSign) - 1, kInfinity - 1); };
  const Term product_is_exact = is_zero_or_special(a) | is_zero_or_special(b);
  const Term unfused = (a.as(F64) * b.as(F64) + c.as(F64)).as(U64);
  const Term fused = select(ge(c & ~kSign, kInfinity), c, finite_fma(a, b, c));
  return select(product_is_exact, unfused, fused);
}

/// A scalar one takes about 500 bytes in line, and each correctly rounded function has dozens.
/// So once a function has this many nodes, it calls the routine instead.
constexpr uint32_t kLargeFunction = 1 << 14;

}  // namespace

Term expand_fma(Term a, Term b, Term c) {
  if (a.kind() == F32) return fma_f32(a, b, c);
  const auto call = [&] { return call_soft_fma(a, b, c); };
  const bool is_large = std::max({a.ref.index, b.ref.index, c.ref.index}) > kLargeFunction;
  return is_large && a.type().lanes == 1 ? call() : fma_f64(a, b, c, call);
}

Function build_soft_fma(Context& context) {
  Builder builder(context, 256);
  const Terms params = builder.function_params({kU64, kU64, kU64});
  const Term a = params[0];
  const Term b = params[1];
  const Term c = params[2];
  // Like every expansion of a float operation, that one works on vectors.
  const auto in_lane = [](Term bits) { return bits.as(F64).as_lane(); };
  const auto in_integers = [&] { return in_lane(integer_fma(a, b, c)); };
  builder.leave(fma_f64(in_lane(a), in_lane(b), in_lane(c), in_integers).lane(0).as(U64));
  return builder.finish();
}

}  // namespace kera::machine::low
