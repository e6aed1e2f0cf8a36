"""Writes the cases at the end of each file of tests/execution/numerics, and their data files.

Run it from the project's root, with NumPy installed: python3 -m tools.numerics.generate
"""

from pathlib import Path

import numpy as np

from tools.numerics.combining import layout, ordering, products, sums
from tools.numerics.contract import BF16
from tools.numerics.elementwise import conversions, floats, integers

FOLDER = Path(__file__).parents[2] / "tests/execution/numerics"
MARKER = "// The cases below are written by tools/numerics/generate.py, which does not use Kera.\n"


def main() -> None:
    for group in (floats, integers, conversions, sums, products, ordering, layout):
        cases = list(group())
        path = FOLDER / f"{group.__name__}.kera"
        program = path.read_text().partition(MARKER)[0].rstrip()
        path.write_text(f"{program}\n\n{MARKER}" + "".join(case.text for case in cases))
        for file in {file for case in cases for file in case.files}:
            values = file.values
            np.save(FOLDER / str(file), values.view("V2") if values.dtype == BF16 else values)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
