"""Streams directed and random operands through each floating-point unit in Verilator, and compares
every bit with the interpreter's.

python3 -m tools.fpga.units [--count 10000000] [--type f32] [--entry division] [-- --clock 100]
"""

import argparse
import itertools
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .command import kera

UNITS = Path(__file__).with_name("units.kera")
TYPES = {"f32": np.float32, "f64": np.float64}


class Operands:
    def __init__(self, name: str, count: int, seed: int) -> None:
        self.type: Any = TYPES[name]
        self.count = count
        self.random = np.random.default_rng(seed)
        self.fraction = int(np.finfo(self.type).nmant)
        self.width = 8 * np.dtype(self.type).itemsize
        self.top = (1 << (self.width - 1 - self.fraction)) - 1

    def between(self, low: int, high: int) -> NDArray[np.int64]:
        return self.random.integers(low, high, self.count, endpoint=True)

    def one_of(self, *choices: NDArray[Any]) -> NDArray[Any]:
        return np.choose(self.between(0, len(choices) - 1), choices)

    def patterns(self, width: int) -> NDArray[np.uint64]:
        """Any bits, and the runs of ones and zeros that make ties and long carries."""
        noise = self.random.integers(0, 2**64, self.count, np.uint64)
        low, high = (np.uint64(1) << self.between(0, width - 1).astype(np.uint64) for _ in range(2))
        run = high - low
        mixed = self.one_of(noise, noise, run, ~run, low | high, noise & -low, noise | (low - np.uint64(1)))
        return mixed & np.uint64(2**width - 1)

    def floats(self, exponents: NDArray[np.int64]) -> NDArray[Any]:
        fields = (np.clip(exponents, 0, self.top) | self.between(0, 1) * (self.top + 1)).astype(np.uint64)
        bits = fields << np.uint64(self.fraction) | self.patterns(self.fraction)
        return bits.astype(f"u{self.width // 8}").view(self.type)

    def nudged(self, x: NDArray[Any]) -> NDArray[Any]:
        integer = f"i{self.width // 8}"
        return (x.view(integer) + self.between(-2, 2).astype(integer)).view(self.type)

    def edges(self) -> NDArray[Any]:
        info = np.finfo(self.type)
        sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 1.5, 2.5, 3, 2.0**31, 2.0**63, info.max, np.inf, np.nan]
        return np.array([*sizes, *(-size for size in sizes)], self.type)

    def make(self) -> list[NDArray[Any]]:
        bias, reach = self.top // 2, self.fraction + 4

        def anywhere() -> NDArray[np.int64]:
            return self.between(0, self.top)

        def near() -> NDArray[np.int64]:
            return self.between(-reach, reach)

        # Near each end of this type and of the narrower ones, and where whole numbers end.
        first = self.one_of(
            anywhere(), near(), self.top + near() - reach, bias + self.between(-26, 66), bias + self.between(-152, 129)
        )
        # Sums that cancel, and products and quotients that underflow or overflow.
        second = self.one_of(anywhere(), first + near(), first, bias - first + near(), first + bias + near())
        second = self.one_of(second, second, second, self.top + bias - first + near())
        a, b = self.floats(first), self.floats(second)
        b = self.one_of(b, b, b, b, b, b, self.nudged(a), self.nudged(-a))
        loose, close = self.floats(anywhere()), self.floats(first + second - bias + 2 * near())
        c = self.one_of(abs(loose), close, self.nudged(-(a * b)), self.nudged(b * b))
        directed = np.array(list(itertools.product(self.edges(), repeat=3)), self.type)[: self.count]
        a[: len(directed)], b[: len(directed)], c[: len(directed)] = directed.T
        n = self.patterns(64).view(np.int64) >> self.one_of(self.between(0, 0), self.between(0, 63))
        return [a, b, c, n]


def first_difference(call: list[str | Path], options: list[str], folder: Path, results: int) -> str | None:
    outputs = {}
    for target, extra in (("interp", []), ("verilog", options)):
        outputs[target] = [folder / f"{target}{k}.npy" for k in range(results)]
        kera(*call, "--target", target, *extra, *(f"--out={path}" for path in outputs[target]))
    for number, paths in enumerate(zip(outputs["interp"], outputs["verilog"], strict=True)):
        right, got = (np.load(path) for path in paths)
        wrong = np.flatnonzero(right.view(f"u{right.itemsize}") != got.view(f"u{got.itemsize}"))
        if wrong.size:
            at = wrong[0]
            operands = ", ".join(repr(np.load(folder / f"{name}.npy")[at].item()) for name in "abcn")
            return f"result {number} is wrong {wrong.size} times; for {operands} it is {got[at]!r}, not {right[at]!r}"
    return None


def main() -> int:
    signatures = dict(re.findall(r"^pub fn (\w+).*-> (.*) \{", UNITS.read_text(encoding="utf-8"), re.MULTILINE))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--type", choices=TYPES, action="append")
    parser.add_argument("--entry", choices=signatures, action="append")
    parser.add_argument("options", nargs="*", help="for `kera run --target verilog`")
    chosen = parser.parse_args()
    failed = False
    for name in chosen.type or TYPES:
        with tempfile.TemporaryDirectory() as temporary, np.errstate(all="ignore"):
            folder = Path(temporary)
            inputs = [folder / f"{operand}.npy" for operand in "abcn"]
            for path, values in zip(inputs, Operands(name, chosen.count, chosen.seed).make(), strict=True):
                np.save(path, values)
            for entry in chosen.entry or signatures:
                call: list[str | Path] = ["run", UNITS, "--entry", entry, "--stream", *inputs]
                fault = first_difference(call, chosen.options, folder, signatures[entry].count(",") + 1)
                print(f"{name} {entry}: {fault or f'{chosen.count} samples agree'}", flush=True)
                failed |= fault is not None
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
