"""The three families of processors, and how to compile C for each and run it here."""

import functools
import os
import platform
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

from tests.support.project import KERA

SOURCES = Path(__file__).parent
STRICT = ("-Wall", "-Wextra", "-Werror", "-pedantic")


@dataclass(frozen=True)
class Family:
    target: str
    machine: str
    cpu: str

    def tool(self, name: str) -> str:
        return f"{self.machine}-linux-gnu-{name}"

    def emulator(self, cpu: str = "") -> list[str]:
        words = [f"qemu-{self.machine}", "-L", f"/usr/{self.machine}-linux-gnu", "-cpu", cpu or self.cpu]
        return [*words, "-E", "UNFENCED=1"] if self.machine == "x86_64" else words

    def runner(self) -> list[str]:
        return [] if platform.machine() == self.machine else self.emulator()


X86 = Family("x86", "x86_64", "Haswell,check=off")
FAMILIES = (
    X86,
    Family("arm64", "aarch64", "cortex-a53"),
    Family("riscv64", "riscv64", "rv64,v=true,vlen=256,elen=64,vext_spec=v1.0"),
)
HOST = next((family for family in FAMILIES if not family.runner()), X86)


@functools.cache
def folder() -> tempfile.TemporaryDirectory[str]:
    """Shared by all the tests, so that each file is built once."""
    return tempfile.TemporaryDirectory()


def here(name: str) -> Path:
    return Path(folder().name, name)


def environment(**variables: str) -> dict[str, str]:
    return {**os.environ, "KERA_CACHE_DIR": str(here("cache")), **variables}


def run(*words: str | Path, status: int | None = 0) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(words, cwd=here(""), env=environment(), capture_output=True, encoding="utf-8", check=False)
    if status is not None and done.returncode != status:
        raise AssertionError(f"{' '.join(map(str, words))} gave {done.returncode}\n{done.stdout[-2000:]}{done.stderr}")
    return done


def silently(*words: str | Path) -> str:
    """Runs a tool that must have no warning either."""
    done = run(*words)
    unittest.TestCase().assertEqual(done.stderr, "", words)
    return done.stdout


@functools.cache
def built(source: str, target: str, name: str) -> Path:
    """`source` is in this folder, and is copied so that traps name it as `kera run` does."""
    here(source).write_bytes((SOURCES / source).read_bytes())
    output = here(f"{target}/{name}")
    output.parent.mkdir(exist_ok=True)
    silently(KERA, "build", source, "--target", target, "-o", output)
    return output
