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
    # The largest weighted error over the samples, with the coefficients as rounded.
    error: Real


def _solve(rows: list[list[Real]]) -> list[Real]:
    """Gauss-Jordan elimination of an augmented matrix."""
    for column in range(len(rows)):
        _, best = max((abs(rows[i][column]), i) for i in range(column, len(rows)))
        rows[column], rows[best] = rows[best], rows[column]
        pivot = rows[column] = [item / rows[column][column] for item in rows[column]]
        for i, row in enumerate(rows):
            if i != column:
                rows[i] = [a - row[column] * b for a, b in zip(row, pivot, strict=True)]
    return [row[-1] for row in rows]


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


def _remez(samples: list[Sample], terms: int) -> list[Real]:
    """The exchange algorithm over a finite set of points."""
    points = [(len(samples) - 2) * i // terms for i in range(terms + 1)]
    while True:
        rows = [
            [*(s.x**k for k in range(terms)), (-1) ** i / s.weight, s.value]
            for i, s in enumerate(samples[point] for point in points)
        ]
        *coefficients, level = _solve(rows)
        errors = [(evaluate(coefficients, s.x) - s.value) * s.weight for s in samples]
        if max(map(abs, errors)) <= abs(level) * 1.02:
            return coefficients
        points = _exchange(points, errors, level)


def _sample(f: Function, weight: Function | None, low: Real, high: Real, n: int) -> list[Sample]:
    """At Chebyshev's nodes, which avoid the middle and the ends, where `f` may be 0/0."""
    middle, radius = (gmpy2.mpfr(high) + low) / 2, (gmpy2.mpfr(high) - low) / 2
    points = [middle - radius * gmpy2.cos(gmpy2.const_pi() * (i + 0.5) / n) for i in range(n)]
    values = [f(x) for x in points]
    return [
        Sample(x, value, abs(weight(x) if weight else 1 / value))
        for x, value in zip(points, values, strict=True)
    ]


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
    error = max(abs(evaluate(coefficients, s.x) - s.value) * s.weight for s in samples)
    return Polynomial(coefficients, error)
