"""The pages of the manual, with their code blocks and the shell commands in those."""

import re
from dataclasses import dataclass

from tests.support.project import ROOT

PAGES = ["README.md", "CONTRIBUTING.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Step:
    line: str
    shown: str | None
    """What it prints, if the page says."""


def text_of(page: str) -> str:
    return (ROOT / page).read_text(encoding="utf-8")


def prose_of(page: str) -> str:
    return BLOCK.sub("", text_of(page))


def blocks(page: str, language: str) -> list[str]:
    return [text for written_in, text in BLOCK.findall(text_of(page)) if written_in == language]


def steps(page: str) -> list[Step]:
    """Each line of an `sh` block, and each command of a `console` block with its continuation lines."""
    found = []
    for language, text in BLOCK.findall(text_of(page)):
        if language == "sh":
            found += [Step(line, None) for line in text.splitlines() if not line.startswith("#")]
        elif language == "console":
            pairs = re.findall(r"^\$ ((?:[^\n]*\\\n)*[^\n]*)\n(.*?)(?=^\$ |\Z)", text, re.MULTILINE | re.DOTALL)
            found += [Step(line, shown) for line, shown in pairs]
    return found
