"""Writes constants, tables and polynomials as Kera source."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import gmpy2
from fitting import Polynomial, Real

LINE_WIDTH = 100


def literal(x: Real) -> str:
    """An integer as 64 bits, or a float exactly."""
    if isinstance(x, int):
        return f"0x{x:016X}"
    if float(x) != x:
        raise ValueError(f"{x} does not fit in an f64")
    if x == int(x) and abs(x) < 1000:
        return str(float(x))
    significand, exponent = float(x).hex().split("p")
    return f"{significand.rstrip('0').rstrip('.')}p{int(exponent)}"


def power_of_two(x: Real) -> str:
    """An upper bound, for a comment."""
    return f"2^{float(gmpy2.ceil(gmpy2.log2(x) * 10) / 10):g}"


def _filled(text: str, prefix: str) -> str:
    return textwrap.fill(
        text, LINE_WIDTH, initial_indent=prefix, subsequent_indent=prefix, break_on_hyphens=False
    )


@dataclass
class Source:
    """One generated file. `path` is relative to stdlib/."""

    path: str
    purpose: str
    items: list[str] = field(default_factory=list)

    def text(self) -> str:
        header = _filled(f"{self.purpose} Written by tools/maths/generate.py.", "// ")
        return "\n\n".join([header, *self.items]) + "\n"

    def add(self, comment: str, code: str) -> None:
        self.items.append(f"{_filled(comment, '/// ')}\n{code}")

    def constants(self, comment: str, kind: str, **values: Real) -> None:
        lines = (f"pub const {name}: {kind} = {literal(x)};" for name, x in values.items())
        self.add(comment, "\n".join(lines))

    def table(self, comment: str, name: str, kind: str, values: Iterable[Real]) -> None:
        words = [f"{literal(x)}," for x in values]
        body = _filled(" ".join(words), "    ")
        self.add(comment, f"pub const {name}: {kind}[{len(words)}] = [\n{body}\n];")

    def matrix(self, comment: str, name: str, rows: Sequence[Sequence[Real]]) -> None:
        """Rows of f64 that are read together."""
        lines = (_filled(f"[{', '.join(map(literal, row))}],", "    ") for row in rows)
        shape = f"f64[{len(rows)}, {len(rows[0])}]"
        self.add(comment, "\n".join([f"pub const {name}: {shape} = [", *lines, "];"]))

    def polynomial(
        self, comment: str, name: str, kind: str, polynomial: Polynomial, skip: int = 0
    ) -> None:
        """A function that applies Horner's rule to the coefficients after the first `skip`."""
        *lower, top = polynomial.coefficients[skip:]
        steps = [f"    p = fma(p, x, {literal(c)});" for c in reversed(lower[1:])]
        self.add(
            f"{comment} Error of the fit: {power_of_two(polynomial.error)}.",
            "\n".join(
                [
                    f"pub fn {name}(x: {kind}) -> {kind} {{",
                    f"    {'var' if steps else 'let'} p: {kind} = {literal(top)};",
                    *steps,
                    f"    fma(p, x, {literal(lower[0])})",
                    "}",
                ]
            ),
        )
