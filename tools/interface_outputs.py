"""Lists the parts of the interface that only running `kera` shows: the members of `--json`, and what `build` declares.

The lines are as those of tools/interface.py. The commands run on a copy of tests/frozen/probe.
"""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# In order, as some read what others wrote. Between them they give the optional members, but for those that need a
# broken back end (a mismatch) or a circuit's tools (`simulated` and `synthesised`), which have tests of their own.
COMMANDS = """
run main.kera --digest --receipt run.json --audit-log run.log
run main.kera --entry pick [1,2] 2
run main.kera --receipt /dev/full
bench main.kera --entry pick [1,2] 0
bench main.kera --entry pick [1,2] 2
crosscheck main.kera --entry pick [1,2] 2 --target native --target interp --target wasm --skip wasm
crosscheck main.kera --entry tensors [[1]] [1] [true] [1] --target native --memory-limit 1
explain main.kera --entry pick --target cuda-sim
explain main.kera --entry pick --ranks 2
check rejected.kera
check --explain E0209
test main.kera --target interp
build main.kera -o main.keg
build main.kera --target wasm-strict -o probe.wasm
build main.kera --target native --prefix probe -o probe.o
build main.kera --entry count --target verilog -o count.v
build main.kera --entry pick --target verilog -o pick.v
fingerprint main.keg
diff main.kera changed.kera
verify main.keg
verify main.keg --receipt run.json
verify changed.kera --receipt run.json
log run.log
targets
cache
cache clear
fmt -
new project
completions bash
"""
# What is inside these follows the optimiser and the model of a circuit, and is not promised.
UNSETTLED = re.compile(r"functions\[\]\.\w+|.*_terms")
KINDS = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


def members_of(value: Any, path: str) -> Iterator[str]:
    if path and value is not None:
        yield f"{path}: {KINDS[type(value)]}"
    if UNSETTLED.fullmatch(path):
        return
    if isinstance(value, list):
        for item in value:
            yield from members_of(item, f"{path}[]")
    elif isinstance(value, dict):
        for name, member in value.items():
            yield from members_of(member, f"{path}.{name}" if path else name)


def json_lines(kera: Path, folder: Path) -> Iterator[str]:
    """Leaves in `folder` the files that the commands build."""
    # With no tool on the path, some target is unavailable on any machine.
    variables = {"targets": {"PATH": ""}}
    for command in COMMANDS.strip().splitlines():
        words = shlex.split(command)
        environment = os.environ | {"KERA_CACHE_DIR": str(folder / "cache")} | variables.get(command, {})
        done = subprocess.run(
            [kera, *words, "--json"], cwd=folder, env=environment, input=b"", capture_output=True, check=False
        )
        document = json.loads(done.stdout)
        if "error" in document and "/dev/full" not in words:
            raise RuntimeError(f"kera {command}\n{done.stderr.decode()}")
        yield from (f"json {words[0]} {member}" for member in members_of(document, ""))
        for port in document.get("circuit", {}).get("ports", []):
            yield f"verilog {port['direction']} {port['name']}: {port['width']}"


def javascript_lines(declarations: str) -> Iterator[str]:
    """Of a loader's .d.mts, which has a line for each declaration and for each member."""
    owner = ""
    for line in re.sub(r"/\*.*?\*/|//[^\n]*", "", declarations, flags=re.DOTALL).splitlines():
        text = line.strip().removeprefix("export ").removesuffix(";")
        if line.startswith("export"):
            owner = text.split()[1]
            yield f"js {text.removesuffix(' {')}"
        elif text not in ("", "}"):
            yield f"js {owner} {text}"
