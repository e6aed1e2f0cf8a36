"""The time and memory of `kera` on a program, and on one ten times its size."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.choice import chosen
from bench.growing import PROGRAMS
from bench.timing import KERA

COMMANDS = {
    "check": ["check", "long.kera"],
    "fmt": ["fmt", "long.kera"],
    "run": ["run", "long.kera", str(list(range(100))), "0.5", "--no-cache", "--threads", "1"],
    "build": ["build", "long.kera", "--target", "native", "-o", "long.o"],
}


def cost(words: Sequence[str], folder: str) -> tuple[float, float]:
    """Seconds of processor time, and the peak in MiB. A fork of Python would count Python's memory."""
    timed = ["time", "--format", "%U %S %M", str(KERA), *words]
    done = subprocess.run(timed, cwd=folder, check=True, capture_output=True, text=True)
    user, system, kibibytes = map(float, done.stderr.splitlines()[-1].split())
    return user + system, kibibytes / 1024


def scaling(names: Sequence[str]) -> None:
    print(f"| program | size | {' | '.join(f'`{name}`' for name in COMMANDS)} |")
    print(f"| --- | --- |{' ---: |' * len(COMMANDS)}")
    with tempfile.TemporaryDirectory() as folder:
        for program in chosen({program.name: program for program in PROGRAMS}, names).values():
            for label, size in ((program.name, program.size), ("", 10 * program.size)):
                Path(folder, "long.kera").write_text(program.write(size), encoding="utf-8")
                cells = ("{:.2f} s, {:.0f} MiB".format(*cost(words, folder)) for words in COMMANDS.values())
                print(f"| {label} | {size:,} {program.unit} | {' | '.join(cells)} |", flush=True)
