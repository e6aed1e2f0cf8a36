"""Finds polynomials with floating-point coefficients whose weighted error is nearly minimal."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gmpy2

# An mpfr at the working precision, or a Python number that converts to one exactly.
Real = Any
Function = Callable[[Real], Real]

gmpy2.get_context().precision = 320
SAMPLES_PER_COEFFICIENT = 24
# The width of a coefficient that is held, and applied, as the sum of two f64.
PAIR = 106


def rounded(x: Real, bits: int) -> Real:
    """The nearest number with a significand of `bits` bits."""
    return gmpy2.mpfr(gmpy2.mpfr(x, bits), 0)


def split(x: Real, *widths: int) -> list[Real]:
    """Numbers of the given widths, each the nearest to what the earlier ones leave of `x`."""
    parts: list[Real] = []
    for bits in widths:
        parts.append(rounded(x - sum(parts), bits))
    return parts


def evaluate(coefficients: Sequence[Real], x: Real) -> Real:
    """The polynomial whose coefficients are given from the constant term up."""
    total = gmpy2.mpfr(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


@dataclass(frozen=True)
class Sample:
    x: Real
    value: Real
    weight: Real


@dataclass(frozen=True)
class Polynomial:
    coefficients: list[Real]
    # How many of the lowest coefficients are pairs.
    pairs: int
    samples: list[Sample]

    def fit_error(self) -> Real:
        """The largest weighted error in exact arithmetic, with the coefficients as rounded."""
        return max(abs(evaluate(self.coefficients, s.x) - s.value) * s.weight for s in self.samples)

    def rounding_error(self) -> Real:
        """Bounds what Horner's rule in f64 and pairs adds to the weighted error.

        A plain step rounds its result, and sees only the high part of an argument that may be off
        by two roundings.
        """

        def at(x: Real) -> Real:
            partial, error = self.coefficients[-1], 0
            for power in reversed(range(len(self.coefficients) - 1)):
                product = partial * x
                partial = product + self.coefficients[power]
                unit = 2.0**-100 if power < self.pairs else 2.0**-53
                error = error * abs(x) + unit * (abs(partial) + 2 * abs(product))
            return error

        return max(at(s.x) * s.weight for s in self.samples)

    def is_dominated(self, power: int) -> bool:
        """Whether the step that adds this coefficient always ends within a factor of two of it."""
        rest = self.coefficients[power:]
        return all(0.51 < evaluate(rest, s.x) / rest[0] < 1.99 for s in self.samples)


def _divided_differences(xs: list[Real], ys: list[Real]) -> list[Real]:
    """The coefficients of the interpolating polynomial in Newton's form."""
    table = list(ys)
    for order in range(1, len(xs)):
        for i in range(len(xs) - 1, order - 1, -1):
            table[i] = (table[i] - table[i - 1]) / (xs[i] - xs[i - order])
    return table


def _level(points: list[Sample]) -> tuple[list[Real], Real]:
    """The polynomial whose weighted errors at the points are -level, level, -level, ..."""
    xs = [s.x for s in points]
    values = _divided_differences(xs, [s.value for s in points])
    ripple = _divided_differences(xs, [(-1) ** i / s.weight for i, s in enumerate(points)])
    level = values[-1] / ripple[-1]
    coefficients: list[Real] = []
    for i in reversed(range(len(xs) - 1)):
        raised = [values[i] - level * ripple[i], *coefficients]
        coefficients = [a - xs[i] * b for a, b in zip(raised, [*coefficients, 0], strict=True)]
    return coefficients, level


def _exchange(points: list[int], errors: list[Real], level: Real) -> list[int]:
    """Swaps in the point of largest error, so that the signs of the errors still alternate."""
    _, worst = max((abs(error), i) for i, error in enumerate(errors))
    after = bisect.bisect(points, worst)
    nearest = max(after - 1, 0)
    if (errors[worst] > 0) == ((-1) ** nearest * level < 0):
        return [*points[:nearest], worst, *points[nearest + 1 :]]
    if after == 0:
        return [worst, *points[:-1]]
    if after == len(points):
        return [*points[1:], worst]
    return [*points[:after], worst, *points[after + 1 :]]


def _climb(i: int, errors: list[Real]) -> int:
    """The peak of the error that is uphill from `i`."""
    for step in (-1, 1):
        while 0 <= i + step < len(errors) and errors[i + step] / errors[i] > 1:
            i += step
    return i


def _remez(samples: list[Sample], terms: int) -> list[Real]:
    """The exchange algorithm over a finite set of points."""
    points = [(len(samples) - 2) * i // terms for i in range(terms + 1)]
    while True:
        coefficients, level = _level([samples[point] for point in points])
        errors = [(evaluate(coefficients, s.x) - s.value) * s.weight for s in samples]
        if max(map(abs, errors)) <= abs(level) * 1.02:
            return coefficients
        points = [_climb(i, errors) for i in _exchange(points, errors, level)]


def _sample(f: Function, weight: Function | None, low: Real, high: Real, n: int) -> list[Sample]:
    """At Chebyshev's nodes, which avoid the middle and the ends, where `f` may be 0/0."""
    middle, radius = (gmpy2.mpfr(high) + low) / 2, (gmpy2.mpfr(high) - low) / 2
    points = [middle - radius * gmpy2.cos(gmpy2.const_pi() * (i + 0.5) / n) for i in range(n)]
    values = [f(x) for x in points]
    return [Sample(x, value, abs(weight(x) if weight else 1 / value)) for x, value in zip(points, values, strict=True)]


def fit(
    f: Function,
    interval: tuple[Real, Real],
    widths: Sequence[int],
    *,
    fixed: Sequence[Real] = (),
    weight: Function | None = None,
) -> Polynomial:
    """Approximates `f`, by default in relative error.

    The polynomial starts with the `fixed` coefficients, and has one more for each of `widths`, of
    that many bits. They are rounded from the lowest up, and the rest are refitted each time so
    that they make up for the rounding.
    """
    count = SAMPLES_PER_COEFFICIENT * (len(fixed) + len(widths))
    samples = _sample(f, weight, *interval, count)
    coefficients = [gmpy2.mpfr(c) for c in fixed]
    for done, bits in enumerate(widths):
        power = len(coefficients)
        rest = [
            Sample(
                s.x,
                (s.value - evaluate(coefficients, s.x)) / s.x**power,
                s.weight * abs(s.x) ** power,
            )
            for s in samples
        ]
        coefficients.append(rounded(_remez(rest, len(widths) - done)[0], bits))
    return Polynomial(coefficients, widths.count(PAIR), samples)
