"""`kera run --checkpoint` and `--resume`: runs that are killed, and checkpoints that are damaged."""

import contextlib
import hashlib
import json
import os
import pty
import random
import re
import resource
import shutil
import signal
import struct
import subprocess
import time
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tests.support.case import Case
from tests.support.processes import is_saving
from tests.support.project import EXAMPLES, KERA

PROGRAM = """\
import std.fs;
import std.random;
import std.time;
enum Mood { Calm, Storm(f32[2]) }
struct Row { id: i32, at: f16[2], seen: bool }
pub fn count(n: i64) -> i64 uses console {
    print("start");
    var total = 0;
    for i in 0..n { total += i; print("step {}", i); }
    total
}
fn settle<T: Float, N>(x: &mut T[N], steps: i64) {
    for i in 0..steps { x = x * 0.75 + T(i) / 7.0; x[i % N] += 1.0; }
}
fn last<T: Any>(a: T, b: T, n: i64) -> T {
    var kept = copy(a);
    for i in 0..n { if i % 3 == 1 { kept = copy(b); } }
    kept
}
pub fn mixed(n: i64, out: &mut f64[2]) -> (f32[n], Mood, Row[3], i64, f64, f32[0], i64[n]) uses console {
    var x = [f32(i) for i in 0..n];
    settle(&mut x, 5);
    print("between {}", x[1]);
    if n > 2 { settle(&mut out, 3); } else { settle(&mut out, 7); }
    var mood = Mood.Calm;
    var rows = [Row { id: i32(i), at: [0.5, 1.5], seen: false } for i in 0..3];
    var none = full([0], 1.0f32);
    var odd = f64(n);
    var k = 0;
    while k < 100 {
        k += 1;
        if k == 2 { continue; }
        mood = if k % 2 == 0 { Mood.Storm([x[0], f32(k)]) } else { Mood.Calm };
        rows[k % 3].id += i32(k);
        rows[k % 3].seen = k % 2 == 0;
        none += 1.0;
        odd = sqrt(-odd);
        for j in 0..k { x[j % n] *= 1.25; }
        if k == 6 { break; }
    }
    for i in -2..3 { print("only {}", i); }
    for _ in n..0 { k += 1; }
    settle(&mut x, 3);
    (x, mood, rows, k, odd, none, last([0 for _ in 0..n], [i for i in 0..n], 4))
}
pub fn search(n: i64) -> i64 {
    for i in 0..n { if i * i > 50 { return i; } }
    -1
}
fn share(d: i64) -> i64 {
    var total = 0;
    for i in 0..9 { total += 60 / (d - i); }
    total
}
pub fn falls(d: i64) -> i64 uses console { print("before"); share(d) }
pub fn long(n: i64, steps: i64) -> f32 uses console {
    var x = [f32(i % 100) for i in 0..n];
    for i in 0..steps {
        x = x * 0.5 + sqrt(reverse(x) + f32(i));
        if i % 7 == 0 { print("{} {}", i, x[i % n]); }
    }
    sum(x)
}
pub fn world(n: i64) -> (u64, i64, f64) uses console, fs_read, fs_write, clock, entropy {
    let rate = fs.load::<f64>("io/rate.json");
    fs.save("io/began.json", rate);
    let began = time.now();
    var noise = random.entropy();
    var total = 0.0;
    for i in 0..n {
        noise ^= random.entropy();
        total += rate * fs.load::<f64>("io/each.json");
        print("{} {} {} {}", i, began, noise, fs.exists("io/flag"));
        if i == 1 { fs.save("io/early.json", i); }
        if i == 4 { fs.save("io/late.json", i); }
    }
    (noise, began, total)
}
pub fn tally(n: i64) uses fs_read, fs_write {
    for _ in 0..n { fs.save("io/each.json", fs.load::<f64>("io/each.json") + 1.0); }
}
pub fn flat(n: i64) -> i64 { sum([share(i + 9) for i in 0..n]) }
pub fn words(n: i64) uses console { var s = "a"; for i in 0..n { if i == 1 { s = "b"; } } print("{}", s); }
pub fn both(n: i64) -> i64 uses console { words(n); count(n) }
pub fn ramp<T: Num, N>() -> T { var t = T(0); for i in 0..N { t += T(i); } t }
extern fn cbrt(x: f64) -> f64 uses ffi;
fn shout(k: i64) -> bool uses console { print("test {}", k); k < 4 }
pub fn asks() -> i64 uses console { var k = 0; while shout(k) { print("body"); k += 1; } k }
pub fn awaits() -> i64 uses console, fs_read {
    while !fs.exists("io/first") {}
    print("go");
    while !fs.exists("io/second") {}
    7
}
pub fn lanes(n: i64) -> u32 { var t = 0u32; for i in 0..n { t += popcount(u32(i) * 77); } t }
pub fn heat(steps: i64) -> f32 {
    var u = [f32(i * j % 7) for i in 0..1200, j in 0..500];
    for _ in 0..steps { u[1..1199] = 0.5 * (u[..1198] + u[2..]); }
    sum(u)
}
pub fn foreign() -> f64 uses ffi { var x = 9.0; for _ in 0..3 { x = cbrt(x); } x }
"""
KEEP = ("--checkpoint", "c")
RESUME = (*KEEP, "--resume")
# Time then has no say in which checkpoints are taken.
COUNTED = ("--checkpoint-interval", "100h", "--checkpoint-iterations")
GRANTS = ("--allow", "fs_read=io", "--allow", "fs_write=io", "--allow", "clock", "--allow", "entropy")


