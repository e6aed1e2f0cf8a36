"""Writes the cases at the end of each file of tests/execution/numerics, and their data files."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tools.generated import write_or_check
from tools.numerics.combining import layout, ordering, products, sums
from tools.numerics.contract import BF16, Array
from tools.numerics.elementwise import conversions, floats, integers

FOLDER = Path(__file__).parents[2] / "tests/execution/numerics"
MARKER = "// The cases below are written by tools/numerics/generate.py, which does not use Kera.\n"


def as_npy(values: Array) -> bytes:
    saved = io.BytesIO()
    np.save(saved, values.view("V2") if values.dtype == BF16 else values)
    return saved.getvalue()


def files() -> Iterator[tuple[Path, bytes]]:
    for group in (floats, integers, conversions, sums, products, ordering, layout):
        cases = list(group())
        path = FOLDER / f"{group.__name__}.kera"
        program = path.read_text(encoding="utf-8").partition(MARKER)[0].rstrip()
        yield path, f"{program}\n\n{MARKER}{''.join(case.text for case in cases)}".encode()
        for file in {file for case in cases for file in case.files}:
            yield FOLDER / str(file), as_npy(file.values)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        sys.exit(write_or_check(__doc__, files))
