"""The constants of std.fast. It is frozen, so a change here must not change what is written."""

import gmpy2
from gmpy2 import erf, erfc, exp, expm1, log, log1p, sin, sqrt

from tools.maths.fitting import Real, fit, rounded, split
from tools.maths.kera_source import Source

LN2 = gmpy2.const_log2()
PI = gmpy2.const_pi()
WIDTHS = {"f32": 24, "f64": 53}


def _split_down(x: Real, bits: int) -> list[Real]:
    """Three positive parts, so that subtracting zero times each of them keeps a -0."""
    parts: list[Real] = []
    for _ in range(3):
        rest = x - sum(parts)
        unit = gmpy2.mpfr(2) ** (gmpy2.get_exp(rest) - bits)
        parts.append(gmpy2.floor(rest / unit) * unit)
    return parts


def _add_constants(out: Source, kind: str) -> None:
    bits, suffix = WIDTHS[kind], kind.upper()
    groups = {
        "1 / ln 2.": {"LOG2_E": rounded(1 / LN2, bits)},
        "ln 2, as a sum.": dict(zip(("LN2_HI", "LN2_LO"), split(LN2, bits, bits), strict=True)),
        "1 / pi.": {"INVERSE_PI": rounded(1 / PI, bits)},
        "pi, as a sum of positive parts.": dict(zip(("PI_HI", "PI_MID", "PI_LO"), _split_down(PI, bits), strict=True)),
    }
    for comment, values in groups.items():
        out.constants(comment, kind, **{f"{name}_{suffix}": x for name, x in values.items()})


def _add_polynomials(out: Source, kind: str) -> None:
    def widths(for_f32: int, for_f64: int) -> list[int]:
        return [WIDTHS[kind]] * (for_f32 if kind == "f32" else for_f64)

    reach = LN2 * 1.001
    out.polynomial(
        "exp(x / 2) for |x| <= ln 2.",
        f"root_exp_{kind}",
        kind,
        fit(lambda r: exp(r / 2), (-reach, reach), widths(5, 10), fixed=[1, 0.5]),
    )
    out.polynomial(
        "(expm1(x) - x) / x^2 for |x| <= ln 2 / 2.",
        f"expm1_tail_{kind}",
        kind,
        fit(lambda r: expm1(r) / r, (-reach / 2, reach / 2), widths(5, 11), fixed=[1]),
        skip=1,
    )
    out.polynomial(
        "log(1 + x / 4) / x for 1 + x / 4 between sqrt(1/2) and sqrt(2).",
        f"log_quotient_{kind}",
        kind,
        fit(lambda f: log1p(f / 4) / f, (-1.172, 1.657), widths(8, 20), fixed=[0.25]),
    )
    out.polynomial(
        "sin(r) / r at x = r^2, for |r| <= 1.58.",
        f"sinc_{kind}",
        kind,
        fit(lambda z: sin(sqrt(z)) / sqrt(z), (0, 1.58**2), widths(4, 8), fixed=[1]),
    )


def _add_erf(out: Source) -> None:
    out.polynomial(
        "(1 - sqrt(erfc(x))) / x for 0 <= x <= 4, weighted by its effect on erf.",
        "erf_root_f32",
        "f32",
        fit(
            lambda a: (1 - sqrt(erfc(a))) / a,
            (0, 4),
            [24] * 12,
            weight=lambda a: 2 * a * sqrt(erfc(a) + 2**-20) / erf(a),
        ),
    )
    out.polynomial(
        "erf(a) / a - 1 at x = a^2, for 0 <= a <= 1.",
        "erf_near_f64",
        "f64",
        fit(lambda z: erf(sqrt(z)) / sqrt(z) - 1, (0, 1), [53] * 12, weight=lambda _: 1),
    )
    out.polynomial(
        "log(erfc(1 + x)) for 0 <= x <= 5, weighted by its effect on erf.",
        "erf_far_f64",
        "f64",
        fit(lambda u: log(erfc(1 + u)), (0, 5), [53] * 18, weight=lambda u: erfc(1 + u)),
    )


def sources() -> list[Source]:
    out = Source("generated/fast_constants.kera", "The constants and polynomials of std.fast.")
    for kind in WIDTHS:
        _add_constants(out, kind)
        _add_polynomials(out, kind)
    _add_erf(out)
    out.constants("pi * 2^62.", "u64", PI_WORD=int(gmpy2.rint(PI * 2**62)))
    return [out]
