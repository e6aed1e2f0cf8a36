"""Reads and replays transcripts: `$ kera ...` lines, each followed by what it prints."""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.project import KERA, ROOT

# Also when these tests are run without CTest.
os.environ["KERA_CACHE_DIR"] = str(KERA.parent / "test-cache")


@dataclass(frozen=True)
class Command:
    arguments: list[str]
    output: str


def read_commands(transcript: str) -> list[Command]:
    commands = []
    for entry in re.split(r"^\$ kera ", transcript, flags=re.MULTILINE)[1:]:
        line, _, output = entry.partition("\n")
        commands.append(Command(shlex.split(line), output.rstrip()))
    return commands


def kera(arguments: list[str], folder: Path = ROOT) -> tuple[int, str]:
    """The exit status, and both output streams as a terminal would show them."""
    done = subprocess.run(
        [KERA, *arguments], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", check=False
    )
    return done.returncode, done.stdout.rstrip()


def targets_run(*, natively: bool) -> list[str]:
    """Those that are compiled and can run here: in this process, or in any other way."""
    targets = json.loads(kera(["targets", "--json"])[1])["targets"]
    # The examples print, which a circuit cannot.
    others = ("interp", "native", "verilog")
    compiled = [target for target in targets if target["available"] and target["name"] not in others]
    return [target["name"] for target in compiled if (target["manner"] == "native") == natively]
