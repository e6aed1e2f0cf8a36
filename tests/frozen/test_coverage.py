"""The corpus covers all that this build has. If not, add an entry, as tools/freeze.py says."""

import json
import re
import unittest

from tools.interface import ROOT
from tools.keg_fingerprint import Graph, Section, split

from .entries import ENTRIES, RUNS


class Contents(Graph):
    """Notes the opcodes of a .keg."""

    def __init__(self, sections: dict[str, Section]) -> None:
        self.opcodes: set[int] = set()
        super().__init__(sections)
        self.region(self.region_count - 1)

    def read_node(self, s: Section) -> bytes:
        start = s.at
        _schema, opcode = s.value(), s.value()
        self.opcodes.add(opcode)
        s.at = start
        return super().read_node(s)


KEGS = [split((entry.folder / "main.keg").read_bytes()) for entry in ENTRIES]
GRAPHS = [Contents(sections) for sections in KEGS]


class Coverage(unittest.TestCase):
    def test_every_export_is_run(self) -> None:
        for entry in ENTRIES:
            self.assertEqual({run.words[0] for run in entry.runs}, set(entry.exports))

    def test_every_opcode(self) -> None:
        tables = "".join(path.read_text("utf-8") for path in (ROOT / "compiler/graph").glob("*.def"))
        names = {int(number): name for name, number in re.findall(r"^KERA_\w*OP\((\w+), (\d+)", tables, re.MULTILINE)}
        stored = {opcode for graph in GRAPHS for opcode in graph.opcodes}
        self.assertEqual({name for number, name in names.items() if number not in stored}, set())
        self.assertEqual(stored, set(names))

    def test_every_function_of_the_library(self) -> None:
        """Another test holds released.txt to the library. A function's fingerprint is the hash of its region."""
        stored = {region.hex() for graph in GRAPHS for region in graph.regions}
        sources = "".join((entry.folder / "main.kera").read_text("utf-8") for entry in ENTRIES)
        called = set(re.findall(r"(\w+\.\w+)(?:\(|::<)", sources))
        released = [line.split() for line in (ROOT / "tests/stdlib/released.txt").read_text("utf-8").splitlines()]
        missing = [
            name
            for fingerprint, name in released
            if fingerprint not in stored or ".".join(name.split(".")[-2:]) not in called
        ]
        self.assertEqual(missing, [])

    def test_every_kind_of_section_receipt_and_event(self) -> None:
        self.assertLessEqual({"posn", "pass", "optg"}, {tag for sections in KEGS for tag in sections})
        self.assertEqual({"signature" in run.receipt for run in RUNS}, {False, True})
        self.assertEqual({run.trapped for run in RUNS}, {False, True})
        self.assertEqual({"samples" in run.receipt for run in RUNS}, {False, True})
        logs = [json.loads((run.folder / f"{run.name}.log").read_bytes().splitlines()[0]) for run in RUNS]
        self.assertEqual({log["count"] > log["capacity"] for log in logs}, {False, True})
        recorded = {"load", "save", "exists", "now", "entropy"}
        self.assertEqual({action for run in RUNS for action in run.actions}, recorded | {"ffi"})
        saved = b"".join(run.checkpoint.read_bytes() for run in RUNS if run.checkpoint.exists())
        for action in recorded | {"print"}:
            self.assertIn(len(action).to_bytes(8, "little") + action.encode(), saved)
