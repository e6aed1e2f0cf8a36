"""The constants of the correctly rounded builtins. Each polynomial's comment bounds its error."""

import gmpy2
from gmpy2 import atan, atanh, erf, erfc, exp, expm1, log, log1p, mpfr, sin, sqrt

from tools.maths.fitting import PAIR, Polynomial, Real, fit, rounded
from tools.maths.kera_source import Source

LN2 = gmpy2.const_log2()
PI = gmpy2.const_pi()


def _source(name: str, purpose: str) -> Source:
    return Source(f"builtin/{name}_constants.kera", purpose)


def _widths(terms: int, pairs: int = 0) -> list[int]:
    return [PAIR] * pairs + [53] * (terms - pairs)


def _exp() -> Source:
    out = _source("exp", "The constants of the exponential.")
    out.constants("1 / ln 2.", "f64", LOG2_E=rounded(1 / LN2, 53))
    out.pair("ln 2.", "LN2", LN2)
    out.pair_table("2^(i / 16).", "ROOTS", [gmpy2.exp2(i / 16) for i in range(16)])

    def quotient(reach: Real, widths: list[int]) -> Polynomial:
        return fit(lambda r: expm1(r) / r, (-reach * 1.001, reach * 1.001), widths)

    rough, close = quotient(LN2 / 2, _widths(9)), quotient(LN2 / 32, _widths(9, 3))
    out.bounded("expm1(x) / x for |x| <= ln 2 / 2.", "rough_expm1_quotient", rough)
    out.bounded("expm1(x) / x for |x| <= ln 2 / 32.", "expm1_quotient", close)
    return out


def _log() -> Source:
    out = _source("log", "The constants of the logarithm.")

    def coarse(x: Real) -> Real:
        return gmpy2.rint(x * 2**42) / 2**42

    out.constants("ln 2.", "f64", LN2=rounded(LN2, 53))
    out.constants(
        "ln 2, with a high part that is a multiple of 2^-42.",
        "f64",
        LN2_HI=coarse(LN2),
        LN2_LO=rounded(LN2 - coarse(LN2), 53),
    )
    out.pair("1 / ln 2.", "LOG2_E", 1 / LN2)
    centres = [i / 32 for i in range(24, 32)] + [i / 16 for i in range(16, 24)]
    inverses = [mpfr(1 / centre) for centre in centres]
    out.table("The inverse of the middle of each run of significands.", "INVERSES", "f64", inverses)
    logs = [-log(inverse) for inverse in inverses]
    out.pair_table("-log(INVERSES[i]), with high parts as in LN2_HI.", "LOGS", logs, coarse)
    out.bounded(
        "2 atanh(s) / s at x = s^2, for |s| <= 0.172.",
        "rough_atanh_quotient",
        fit(lambda z: 2 * atanh(sqrt(z)) / sqrt(z), (0, 0.172**2), _widths(7)),
    )
    out.bounded(
        "log1p(x) / x for -1/34 <= x <= 1/32.",
        "log1p_quotient",
        fit(lambda r: log1p(r) / r, (-0.0295, 0.0313), _widths(13, 5)),
    )
    return out


def _trig() -> Source:
    out = _source("trig", "The constants of the sine.")
    out.constants("1 / pi.", "f64", INVERSE_PI=rounded(1 / PI, 53))
    high = rounded(PI, 53)
    middle = rounded(PI - high, 53)
    low = rounded(PI - high - middle, 53)
    out.constants("pi, as a sum.", "f64", PI_HI=high, PI_MID=middle, PI_LO=low)
    for name, widths in (("rough_sinc", _widths(7)), ("sinc", _widths(12, 6))):
        polynomial = fit(lambda z: sin(sqrt(z)) / sqrt(z), (0, 1.572**2), widths)
        out.bounded("sin(r) / r at x = r^2, for |r| <= 1.572.", name, polynomial)
    return out


def _angle() -> Source:
    out = _source("angle", "The constants of the arctangent.")
    out.pair("pi.", "PI", PI)
    angles = [atan(i * (1 / 15)) for i in range(16)]
    out.pair_table("atan(i * (1 / 15)), with that slope rounded as in f64.", "ANGLES", angles)
    for name, reach, widths in (
        ("rough_atan_quotient", 0.4143, _widths(9)),
        ("atan_quotient", 0.0334, _widths(7, 2)),
    ):
        polynomial = fit(lambda z: atan(sqrt(z)) / sqrt(z), (0, reach**2), widths)
        out.bounded(f"atan(t) / t at x = t^2, for |t| <= {reach}.", name, polynomial)
    return out


def _add_erfc_factor(out: Source, prefix: str, low: float, high: float, widths: list[int]) -> None:
    first, last = 1 / mpfr(high + 4), 1 / mpfr(low + 4)
    centre = rounded((first + last) / 2, 8)

    def factor(x: Real) -> Real:
        a = 1 / (x + centre) - 4
        return erfc(a) * exp(a * a) * (a + 4)

    name = f"{prefix.upper()}CENTRE"
    out.constants("Near the middle of the range of 1 / (a + 4).", "f64", **{name: centre})
    out.bounded(
        f"(a + 4) e^(a^2) erfc(a) at x = 1 / (a + 4) - {name}, for {low} <= a <= {high}.",
        f"{prefix}erfc_factor",
        fit(factor, (first - centre, last - centre), widths),
    )


def _erf() -> Source:
    out = _source("erf", "The constants of the error function.")
    out.bounded(
        "erf(a) / a at x = a^2 - 8, for |a| <= 4.",
        "rough_erf_quotient",
        fit(lambda z: erf(sqrt(z + 8)) / sqrt(z + 8), (-8, 8), _widths(24)),
    )
    out.bounded(
        "erf(a) / a at x = a^2, for |a| <= 1.",
        "erf_quotient",
        fit(lambda z: erf(sqrt(z)) / sqrt(z), (0, 1), _widths(16, 9)),
    )
    _add_erfc_factor(out, "rough_", 0, 10.25, _widths(16))
    _add_erfc_factor(out, "", 1, 28, _widths(26, 13))
    return out


def _words(x: Real, fraction: int) -> list[int]:
    """In base 2^64, from the last of `fraction` digits after the point up to the integer part."""
    value = int(gmpy2.floor(x * 2 ** (64 * fraction)))
    return [value >> (64 * i) & (2**64 - 1) for i in range(fraction + 1)]


def _multiword() -> list[Source]:
    wide = _source("wide", "Constants with 384 bits after the point, lowest word first.")
    turns = _source("turns", "The bits of 1 / pi. std.fast uses them, so they are frozen.")
    with gmpy2.context(precision=1600):
        pi, ln2 = gmpy2.const_pi(), gmpy2.const_log2()
        wide.table("ln 2.", "LN2", "u64", _words(ln2, 6))
        wide.table("1 / ln 2.", "LOG2_E", "u64", _words(1 / ln2, 6))
        wide.table("pi.", "PI", "u64", _words(pi, 6))
        wide.table("2 / sqrt(pi).", "TWO_OVER_ROOT_PI", "u64", _words(2 / sqrt(pi), 6))
        digits = reversed(_words(1 / pi, 22))
        turns.table("In base 2^64, from the integer part down.", "INVERSE_PI", "u64", digits)
    return [wide, turns]


def sources() -> list[Source]:
    return [_exp(), _log(), _trig(), _angle(), _erf(), *_multiword()]
