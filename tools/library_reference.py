"""Makes the library reference in docs/ from the comments in stdlib/.

A module's opening `//` comment introduces its page, and each `pub` item gives its declaration and
its `///` comment. A `pub` item without one is an error.

    python3 tools/library_reference.py            rewrites the pages
    python3 tools/library_reference.py --check    fails if they are out of date
"""

import argparse
import itertools
import re
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The implementations of the builtins, and the coefficients of std.fast.
INTERNAL_FOLDERS = ("builtin", "generated")
NOTICE = "<!-- Generated from stdlib/ by tools/library_reference.py. Edit the doc comments, not this page. -->"
PUBLIC_ITEM = re.compile(r"^pub\s+(?:extern\s+)?(fn|struct|enum|const)\s+(\w+)", re.MULTILINE)
INTRODUCTION = """\
The standard library is written in Kera and built into `kera`. `import std.stats;` gives `stats.mean(x)`.

Each doc comment is a contract: it fixes the order of operations, the rounding and the edge cases. A released function
keeps its graph, and so its bits and its fingerprint; an improved one takes a new name. Modules under `std.unstable`
make no such promise. In a contract, `sum`, `@` and the other builtins have the order that
[the numeric contract](../spec/numerics.md) gives them, and "traps" means that the run stops with a message.

A type parameter that no argument fixes is named in the call, as in `random.normal::<f32>(seed, stream, index)`.
A function whose parameters and result are all scalars also applies to tensors, element by element."""


class UndocumentedError(Exception):
    """A module or a public item has no comment."""


@dataclass(frozen=True)
class Item:
    name: str
    declaration: str
    contract: str


@dataclass(frozen=True)
class Module:
    name: str
    overview: str
    items: list[Item]


def uncomment(lines: list[str], marker: str) -> str:
    return "\n".join(line.removeprefix(marker).removeprefix(" ") for line in lines)


def declaration(kind: str, text: str) -> str:
    """The start of `text` that a user needs: a type whole, but a function or constant without its body."""
    if kind in ("struct", "enum"):
        return text[: text.index("}") + 1]
    return re.split("=" if kind == "const" else "[{;]", text, maxsplit=1)[0].rstrip()


def read_module(name: str, source: str) -> Module:
    opening = list(itertools.takewhile(lambda line: re.match("//(?!/)", line), source.splitlines()))
    if not opening:
        raise UndocumentedError(f"{name} does not open with a comment")
    items = []
    for match in PUBLIC_ITEM.finditer(source):
        above = reversed(source[: match.start()].splitlines())
        comment = list(itertools.takewhile(lambda line: line.startswith("///"), above))[::-1]
        if not comment:
            raise UndocumentedError(f"{name}.{match[2]} has no doc comment")
        items.append(Item(match[2], declaration(match[1], source[match.start(1) :]), uncomment(comment, "///")))
    return Module(name, uncomment(opening, "//"), items)


def read_library(stdlib: Path) -> list[Module]:
    modules = []
    for path in sorted(stdlib.rglob("*.kera")):
        parts = path.relative_to(stdlib).with_suffix("").parts
        if parts[0] not in INTERNAL_FOLDERS:
            modules.append(read_module(".".join(("std", *parts)), path.read_text(encoding="utf-8")))
    return modules


def page_name(module: Module) -> str:
    return f"library/{module.name.removeprefix('std.')}.md"


def module_page(module: Module) -> str:
    contents = ", ".join(f"[`{item.name}`](#{item.name.lower()})" for item in module.items)
    sections = [f"## {item.name}\n\n```kera\n{item.declaration}\n```\n\n{item.contract}" for item in module.items]
    return "\n\n".join([NOTICE, f"# {module.name}", module.overview, contents, *sections]) + "\n"


def index_page(modules: list[Module]) -> str:
    rows = ["| module | subject |", "| --- | --- |"]
    for module in modules:
        first_sentence = re.split(r"(?<=\.)\s", " ".join(module.overview.split()), maxsplit=1)[0]
        rows.append(f"| [`{module.name}`]({page_name(module)}) | {first_sentence} |")
    return "\n\n".join([NOTICE, "# The standard library", INTRODUCTION, "\n".join(rows)]) + "\n"


def pending_changes(root: Path) -> dict[Path, str | None]:
    """The new text of each page that is out of date, or None for one whose module is gone."""
    modules = read_library(root / "stdlib")
    docs = root / "docs"
    pages: dict[Path, str | None] = dict.fromkeys(sorted(docs.glob("library/*.md")))
    pages[docs / "library.md"] = index_page(modules)
    pages.update({docs / page_name(module): module_page(module) for module in modules})
    return {path: text for path, text in pages.items() if not path.exists() or path.read_text(encoding="utf-8") != text}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a page is out of date")
    check = parser.parse_args().check
    try:
        changes = pending_changes(ROOT)
    except UndocumentedError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    for path, text in changes.items():
        if check:
            print(f"error: {path.relative_to(ROOT)} is out of date; run tools/library_reference.py", file=sys.stderr)
        elif text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    return int(check and bool(changes))


if __name__ == "__main__":
    sys.exit(main())
