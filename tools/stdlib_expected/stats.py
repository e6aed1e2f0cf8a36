"""Statistics from NumPy, and from exact fractions where rounding is the point."""

import statistics
from fractions import Fraction
from typing import Literal

import numpy as np
import scipy.special

from .constants import Constants

Method = Literal["linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf"]
METHODS: tuple[Method, ...] = ("linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf")


def define(out: Constants) -> None:
    x = out.sample("X", 11)
    out.add("MEAN", x.mean())
    out.add("WEIGHTED_MEAN", np.average(x, weights=np.abs(x)))
    out.add("VARIANCES", [x.var(), x.var(ddof=1)])
    out.add("STD", x.std(ddof=1))
    out.add("STANDARD_ERROR", x.std(ddof=1) / np.sqrt(len(x)))
    for name, values in (("OFFSET", [10000000.1, 10000000.2, 10000000.3]), ("ULPS", [2.0**52, 2.0**52, 2.0**52 + 1])):
        out.add(name, values)
        out.add(f"{name}_VARIANCE", float(statistics.variance(map(Fraction, values))))

    table = out.sample("TABLE", 7, 3)
    out.add("COVARIANCE", np.cov(table, rowvar=False))
    out.add("CORRELATION", np.corrcoef(table, rowvar=False))

    q = [0.0, 0.05, 0.15, 0.33, 0.5, 0.77, 0.99, 1.0]
    out.add("Q", q)
    for method in METHODS:
        out.add(method.upper(), np.quantile(x, q, method=method))

    # Tenths lie on or one float beside the edges, where a bin found by division goes wrong.
    tenths = np.arange(-2, 13) / 10
    counts, edges = np.histogram(tenths, 10, (0.0, 1.0))
    out.add("TENTHS", tenths)
    out.add("TENTHS_COUNTS", counts)
    out.add("TENTHS_EDGES", edges)
    out.add("UNEVEN_COUNTS", np.histogram(x, [-1.5, -1.0, 0.25, 0.25, 1.75])[0])

    z = np.array([-30.0, -5.0, -1.0, 0.0, 0.5, 3.0])
    out.add("Z", z)
    out.add("NORMAL_CDF", scipy.special.ndtr(z))
