"""Runs `kera` on arrays, and times Python calls the way `kera bench` times its own."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"
KERA = HERE.parent / "build" / "kera"
ROUNDS = 3
# Long enough for the threads of whoever ran last to stop spinning.
SETTLE_SECONDS = 0.15


def save_all(arrays: Sequence[Any], folder: Path) -> list[Path]:
    paths = [folder / f"argument{number}.npy" for number in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        np.save(path, array)
    return paths


def kera(*words: object) -> str:
    return subprocess.run([KERA, *map(str, words)], check=True, stdout=subprocess.PIPE, text=True).stdout


def run_ms(*words: object) -> float:
    before = time.perf_counter()
    kera("run", *words)
    return 1e3 * (time.perf_counter() - before)


def kera_bench(*words: object) -> dict[str, float]:
    time.sleep(SETTLE_SECONDS)
    return json.loads(kera("bench", *words, "--json"))


def median_ms(call: Callable[[], object]) -> float:
    time.sleep(SETTLE_SECONDS)
    call()
    times: list[float] = []
    end = time.perf_counter() + 0.2
    while len(times) < 3 or time.perf_counter() < end:
        before = time.perf_counter()
        call()
        times.append(time.perf_counter() - before)
    return 1e3 * statistics.median(times)
