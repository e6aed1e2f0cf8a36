"""What the manual names exists: pages, headings, files, commands, flags, and identifiers."""

import json
import os
import re
import unittest
from functools import cache
from pathlib import Path

from tests.support.project import KERA, ROOT

from .manual import PAGES, blocks, prose_of, steps, text_of
from .transcript import kera

# Where a program reads its arguments, if not in the file that its name gives.
PARSED_IN = {
    "scripts/bench": "bench/__main__.py",
    "scripts/gpt2": "examples/gpt2/generate.py",
    "build/kera_fuzz": "tests/fuzz/main.cpp",
}
SOURCES = (".h", ".cpp", ".def", ".cmake", ".in", "CMakeLists.txt", ".py", ".sh", "lint", ".kera")
# Those of other programs, which the prose mentions apart from them.
FOREIGN_FLAGS = {"--fix", "--tokens", "--temperature", "--seed", "--model", "--count", "--sample", "--no-liftoff"}


def spans(page: str) -> list[str]:
    return [" ".join(span.split()).replace("\\|", "|") for span in re.findall(r"`([^`]+)`", prose_of(page))]


def commands(page: str) -> list[str]:
    """Those of blocks and of the prose, taken apart at `&&` and pipes, without comments or settings."""
    lines = [step.line.replace("\\\n", " ") for step in steps(page)] + spans(page)
    parts = [part for line in lines for part in re.split(r" && | \| ", line.partition(" # ")[0])]
    return [re.sub(r"^(\w+=\w+ )*", "", part) for part in parts]


def flags_in(text: str) -> set[str]:
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


@cache
def flags_of_commands() -> dict[str, set[str]]:
    names = re.findall(r"^  ([a-z]+)  ", kera(["--help"])[1], re.MULTILINE)
    return {name: flags_in(" ".join(re.findall(r"^  (-\S+)", kera([name, "--help"])[1], re.M))) for name in names}


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(str(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(text: str) -> list[str]:
    return re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", text))


def project_paths() -> list[str]:
    found = []
    for folder, folders, files in os.walk(ROOT):
        folders[:] = [name for name in folders if not name.startswith((".git", "build", "node_modules"))]
        found += [f"{folder}/{name}" for name in folders + files]
    return found


class References(unittest.TestCase):
    maxDiff = None

    def test_links_lead_to_files_and_headings(self) -> None:
        broken = []
        for page in [ROOT / name for name in PAGES] + [*ROOT.glob("docs/library/*.md"), *ROOT.glob("spec/*.md")]:
            for link in links_of(prose_of(str(page))):
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors_of(target)):
                    broken.append((page.name, link))
        self.assertEqual(broken, [])

    def test_the_index_lists_each_page_once(self) -> None:
        index = text_of("README.md").partition("\n## Documentation\n")[2].partition("\n## ")[0]
        self.assertCountEqual([link for link in links_of(index) if not link.startswith("spec")], PAGES[1:])

    def test_each_target_is_in_both_tables(self) -> None:
        targets = {target["name"] for target in json.loads(kera(["targets", "--json"])[1])["targets"]}
        for page in ("README.md", "docs/targets.md"):
            first_cells = " ".join(re.findall(r"^\| ([^|]*)", text_of(page), re.MULTILINE))
            self.assertEqual(targets - set(re.findall(r"`([\w-]+)`", first_cells)), set(), page)

    def test_source_files_exist(self) -> None:
        folders = "backends|bench|bindings|cli|compiler|devices|examples|lsp|runtime|scripts|stdlib|tests|tools"
        is_source = re.compile(rf"({folders})/[\w/.-]*[a-z\d]/?|[\w/]+\.(cpp|def)|\w+/[\w/]+\.h").fullmatch
        named = {span.rstrip("/") for page in PAGES for span in spans(page) if is_source(span) and "NAME" not in span}
        self.assertGreater(len(named), 100)
        paths = project_paths()
        self.assertEqual([name for name in named if not any(path.endswith(f"/{name}") for path in paths)], [])

    def test_each_kera_command_has_the_flags_that_it_is_given(self) -> None:
        calls = [
            (page, call)
            for page in PAGES
            for command in commands(page)
            if (call := re.search(r"(?:^|[ /(])kera ([a-z]+)(.*)", command))
        ]
        self.assertGreater(len(calls), 150)
        for page, call in calls:
            self.assertIn(call[1], flags_of_commands(), page)
            self.assertLessEqual(flags_in(call[2]), flags_of_commands()[call[1]], f"{page}: {call[0]}")

    def test_the_flags_that_are_described_are_those_that_exist(self) -> None:
        real = set().union(*flags_of_commands().values())
        alone = [span for page in PAGES for span in spans(page) if span.startswith("--")]
        self.assertEqual(flags_in(" ".join(alone)) - real, FOREIGN_FLAGS)
        self.assertEqual(real - flags_in(" ".join(span for page in PAGES for span in spans(page))), set())

    def test_other_programs_exist_and_read_the_flags_that_they_are_given(self) -> None:
        built = re.findall(r"/(\w+)\.dir$", (KERA.parent / "CMakeFiles/TargetDirectories.txt").read_text(), re.M)
        for page, command in ((name, each) for name in PAGES for each in commands(name)):
            with self.subTest(page=page, command=command):
                program, _, rest = command.partition(" ")
                if name := re.fullmatch(r"build/([a-z\d]+_[a-z]+)", program):
                    self.assertIn(name[1], built)
                if module := re.match(r"python3 -m (\w+\.[\w.]+)", command):
                    path = module[1].replace(".", "/")
                    program = f"{path}/__main__.py" if (ROOT / path).is_dir() else f"{path}.py"
                elif not re.fullmatch(r"scripts/[\w-]+", program) and program not in PARSED_IN:
                    continue
                source = text_of(PARSED_IN.get(program, program))
                benchmarks = rest.split()[0].split("|") if program == "scripts/bench" and rest else []
                for word in [*flags_in(rest), *benchmarks]:
                    self.assertRegex(source, rf"(?<![\w-]){word}(?![\w-])")

    def test_the_sources_have_the_names_that_are_used(self) -> None:
        """Fragments of C, C++ and CMake cannot be run, and the prose names classes and settings."""
        sources = [path for path in project_paths() if path.endswith(SOURCES) and os.path.isfile(path)]
        known = {word for path in sources for word in re.findall(r"\w+", Path(path).read_text(errors="replace"))}
        for page in PAGES:
            fragments = [text for language in ("c", "cpp", "cmake") for text in blocks(page, language)]
            code = re.sub(r"(//|# ).*", "", "\n".join(fragments))
            used = re.findall(r"(?:(?<=::)|(?<=\w\.)|\b(?=[A-Z]|kera_))\w+", code)
            used += re.findall(r"\b(?:KERA_\w+|kera_\w+|[A-Z][a-z]+[A-Z]\w+|(?<=::)\w+)", " ".join(spans(page)))
            self.assertEqual(set(used) - known, set(), page)
