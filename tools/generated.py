"""The command line of a generator: it rewrites its files, or with --check compares them."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path


def write_or_check(description: str | None, generate: Callable[[], Iterable[tuple[Path, bytes]]]) -> int:
    """Gives the exit status."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a file is out of date")
    check = parser.parse_args().check

    stale = {path: contents for path, contents in generate() if not path.exists() or path.read_bytes() != contents}
    for path, contents in stale.items():
        if check:
            print(f"error: {path} is not what the generator writes", file=sys.stderr)
        else:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(contents)
    return int(check and bool(stale))
