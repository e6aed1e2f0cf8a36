"""Fits the model of area and delay to Yosys and nextpnr, or checks it on other designs.

python3 -m tools.fpga.fit fit      rewrites backends/verilog/netlist/fitted.def
python3 -m tools.fpga.fit check    after building with that; fails if an estimate is 25% out
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .command import ROOT, kera

HERE = Path(__file__).parent
WEIGHTS = ROOT / "backends/verilog/netlist/fitted.def"
FAMILIES = ("ice40", "xilinx7")
TOLERANCE = 0.25
# With fewer, as when DSPs do all the work, one LUT of control is a large share.
FEWEST_LUTS = 10

# What each term should cost, going by the families' cells. A term that few designs have stays near this.
EXPECTED = {
    "kIce40Lags": [0.8, 1.1, 1.5, 0.15, 1.2, 1.7, 0.5, 0.1, 2.0],
    "kIce40Bulks": [1.0, 0.2, 0.33, 1.0, 1.0, 1.0, 1.0, 1.2, 0.7, 2.6, 1.0, 0.8],
    "kXilinx7Bulks": [1.0, 0.2, 0.2, 1.0, 0.1, 1.0, 1.0, 0.7, 0.4, 1.0, 0.5, 0.03],
}
# How much a weight that strays by its own size, or by 1, counts beside a design's being 100% out.
STIFFNESS = 0.2


def reports(paths: list[Path], family: str) -> Iterator[Any]:
    for path in paths:
        for entry in re.findall(r"^pub fn (\w+)", path.read_text(encoding="utf-8"), re.MULTILINE):
            words = ("--entry", entry, "--target", "verilog", "--fpga", family, "--synthesize")
            yield kera("explain", path, *words)["circuit"]


def errors(report: Any) -> dict[str, float]:
    """Prints a row too."""
    row = f"{report['fpga']:<9}{report['module']:<15}"
    found = {}
    for figure in ("luts", "clock_mhz"):
        guess, real = report["estimated"][figure], report["synthesised"][figure]
        if real:
            found[figure] = guess / real - 1
            row += f"  {figure} {guess:6.0f} for {real:6.0f} {found[figure]:+5.0%}"
    print(row, flush=True)
    return found


def fitted(name: str, terms: list[list[float]], totals: list[float]) -> NDArray[np.float64]:
    """Least squares on relative errors, with no weight below zero."""
    expected = np.array(EXPECTED[name])
    pull = STIFFNESS / np.clip(expected, 0.3 if "Bulks" in name else 0, 1)
    rows = np.vstack([np.array(terms) / np.array(totals)[:, None], np.diag(pull)])
    wanted = np.concatenate([np.ones(len(totals)), pull * expected])
    weights = np.zeros(len(expected))
    free = np.ones(len(expected), bool)
    while True:
        weights[free] = np.linalg.lstsq(rows[:, free], wanted, rcond=None)[0]
        if weights.min() >= 0:
            return weights
        free[weights.argmin()] = False
        weights[~free] = 0


def write_weights(designs: dict[str, list[Any]]) -> None:
    lines = ["// The weights of Lag and Bulk, in their order. `python3 -m tools.fpga.fit fit` writes this file."]

    def add(kind: str, family: str, member: str, totals: list[float]) -> None:
        name = f"k{family.capitalize()}{kind}"
        terms = [list(report["estimated"][member].values()) for report in designs[family]]
        numbers = ", ".join(f"{weight:.3f}" for weight in fitted(name, terms, totals))
        lines.append(f"constexpr {kind} {name}{{{numbers}}};")

    add("Lags", "ice40", "delay_terms", [1000 / report["synthesised"]["clock_mhz"] for report in designs["ice40"]])
    for family in FAMILIES:
        designs[family] = [report for report in designs[family] if report["synthesised"]["luts"] >= FEWEST_LUTS]
        add("Bulks", family, "area_terms", [report["synthesised"]["luts"] for report in designs[family]])
    WEIGHTS.write_text("\n".join(lines) + "\n", encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=("fit", "check"))
    fits = parser.parse_args().action == "fit"
    examples = [ROOT / "examples/fpga" / name for name in ("pid.kera", "fir.kera")]
    paths = [HERE / "fitted.kera", *examples] if fits else [HERE / "held_out.kera"]
    designs: dict[str, list[Any]] = {family: [] for family in FAMILIES}
    worst = 0.0
    for family in FAMILIES:
        for report in reports(paths, family):
            designs[family].append(report)
            worst = max(worst, *map(abs, errors(report).values()))
    print(f"the worst is {worst:.0%} out")
    if fits:
        write_weights(designs)
    return int(not fits and worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
