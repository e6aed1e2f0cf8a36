"""The commands of each page are run in order by a shell, in a folder that holds the files which the page shows.

A block that opens with `// NAME` is that file, and so is the output of `$ cat NAME`. In what a command is shown to
print, a line of `...` stands for any lines. test_references.py checks the flags of the commands that are not run.
"""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.support.project import KERA, ROOT

from .manual import BLOCK, PAGES, Step, blocks, steps, text_of
from .transcript import kera

# test_tour.py, test_audit.py and tests/security/test_capabilities.py run these.
RUN_ELSEWHERE = ("docs/tour.md", "docs/audit.md", "docs/security.md")
NOT_RUN = {
    "builds or installs Kera": r"^(scripts/|cmake |ninja |cc app\.c )",
    "is a long run of the tests or the tools": r"^(\w+=\w+ )*(build/(?!kera )|build-address/|python3 -m tools\.)",
    "needs a GPU": r"kera-gpu/run",
    "needs a download": r"model\.safetensors",
    "needs a tool that the tests do not install": r"\bperf re|\| dot ",
}
# Less work, or a target that runs here and needs no model to be built.
STAND_INS = {
    r"training\.kera \d+ 2048 512": "training.kera 2 512 24",
    r"nbody\.kera 2000 100000": "nbody.kera 20 100 --checkpoint-iterations 40",
    r"--ranks 4": "--ranks 2",
    r"^mpirun": "mpirun -n 2 --allow-run-as-root --oversubscribe --bind-to none",
    r"^(kera run .*--target) cuda\b": r"\1 cuda-sim",
    r"^(kera run .*--target) verilog\b": r"\1 native",
}


def files_shown(page: str) -> dict[str, str]:
    named = [(re.match(r"// (\w+\.\w+)\n", text), text) for _, text in BLOCK.findall(text_of(page))]
    listed = {step.line.removeprefix("cat "): step.shown or "" for step in steps(page) if step.line.startswith("cat ")}
    return {name[1]: text for name, text in named if name} | listed


def steps_to_run(page: str) -> list[Step]:
    return [step for step in steps(page) if not any(re.search(pattern, step.line) for pattern in NOT_RUN.values())]


def prepare(page: str, folder: Path) -> None:
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "build").mkdir()
    (folder / "build" / "kera").symlink_to(KERA)
    (folder / "prices.csv").write_text("1,2\n3,4\n", encoding="utf-8")
    arrays = ["--out", "prices.npy", "--out", "scores.npy", "--out", "x.npy"]
    subprocess.run([KERA, "run", Path(__file__).with_name("inputs.kera"), *arrays], cwd=folder, check=True)
    for name, text in files_shown(page).items():
        (folder / name).write_text(text, encoding="utf-8")


def run_in_shell(line: str, folder: Path) -> subprocess.CompletedProcess[str]:
    for pattern, stand_in in STAND_INS.items():
        line = re.sub(pattern, stand_in, line)
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", "exec 2>&1\n" + line],
        cwd=folder,
        env=os.environ | {"PATH": f"{KERA.parent}{os.pathsep}{os.environ['PATH']}", "KERA_QUIET_SANDBOX": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


def pattern_of(shown: str) -> str:
    lines = [r"(?:.*\n)*" if line.strip() == "..." else re.escape(line) for line in shown.splitlines(keepends=True)]
    return rf"\A{''.join(lines)}\Z"


class Pages(unittest.TestCase):
    def test_commands_succeed_or_print_what_is_shown(self) -> None:
        pages = [page for page in PAGES if page not in RUN_ELSEWHERE and steps_to_run(page)]
        self.assertGreater(len(pages), 10)
        for page in pages:
            with tempfile.TemporaryDirectory() as folder:
                prepare(page, Path(folder))
                for step in steps_to_run(page):
                    with self.subTest(page=page, line=step.line):
                        done = run_in_shell(step.line, Path(folder))
                        self.assertEqual(done.returncode != 0, (step.shown or "").startswith("error"), done.stdout)
                        if step.shown is not None:
                            self.assertRegex(done.stdout, pattern_of(step.shown))

    def test_programs_that_no_command_names_are_valid(self) -> None:
        programs = [text for page in PAGES for text in blocks(page, "kera") if text not in files_shown(page).values()]
        self.assertTrue(programs)
        with tempfile.TemporaryDirectory() as folder:
            for number, program in enumerate(programs):
                Path(folder, f"block{number}.kera").write_text(program, encoding="utf-8")
            self.assertEqual(kera(["check", folder]), (0, ""))

    def test_no_block_escapes_by_naming_no_language(self) -> None:
        self.assertEqual([page for page in PAGES if blocks(page, "")], [])

    def test_the_readmes_table_has_the_digest_of_the_example(self) -> None:
        """test_examples.py compares that on every target."""
        command, _, *rows, _, verdict = blocks("README.md", "text")[0].splitlines()
        digest = kera(["run", command.split()[-1], "--digest"])[1].splitlines()[-1]
        self.assertEqual({row.split()[2] for row in rows}, {digest[:16]})
        self.assertEqual(verdict, f"{len(rows)} targets agree: {digest}")
