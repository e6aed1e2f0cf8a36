"""Modules, failures, capabilities, receipts, threads and signals, from Python."""

import ast
import doctest
import json
import pickle
import platform
import re
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kera
import numpy as np
import pytest

from tests.bindings.support import EXAMPLE, PROGRAMS, example_output, run
from tests.support.project import KERA, ROOT

m = kera.load(PROGRAMS, threads=3)
EMULATED = "arm64" if platform.machine() == "x86_64" else "riscv64"


def script(body):
    return [sys.executable, "-c", f"import kera, numpy as np\nPROGRAMS = {str(PROGRAMS)!r}\n{textwrap.dedent(body)}"]


def test_the_example_gives_the_digest_of_the_command():
    assert run(sys.executable, EXAMPLE / "risk.py", EXAMPLE / "risk.kera") == example_output()


@pytest.mark.parametrize(
    "name, arguments", [("option_pricing", []), ("nbody", [300, 3]), ("evolution_strategy", [1, 5]), ("controller", [])]
)
def test_polls_change_no_bit(name, arguments):
    source = ROOT / "examples" / f"{name}.kera"
    digest = kera.load(source, allow="console", threads=3).main.record(*arguments).digest
    assert digest == run(KERA, "run", source, *arguments, "--digest").split()[-1]


