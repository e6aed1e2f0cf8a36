"""The compile cache on disk, as runs of `kera` share it."""

import json
import os
import subprocess
import unittest
from pathlib import Path
from typing import Any

from tests.support.case import Case
from tests.support.project import KERA

TOTAL = ("run", "p.kera", "--entry", "total", "[1, 2]")
LONG_AGO = 1_000_000_000


class CacheCase(Case):
    def setUp(self) -> None:
        super().setUp()
        if "reading std from" in self.kera("--version").stdout:
            self.skipTest("this build uses no folder")

    def entries(self) -> list[Path]:
        return sorted(self.cache.glob("*.code"))

    def use_of_cache(self, *words: str, status: int = 0) -> tuple[str, str]:
        """Whether the run made a `hit`, a `store` or `nothing`, and all that it wrote."""
        for entry in self.entries():
            os.utime(entry, (LONG_AGO, LONG_AGO))
        before = {entry: entry.stat().st_ino for entry in self.entries()}
        done = self.kera(*words, status=status)
        touched = [entry for entry in self.entries() if entry.stat().st_mtime != LONG_AGO]
        stored = any(before.get(entry) != entry.stat().st_ino for entry in touched)
        return "store" if stored else "hit" if touched else "nothing", done.stdout + done.stderr


class Entries(CacheCase):
    def test_code_for_one_integer_is_not_used_for_another(self) -> None:
        printed = [self.call("loud", divisor, "-O3").stdout for divisor in ("3", "4", "3")]
        self.assertEqual(printed, ["before\n4\n", "before\n3\n", "before\n4\n"])

    def test_a_second_run_hits_a_private_entry(self) -> None:
        self.assertEqual(self.use_of_cache(*TOTAL), ("store", "3\n"))
        self.assertEqual(self.use_of_cache(*TOTAL[:-1], "[5, 6]"), ("hit", "11\n"))
        self.assertEqual(self.use_of_cache(*TOTAL[:-1], "[1, 2, 3]"), ("store", "6\n"))
        for path in [self.cache, *self.cache.iterdir()]:
            self.assertEqual(path.stat().st_mode & 0o077, 0, path)

    def test_a_keg_and_its_source_share_entries(self) -> None:
        self.kera("build", "p.kera", "-o", "p.keg")
        use, output = self.use_of_cache("run", "p.kera", "--entry", "loud", "0", status=3)
        self.assertEqual(use, "store")
        self.assertEqual(self.use_of_cache("run", "p.keg", "--entry", "loud", "0", status=3), ("hit", output))

    def test_a_trap_is_reported_where_the_code_is_now(self) -> None:
        self.write("old.kera", "pub fn main(d: i64) -> i64 { 12 / d }\n")
        self.write("new.kera", "\n\npub fn main(divisor: i64) -> i64 {\n    12 / divisor\n}\n")
        self.assertIn("old.kera:1:", self.kera("run", "old.kera", "0", status=3).stderr)
        use, output = self.use_of_cache("run", "new.kera", "0", status=3)
        self.assertEqual(use, "hit")
        self.assertIn("new.kera:4:", output)
        self.assertEqual(output, self.kera("run", "new.kera", "0", "--target", "interp", status=3).stderr)

    def test_editing_an_import_takes_effect(self) -> None:
        self.write("top.kera", "import middle;\npub fn main(x: i64) -> i64 { middle.f(x) }\n")
        self.write("middle.kera", "import bottom;\npub fn f(x: i64) -> i64 { bottom.g(x) + 1 }\n")
        for factor, use, result in [(2, "store", "21\n"), (3, "store", "31\n"), (2, "hit", "21\n")]:
            self.write("bottom.kera", f"const K: i64 = {factor};\npub fn g(x: i64) -> i64 {{ K * x }}\n")
            os.utime(self.folder / "bottom.kera", (LONG_AGO, LONG_AGO))
            self.assertEqual(self.use_of_cache("run", "top.kera", "10"), (use, result))

    def test_test_blocks_are_cached(self) -> None:
        self.write("t.kera", 'test "sums" { assert(sum([1, 2]) == 3); }\n')
        self.assertEqual([self.use_of_cache("test", "t.kera")[0] for _ in range(2)], ["store", "hit"])

    def test_a_damaged_or_foreign_entry_is_replaced(self) -> None:
        self.kera("run", "p.kera")
        foreign = self.entries()[0].read_bytes()
        self.kera("cache", "clear")
        self.kera(*TOTAL)
        [entry] = self.entries()
        sound = entry.read_bytes()
        for damaged in [b"", sound[: len(sound) // 2], sound[:100] + bytes(len(sound) - 100), foreign]:
            entry.write_bytes(damaged)
            self.assertEqual(self.use_of_cache(*TOTAL), ("store", "3\n"))
            self.assertEqual(entry.read_bytes(), sound)

    def test_some_commands_always_compile(self) -> None:
        self.kera(*TOTAL)
        fingerprint = self.kera("fingerprint", "p.kera").stdout.strip()
        self.assertEqual(self.use_of_cache(*TOTAL, "--no-cache"), ("nothing", "3\n"))
        self.assertEqual(self.use_of_cache(*TOTAL, "--expect", fingerprint), ("nothing", "3\n"))
        self.assertEqual(self.use_of_cache("bench", *TOTAL[1:])[0], "nothing")
        use, output = self.use_of_cache(*TOTAL, "--print-after", "abi")
        self.assertEqual(use, "nothing")
        self.assertIn("// after abi", output)

    def test_processes_race_for_one_entry(self) -> None:
        runs = [subprocess.Popen([KERA, *TOTAL], cwd=self.folder, stdout=subprocess.PIPE) for _ in range(6)]
        self.assertEqual([(run.communicate()[0], run.returncode) for run in runs], [(b"3\n", 0)] * 6)
        self.assertEqual(sorted(path.suffix for path in self.cache.iterdir()), [".code", ".tally"])
        self.assertEqual(self.use_of_cache(*TOTAL), ("hit", "3\n"))


class Folders(CacheCase):
    def state(self, **variables: str) -> Any:
        """What `kera cache` says after a run, with only these variables set."""
        self.assertEqual(self.kera(*TOTAL, env=variables).stdout, "3\n")
        return json.loads(self.kera("cache", "--json", env=variables).stdout)

    def test_show_and_clear(self) -> None:
        empty = {"folder": str(self.cache), "usable": True, "entries": 0, "bytes": 0, "limit_bytes": 256 << 20}
        self.assertEqual(self.document("cache"), empty)
        self.assertEqual(self.document("cache", "clear"), {"removed": 0, "bytes": 0})
        self.assertFalse(self.cache.exists())
        self.kera(*TOTAL)
        self.assertEqual(self.kera("cache").stdout.splitlines()[:2], [f"folder   {self.cache}", "entries  1"])
        (self.cache / "mine.code").write_text("not an entry")
        self.assertEqual(self.document("cache", "clear"), {"removed": 1, "bytes": 4096})
        self.assertEqual([path.name for path in self.cache.iterdir()], ["mine.code"])
        self.assertIn("'purge'", self.kera("cache", "purge", status=2).stderr)

    def test_the_environment_chooses_the_folder(self) -> None:
        home = str(self.folder)
        for variables, folder in [
            ({"XDG_CACHE_HOME": "relative"}, ".cache/kera"),
            ({"XDG_CACHE_HOME": f"{home}/xdg"}, "xdg/kera"),
            ({"XDG_CACHE_HOME": f"{home}/xdg", "KERA_CACHE_DIR": f"{home}/own"}, "own"),
        ]:
            state = self.state(HOME=home, **variables)
            self.assertEqual((state["folder"], state["entries"]), (f"{home}/{folder}", 1))
        self.assertIn("HOME", self.state()["reason"])

    def test_a_shared_or_read_only_folder_is_left_alone(self) -> None:
        self.kera(*TOTAL)
        for mode, reason in [(0o770, "other users"), (0o1707, "other users"), (0o500, "read-only")]:
            self.cache.chmod(mode)
            self.assertEqual(self.use_of_cache(*TOTAL), ("nothing", "3\n"))
            self.assertEqual(self.use_of_cache("run", "p.kera"), ("nothing", "hello 42\n"))
            self.assertIn(reason, self.kera("cache").stdout)
            self.assertIn(reason, self.kera("cache", "clear", status=6).stderr)

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a file away")
    def test_what_another_user_owns_is_not_read(self) -> None:
        self.kera(*TOTAL)
        os.chown(self.entries()[0], 1, 1)
        self.assertEqual(self.use_of_cache(*TOTAL), ("store", "3\n"))
        os.chown(self.cache, 1, 1)
        self.assertEqual(self.use_of_cache(*TOTAL), ("nothing", "3\n"))

    def test_a_folder_that_cannot_be_made_fails_no_run(self) -> None:
        for path in ["absent/cache", "p.kera", "p.kera/cache"]:
            self.assertFalse(self.state(KERA_CACHE_DIR=path)["usable"])
        self.assertFalse(self.state(HOME=str(self.folder / "absent"))["usable"])
        self.assertEqual(self.files(), ["p.kera"])

    def test_the_size_is_bounded(self) -> None:
        variables = {"KERA_CACHE_DIR": str(self.cache), "KERA_CACHE_SIZE": "16K"}
        for count in range(3, 10):
            self.kera(*TOTAL[:-1], str([1] * count), env=variables)
            self.assertIn(len(self.entries()), range(1, 5))
        self.assertEqual(self.state(**variables)["limit_bytes"], 16384)
        self.assertIn("'lots'", self.kera("cache", env={**variables, "KERA_CACHE_SIZE": "lots"}, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
