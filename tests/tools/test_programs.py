"""The Kera programs of bench/ and tools/, which no other test runs, keep up with the language."""

from bench.growing import PROGRAMS
from tests.support.case import Case
from tests.support.project import ROOT


class Programs(Case):
    def test_the_files_are_accepted(self) -> None:
        self.assertEqual(self.document("check", str(ROOT / "bench"), str(ROOT / "tools")), {"diagnostics": []})

    def test_those_that_grow_give_the_interpreters_bits(self) -> None:
        for program in PROGRAMS:
            with self.subTest(program.name):
                self.write("long.kera", program.write(50))
                call = ("run", "long.kera", "[1, 2, 3]", "0.5", "--digest")
                self.assertEqual(self.kera(*call).stdout, self.kera(*call, "--target", "interp").stdout)
