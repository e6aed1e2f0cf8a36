"""Times Kera beside JAX, NumPy and C, after checking that all compute the same thing."""

import ctypes
import functools
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bench.cases import CASES, Case
from bench.chart import draw_ratios
from bench.timing import HERE, ROUNDS, kera, kera_bench, median_ms, save_all

jax.config.update("jax_enable_x64", True)


@dataclass
class Row:
    name: str
    kera_ms: float
    peers_ms: dict[str, float]
    kera_compile_ms: float
    xla_compile_ms: float

    @property
    def ratio(self) -> float:
        return min(self.peers_ms.values()) / self.kera_ms


def load_c_peers(folder: Path) -> ctypes.CDLL:
    flags = ["-O3", "-ffast-math", "-march=native", "-fopenmp", "-fPIC"]
    if os.uname().machine == "x86_64":
        flags.append("-mprefer-vector-width=512")
    # Linking with -ffast-math would turn on flush-to-zero for the other peers too.
    subprocess.run(["cc", *flags, "-c", str(HERE / "peers.c"), "-o", "peers.o"], cwd=folder, check=True)
    subprocess.run(["cc", "-shared", "-fopenmp", "peers.o", "-lm", "-o", "peers.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "peers.so"))


def c_call(function: Any, arguments: list[Any], like: Any) -> Callable[[], Any]:
    result = np.empty_like(like)
    sizes = np.array([extent for argument in arguments for extent in argument.shape], np.int64)
    buffers = [*arguments, result, sizes]
    pointers = [ctypes.c_void_p(buffer.ctypes.data) for buffer in buffers]

    def call() -> Any:
        function(*pointers)
        return buffers[-2]

    return call


def require_same(who: str, case: Case, got: Any, expected: Any) -> None:
    if not np.allclose(got, expected, rtol=1e-3, atol=1e-3 * np.abs(expected).max()):
        raise SystemExit(f"{who} and Kera disagree on {case.name}")


def measure(case: Case, c_peers: ctypes.CDLL, folder: Path) -> Row:
    arguments = case.make_arguments()
    words = [HERE / "workloads.kera", "--entry", case.entry, *save_all(arguments, folder)]
    kera("run", *words, "--out", folder / "result.npy")
    expected = np.load(folder / "result.npy")

    placed = jax.device_put(arguments)
    lowered = jax.jit(functools.partial(case.peer, jnp)).lower(*placed)
    before = time.perf_counter()
    compiled = lowered.compile()
    xla_compile_ms = 1e3 * (time.perf_counter() - before)

    calls: dict[str, Callable[[], Any]] = {"JAX": lambda: compiled(*placed).block_until_ready()}
    if case.has_numpy:
        calls["NumPy"] = lambda: case.peer(np, *arguments)
    if case.has_c:
        calls["C"] = c_call(getattr(c_peers, case.entry), arguments, expected)
    for who, call in calls.items():
        require_same(who, case, call(), expected)

    rounds = [(kera_bench(*words), {who: median_ms(call) for who, call in calls.items()}) for _ in range(ROUNDS)]
    return Row(
        case.name,
        min(ours["median_ms"] for ours, _ in rounds),
        {who: min(theirs[who] for _, theirs in rounds) for who in calls},
        rounds[0][0]["compile_ms"],
        xla_compile_ms,
    )


def compare(wanted: list[str], chart: Path | None) -> None:
    # XLA's first compilation also starts it up, which is not compile time.
    jax.jit(lambda x: x + 1)(1)
    print("| case | Kera | JAX | NumPy | C | ratio |\n| --- | ---: | ---: | ---: | ---: | ---: |")
    rows = []
    with tempfile.TemporaryDirectory() as name:
        c_peers = load_c_peers(Path(name))
        for case in CASES:
            if wanted and case.entry not in wanted:
                continue
            rows.append(row := measure(case, c_peers, Path(name)))
            peers = [f"{row.peers_ms[who]:.3g}" if who in row.peers_ms else "" for who in ("JAX", "NumPy", "C")]
            print(f"| {row.name} | {row.kera_ms:.3g} | {' | '.join(peers)} | {row.ratio:.2f} |", flush=True)
    if not rows:
        raise SystemExit(f"no case runs any of: {', '.join(wanted)}")
    mean = statistics.geometric_mean
    print(f"\nGeometric mean: {mean(row.ratio for row in rows):.2f} times the fastest peer.")
    ours, xla = mean(row.kera_compile_ms for row in rows), mean(row.xla_compile_ms for row in rows)
    print(f"Cold compile: {ours:.1f} ms, against {xla:.1f} ms for XLA.")
    if chart:
        chart.write_text(draw_ratios([(row.name, row.ratio) for row in rows]), encoding="utf-8")
