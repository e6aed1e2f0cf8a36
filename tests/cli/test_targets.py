"""`kera targets`, `kera crosscheck`, and runs under an emulator, as scripts see them."""

import json
import os
import signal
import subprocess
import unittest
from unittest import mock

from tests.support.case import Case
from tests.support.processes import PATIENCE_SECONDS, descendants_of, ends
from tests.support.project import KERA

PROGRAM = """\
pub fn spin() -> u64 uses console {
    print("started");
    var state: u64 = 1;
    while state != 0 { state = state | (state * 3); }
    state
}
pub fn waves(n: i64) -> f32 uses console {
    let x = sort([f32((i * 7919) % 1009) for i in 0..n]);
    print("{} {}", x[0..2], n);
    sum(sqrt(x))
}
pub fn ramp(n: i64) -> i64[n] { [i for i in 0..n] }
pub fn doubled<N>(x: i64[N]) -> i64[N] { x * 2 }
"""
MODELS = {"x86-avx2": "haswell", "arm64": "cortex-a53", "riscv64": "vlen256"}
EMULATED = ("--target", "x86-avx2", "--emulate", "haswell")


class TargetCase(Case):
    def setUp(self) -> None:
        super().setUp()
        self.write("t.kera", PROGRAM)


class Emulated(TargetCase):
    def spin(self) -> tuple["subprocess.Popen[str]", int]:
        """A run that will never end, and its emulator."""
        words = [str(KERA), "run", "t.kera", "--entry", "spin", *EMULATED]
        run = subprocess.Popen(words, cwd=self.folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(run.communicate)
        self.addCleanup(run.kill)
        assert run.stdout is not None
        self.assertEqual(run.stdout.readline(), "started\n")
        _keeper, _worker, emulator = descendants_of(run.pid)
        return run, emulator

    def test_prints_traps_and_digests_are_those_of_a_native_run(self) -> None:
        for call in (("t.kera", "--entry", "waves", "100000"), ("p.kera", "--entry", "loud", "0")):
            status = 3 if "loud" in call else 0
            native = self.kera("run", *call, "--digest", status=status)
            for target, model in MODELS.items():
                with self.subTest(target):
                    flags = ("--target", target, "--emulate", model, "--threads", "3")
                    done = self.kera("run", *call, "--digest", *flags, status=status)
                    self.assertEqual((done.stdout, done.stderr), (native.stdout, native.stderr))

    def test_a_tensor_larger_than_the_window_goes_in_and_out(self) -> None:
        self.kera("run", "t.kera", "--entry", "ramp", "2500000", "--out", "in.npy")
        for name, flags in (("native.npy", ()), ("emulated.npy", EMULATED)):
            self.kera("run", "t.kera", "--entry", "doubled", "in.npy", "--out", name, *flags)
        self.assertTrue((self.folder / "native.npy").read_bytes() == (self.folder / "emulated.npy").read_bytes())

    def test_running_out_of_memory_is_an_error(self) -> None:
        done = self.kera("run", "t.kera", "--entry", "ramp", str(1 << 50), *EMULATED, status=6)
        self.assertIn("out of memory", done.stderr)

    def test_code_is_cached_for_each_model(self) -> None:
        for model in ("cortex-a53", "neoverse-n1", "cortex-a53"):
            self.assertEqual(self.kera("run", "p.kera", "--target", "arm64", "--emulate", model).stdout, "hello 42\n")
        self.assertEqual(self.document("cache")["entries"], 2)

    def test_bench_says_that_its_times_are_emulated(self) -> None:
        self.assertIn("emulated", self.kera("bench", "p.kera", *EMULATED).stdout)

    def test_a_model_must_be_the_targets(self) -> None:
        self.assertIn("--target riscv64", self.kera("run", "p.kera", "--emulate", "vlen512", status=2).stderr)
        self.assertIn("vlen1024", self.kera("run", "p.kera", "--emulate", "vlen64", status=2).stderr)

    def test_a_missing_emulator_is_named_with_its_package(self) -> None:
        with mock.patch.dict(os.environ, PATH=str(self.folder)):
            self.assertRegex(self.kera("run", "p.kera", *EMULATED, status=4).stderr, "qemu-x86_64.*install qemu-user")
            left_out = self.document("crosscheck", "p.kera")["left_out"]
        self.assertTrue(any("install qemu-user" in item["reason"] for item in left_out))

    def test_an_emulator_that_will_not_start_is_quoted(self) -> None:
        self.write("qemu-x86_64", "#!/bin/sh\necho too old >&2\nexit 1\n")
        (self.folder / "qemu-x86_64").chmod(0o755)
        with mock.patch.dict(os.environ, PATH=str(self.folder)):
            self.assertIn("exited with status 1: too old", self.kera("run", "p.kera", *EMULATED, status=4).stderr)

    def test_a_killed_emulator_is_an_error_and_leaves_no_core(self) -> None:
        before = self.files()
        for cause in (signal.SIGKILL, signal.SIGABRT):
            run, emulator = self.spin()
            os.kill(emulator, cause)
            self.assertEqual(run.wait(PATIENCE_SECONDS), 6)
            assert run.stderr is not None
            self.assertIn(f"qemu-x86_64 was ended by signal {int(cause)}", run.stderr.read())
        self.assertEqual(self.files(), before)

    def test_the_emulator_does_not_outlive_the_command(self) -> None:
        for cause in (signal.SIGINT, signal.SIGKILL):
            run, emulator = self.spin()
            run.send_signal(cause)
            self.assertEqual(run.wait(PATIENCE_SECONDS), -cause)
            self.assertTrue(ends(emulator))


class Crosscheck(TargetCase):
    def test_every_target_has_a_row_or_a_reason(self) -> None:
        call = ("t.kera", "--entry", "waves", "300")
        report = self.document("crosscheck", *call)
        digest = self.document("run", *call, "--digest")["digest"]
        self.assertEqual((report["agree"], report["digest"]), (True, digest))
        self.assertEqual({row["digest"] for row in report["targets"]}, {digest})
        rows = {row["target"]: row for row in report["targets"] + report["left_out"]}
        self.assertIn("a circuit has no effects", rows.pop("verilog")["reason"])
        for target in [each for each in self.document("targets")["targets"] if each["name"] != "verilog"]:
            with self.subTest(target["name"]):
                row = rows[target["name"]]
                self.assertEqual((row.get("manner"), row.get("reason")), (target.get("manner"), target.get("reason")))

    def test_the_table(self) -> None:
        lines = self.kera("crosscheck", "p.kera", *EMULATED).stdout.splitlines()
        digest = self.document("run", "p.kera", "--digest")["digest"]
        self.assertEqual(
            [line.split()[:3] for line in lines[1:3]],
            [["interp", "interpreted", digest[:16]], ["x86-avx2", "emulated", digest[:16]]],
        )
        self.assertEqual(lines[3:], ["", f"2 targets agree: {digest}"])

    def test_a_trap_on_every_target_agrees_but_is_no_success(self) -> None:
        done = self.kera("crosscheck", "p.kera", "--entry", "loud", "0", "--target", "native", "--json", status=3)
        report = json.loads(done.stdout)
        self.assertTrue(report["agree"])
        self.assertEqual([row["trap"]["message"] for row in report["targets"]], ["integer division by zero"] * 2)

    def test_one_target_is_no_comparison(self) -> None:
        done = self.kera("crosscheck", "p.kera", "--target", "native", "--skip", "interp", status=4)
        self.assertIn("interp       left out: --skip names it", done.stdout)

    def test_a_target_that_is_named_must_run(self) -> None:
        self.kera("crosscheck", "p.kera", "--target", "verilog", status=4)
        self.kera("crosscheck", "p.kera", "--target", "z80", status=2)
        self.kera("crosscheck", "p.kera", "--skip", "z80", status=2)
        self.kera("crosscheck", "p.kera", "--target", "native", "--emulate", "vlen512", status=2)


if __name__ == "__main__":
    unittest.main()
