"""Jobs of single-threaded ranks on this machine: speed beside one process, memory, and bytes sent."""

import json
import subprocess

from bench.choice import chosen
from bench.timing import EXAMPLES, KERA, ROUNDS, kera, kera_bench, run_ms

TRAINING = EXAMPLES / "training.kera"
HIDING = ["pipeline-all-reduce", "double-buffer-loop", "overlap", "combine-collectives"]
DATA = [TRAINING, 20, 4096, 512, "--placement", "data"]
TIMED: dict[str, list[object]] = {
    "Monte Carlo, 50 million paths": [EXAMPLES / "option_pricing.kera", "--entry", "price", 50_000_000],
    "evolution strategy": [EXAMPLES / "evolution_strategy.kera", 1, 200],
    "training, data": DATA,
    "the same, with no latency hidden": [*DATA, *(f"--pass={name}=off" for name in HIDING)],
    "training, model": [TRAINING, 20, 256, 2048, "--placement", "model"],
    "training, pipeline": [TRAINING, 20, 4096, 64, "--placement", "pipeline"],
}


def call_ms(words: list[object], ranks: int) -> float:
    # A job compiles for its integer arguments, so one process is allowed to as well.
    options = ["--threads", 1, "--ranks", ranks, "--pass", "specialise-integers=on"]
    return kera_bench(*words, *options)["median_ms"]


def report(*words: object) -> list[list[float]]:
    """A row for each rank: its number, bytes, messages, call and waiting times, peak and resident bytes."""
    command = [str(KERA), "run", *map(str, words), "--threads", "1", "--report"]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stderr.splitlines()
    return [[float(word) for word in line.split()] for line in lines if line.split()[0].isdigit()]


def speed(names: list[str]) -> None:
    print(f"{'one call':<36}{'1 rank, ms':>12}{'2 ranks, ms':>12}{'ratio':>8}")
    for name, words in chosen(TIMED, names).items():
        one, two = map(min, zip(*([call_ms(words, 1), call_ms(words, 2)] for _ in range(ROUNDS)), strict=True))
        print(f"{name:<36}{one:>12.0f}{two:>12.0f}{one / two:>8.2f}", flush=True)
    launch_ms = min(run_ms(EXAMPLES / "option_pricing.kera", "--ranks", 2) for _ in range(ROUNDS))
    print(f"A short job of two ranks takes {launch_ms:.0f} ms from start to end.")


def memory() -> None:
    print(f"\n{'a model of 258 MiB':<20}{'ranks':>6}{'peak, MiB':>12}{'resident, MiB':>16}")
    for ranks, placement in [(2, "data"), (2, "model"), (4, "model"), (8, "model")]:
        rows = report(TRAINING, 20, 8, 8192, "--ranks", ranks, "--placement", placement)
        peak, resident = (max(row[column] for row in rows) / 2**20 for column in (5, 6))
        print(f"{placement:<20}{ranks:>6}{peak:>12.0f}{resident:>16.0f}")


def traffic() -> None:
    print(f"\n{'20 steps':<20}{'ranks':>6}{'explained':>14}{'sent':>14}")
    for placement in ("data", "model", "pipeline"):
        for ranks in (2, 7):
            words = [TRAINING, 20, 2048, 512, "--ranks", ranks, "--placement", placement]
            planned = json.loads(kera("explain", *words, "--json"))["functions"][0]["placement"]["bytes"]
            print(f"{placement:<20}{ranks:>6}{planned:>14}{sum(row[1] for row in report(*words)):>14.0f}")


def ranks(names: list[str]) -> None:
    speed(names)
    if not names:
        memory()
        traffic()
