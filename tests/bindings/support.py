"""Installs from the build that `kera` is in, and runs commands."""

import os
import subprocess
from pathlib import Path

from tests.support.project import EXAMPLES, KERA

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE / "programs.kera"
EXAMPLE = EXAMPLES / "embedding"


def run(*words: object, status: int = 0, **variables: object) -> str:
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(list(map(str, words)), env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, f"{words} exited with {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout if status == 0 else done.stderr


def install(component: str, prefix: Path) -> None:
    run("cmake", "--install", KERA.parent, "--component", component, "--prefix", prefix)


def example_output() -> str:
    """What `kera run` prints of the call that the examples make."""
    returns = "[0.012, -0.031, 0.004, -0.008, 0.019]"
    return run(KERA, "run", EXAMPLE / "risk.kera", "--entry", "value_at_risk", returns, "0.99", "--digest")
