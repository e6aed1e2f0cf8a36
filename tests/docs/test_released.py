"""A released function of the standard library keeps its graph for ever.

tests/stdlib/released.txt holds the fingerprint of each. A better algorithm takes a new name, and
so a new line. `python3 -m tests.docs.test_released` prints the lines of the library as it is.
"""

import unittest

from tests.support.project import ROOT
from tools.library_reference import read_library

from .transcript import kera

RECORD = ROOT / "tests" / "stdlib" / "released.txt"


def current_lines() -> list[str]:
    lines = []
    for module in read_library(ROOT / "stdlib"):
        path = module.name.removeprefix("std.").replace(".", "/")
        if path.partition("/")[0] == "unstable":
            continue
        for item in (item for item in module.items if item.declaration.startswith("fn ")):
            _, fingerprint = kera(["fingerprint", f"stdlib/{path}.kera", "--entry", item.name])
            lines.append(f"{fingerprint} {module.name}.{item.name}")
    return lines


class Released(unittest.TestCase):
    def test_no_function_has_changed_or_gone_and_each_is_recorded(self) -> None:
        self.assertEqual(set(current_lines()), set(RECORD.read_text(encoding="utf-8").splitlines()))


if __name__ == "__main__":
    print("\n".join(current_lines()))
