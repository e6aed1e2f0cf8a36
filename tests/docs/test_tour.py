"""The tour's programs are saved under the names they give, and its commands print what it shows."""

import re
import tempfile
import unittest
from pathlib import Path

from .manual import BLOCK, text_of
from .transcript import kera, read_commands

TOUR = text_of("docs/tour.md")
BLOCKS: list[tuple[str, str]] = BLOCK.findall(TOUR)
PROGRAMS = [text for language, text in BLOCKS if language == "kera"]
COMMANDS = [command for language, text in BLOCKS if language == "console" for command in read_commands(text)]


def file_name(program: str) -> str:
    return program.partition("\n")[0].removeprefix("// ")


class Tour(unittest.TestCase):
    maxDiff = None

    def test_no_block_escapes_checking(self) -> None:
        self.assertEqual({language for language, _ in BLOCKS}, {"kera", "console"})
        named = {word for command in COMMANDS for word in command.arguments if word.endswith(".kera")}
        imported = {f"{name}.kera" for name in re.findall(r"^import (\w+)[; ]", TOUR, re.MULTILINE)}
        self.assertCountEqual(map(file_name, PROGRAMS), named | imported)

    def test_commands_print_what_is_shown(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for program in PROGRAMS:
                Path(folder, file_name(program)).write_text(program, encoding="utf-8")
            for command in COMMANDS:
                with self.subTest(" ".join(command.arguments)):
                    self.assertEqual(kera(command.arguments, Path(folder))[1], command.output)