def test_the_documentation(monkeypatch):
    monkeypatch.chdir(EXAMPLE)
    text = "\n".join(re.findall(r"```pycon\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL))
    test = doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert failed == 0 and attempted > 10


def test_the_stub_has_the_extensions_names():
    def public(names):
        return sorted(name for name in names if not name.startswith("_"))

    def declared(scope):
        return {each.name: each for each in scope.body if isinstance(each, (ast.ClassDef, ast.FunctionDef))}

    stub = declared(ast.parse(Path(kera.__file__).with_name("_native.pyi").read_text()))
    assert public(stub) == public(dir(kera._native)) and Path(kera.__file__).with_name("py.typed").exists()
    for name in ("Session", "Call"):
        assert public(declared(stub[name])) == public(dir(getattr(kera._native, name)))


def test_exports_and_fingerprints(tmp_path):
    assert "item" not in m and dir(m) == list(m) and m["pick"] is m.pick and not hasattr(m, "item")
    assert m.shift.parameters[0] == ("u", "f64[N]", True) and m.read.effects == ("fs_read",)
    assert kera.fingerprint(m) == run(KERA, "fingerprint", PROGRAMS).strip()
    assert kera.fingerprint(m.pick) == run(KERA, "fingerprint", PROGRAMS, "--entry", "pick").strip()
    assert kera.__version__ in run(KERA, "--version")

    keg = tmp_path / "programs.keg"
    run(KERA, "build", PROGRAMS, "-o", keg)
    assert kera.load(keg, expect=kera.fingerprint(m)).pick([4], 0) == 4
    with pytest.raises(kera.FingerprintError):
        kera.compile(keg.read_bytes(), expect=64 * "0")
    with pytest.raises(kera.FingerprintError, match="`scale`"):
        kera.load(keg, expect=m.pick.fingerprint).scale([1], 1)


def test_source_from_memory_imports_beside_its_path(tmp_path):
    (tmp_path / "größe.kera").write_text("pub const K: i64 = 7;", encoding="utf-8")
    module = kera.compile("import größe; pub fn lambda(from: i64) -> i64 { größe.K + from }", tmp_path / "main.kera")
    assert module["lambda"](**{"from": 1}) == 8


def test_deep_nesting_on_a_small_stack():
    body = """
        import threading
        threading.stack_size(1 << 20)
        source = "pub fn f(x: i64) -> i64 { " + 60 * "if x > 0 { 1 + " + "1 / x" + 60 * " } else { 1 / x }" + " }"
        def work():
            print(kera.compile(source).f(1))
        threading.Thread(target=work).start()
    """
    assert run(*script(body)) == "61\n"


def test_diagnostics():
    with pytest.raises(kera.CompileError, match="nope") as caught:
        kera.compile("pub fn f() -> f64 {\n    nope\n}\nfn g() -> bool { 1.0 }", "two.kera")
    diagnostics = pickle.loads(pickle.dumps(caught.value)).diagnostics
    assert [each[:3] for each in diagnostics] == [("two.kera", 2, 5), ("two.kera", 4, 18)]
    assert diagnostics[0].code in str(caught.value) and caught.value.status == 1


@pytest.mark.parametrize("target", ["native", "interp", EMULATED, "wasm"])
def test_a_trap_has_its_positions_and_the_next_call_works(target):
    pick = kera.load(PROGRAMS, target=target).pick
    with pytest.raises(kera.Trap, match=r"programs\.kera:\d+") as caught:
        pick([1.0], 1)
    lines = PROGRAMS.read_text().splitlines()
    assert [lines[at.line - 1].strip() for at in caught.value.trace] == ["x[i]", "item(x, i)"]
    assert (caught.value.kind, caught.value.trace[0].file) == ("index", str(PROGRAMS)) and pick([2.0], 0) == 2


@pytest.mark.parametrize(
    "options, message",
    [
        ({"target": "z80"}, "no target 'z80'"),
        ({"level": 9}, "from 0 to 3"),
        ({"passes": {"fuse": "never"}}, "never"),
        ({"cache": "no"}, "`on` or `off`"),
        ({"speed": 1}, "no option `speed`"),
        ({"allow": "fs_read"}, "granted for a folder"),
        ({"policy": "/nonexistent.json"}, "nonexistent"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(kera.InputError, match=message):
        kera.load(PROGRAMS, **options)


def test_a_target_never_stands_in_for_another():
    targets = kera.targets()
    assert targets["native"] is None and targets["interp"] is None
    for name in (name for name, obstacle in targets.items() if obstacle):
        with pytest.raises(kera.TargetError, match=name):
            kera.load(PROGRAMS, target=name)


def test_a_memory_limit():
    count = kera.load(PROGRAMS, memory_limit="1M").count.specialise(T="i64")
    with pytest.raises(kera.MachineError, match="limit"):
        count.specialise(N=1 << 20)()
    assert count.specialise(N=10)().sum() == 45


def test_nothing_is_allowed_until_it_is_granted(tmp_path, capsys):
    with pytest.raises(kera.CapabilityError, match=r"`allow=\['console'\]` would"):
        m.greet("x", 1)
    (tmp_path / "data").mkdir()
    for name in ("data/in.npy", "out.npy"):
        np.save(tmp_path / name, [1.0, 2.0])
    allowed = kera.load(PROGRAMS, allow=["console", f"fs_read={tmp_path / 'data'}"])
    allowed.greet("é", 2)
    assert capsys.readouterr().out == "é 0\né 1\n" and allowed.read(tmp_path / "data/in.npy") == 3
    with pytest.raises(kera.CapabilityError, match="outside"):
        allowed.read(tmp_path / "data/../out.npy")


def test_a_policy_that_needs_confinement_is_refused(tmp_path):
    policy = tmp_path / "policy.json"
    policy.write_text('{"version": 1, "allow": ["clock"]}')
    assert kera.load(PROGRAMS, policy=policy).clock() > 0
    policy.write_text('{"version": 1, "sandbox": "require"}')
    with pytest.raises(kera.InputError, match="never confines"):
        kera.load(PROGRAMS, policy=policy)


def test_what_printing_raises_stops_the_call(monkeypatch):
    class Full:
        def write(self, text):
            raise BrokenPipeError

    monkeypatch.setattr(sys, "stdout", Full())
    with pytest.raises(BrokenPipeError):
        kera.load(PROGRAMS, allow="console").greet("x", 10**15)


def test_the_command_replays_a_signed_receipt(tmp_path):
    key, public, receipt, log = (tmp_path / name for name in ("key.pem", "key.pub", "run.json", "run.jsonl"))
    run("openssl", "genpkey", "-algorithm", "ed25519", "-out", key)
    run("openssl", "pkey", "-in", key, "-pubout", "-out", public)
    values = np.array([1.0, 2.0])
    record = m.shift.record(values, [0.5, 0.25])
    assert record.result.tolist() == values.tolist() == [1.25, 2.5]
    receipt.write_text(record.receipt(key))
    log.write_text(record.log)
    verify = [KERA, "verify", PROGRAMS, "--receipt", receipt, "--key", public, "--audit-log", log, "--target", "interp"]
    assert "unchecked" not in run(*verify, "[1, 2]", "[0.5, 0.25]")
    assert "input link" in run(*verify, "[1, 3]", "[0.5, 0.25]", status=1)
    assert record.receipt(key.read_bytes()) == receipt.read_text() and "signature" not in record.receipt()


def test_receipts_of_effects_and_traps(tmp_path):
    record = kera.load(PROGRAMS, allow="clock").clock.record()
    assert json.loads(record.receipt())["observed"][0]["value"] == str(record.result)
    (tmp_path / "run.json").write_text(record.receipt())
    run(KERA, "verify", PROGRAMS, "--receipt", tmp_path / "run.json")
    with pytest.raises(kera.Trap) as caught:
        m.pick.record([1.0], 5)
    assert json.loads(caught.value.record.receipt())["outcome"]["trapped"]
    assert pickle.loads(pickle.dumps(caught.value)).trace == caught.value.trace


def test_an_expected_or_recorded_run_leaves_the_disk_cache_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("KERA_CACHE_DIR", str(tmp_path / "cache"))

    def entries():
        return json.loads(run(KERA, "cache", "--json"))["entries"]

    kera.load(PROGRAMS, expect=kera.fingerprint(m)).grind(1)
    kera.load(PROGRAMS, cache=False).grind(1)
    kera.load(PROGRAMS).grind.record(1)
    assert entries() == 0
    kera.load(PROGRAMS).grind(1)
    assert entries() == 1


def test_threads_share_a_function():
    def work(seed):
        a = np.random.default_rng(seed).integers(0, 9, (20 + seed % 7 * 40, 64)).astype(np.float32)
        return np.array_equal(m.product(a, a.T), a.astype(int) @ a.T.astype(int))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(40)))


@pytest.fixture
def alarm():
    """Sets the handler of a signal that comes soon."""

    def start(handler):
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.15)

    yield start
    signal.setitimer(signal.ITIMER_REAL, 0)


def time_out(*_):
    raise TimeoutError


@pytest.mark.parametrize(
    "options", [{}, {"level": 0}, {"level": 3}, {"target": "interp"}, {"target": EMULATED}, {"target": "wasm"}], ids=str
)
def test_a_handler_that_raises_stops_any_loop(options, alarm):
    module = kera.load(PROGRAMS, threads=3, **options)
    zeros = np.zeros(100 if "target" in options else 100_000, np.uint64)
    last = zeros.copy()
    last[-1] = 1
    for function, brief, endless in [(module.spin, 0, 1), (module.grind, 1, 2**62), (module.spin_last, zeros, last)]:
        before = function(brief)
        with pytest.raises(TimeoutError):
            alarm(time_out)
            function(endless)
        assert np.array_equal(function(brief), before)


def test_a_circuit_keeps_state_traps_and_can_be_stopped(alarm):
    module = kera.compile(
        "pub fn f(n: &mut u8, by: u8) -> u8 { var x = by; while x > 100 { x |= 1; } n += 6 / x; n }", target="verilog"
    )
    n = np.array(1, np.uint8)
    assert (module.f(n, 2), module.f(n, 3), n) == (4, 6, 6)
    with pytest.raises(kera.Trap, match="division by zero"):
        module.f(n, 0)
    with pytest.raises(TimeoutError):
        alarm(time_out)
        module.f(n, 200)
    with pytest.raises(kera.TargetError, match="a circuit has no effects"):
        kera.compile('pub fn f() uses console { print("a"); }', target="verilog", allow="console").f()


def test_a_handler_that_returns_lets_the_call_go_on_and_may_call_kera(alarm):
    seen = []

    def handler(*_):
        seen.append(m.spin(0))
        alarm(handler if len(seen) < 3 else time_out)

    with pytest.raises(TimeoutError):
        alarm(handler)
        m.spin(1)
    assert seen == [0, 0, 0]


def test_ctrl_c_and_an_exit_while_other_threads_are_in_calls_without_the_gil():
    body = """
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        m = kera.load(PROGRAMS)
        def call_for_ever():
            while True:
                m.grind(1000)
        threading.Thread(target=m.spin, args=[1], daemon=True).start()
        threading.Thread(target=call_for_ever, daemon=True).start()
        m.spin(0)
        try:
            print("started", flush=True)
            m.spin(1)
        except KeyboardInterrupt:
            print("interrupted")
    """
    with subprocess.Popen(script(body), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as child:
        try:
            assert child.stdout.readline() == "started\n"
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            assert (child.communicate(timeout=120)[0], child.returncode) == ("interrupted\n", 0)
        finally:
            child.kill()


def test_a_fork_has_threads_and_signals_of_its_own():
    body = """
        import os, signal, sys
        m = kera.load(PROGRAMS, threads=3)
        a = np.ones((400, 400), np.float32)
        m.product(a, a)
        if os.fork() != 0:
            sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
        before = len(os.listdir("/proc/self/task"))
        print(m.product(a, a)[0, 0], len(os.listdir("/proc/self/task")) - before >= 2)
        signal.signal(signal.SIGALRM, lambda *_: sys.exit())
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        m.spin(1)
    """
    assert run(*script(body)) == "400.0 True\n"
