"""Every example prints what its opening comment says, digest included, however it is run."""

import re
import unittest
from pathlib import Path

from tests.support.project import ROOT

from .transcript import Command, kera, read_commands, targets_run

EXAMPLES = sorted((ROOT / "examples").glob("*.kera"))
SETTINGS = (["-O0", "--threads", "2"], ["-O2", "--threads", "1"], ["-O3", "--threads", "5"])


def stated_commands(example: Path) -> list[Command]:
    """A transcript is the indented part of the comment that opens the file."""
    opening = example.read_text(encoding="utf-8").partition("\nimport ")[0]
    return read_commands("\n".join(re.findall(r"^//   (.*)$", opening, re.MULTILINE)))


def variations(arguments: list[str], quick: list[str], slow: list[str]) -> list[list[str]]:
    """The command itself, and then under other options. One that names its target is too long for the slow ones."""
    if "--target" in arguments:
        at = arguments.index("--target")
        return [arguments] + [[*arguments[:at], *arguments[at + 2 :], "--target", target] for target in quick]
    options = [["--target", target] for target in slow]
    options += [["--target", target, *setting] for target in quick for setting in SETTINGS]
    return [arguments] + [arguments + extra for extra in options]


class Examples(unittest.TestCase):
    maxDiff = None

    def test_each_states_a_digest_that_the_interpreter_checks(self) -> None:
        self.assertTrue(EXAMPLES)
        for example in EXAMPLES:
            with self.subTest(example.name):
                first = stated_commands(example)[0]
                self.assertNotIn("--target", first.arguments)
                self.assertRegex(first.output, r"\b[0-9a-f]{64}$")

    def test_commands_print_what_is_stated(self) -> None:
        quick, slow = targets_run(natively=True), ["interp", *targets_run(natively=False)]
        for command in (command for example in EXAMPLES for command in stated_commands(example)):
            for arguments in variations(command.arguments, quick, slow):
                with self.subTest(" ".join(arguments)):
                    status, output = kera(arguments)
                    self.assertEqual(output, command.output)
                    self.assertEqual(status, 0)

    def test_their_own_tests_pass(self) -> None:
        status, output = kera(["test", *map(str, EXAMPLES)])
        self.assertEqual(status, 0, output)