def number(n: int) -> bytes:
    return struct.pack("<q", n)


def text(words: str) -> bytes:
    return number(len(words)) + words.encode()


def sealed(body: bytes) -> bytes:
    return body + hashlib.sha3_256(body).digest()


class Checkpoints(Case):
    def setUp(self) -> None:
        super().setUp()
        self.write("p.kera", PROGRAM)

    def go(self, entry: str, *words: str, status: int = 0, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.kera("run", "p.kera", "--digest", "--entry", entry, *words, status=status, **options)

    def saved(self) -> list[Path]:
        return sorted((self.folder / "c").glob("*.checkpoint"))

    def forget(self) -> None:
        shutil.rmtree(self.folder / "c")

    def rewind(self) -> None:
        """As if the run had been killed just before its last checkpoint."""
        self.saved()[-1].unlink()

    @contextlib.contextmanager
    def running(self, *words: str, stderr: int = subprocess.DEVNULL) -> Iterator[subprocess.Popen[bytes]]:
        command = [str(KERA), "run", "p.kera", "--digest", "--entry", *words]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=stderr) as run:
            try:
                yield run
            finally:
                run.kill()

    def wait(self, run: subprocess.Popen[bytes], has_come: Callable[[], object]) -> None:
        while run.poll() is None and not has_come():
            time.sleep(0.0005)


