"""Wide integer and fixed-point results, from Python's unbounded integers and its decimal module."""

import decimal
import math
from fractions import Fraction
from typing import Any

import numpy as np

from .constants import Constants

ROUNDINGS = ("HALF_EVEN", "HALF_UP", "HALF_DOWN", "DOWN", "UP", "FLOOR", "CEILING")


def divide(dividend: int, divisor: int, rounding: str) -> int:
    with decimal.localcontext(prec=100):
        return int((decimal.Decimal(dividend) / divisor).to_integral_value(f"ROUND_{rounding}"))


def nearest_root(n: int) -> int:
    return (math.isqrt(4 * n) + 1) // 2


def define_type(out: Constants, name: str, dtype: type[np.integer[Any]], frac: int) -> None:
    """Each row of the table is a, b, and then their results; a zero divisor has no row."""
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    one = 1 << frac
    values = [low, -one * 3 // 2, -3, 0, 1, one // 2, high // 7, high]
    values = sorted({value for value in values if low <= value <= high})

    def row(a: int, b: int) -> list[int]:
        exact = [a + b, a - b, a * b, round(Fraction(a * b, one)), round(Fraction(a * one, b))]
        results = [*exact, nearest_root(max(a, 0) * one)]
        overflows = sum((not low <= result <= high) << bit for bit, result in enumerate(exact[:3]))
        return [a, b, *(min(max(result, low), high) for result in results), overflows]

    out.add(name, np.array([row(a, b) for a in values for b in values if b], dtype))


def define(out: Constants) -> None:
    define_type(out, "Q15", np.int16, 15)
    define_type(out, "Q16_16", np.int32, 16)
    define_type(out, "Q32_32", np.int64, 32)
    define_type(out, "WHOLE", np.int8, 0)
    define_type(out, "UQ4_4", np.uint8, 4)
    define_type(out, "UQ1_63", np.uint64, 63)

    big = 2**63 - 1
    cases = [(n, 1, 10) for n in (25, 35, 26, 24, 20, -25, -35, -26, -24)]
    cases += [(25, -1, -10), (big, big - 1, big), (-big - 1, 10**18 + 1, 3 * 10**18), (big, 2**61, -(2**62))]
    out.add("MUL_DIV", [[a, b, c, *(divide(a * b, c, rule) for rule in ROUNDINGS)] for a, b, c in cases])
