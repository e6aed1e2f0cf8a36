"""Derives every coefficient and table of the elementary functions, and writes them to stdlib/."""

import sys
from collections.abc import Iterator
from pathlib import Path

from tools.generated import write_or_check
from tools.maths import correctly_rounded, fast

STDLIB = Path(__file__).resolve().parents[2] / "stdlib"


def files() -> Iterator[tuple[Path, bytes]]:
    for source in (*fast.sources(), *correctly_rounded.sources()):
        yield STDLIB / source.path, source.text().encode()


if __name__ == "__main__":
    sys.exit(write_or_check(__doc__, files))
