"""The worker's guards, tried by C functions on files, listeners and processes that the test makes."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
from collections.abc import Iterator, Set
from pathlib import Path
from unittest import mock

from tests.support.processes import PATIENCE_SECONDS, descendants_of, ends
from tests.support.project import KERA, ROOT

from .support import HERE, EffectsCase
from .system import LANDLOCK_WITH_SIGNALS, NAMESPACES, allowed_namespaces, forbidding, landlock_version

PROGRAM = """\
extern fn reads_file() -> bool uses ffi;
extern fn makes_file() -> bool uses ffi;
extern fn reads_variable() -> bool uses ffi;
extern fn reads_descriptor(number: i32) -> bool uses ffi;
extern fn signals(process: i32) -> bool uses ffi;
extern fn connects_by_tcp(port: i32) -> bool uses ffi;
extern fn connects_by_path() -> bool uses ffi;
extern fn greets() uses ffi;
extern fn getpid() -> i32 uses ffi;
extern fn crashes() uses ffi;
extern fn hoards() uses ffi;

pub fn attempt(descriptor: i32, process: i32, port: i32) -> bool[7] uses ffi {
    [reads_file(), makes_file(), reads_variable(), reads_descriptor(descriptor), signals(process),
     connects_by_tcp(port), connects_by_path()]
}
pub fn crash() uses ffi { crashes(); }
pub fn hoard() uses ffi { hoards(); }
pub fn mixed() uses ffi, console { print("first"); greets(); print("last"); }
pub fn indirect() -> i32 uses ffi, console { print("started"); getpid() }
"""
PROBES = ("--allow", "ffi=./probes.so")
ATTEMPTS = ("read", "make", "variable", "descriptor", "signal", "tcp", "path")
IN_PROCESS = ("native", "interp", "cuda-sim")
WITH_PROGRAMS = ("riscv64", "wasm-strict", "rocm-sim")


def gaps(target: str, namespaces: Set[str], landlock: int) -> set[str]:
    """The attempts that docs/security.md says a worker with just these layers is left."""
    left = set()
    if target in WITH_PROGRAMS and "mount" not in namespaces and not landlock:
        left |= {"read", "make"}
    if target in WITH_PROGRAMS and "pid" not in namespaces and landlock < LANDLOCK_WITH_SIGNALS:
        left.add("signal")
    return left


def successes(done: "subprocess.CompletedProcess[str]") -> set[str]:
    answers = re.findall("true|false", done.stdout)
    assert len(answers) == len(ATTEMPTS), done.stdout + done.stderr
    return {name for name, answer in zip(ATTEMPTS, answers, strict=True) if answer == "true"}


def warned_of(done: "subprocess.CompletedProcess[str]") -> set[str]:
    assert re.fullmatch("(warning: the sandbox is incomplete.*\n)?", done.stderr), done.stderr
    return set(re.findall(r"the (\w+) (?:namespace|filter)", done.stderr))


class GuardCase(EffectsCase):
    def setUp(self) -> None:
        super().setUp()
        os.environ.pop("KERA_QUIET_SANDBOX", None)
        self.write("c.kera", PROGRAM)
        self.write("secret.json", "[1, 2]")
        self.library("probes.so", HERE / "probes.c")

    def library(self, name: str, *sources: Path) -> None:
        command = ["cc", "-shared", "-fPIC", f'-DFOLDER="{self.folder}"', *map(str, sources), "-o", name]
        subprocess.run(command, cwd=self.folder, check=True)

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        (self.folder / "listener").unlink(missing_ok=True)
        with socket.create_server(str(self.folder / "listener"), family=socket.AF_UNIX):
            yield

    def start(
        self, *words: str, without: tuple[str, ...] = (), keep: tuple[int, ...] = ()
    ) -> subprocess.CompletedProcess[str]:
        """`kera run`, on a system that refuses the calls of `without`."""
        prefix = forbidding(self.folder, *without) if without else ()
        command = [*prefix, str(KERA), "run", *words]
        return subprocess.run(command, cwd=self.folder, pass_fds=keep, capture_output=True, text=True, check=False)


class Guards(GuardCase):
    def attempt(self, *words: str, without: tuple[str, ...] = ()) -> subprocess.CompletedProcess[str]:
        with (
            self.listening(),
            (self.folder / "secret.json").open() as secret,
            socket.create_server(("127.0.0.1", 0)) as server,
            mock.patch.dict(os.environ, TEST_SECRET="1"),
        ):
            numbers = map(str, (secret.fileno(), os.getpid(), server.getsockname()[1]))
            call = ("c.kera", "--entry", "attempt", *numbers, *PROBES, *words)
            return self.start(*call, without=without, keep=(secret.fileno(),))

    def check_layers(self, without: tuple[str, ...], namespaces: Set[str], landlock: int) -> None:
        for target in (*IN_PROCESS, *WITH_PROGRAMS):
            with self.subTest(target):
                done = self.attempt("--target", target, "--allow", "fs_read=.", without=without)
                self.assertEqual(successes(done), gaps(target, namespaces, landlock))
                self.assertEqual(warned_of(done), NAMESPACES.keys() - namespaces)

    def test_every_attempt_succeeds_without_the_sandbox(self) -> None:
        self.assertEqual(successes(self.attempt("--sandbox", "off")), set(ATTEMPTS))

    def test_every_layer_that_this_system_allows_holds(self) -> None:
        self.check_layers((), allowed_namespaces(), landlock_version())

    def test_the_namespaces_hold_without_landlock(self) -> None:
        self.check_layers(("landlock_create_ruleset",), allowed_namespaces(), 0)

    def test_landlock_holds_without_namespaces(self) -> None:
        self.check_layers(("unshare",), set(), landlock_version())

    def test_a_namespace_in_which_nothing_can_be_mounted_is_missing(self) -> None:
        self.check_layers(("mount",), allowed_namespaces() - {"mount"}, landlock_version())

    def test_the_filter_alone_leaves_only_the_documented_gaps(self) -> None:
        self.check_layers(("unshare", "landlock_create_ruleset"), set(), 0)

    def test_a_loaded_file_cannot_be_changed_without_landlock_either(self) -> None:
        command = [*forbidding(self.folder, "landlock_create_ruleset"), str(KERA.parent / "security_test")]
        done = subprocess.run([*command, "--gtest_filter=Loading.*"], capture_output=True, text=True, check=False)
        self.assertIn("[  PASSED  ] 1 test.", done.stdout)

    def test_a_filter_that_cannot_be_had_is_named(self) -> None:
        self.assertIn("seccomp", warned_of(self.start("p.kera", without=("seccomp",))))

    def test_require_runs_only_with_every_layer(self) -> None:
        is_whole = allowed_namespaces() == NAMESPACES.keys()
        self.assertEqual(self.attempt("--sandbox", "require").returncode, 0 if is_whole else 4)
        self.write("policy.json", '{"version": 1, "sandbox": "require"}')
        for words in (("--sandbox", "require"), ("--policy", "policy.json", "--sandbox", "off")):
            done = self.attempt(*words, without=("unshare",))
            self.assertEqual((done.returncode, done.stdout), (4, ""))
            self.assertIn("the sandbox is required", done.stderr)

    def test_the_warning_can_be_silenced(self) -> None:
        os.environ["KERA_QUIET_SANDBOX"] = "1"
        done = self.start("p.kera", without=("unshare",))
        self.assertEqual((done.stdout, done.stderr), ("hello 42\n", ""))

    def test_a_library_grants_only_its_own_functions(self) -> None:
        done = self.kera("run", "c.kera", "--entry", "indirect", *PROBES, status=5)
        self.assertEqual(done.stdout, "")
        self.assertIn("`getpid`", done.stderr)
        started, process = self.kera("run", "c.kera", "--entry", "indirect", "--allow", "ffi").stdout.split()
        self.assertEqual((started, process == "1"), ("started", "pid" in allowed_namespaces()))

    def test_what_c_prints_keeps_its_place_and_stays_out_of_json(self) -> None:
        self.assertEqual(self.kera("run", "c.kera", "--entry", "mixed", *PROBES).stdout, "first\nfrom C\nlast\n")
        self.assertEqual(self.document("run", "c.kera", "--entry", "mixed", *PROBES)["printed"], "first\nlast\n")

    def test_a_crash_or_a_hoard_ends_only_the_worker(self) -> None:
        self.assertIn("by signal", self.kera("run", "c.kera", "--entry", "crash", *PROBES, status=6).stderr)
        done = self.kera("run", "c.kera", "--entry", "hoard", *PROBES, "--memory-limit", "1M", status=6)
        self.assertIn("out of memory", done.stderr)


class Runners(GuardCase):
    def test_a_driver_gets_what_it_needs_and_no_more(self) -> None:
        calls = set(re.findall(r"\bcu[A-Z]\w+", (ROOT / "devices/cuda_api/calls.def").read_text()))
        others = sorted(calls - {"cuInit", "cuGetErrorString"})
        self.write("driver/rest.c", "".join(f"int {name}(void) {{ return 999; }}\n" for name in others))
        self.library("driver/compiler.so", self.folder / "driver/rest.c")
        self.library("driver/libcuda.so.1.0", HERE / "driver.c", HERE / "probes.c", self.folder / "driver/rest.c")
        (self.folder / "files/libcuda.so.1").symlink_to("../driver/libcuda.so.1.0")
        os.environ["LD_LIBRARY_PATH"] = str(self.folder / "files")

        def report(*words: str, without: tuple[str, ...] = ()) -> str:
            with self.listening():
                return self.start("p.kera", "--target", "cuda", *words, without=without).stderr

        self.assertIn("lacks nothing, and reaches 2", report("--sandbox", "off"))
        for without, namespaces in (((), allowed_namespaces()), (("unshare",), frozenset[str]())):
            reached = 0 if "mount" in namespaces or landlock_version() else 1
            self.assertIn(f"lacks nothing, and reaches {reached}", report(without=without))

    def install_version_manager(self) -> None:
        """Its `node` runs the command in the file `chosen`."""
        self.write("chosen", str(shutil.which("node")))
        self.write("shims/node", f'#!/bin/sh\nexec $(cat {self.folder}/chosen) "$@"\n')
        (self.folder / "shims/node").chmod(0o755)
        os.environ["PATH"] = f"{self.folder}/shims:{os.environ['PATH']}"

    def test_a_version_managers_node_is_followed(self) -> None:
        self.install_version_manager()
        self.assertEqual(self.kera("run", "p.kera", "--target", "wasm-strict").stdout, "hello 42\n")

    def test_an_engine_that_has_stopped_fusing_gets_no_fused_code(self) -> None:
        self.write("f.kera", "pub fn main(x: f64) -> f64 { fma(x, x, 1.0) }")
        self.write("older.cjs", "WebAssembly.validate = () => false;")
        older = f"{shutil.which('node')} --require {self.folder}/older.cjs"
        self.install_version_manager()
        run = ("run", "f.kera", "2", "--target", "wasm", "--sandbox", "off")
        if "relaxed_madd" not in self.kera(*run, "--print-after", "asm").stderr:
            self.skipTest("the engine does not fuse on this processor")
        self.kera(*run)
        self.write("chosen", older)
        self.assertIn("kera cache clear", self.kera(*run, status=4).stderr)
        self.kera("cache", "clear")
        self.assertEqual(self.kera(*run).stdout, "5.0\n")


class Lifetimes(EffectsCase):
    def spin(
        self, target: str, prefix: tuple[str, ...] = (), call: tuple[str, ...] = ("spin",)
    ) -> tuple["subprocess.Popen[str]", list[int]]:
        words = [*prefix, str(KERA), "run", "e.kera", "--entry", *call, "--target", target]
        run = subprocess.Popen(
            words, cwd=self.folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
        )
        self.addCleanup(run.communicate)
        self.addCleanup(run.kill)
        assert run.stdout is not None
        self.assertIn("started\n", iter(run.stdout.readline, ""))
        return run, descendants_of(run.pid)

    def test_the_worker_has_every_layer_that_this_system_allows(self) -> None:
        _, (_, worker) = self.spin("native")
        for kind in (NAMESPACES[layer] for layer in allowed_namespaces()):
            self.assertNotEqual(os.readlink(f"/proc/{worker}/ns/{kind}"), os.readlink(f"/proc/self/ns/{kind}"))
        status = Path(f"/proc/{worker}/status").read_text()
        for line in ("Seccomp:\t2", "NoNewPrivs:\t1", "CapPrm:\t0000000000000000"):
            self.assertIn(line, status)
        self.assertEqual(os.listdir(f"/proc/{worker}/root") == [], "mount" in allowed_namespaces())
        self.assertEqual(len(os.listdir(f"/proc/{worker}/fd")), 4)

    def test_the_worker_shares_its_arguments_with_the_supervisor(self) -> None:
        size = 64 << 20
        self.effect("ramp", str(size // 8), "--out", "large.npy")
        _, (_, worker) = self.spin("native", call=("hold", "large.npy"))
        memory = dict(re.findall(r"(\w+): +(\d+) kB", Path(f"/proc/{worker}/smaps_rollup").read_text()))
        self.assertGreater(int(memory["Shared_Dirty"]) << 10, size)
        self.assertLess(int(memory["Private_Dirty"]) << 10, size // 2)

    def test_nothing_outlives_the_supervisor(self) -> None:
        for target, prefix in (("native", ()), ("wasm-strict", ()), ("arm64", forbidding(self.folder, "unshare"))):
            for kill, number in ((os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL), (os.killpg, signal.SIGKILL)):
                with self.subTest((target, kill.__name__, number)):
                    run, others = self.spin(target, prefix)
                    self.assertGreaterEqual(len(others), 2)
                    kill(run.pid, number)
                    self.assertEqual(run.wait(PATIENCE_SECONDS), -number)
                    self.assertTrue(all(map(ends, others)))
