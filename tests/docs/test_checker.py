"""tools/keg_fingerprint.py, which shares no code with the compiler, finds the compiler's fingerprints."""

import ast
import hashlib
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.support.project import ROOT
from tools import keg_fingerprint

from .transcript import kera

SCRIPT = Path(keg_fingerprint.__file__)
FIXTURE = ROOT / "tests" / "keg" / "version1.keg"
SOURCES = [*sorted((ROOT / "examples").rglob("*.kera")), *sorted((ROOT / "stdlib").glob("*.kera"))]


def check(path: Path) -> subprocess.CompletedProcess[str]:
    """Isolated, and without site packages."""
    return subprocess.run([sys.executable, "-ISB", SCRIPT, path], capture_output=True, encoding="utf-8", check=False)


def with_its_hash(body: bytes) -> bytes:
    return body + hashlib.sha3_256(b"kera.keg\0" + body).digest()


class Checker(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.keg = Path(folder.name, "built.keg")

    def assert_agrees(self, source: Path, keg: Path) -> None:
        status, output = kera(["verify", str(source), "--json"])
        self.assertEqual(status, 0, output)
        known = json.loads(output)
        expected = [known["fingerprint"], *(f"{digest} {name}" for name, digest in known["exports"].items())]
        done = check(keg)
        self.assertEqual((done.stdout.splitlines(), done.stderr), (expected, ""))

    def test_every_example_and_library_module(self) -> None:
        self.assertGreater(len(SOURCES), 10)
        for source in SOURCES:
            with self.subTest(source.name):
                status, output = kera(["build", str(source), "-o", str(self.keg)])
                self.assertEqual(status, 0, output)
                self.assert_agrees(source, self.keg)

    def test_the_file_that_pins_version_1(self) -> None:
        self.assert_agrees(FIXTURE, FIXTURE)

    def test_it_imports_only_the_standard_library(self) -> None:
        nodes = list(ast.walk(ast.parse(SCRIPT.read_text(encoding="utf-8"))))
        modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        modules += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
        self.assertLessEqual({name.partition(".")[0] for name in modules}, sys.stdlib_module_names)

    def test_it_believes_no_stored_hash(self) -> None:
        file = FIXTURE.read_bytes()
        edited = file[:-32].replace(b"cbrt", b"sqrt")
        for bytes_, message in [
            (file[:-1], "truncated"),
            (file[:10], "malformed"),
            (edited + file[-32:], "does not match its hash"),
            (with_its_hash(edited), "does not match its stored fingerprint"),
            (with_its_hash(file[:-32].replace(b"posn", b"NODE", 1)), "appears twice"),
        ]:
            with self.subTest(message):
                self.keg.write_bytes(bytes_)
                done = check(self.keg)
                self.assertEqual((done.returncode, done.stdout), (1, ""))
                self.assertIn(message, done.stderr)
