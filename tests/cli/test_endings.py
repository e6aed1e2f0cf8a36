"""A full disk, a closed pipe or a signal leaves no partial file and no process."""

import contextlib
import os
import signal
import subprocess
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.support.case import Case
from tests.support.processes import PATIENCE_SECONDS, eventually, members_of, open_files
from tests.support.project import KERA

PROGRAM = """\
import std.fs;
pub fn twice(x: i32) -> i32 { x + x }
pub fn pair(n: i64) -> (i64[2], i64[n]) { ([1, 2], [i for i in 0..n]) }
pub fn keep() uses fs_write { fs.save("old.npy", [i for i in 0..9000]); }
pub fn chatter() -> i64 uses console { while true { print("a line"); } }
pub fn spin(n: i64) -> i64 uses console { print("started"); var x = n; while x != 0 { x = x * 3; } x }
"""
TWICE = "e.kera --entry twice"
OLD = ("old.npy", "old.keg", "old.so", "old.json", "old.kera")
# Like a compiler, it starts another program and has a temporary file.
SLOW_TOOL = '#!/bin/sh\nsleep 600 &\n: > "$TMPDIR/half"\n: > "$(dirname "$0")/started"\nwait\n'


def contents(folder: Path) -> dict[str, bytes | None]:
    return {str(path): path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def furnish(folder: Path) -> None:
    (folder / "e.kera").write_text(PROGRAM, encoding="utf-8")
    for name in OLD:
        (folder / name).write_text("fn  old( ) { }", encoding="utf-8")


class Endings(Case):
    def setUp(self) -> None:
        super().setUp()
        furnish(self.folder)
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()
        os.environ["TMPDIR"] = str(self.temporary)

    @contextlib.contextmanager
    def started(self, words: str, program: Path = KERA, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        """In a session of its own, which must be empty afterwards."""
        options.setdefault("stdout", subprocess.PIPE)
        with subprocess.Popen(
            [program, *words.split()],
            cwd=self.folder,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        ) as process:
            try:
                yield process
                process.wait(PATIENCE_SECONDS)
                self.assertTrue(eventually(lambda: not members_of(process.pid)), "a process was left")
            finally:
                for member in members_of(process.pid):
                    os.kill(member, signal.SIGKILL)
        self.assertEqual(list(self.temporary.rglob("*")), [])

    def available(self, *names: str) -> list[str]:
        targets = self.document("targets")["targets"]
        return [target["name"] for target in targets if target["available"] and target["name"] in names]

    @contextlib.contextmanager
    def full_disk(self) -> Iterator[tuple[list[str], Path]]:
        """The words that run a command in the folder, which is a full disk there, and a path to it from here."""
        mount = f'mount -t tmpfs -o size=256k none "{self.folder}" && echo && cat'
        with subprocess.Popen(
            ["unshare", "-rm", "sh", "-c", mount], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as holder:
            assert holder.stdout
            if not holder.stdout.readline():
                self.skipTest("this system allows no private mount")
            disk = Path(f"/proc/{holder.pid}/root{self.folder}")
            furnish(disk)
            with contextlib.suppress(OSError):
                (disk / "filling").write_bytes(bytes(1 << 20))
            yield (
                ["nsenter", f"-t{holder.pid}", "-U", "-m", "--preserve-credentials", "env", "-C", str(self.folder)],
                disk,
            )

    def test_a_full_disk(self) -> None:
        executable = self.cache.parent / "pair"
        self.kera("build", "e.kera", "--entry", "pair", "--target", "native", "--emit", "exe", "-o", str(executable))
        writers = (
            "run e.kera --entry pair 9000 --out new.npy --out old.npy",
            "run e.kera --entry pair 9000 --out new.csv --out old.json --sandbox off",
            "run e.kera --entry keep --allow fs_write=.",
            f"run {TWICE} 1 --receipt old.json",
            f"run {TWICE} 1 --audit-log old.json",
            "build e.kera -o old.keg --depfile new.d",
            f"build {TWICE} --target native -o old.so",
            f"build {TWICE} --target wasm -O0 -o new.wasm",
            f"build {TWICE} --target verilog -o new.v",
            "fmt old.kera",
            "new a/new/project",
        )
        commands = [[str(KERA), *words.split()] for words in writers]
        commands.append([str(executable), "9000", "--out", "new.npy", "--out", "old.npy"])
        with self.full_disk() as (enter, disk):
            (disk / "tmp").mkdir()
            before = contents(disk)
            for command in commands:
                with self.subTest(command[1:]):
                    done = subprocess.run(enter + command, capture_output=True, text=True, check=False)
                    self.assertEqual((done.returncode, "No space left" in done.stderr), (6, True), done.stderr)
                    self.assertEqual(contents(disk), before)
            # A cache that cannot be written is no failure.
            command = [*enter, "KERA_CACHE_DIR=cache", str(KERA), "run", *TWICE.split(), "4"]
            self.assertEqual(subprocess.check_output(command), b"8\n")
            self.assertFalse(any(contents(disk / "cache").values()))

    def test_a_signal_while_files_are_written(self) -> None:
        """The last output is a pipe that is full, so the others are pending for as long as it takes."""
        pipe = self.folder / "pipe.npy"
        os.mkfifo(pipe)
        held = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
        self.addCleanup(os.close, held)
        os.write(held, bytes(1 << 20))
        before = contents(self.folder)
        for words in (
            "run e.kera --entry pair 9 --out old.npy --out pipe.npy",
            "run e.kera --entry pair 9 --out new.npy --out pipe.npy --sandbox off",
            "build e.kera -o old.keg --depfile pipe.npy",
            f"build {TWICE} --target native -o old.so --depfile pipe.npy",
        ):
            for number in (signal.SIGINT, signal.SIGKILL):
                with self.subTest(words, signal=number):
                    with self.started(words) as process:
                        self.assertTrue(eventually(lambda: str(pipe.resolve()) in open_files(process.pid)))
                        os.killpg(process.pid, number)
                    self.assertEqual(process.returncode, -number)
                    self.assertEqual(contents(self.folder), before)

    def test_a_signal_while_an_executable_writes(self) -> None:
        self.kera("build", "e.kera", "--entry", "pair", "--target", "native", "--emit", "exe", "-o", "pair")
        before = self.files()
        with self.started("8000000 --threads 2 --out a.npy --out b.npy", self.folder / "pair") as process:

            def is_writing() -> bool:
                with contextlib.suppress(OSError):
                    return any(path.stat().st_size for path in self.folder.glob("a.npy*"))
                return False

            self.assertTrue(eventually(is_writing))
            process.send_signal(signal.SIGINT)
        self.assertEqual(self.files(), sorted([*before, "a.npy", "b.npy"]))
        self.assertGreater((self.folder / "b.npy").stat().st_size, 64_000_000)

    def test_a_signal_while_a_program_runs(self) -> None:
        before = contents(self.folder)
        for target in self.available("interp", "x86-sse2", "arm64", "wasm"):
            for sandbox in ("on", "off"):
                with self.subTest(target, sandbox=sandbox):
                    words = f"run e.kera --entry spin 1 -O0 --target {target} --sandbox {sandbox} --out old.npy"
                    with self.started(words + " --receipt old.json") as process:
                        assert process.stdout
                        self.assertEqual(process.stdout.readline(), b"started\n")
                        os.killpg(process.pid, signal.SIGINT)
                    self.assertEqual(process.returncode, -signal.SIGINT)
                    self.assertEqual(contents(self.folder), before)

    def test_a_signal_while_ranks_run(self) -> None:
        os.environ.update(OMPI_MCA_btl_vader_backing_directory=str(self.temporary))
        with self.started("run e.kera --entry spin 1 --ranks 2") as process:
            assert process.stdout
            self.assertEqual(process.stdout.readline(), b"started\n")
            os.killpg(process.pid, signal.SIGINT)

    def test_a_signal_while_a_tool_runs(self) -> None:
        targets = self.available("rocm-sim", "verilog")
        tools = self.folder / "tools"
        self.write("tools/c++", SLOW_TOOL)
        (tools / "c++").chmod(0o755)
        os.environ["PATH"] = f"{tools}:{os.environ['PATH']}"
        for target in targets:
            for number in (signal.SIGINT, signal.SIGKILL):
                words = f"run e.kera --target {target} --entry " + ("twice 1" if target == "verilog" else "pair 99999")
                with self.subTest(target, signal=number), self.started(words) as process:
                    self.assertTrue(eventually((tools / "started").exists))
                    process.send_signal(number)
                    process.wait()
                    (tools / "started").unlink()

    def test_a_closed_pipe(self) -> None:
        before = contents(self.folder)
        chatter = "run e.kera --entry chatter -O0 --out old.npy --target"
        runs = (f"{chatter} {target}" for target in self.available("interp", "x86-sse2", "arm64", "wasm"))
        for words in (*runs, f"explain {TWICE}", "fmt --check old.kera", "targets", "--help"):
            with self.subTest(words):
                reading, writing = os.pipe()
                os.close(reading)
                with self.started(words, stdout=writing) as process:
                    os.close(writing)
                self.assertEqual(process.returncode, -signal.SIGPIPE)
                self.assertEqual(contents(self.folder), before)


if __name__ == "__main__":
    unittest.main()
