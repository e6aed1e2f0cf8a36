"""`kera run --checkpoint` and `--resume`: runs that are stopped or killed, their effects, and what they say."""

import contextlib
import json
import os
import pty
import random
import re
import resource
import shutil
import signal
import subprocess
import time
import unittest

from tests.cli.checkpoint_case import COUNTED, GRANTS, KEEP, RESUME, Checkpoints
from tests.support.processes import is_saving
from tests.support.project import EXAMPLES, KERA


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
