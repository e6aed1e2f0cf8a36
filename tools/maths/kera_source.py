"""Writes constants, tables and polynomials as Kera source."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import gmpy2

from tools.maths.fitting import Function, Polynomial, Real, rounded, split

LINE_WIDTH = 100


def literal(x: Real) -> str:
    """An integer as 64 bits, or a float exactly."""
    if isinstance(x, int):
        return f"0x{x:016X}"
    if float(x) != x:
        raise ValueError(f"{x} does not fit in an f64")
    if x == int(x) and abs(x) < 1000:
        return str(float(int(x)))
    significand, exponent = float(x).hex().split("p")
    return f"{significand.rstrip('0').rstrip('.')}p{int(exponent)}"


def power_of_two(x: Real) -> str:
    """An upper bound, for a comment."""
    return f"2^{float(gmpy2.ceil(gmpy2.log2(x) * 10) / 10):g}"


def _filled(text: str, prefix: str) -> str:
    return textwrap.fill(text, LINE_WIDTH, initial_indent=prefix, subsequent_indent=prefix, break_on_hyphens=False)


def _nearest_f64(x: Real) -> Real:
    return rounded(x, 53)


def _pair(x: Real) -> str:
    return f"pair.of({', '.join(map(literal, split(x, 53, 53)))})"


def _horner(coefficients: Sequence[Real], kind: str, x: str) -> list[str]:
    *lower, top = coefficients
    steps = (f"p = fma(p, {x}, {literal(c)});" for c in reversed(lower))
    return [f"var p: {kind} = {literal(top)};", *steps]


@dataclass
class Source:
    """One generated file. `path` is relative to stdlib/."""

    path: str
    purpose: str
    items: list[str] = field(default_factory=list)
    uses_pairs: bool = False

    def text(self) -> str:
        header = _filled(f"{self.purpose} Written by `python3 -m tools.maths.generate`.", "// ")
        imports = ["import pair;"] if self.uses_pairs else []
        return "\n\n".join([header, *imports, *self.items]) + "\n"

    def add(self, comment: str, code: str) -> None:
        self.items.append(f"{_filled(comment, '/// ')}\n{code}")

    def constants(self, comment: str, kind: str, **values: Real) -> None:
        lines = (f"pub const {name}: {kind} = {literal(x)};" for name, x in values.items())
        self.add(comment, "\n".join(lines))

    def table(self, comment: str, name: str, kind: str, values: Iterable[Real]) -> None:
        words = [f"{literal(x)}," for x in values]
        body = _filled(" ".join(words), "    ")
        self.add(comment, f"pub const {name}: {kind}[{len(words)}] = [\n{body}\n];")

    def pair(self, comment: str, name: str, x: Real) -> None:
        self.uses_pairs = True
        self.add(comment, f"pub const {name}: pair.Pair = {_pair(x)};")

    def pair_table(self, comment: str, name: str, values: Sequence[Real], high: Function = _nearest_f64) -> None:
        self.table(comment, f"{name}_HI", "f64", map(high, values))
        rests = (_nearest_f64(x - high(x)) for x in values)
        self.table(f"What {name}_HI leaves.", f"{name}_LO", "f64", rests)

    def polynomial(self, comment: str, name: str, kind: str, polynomial: Polynomial, skip: int = 0) -> None:
        """A function that applies Horner's rule to the coefficients after the first `skip`."""
        self._function(
            f"{comment} The fit errs by {power_of_two(polynomial.fit_error())}.",
            f"{name}(x: {kind}) -> {kind}",
            [*_horner(polynomial.coefficients[skip:], kind, "x"), "p"],
        )

    def bounded(self, comment: str, name: str, polynomial: Polynomial) -> None:
        """As `polynomial` in f64, or in pairs if it has any, with a bound on the whole error."""
        fitted, rounding = polynomial.fit_error(), polynomial.rounding_error()
        comment += (
            f" The relative error is below {power_of_two(fitted + rounding)}:"
            f" {power_of_two(fitted)} from the fit and {power_of_two(rounding)} from rounding."
        )
        coefficients, pairs = polynomial.coefficients, polynomial.pairs
        if pairs == 0:
            self._function(comment, f"{name}(x: f64) -> f64", [*_horner(coefficients, "f64", "x"), "p"])
            return
        self.uses_pairs = True
        body = [*_horner(coefficients[pairs:], "f64", "x.hi"), "var q = pair.single(p);"]
        for power in reversed(range(pairs)):
            step = "step" if polynomial.is_dominated(power) else "general_step"
            body.append(f"q = pair.{step}(x, q, {_pair(coefficients[power])});")
        self._function(comment, f"{name}(x: pair.Pair) -> pair.Pair", [*body, "q"])

    def _function(self, comment: str, signature: str, body: list[str]) -> None:
        lines = [f"pub fn {signature} {{", *(f"    {line}" for line in body), "}"]
        self.add(comment, "\n".join(lines))
