"""Derives every coefficient and table of the elementary functions, and writes them to stdlib/."""

import argparse
import sys
from pathlib import Path

from tools.maths import correctly_rounded, fast

STDLIB = Path(__file__).resolve().parents[2] / "stdlib"
FAMILIES = [fast, correctly_rounded]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare with the files instead")
    check = parser.parse_args().check
    status = 0
    for source in (source for family in FAMILIES for source in family.sources()):
        path, text = STDLIB / source.path, source.text()
        if path.exists() and path.read_text(encoding="utf-8") == text:
            continue
        if check:
            print(f"{path} is not what the generator writes", file=sys.stderr)
            status = 1
        else:
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
    return status


if __name__ == "__main__":
    sys.exit(main())
