"""The base of the tests that run `kera` as a user does."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

from tests.support.project import KERA

PROGRAM = """\
pub fn main() uses console { print("hello {}", 6 * 7); }
pub fn same(x: f64) -> f64 { x }
pub fn total<N>(x: i64[N]) -> i64 { sum(x) }
pub fn echo(text: str) uses console { print("<{}>", text); }
pub fn ramp<T: Num, N>() -> T[N] { [T(i) for i in 0..N] }
pub fn pair(n: i64) -> (i64[2], i64[n]) { ([1, 2], [i for i in 0..n]) }
pub fn bump<N>(x: &mut i64[N]) -> i64 { x += 1; N }
fn divide(d: i64) -> i64 { 12 / d }
pub fn loud(d: i64) -> i64 uses console { print("before"); divide(d) }
pub fn timed() uses clock, console {}
"""


class Case(unittest.TestCase):
    """Each test has a folder of its own, which holds PROGRAM as p.kera, and a cache and an environment of its own."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name, "work")
        self.cache = Path(folder.name, "cache")
        variables = mock.patch.dict(os.environ, KERA_CACHE_DIR=str(self.cache), KERA_CACHE_SIZE="")
        variables.start()
        self.addCleanup(variables.stop)
        self.write("p.kera", PROGRAM)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(text.encode())

    def files(self) -> list[str]:
        return sorted(path.name for path in self.folder.iterdir())

    def kera(self, *words: str, status: int = 0, **options: Any) -> subprocess.CompletedProcess[str]:
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run([KERA, *words], cwd=self.folder, stderr=subprocess.PIPE, encoding="utf-8", **options)
        # A report from the sandbox's worker gives a status that the test may expect.
        self.assertNotRegex(done.stderr, "Sanitizer: |exited with status 99")
        self.assertEqual(done.returncode, status, f"kera {' '.join(words)}\n{done.stdout}{done.stderr}")
        return done

    def call(self, entry: str, *words: str, status: int = 0, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.kera("run", "p.kera", "--target", "interp", "--entry", entry, *words, status=status, **options)

    def document(self, *words: str, status: int = 0) -> Any:
        return json.loads(self.kera(*words, "--json", status=status).stdout)
