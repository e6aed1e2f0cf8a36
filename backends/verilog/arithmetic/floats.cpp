#include "verilog/arithmetic/floats.h"

#include <algorithm>

#include "graph/float_format.h"
#include "verilog/arithmetic/integers.h"

namespace kera::verilog {

Floats::Floats(Logic& logic, ScalarKind kind)
    : logic_(logic),
      width_(bit_width(kind)),
      fraction_(fraction_bits(kind)),
      exponent_(width_ - 1 - fraction_),
      precision_(fraction_ + 1),
      bias_((1 << (exponent_ - 1)) - 1) {}

Signal Floats::nan() const { return constant(width_, low_ones(exponent_ + 1) << (fraction_ - 1)); }

Bit Floats::is_nan(const Signal& a) {
  const Bit is_special = logic_.all(exponent_field(a));
  return logic_.both(is_special, logic_.any(slice(a, 0, fraction_)));
}

Floats::Number Floats::unpack(const Signal& a) {
  logic_.label("unpack");
  const Signal fraction = slice(a, 0, fraction_);
  Signal field = exponent_field(a);
  const Bit is_normal = logic_.any(field);
  const Bit is_special = logic_.all(field);
  field[0] = logic_.either(field[0], logic_.invert(is_normal));
  return {a.back(),
          resized(field, kExponentWidth),
          joined({fraction, {is_normal}}),
          is_nan(a),
          is_special,
          logic_.invert(logic_.either(is_normal, logic_.any(fraction)))};
}

Floats::Number Floats::normalised(Number x, Underflow underflow) {
  logic_.label("zeros");
  Signal count = leading_zeros(logic_, x.significand);
  if (underflow == Underflow::Never) {
    const Signal room = logic_.add(x.exponent, -1);
    const Bit fits = logic_.less(resized(count, kExponentWidth), x.exponent);
    count = logic_.select(fits, count, resized(room, width_of(count)));
  }
  logic_.label("normalise");
  x.significand = shift_left(logic_, x.significand, count);
  x.exponent = logic_.subtract(x.exponent, resized(count, kExponentWidth));
  return x;
}

Signal Floats::rounded(Number x, Underflow underflow) {
  // What is kept, the bit that is worth half a unit, and whether any bit below that is set.
  logic_.label("sticky");
  const int dropped = width_of(x.significand) - precision_ - 1;
  Signal bits = joined({{logic_.any(slice(x.significand, 0, std::max(dropped, 0)))},
                        slice(x.significand, dropped, precision_ + 1)});
  const Bit is_huge =
      logic_.both(bits.back(), logic_.less(exponent(2 * int64_t{bias_}), x.exponent, true));
  if (underflow == Underflow::Possible) {
    logic_.label("subnormal");
    const Signal lack = logic_.subtract(exponent(1), x.exponent);
    bits = shift_right_sticky(logic_, bits, logic_.keep_if(logic_.invert(lack.back()), lack));
  }
  logic_.label("round");
  const Bit goes_up = logic_.both(bits[1], logic_.either(bits[0], bits[2]));
  const Signal field = logic_.keep_if(bits.back(), resized(x.exponent, exponent_));
  // A carry out of the fraction raises the exponent, up to that of an infinity.
  const Signal finite =
      logic_.add(joined({slice(bits, 2, fraction_), field}), Signal(width_ - 1), goes_up);
  logic_.label("pack");
  const Bit is_special = logic_.any({x.is_nan, x.is_infinite, is_huge});
  const Signal special = joined({Signal(fraction_ - 1), {x.is_nan}, Signal(exponent_, kOne)});
  const Bit sign = logic_.unless(x.sign, x.is_nan);
  return joined({logic_.select(is_special, special, finite), {sign}});
}

Signal Floats::add(const Signal& a, const Signal& b) {
  logic_.label("order");
  const Bit swaps = logic_.less(magnitude(a), magnitude(b));
  const Bit subtracts = logic_.differ(a.back(), b.back());
  const Signal larger = logic_.select(swaps, b, a);
  const Signal smaller = logic_.select(swaps, a, b);
  Number x = unpack(larger);
  const Number y = unpack(smaller);
  x.is_nan = logic_.either(x.is_nan, logic_.both(y.is_infinite, subtracts));

  // Three bits below the last are enough: a long shift is followed by a short normalisation.
  logic_.label("align");
  const Signal distance = resized(logic_.subtract(x.exponent, y.exponent), exponent_);
  const Signal aligned =
      shift_right_sticky(logic_, slice(y.significand, -3, precision_ + 3), distance);
  logic_.label("sum");
  x.significand =
      logic_.add(slice(x.significand, -3, precision_ + 4),
                 logic_.invert_if(subtracts, resized(aligned, precision_ + 4)), subtracts);
  x.exponent = logic_.add(x.exponent, 1);
  x.sign = logic_.unless(x.sign, logic_.unless(subtracts, logic_.any(x.significand)));
  x.sign = logic_.select(x.is_infinite, larger.back(), x.sign);
  return rounded(normalised(x, Underflow::Never), Underflow::Never);
}

Floats::Number Floats::product(const Signal& a, const Signal& b) {
  const Number x = unpack(a);
  const Number y = unpack(b);
  logic_.label("product");
  const Bit is_infinite = logic_.either(x.is_infinite, y.is_infinite);
  const Bit is_zero = logic_.either(x.is_zero, y.is_zero);
  return {logic_.differ(x.sign, y.sign),
          logic_.add(logic_.add(x.exponent, y.exponent), 1 - bias_),
          verilog::multiply(logic_, resized(x.significand, precision_ + 1),
                            resized(y.significand, precision_ + 1), 2 * precision_),
          logic_.any({x.is_nan, y.is_nan, logic_.both(is_infinite, is_zero)}),
          is_infinite,
          is_zero};
}

Signal Floats::multiply(const Signal& a, const Signal& b) {
  return rounded(normalised(product(a, b)));
}

/// From the bottom, the window has a sticky bit, two more, the product, a gap of two, the addend
/// before it is shifted, and a carry. An addend that belongs higher stays there, since the product
/// is then below a quarter of its last place either way.
Signal Floats::multiply_add(const Signal& a, const Signal& b, const Signal& c) {
  const Number p = product(a, b);
  const Number z = unpack(c);
  const int window = 3 * precision_ + 6;
  logic_.label("align");
  const Signal wanted = logic_.add(logic_.subtract(p.exponent, z.exponent), precision_ + 2);
  const Signal distance =
      logic_.keep_if(logic_.none({wanted.back(), p.is_zero}), resized(wanted, exponent_ + 2));
  const Signal addend =
      shift_right_sticky(logic_, slice(z.significand, -2 * precision_ - 5, window - 1), distance);

  logic_.label("sum");
  const Bit subtracts = logic_.differ(p.sign, z.sign);
  const Signal sum = logic_.add(slice(p.significand, -3, window),
                                logic_.invert_if(subtracts, resized(addend, window)), subtracts);
  const Bit is_negative = logic_.both(subtracts, sum.back());
  const Bit cancels = logic_.unless(subtracts, logic_.any(sum));
  const Bit sign = logic_.unless(logic_.differ(p.sign, is_negative), cancels);
  const Bit clashes = logic_.both(logic_.both(p.is_infinite, z.is_infinite), subtracts);
  return rounded(
      normalised({logic_.select(p.is_infinite, p.sign, logic_.select(z.is_infinite, z.sign, sign)),
                  logic_.add(z.exponent, resized(distance, kExponentWidth), kOne),
                  logic_.negate_if(is_negative, sum), logic_.any({p.is_nan, z.is_nan, clashes}),
                  logic_.either(p.is_infinite, z.is_infinite)}));
}

Signal Floats::divide(const Signal& a, const Signal& b) {
  const Number x = normalised(unpack(a));
  const Number y = normalised(unpack(b));
  logic_.label("divide");
  const auto [quotient, remainder] =
      divide_unsigned(logic_, slice(x.significand, 1, fraction_),
                      slice(x.significand, -precision_ - 1, precision_ + 2),
                      joined({slice(y.significand, 0, fraction_), {kOne}}));
  // The quotient is between a half and two.
  logic_.label("quotient");
  const Bit is_whole = quotient.back();
  const Signal top = logic_.select(is_whole, quotient, slice(quotient, -1, precision_ + 2));
  const Signal scale =
      logic_.add(logic_.subtract(x.exponent, y.exponent), exponent(bias_ - 1), is_whole);
  const Signal bits = joined({{logic_.any(remainder)}, top});
  return rounded({logic_.differ(x.sign, y.sign), scale,
                  logic_.keep_if(logic_.invert(y.is_infinite), bits),
                  logic_.any({x.is_nan, y.is_nan, logic_.both(x.is_zero, y.is_zero),
                              logic_.both(x.is_infinite, y.is_infinite)}),
                  logic_.either(x.is_infinite, y.is_zero)});
}

/// Of the significands, this is x 2^d modulo y. A long division would take a step for each unit of
/// d, so 2^d is raised by squaring instead, from as many of d's top bits as are quicker to divide.
Signal Floats::remainder(const Signal& a, const Signal& b) {
  const Number x = normalised(unpack(a));
  const Number y = normalised(unpack(b));
  logic_.label("remainder");
  const Signal modulus = joined({slice(y.significand, 0, fraction_), {kOne}});
  // All but the lowest `steps` bits of `number` make less than the modulus.
  const auto reduced = [&](const Signal& number, int steps) {
    const Signal high = slice(number, steps, width_of(number) - steps);
    return resized(divide_unsigned(logic_, high, slice(number, 0, steps), modulus).remainder,
                   precision_);
  };
  const auto times = [&](const Signal& p, const Signal& q) {
    return verilog::multiply(logic_, resized(p, precision_ + 1), resized(q, precision_ + 1),
                             2 * precision_);
  };
  const Signal distance = logic_.subtract(x.exponent, y.exponent);
  const int farthest = 2 * bias_ + precision_ - 2;
  int squarings = 0;
  while (farthest >> squarings >= 3 * precision_) ++squarings;
  const int width = (farthest >> squarings) + 1;
  Signal power = reduced(
      shift_left(logic_, constant(width, 1), slice(distance, squarings, exponent_ + 1 - squarings)),
      width - fraction_);
  for (int k = squarings; k-- > 0;) {
    const Signal square = resized(times(power, power), 2 * precision_ + 1);
    power = reduced(logic_.select(distance[k], slice(square, -1, width_of(square)), square),
                    precision_ + 1);
  }
  const Signal rest = reduced(times(x.significand, power), precision_);
  const Signal exact = rounded(normalised({x.sign, y.exponent, rest, kZero, kZero}));
  logic_.label("pack");
  const Bit is_undefined = logic_.any({x.is_infinite, y.is_nan, y.is_zero});
  const Bit is_unchanged = logic_.either(distance.back(), y.is_infinite);
  return logic_.select(is_undefined, nan(), logic_.select(is_unchanged, a, exact));
}

Signal Floats::square_root(const Signal& a) {
  Number x = normalised(unpack(a));
  logic_.label("root");
  const Signal twice = logic_.add(x.exponent, bias_);
  const int width = 2 * precision_ + 2;
  const auto [root, remainder] = verilog::square_root(
      logic_, logic_.select(twice[0], slice(x.significand, -precision_ - 2, width),
                            slice(x.significand, -precision_ - 1, width)));
  x.exponent = resized(slice(twice, 1, exponent_), kExponentWidth);
  x.significand = joined({{logic_.any(remainder)}, root});
  x.is_nan = logic_.either(x.is_nan, logic_.unless(x.sign, x.is_zero));
  return rounded(x, Underflow::Never);
}

}  // namespace kera::verilog
