"""`kera fmt` as a command, and the layout of the project's own Kera files."""

import json
import subprocess
import unittest

from tests.support.case import Case
from tests.support.project import KERA, ROOT

UNTIDY = b"fn f( ){1}// a\n"
TIDY = b"fn f() {\n    1\n} // a\n"
BROKEN = b"fn f( ){1 +}\n"

# Their syntax errors, their layout or the lines of their errors are what is tested.
AS_WRITTEN = ("tests/syntax/", "tests/check/rejected/", "tests/crosscheck/", "tests/frozen/")


class Fmt(Case):
    def fmt(self, *words: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([KERA, "fmt", *words], input=given, capture_output=True, cwd=self.folder / "src")

    def setUp(self) -> None:
        super().setUp()
        (self.folder / "src/deep").mkdir(parents=True)
        self.file = self.folder / "src/deep/a.kera"
        self.file.write_bytes(UNTIDY)

    def test_check_changes_nothing_and_names_the_line(self) -> None:
        done = self.fmt("--check")
        self.assertEqual((done.returncode, done.stdout), (1, b"deep/a.kera:1: not formatted\n"))
        self.assertEqual(json.loads(self.fmt("--check", "--json").stdout)["changed"], ["deep/a.kera"])
        self.assertEqual(self.file.read_bytes(), UNTIDY)

    def test_a_file_is_written_only_if_it_changes(self) -> None:
        self.assertEqual(self.fmt().returncode, 0)
        self.assertEqual(self.file.read_bytes(), TIDY)
        inode = self.file.stat().st_ino
        self.assertEqual((self.fmt("deep").returncode, self.fmt("--check", "deep/a.kera").returncode), (0, 0))
        self.assertEqual(self.file.stat().st_ino, inode)

    def test_a_file_keeps_its_permissions_and_its_links(self) -> None:
        self.file.chmod(0o666)
        link = self.folder / "src/link.kera"
        link.symlink_to(self.file)
        self.assertEqual(self.fmt("link.kera").returncode, 0)
        self.assertEqual((self.file.read_bytes(), self.file.stat().st_mode & 0o777), (TIDY, 0o666))
        self.assertTrue(link.is_symlink())

    def test_a_file_with_errors_is_left_and_the_others_are_done(self) -> None:
        broken = self.folder / "src/broken.kera"
        broken.write_bytes(BROKEN)
        done = self.fmt()
        self.assertEqual((done.returncode, broken.read_bytes(), self.file.read_bytes()), (1, BROKEN, TIDY))
        self.assertIn(b"broken.kera:1:12", done.stderr)

    def test_standard_input(self) -> None:
        mark = "\ufeff".encode()
        for words, given, expected in [
            (["-"], UNTIDY, (0, TIDY)),
            (["-"], mark + UNTIDY.replace(b"\n", b"\r\n"), (0, mark + TIDY.replace(b"\n", b"\r\n"))),
            (["-"], BROKEN, (1, b"")),
            (["--check", "-"], TIDY, (0, b"")),
            (["--check", "-"], UNTIDY, (1, b"<stdin>:1: not formatted\n")),
            (["-", "deep"], TIDY, (2, b"")),
            (["missing.kera"], b"", (2, b"")),
        ]:
            done = self.fmt(*words, given=given)
            self.assertEqual((done.returncode, done.stdout), expected, words)

    def test_the_project_is_formatted(self) -> None:
        folders = [path for path in ROOT.iterdir() if not path.name.startswith((".", "build", "node_modules"))]
        names = (str(path.relative_to(ROOT)) for folder in folders for path in folder.rglob("*.kera"))
        files = [name for name in names if not name.startswith(AS_WRITTEN)]
        self.assertGreater(len(files), 100)
        done = subprocess.run([KERA, "fmt", "--check", *files], capture_output=True, text=True, cwd=ROOT)
        self.assertEqual(done.returncode, 0, f"run `kera fmt` on these:\n{done.stdout}{done.stderr}")


if __name__ == "__main__":
    unittest.main()