class Resuming(Checkpoints):
    def test_every_target_writes_the_same_bytes_and_resumes_from_them(self) -> None:
        call = ("mixed", "40", "[1, 2]")
        expected = self.go(*call, "--target", "interp").stdout
        listed = self.document("targets")["targets"]
        targets = [each["name"] for each in listed if each["available"] and each["name"] != "verilog"]
        files = None
        for target in targets:
            with self.subTest(target):
                self.assertEqual(self.go(*call, "--target", target, *KEEP, *COUNTED, "2").stdout, expected)
                written = [path.read_bytes() for path in self.saved()]
                files = files or written
                self.assertEqual(written, files)
                self.rewind()
                resumed = self.go(*call, "--target", target, *RESUME)
                self.assertIn("resuming from", resumed.stderr)
                self.assertEqual(resumed.stdout, expected)
            self.forget()

    def test_a_run_resumes_from_the_middle_of_each_loop(self) -> None:
        """A limit on the size of files stops the run at each checkpoint that is larger than the last."""
        call = ("mixed", "40", "[1, 2]")
        expected = self.go(*call).stdout
        choices = ["-O0", "--target=interp", "-O3", "--sandbox=off", "--memory-effort=3", "--pass=specialise=off"]
        stops = 0
        for limit in range(300, 3000, 40):
            options = [*RESUME, *COUNTED, "2", "--no-cache", choices[stops % len(choices)]]
            ran = subprocess.run(
                [KERA, "run", "p.kera", "--digest", "--entry", *call, *options],
                cwd=self.folder,
                capture_output=True,
                text=True,
                preexec_fn=lambda most=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)),  # type: ignore[misc]
            )
            if ran.returncode == 0:
                break
            self.assertEqual(ran.returncode, 6, ran.stderr)
            self.assertIn("File too large", ran.stderr)
            stops += 1
        self.assertGreater(stops, 12)
        self.assertIn("resuming from", ran.stderr)
        self.assertEqual(ran.stdout, expected)

    def test_returns_traps_and_examples(self) -> None:
        for words, status in [
            (("p.kera", "--entry", "search", "100"), 0),
            (("p.kera", "--entry", "asks"), 0),
            (("p.kera", "--entry", "lanes", "1000"), 0),
            (("p.kera", "--entry", "heat", "11"), 0),
            (("p.kera", "--entry", "falls", "7"), 3),
            ((str(EXAMPLES / "nbody.kera"), "48", "20"), 0),
            ((str(EXAMPLES / "evolution_strategy.kera"), "1", "5"), 0),
            ((str(EXAMPLES / "lockstep.kera"), "240"), 0),
        ]:
            with self.subTest(words):
                plain = self.kera("run", *words, "--digest", status=status)
                kept = self.kera("run", *words, "--digest", *KEEP, *COUNTED, "3", "--threads=1", status=status)
                self.assertEqual((kept.stdout, kept.stderr), (plain.stdout, plain.stderr))
                self.rewind()
                resumed = self.kera("run", *words, "--digest", *RESUME, "--threads=3", status=status)
                self.assertEqual(resumed.stdout, plain.stdout)
                self.assertEqual(resumed.stderr, f"note: resuming from c/{self.saved()[0].name}\n{plain.stderr}")
            self.forget()

    def test_a_loop_that_pauses_keeps_the_passes_that_span_its_iterations(self) -> None:
        for entry, name in [("lanes", "parallelise"), ("heat", "tile-stencils")]:
            on, off = (
                self.go(entry, "9", *KEEP, f"--pass={name}={mode}", "--print-after=asm").stderr
                for mode in ("on", "off")
            )
            self.assertNotEqual(on, off, name)

    def test_a_keg_resumes_what_its_source_began(self) -> None:
        expected = self.document("run", "p.kera", "--entry", "count", "9", "--digest", *KEEP, *COUNTED, "4")
        self.kera("build", "p.kera", "--entry", "count", "-o", "p.keg")
        self.rewind()
        self.assertEqual(self.document("run", "p.keg", "--entry", "count", "9", "--digest", *RESUME), expected)

    def test_runs_killed_at_random_moments_end_with_one_digest(self) -> None:
        chance = random.Random(11)
        call = ("long", "200000", "600")
        expected = self.go(*call).stdout
        kills = 0
        while kills < 20:
            finished = False
            while not finished:
                words = [*RESUME, "--checkpoint-interval", "2ms", "--checkpoint-iterations", "20"]
                words += ["--threads", str(chance.randint(1, 3)), chance.choice(["-O0", "-O2"])]
                words += ["--sandbox", chance.choice(["on", "off"])]
                before = self.saved()
                with self.running(*call, *words) as run:
                    self.wait(run, lambda: self.saved()[-1:] != before[-1:])  # noqa: B023
                    time.sleep(chance.uniform(0, 0.03))
                    if kills % 2 == 1:
                        self.wait(run, lambda: is_saving(run.pid, self.folder / "c"))  # noqa: B023
                    run.send_signal(chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
                    finished = run.wait() == 0
                self.assertLessEqual(run.returncode, 0)
                self.assertEqual({path.suffix for path in (self.folder / "c").iterdir()}, {".checkpoint", ".lock"})
                kills += not finished
                if finished or kills % 4 == 0:
                    shutil.copytree(self.folder / "c", self.folder / "copy")
                    resumed = self.go(*call, "--checkpoint", "copy", "--resume")
                    self.assertEqual(resumed.stdout, expected)
                    self.assertRegex(resumed.stderr, r"^note: resuming from \S+\n$")
                    shutil.rmtree(self.folder / "copy")
                finished |= kills == 20
            self.forget()

    def test_a_run_goes_on_after_its_time_limit(self) -> None:
        endless = ("long", "1000", str(2**62), *RESUME, "--checkpoint-interval", "10ms")
        # The limit covers compiling, so a slow machine needs a longer one.
        attempts = (self.go(*endless, "--time-limit", f"{250 << k}ms", status=6) for k in range(9))
        self.assertTrue(any("resuming from" in attempt.stderr for attempt in attempts))


class Effects(Checkpoints):
    def setUp(self) -> None:
        super().setUp()
        self.write("io/rate.json", "0.5")
        self.write("io/each.json", "3")

    def break_off(self) -> list[str]:
        """Leaves a checkpoint after four of six iterations."""
        lines = self.go("world", "6", *GRANTS, *KEEP, *COUNTED, "4").stdout.splitlines()
        self.rewind()
        return lines

    def test_only_effects_after_the_checkpoint_happen_again(self) -> None:
        first = self.break_off()
        for name in ("began", "early", "late"):
            (self.folder / "io" / f"{name}.json").unlink()
        self.write("io/flag", "")
        second = self.go("world", "6", *GRANTS, *RESUME).stdout.splitlines()
        self.assertEqual(second[:4], first[:4])
        (_, began, noise, _), (_, began_again, noise_again, flag) = first[4].split(), second[4].split()
        self.assertEqual((began_again, flag), (began, "true"))
        self.assertNotEqual(noise_again, noise)
        self.assertEqual(sorted(os.listdir(self.folder / "io")), ["each.json", "flag", "late.json", "rate.json"])

    def test_the_receipt_of_a_resumed_run_replays(self) -> None:
        for sandbox in ("on", "off"):
            self.break_off()
            source = self.saved()[-1].read_bytes()[-32:].hex()
            self.go("world", "6", *GRANTS, *RESUME, "--receipt", "r.json", "--sandbox", sandbox)
            receipt = json.loads((self.folder / "r.json").read_bytes())
            self.assertEqual(receipt["run"]["resumed"], source)
            self.assertEqual(len(receipt["observed"]), 4 + 6 * 3 + 2)
            verdict = self.kera("verify", "p.kera", "--receipt", "r.json", *GRANTS, "--target", "interp").stdout
            self.assertRegex(verdict, "result +holds")
            self.assertIn("resumed from a checkpoint", verdict)
            self.forget()

    def test_a_file_that_has_changed_is_refused(self) -> None:
        self.break_off()
        for name, good in [("io/rate.json", "0.50"), ("io/each.json", "3.0")]:
            self.write(name, "7")
            self.assertIn(f"'{name}' no longer holds", self.go("world", "6", *GRANTS, *RESUME, status=2).stderr)
            self.write(name, good)
        self.assertIn("\n9.0\n", self.go("world", "6", *GRANTS, *RESUME).stdout)

    def test_a_file_that_is_ahead_of_the_checkpoint_is_refused(self) -> None:
        self.go("tally", "6", *GRANTS, *KEEP, *COUNTED, "4")
        self.rewind()
        self.assertIn("what the run saved in it", self.go("tally", "6", *GRANTS, *RESUME, status=2).stderr)


class Files(Checkpoints):
    def setUp(self) -> None:
        super().setUp()
        self.expected = self.go("count", "3", *KEEP, *COUNTED, "2").stdout
        self.older, self.newer = self.saved()

    def test_the_bytes_are_those_of_the_specification(self) -> None:
        function = bytes.fromhex(self.kera("fingerprint", "p.kera", "--entry", "count").stdout.strip())
        argument = hashlib.sha3_256(text("kera.value") + text("i64") + number(0) + number(3)).digest()
        events = b"".join(text("print") + text(line) + text("") * 2 for line in ["start", "step 0", "step 1"])
        head = b"kera.checkpoint\n" + number(1) + function + number(0) * 2 + number(1) + argument
        head += number(3) + events + number(1)
        # A hash of hashes of the graph, which may never move.
        name = bytes.fromhex("ef5695a62d0ac6fa3161e6dd5ad00a075539430eab9f5bedcee5f0eab12e069d")
        state = text("(i64)") + number(1) + number(4) + number(0) + number(1)
        self.assertEqual(
            self.older.read_bytes(), sealed(head + name + number(2) + number(1) + number(2) + state + number(0))
        )

    def test_the_saved_state_is_what_the_run_goes_on_from(self) -> None:
        self.newer.unlink()
        self.older.write_bytes(sealed(self.older.read_bytes()[:-48] + number(1000) + number(0)))
        self.assertIn("step 2\n1002\n", self.go("count", "3", *RESUME).stdout)

    def test_what_a_later_version_may_add(self) -> None:
        body = self.newer.read_bytes()[:-32]
        self.newer.write_bytes(sealed(body[:-8] + number(1) + text("later") + text("anything")))
        self.assertEqual(self.go("count", "3", *RESUME).stdout, self.expected)
        for unknown in (body.replace(b"print", b"paint"), body[:16] + number(2)):
            self.newer.write_bytes(sealed(unknown))
            self.assertIn("may need a newer version", self.go("count", "3", *RESUME, status=2).stderr)
            self.assertEqual(self.saved(), [self.older, self.newer])

    def test_damage_falls_back_to_the_one_before(self) -> None:
        whole, older = self.newer.read_bytes(), self.older.read_bytes()
        damaged = [whole[:length] for length in (0, 10, 40, len(whole) // 2, len(whole) - 1)] + [whole + b"\0"]
        damaged += [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(0, len(whole), 37)]
        for each in damaged:
            self.forget()
            self.write("c/notes.txt", "mine")
            self.older.write_bytes(older)
            self.newer.write_bytes(each)
            resumed = self.go("count", "3", *RESUME)
            self.assertEqual(resumed.stdout, self.expected)
            self.assertIn(
                f"{self.newer.name} is torn or corrupt\nnote: resuming from c/{self.older.name}", resumed.stderr
            )
            self.assertEqual([path.read_bytes() for path in self.saved()], [older, whole])
            self.assertEqual((self.folder / "c/notes.txt").read_text(), "mine")
        for path in self.saved():
            path.write_bytes(b"")
        self.assertIn("no checkpoint in 'c' is whole", self.go("count", "3", *RESUME, status=2).stderr)

    def test_nonsense_under_a_right_hash_is_no_crash(self) -> None:
        body = self.older.read_bytes()[:-32]
        for at in range(16, len(body), 5):
            self.forget()
            self.write("c/checkpoint.lock", "")
            self.older.write_bytes(sealed(body[:at] + b"\xff" + body[at + 1 :]))
            command = [str(KERA), "run", "p.kera", "--entry", "count", "3", *RESUME]
            ran = subprocess.run(command, cwd=self.folder, capture_output=True)
            self.assertIn(ran.returncode, (0, 2), (at, ran.stderr))

    def test_another_run_is_refused_and_nothing_is_lost(self) -> None:
        before = [path.read_bytes() for path in self.saved()]
        self.assertIn("another input: `n` had", self.go("count", "4", *RESUME, status=2).stderr)
        self.assertIn("another program", self.go("search", "3", *RESUME, status=2).stderr)
        self.assertIn("add --resume", self.go("count", "3", *KEEP, status=2).stderr)
        self.assertEqual([path.read_bytes() for path in self.saved()], before)
        self.forget()
        self.go("ramp", "--type=T=f32", "--size=N=5", *KEEP, *COUNTED, "2")
        self.assertIn("`T` was another", self.go("ramp", "--type=T=f64", "--size=N=5", *RESUME, status=2).stderr)
        self.assertIn("`N` was 5", self.go("ramp", "--type=T=f32", "--size=N=6", *RESUME, status=2).stderr)


class Messages(Checkpoints):
    def test_what_cannot_be_saved_is_refused(self) -> None:
        for words, cause in [
            (("flat", "3", *KEEP), "`flat` has no outer loop"),
            (("words", "3", *KEEP), "p.kera:83 changes a `str`"),
            (("foreign", "--allow", "ffi", *KEEP), "state of a C library"),
            (("search", "3", *KEEP, "--target", "verilog"), "a circuit cannot pause"),
            (("search", "[3]", *KEEP, "--stream"), "cannot go with --stream"),
            (("count", "3", "--resume"), "--checkpoint"),
            (("count", "3", "--checkpoint", "p.kera"), "cannot keep checkpoints in 'p.kera'"),
            (("count", "3", *KEEP, "--checkpoint-interval", "soon"), "not 'soon'"),
            (("count", "3", *KEEP, "--checkpoint-iterations", "0"), "not '0'"),
        ]:
            self.assertIn(cause, self.go(*words, status=2).stderr)
            self.assertEqual(self.files(), ["p.kera"])
        said = self.go("both", "3", *RESUME).stderr
        self.assertIn("does it all again", said)
        self.assertIn("starts at the beginning", said)

    def test_progress_on_a_terminal_and_one_run_to_a_folder(self) -> None:
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        os.environ["TERM"] = "xterm"
        call = ("long", "1000", str(10**12), *RESUME, "--checkpoint-interval", "100ms")
        with self.running(*call, stderr=theirs):
            os.close(theirs)
            shown = ""
            while " left, saved " not in shown:
                shown += os.read(ours, 4096).decode()
            self.assertRegex(shown, r"\r\x1b\[Kline \d+: iteration \d+ of 1000000000000 \(0%\)")
            self.assertIn("another run", self.go(*call, status=2).stderr)

    def test_progress_is_erased_before_a_line_and_at_the_end(self) -> None:
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        os.environ["TERM"] = "xterm"
        self.write("io/keep", "")
        command = [str(KERA), "run", "p.kera", "--entry", "awaits", *GRANTS, *KEEP]
        with subprocess.Popen(command, cwd=self.folder, stdout=theirs, stderr=theirs) as run:
            os.close(theirs)
            shown = ""
            try:
                for name, awaited in [("first", "iteration"), ("second", "go.*iteration")]:
                    while not re.search(awaited, shown, re.DOTALL):
                        shown += os.read(ours, 4096).decode()
                    self.write(f"io/{name}", "")
                # Linux reports the other side's close as an error.
                with contextlib.suppress(OSError):
                    while more := os.read(ours, 4096):
                        shown += more.decode()
                self.assertEqual(run.wait(), 0)
            finally:
                run.kill()
        progress = r"(\r\x1b\[Kline \d+: iteration \d+[^\r]*)+\r\x1b\[K"
        self.assertRegex(shown, rf"^{progress}go\r\n{progress}7\r\n$")


if __name__ == "__main__":
    unittest.main()
