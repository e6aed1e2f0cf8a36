"""Runs clang-tidy on the sources among the given files, and on those that include the given headers.

    tidy.py CLANG_TIDY FILE...

A clean result is remembered under a hash of all that decides it: the tool, its configuration, the flags, and the
contents of the source and of every header it includes. The project's folder is no part of the hash, so a fresh
clone starts with what another has learnt. scripts/lint calls this, from the project's root.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path.cwd()
BUILD = ROOT / "build"
CLEAN = Path(os.environ.get("KERA_LINT_CACHE", BUILD / "lint")) / "clean"
# The flags are for GCC, and clang does not know them all.
OPTIONS = ["--quiet", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-ignored-optimization-argument"]


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: list[str]
    inputs: list[Path]

    def key(self, tool_identity: str) -> str:
        parts = [tool_identity, *self.flags, *(f"{path} {hash_of(path)}" for path in self.inputs)]
        return hashlib.sha256("\n".join(parts).replace(str(ROOT), "").encode()).hexdigest()


@functools.cache
def hash_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def resolved(name: str) -> Path:
    return (BUILD / name).resolve()


def read_unit(entry: dict[str, str]) -> Unit:
    """Asks the compiler which files the source includes."""
    # Without the optimisation level, so that quick and optimised builds share results.
    flags = [flag for flag in shlex.split(entry["command"]) if not flag.startswith("-O")]
    del flags[flags.index("-o") : flags.index("-o") + 2]
    rule = subprocess.run([*flags, "-M"], cwd=BUILD, stdout=subprocess.PIPE, text=True, check=True).stdout
    names = re.findall(r"(?:\\ |[^\s\\])+", rule.partition(": ")[2])
    return Unit(resolved(entry["file"]), flags, [resolved(name.replace("\\ ", " ")) for name in names])


def passes(unit: Unit, tool: str, stamp: Path) -> bool:
    done = subprocess.run([tool, "-p", BUILD, *OPTIONS, unit.source], capture_output=True, text=True, check=False)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    tool, *names = sys.argv[1:]
    wanted = {Path(name).resolve() for name in names}
    has_headers = any(path.suffix == ".h" for path in wanted)
    # A source that two programs share is checked once, and a generated one never.
    entries = {resolved(entry["file"]): entry for entry in json.loads((BUILD / "compile_commands.json").read_text())}
    chosen = [
        entry
        for source, entry in entries.items()
        if source in wanted or (has_headers and not source.is_relative_to(BUILD.resolve()))
    ]
    version = subprocess.run([tool, "--version"], capture_output=True, text=True, check=True).stdout
    identity = "\n".join([*re.findall(r"version \S+", version), hash_of(ROOT / ".clang-tidy"), *OPTIONS])

    CLEAN.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        units = [unit for unit in pool.map(read_unit, chosen) if wanted.intersection(unit.inputs)]
        stale = [unit for unit in units if not (CLEAN / unit.key(identity)).exists()]
        failures = list(pool.map(lambda unit: passes(unit, tool, CLEAN / unit.key(identity)), stale)).count(False)

    unbuilt = sorted(wanted.difference(*(unit.inputs for unit in units)))
    for path in unbuilt:
        print(f"{path}: no target compiles or includes this file, so it cannot be checked")
    print(f"{len(units)} sources: {len(units) - len(stale)} unchanged, {len(stale)} checked, {failures} with warnings")
    return 1 if failures or unbuilt else 0


if __name__ == "__main__":
    sys.exit(main())
