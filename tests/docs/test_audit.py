"""The audit walk-through, run by a shell as it is written."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.support.project import KERA, ROOT

from .manual import blocks, steps

MARK = "@@ status "
STEPS = [(step.line, step.shown or "") for step in steps("docs/audit.md")]


def run_in_shell(commands: list[str], folder: str) -> list[tuple[str, str]]:
    """What each printed, and its exit status."""
    script = "".join(f'{command}\necho "{MARK}$?"\n' for command in commands)
    path = f"{KERA.parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", "exec 2>&1\n" + script],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        check=True,
    )
    # Some systems forbid a layer of the sandbox.
    printed = done.stdout.decode().replace("in part of the sandbox", "in the sandbox")
    return re.findall(rf"(.*?){MARK}(\d+)\n", printed, re.DOTALL)


def prepare(folder: str) -> None:
    Path(folder, "risk.kera").write_text(blocks("docs/audit.md", "kera")[0], encoding="utf-8")
    Path(folder, "split.py").write_text(blocks("spec/receipt.md", "python")[0], encoding="utf-8")
    shutil.copy(ROOT / "tools" / "keg_fingerprint.py", folder)


def with_any_key(text: str) -> str:
    return re.sub(r"the key [0-9a-f]{16}", "the key", text)


class Audit(unittest.TestCase):
    maxDiff = None

    def test_commands_print_what_is_shown(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            prepare(folder)
            outcomes = run_in_shell([command for command, _ in STEPS], folder)
            for (command, shown), (printed, status) in zip(STEPS, outcomes, strict=True):
                with self.subTest(command):
                    self.assertEqual(with_any_key(printed), with_any_key(shown))
                    self.assertEqual(status, "1" if re.search("^error: |differs$", shown, re.MULTILINE) else "0")
            caught = re.findall(r": the (\w+) link is broken", "".join(printed for printed, _ in outcomes))
            self.assertEqual(caught, ["program", "input", "signature", "input"])

            without_kera = blocks("spec/receipt.md", "sh")[0]
            outcomes = run_in_shell([without_kera, without_kera.replace("run.json", "forged.json")], folder)
            self.assertEqual([status for _, status in outcomes], ["0", "1"])
