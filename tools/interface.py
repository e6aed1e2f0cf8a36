"""Lists what scripts and programs can name: commands, flags and their words, members of JSON, and the APIs.

A line holds all that a user relies on, such as a member's place and type, so an incompatible change removes a line and
an addition only adds one.
"""

import ast
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tools.interface_outputs import javascript_lines, json_lines

ROOT = Path(__file__).resolve().parents[1]
HEADERS = ("bindings/c/include/kera.h", "runtime/aot/c/kera_abi.h")
# Those whose values come from a list. The stages of --print-after are not promised.
CHOICES = (
    ("build", "--emit"),
    *(("run", flag) for flag in ("--allow", "--emulate", "--fpga", "--placement", "--sandbox")),
)


def command_lines(kera: Path) -> Iterator[str]:
    def output(*words: str) -> str:
        return subprocess.run([kera, *words], capture_output=True, encoding="utf-8", check=True).stdout

    for command in re.findall(r"^  (?!kera\b)([a-z]+)  ", output("--help"), re.MULTILINE):
        yield f"kera {command}"
        for names in re.findall(r"^ {1,8}((?:--?\w[\w-]*,? ?)+)", output(command, "--help"), re.MULTILINE):
            yield from (f"kera {command} {flag}" for flag in re.findall(r"-[\w-]+", names))
    for command, flag in CHOICES:
        offered = output("completions", "bash", "--", command, flag, "")
        yield from (f"kera {command} {flag} {line.split()[0]}" for line in offered.splitlines())
    yield from (f"target {target['name']}" for target in json.loads(output("targets", "--json"))["targets"])
    passes = (ROOT / "compiler/opt/passes.def").read_text("utf-8")
    yield from (f"pass {word}" for word in re.findall(r'^KERA_PASS\(\s*\w+,\s*"([\w-]+)"', passes, re.MULTILINE))


def c_lines(header: str) -> Iterator[str]:
    def plain(text: str) -> str:
        return " ".join(text.split())

    code = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    yield from (f"c {plain(constant)}" for constant in re.findall(r"KERA_\w+ = \d+", code))
    for name, members in re.findall(r"^typedef struct (\w+) \{(.*?)\}", code, re.MULTILINE | re.DOTALL):
        yield from (f"c {name} {place}: {plain(member)}" for place, member in enumerate(members.split(";")[:-1]))
    yield from (f"c {plain(each)}" for each in re.findall(r"^(\w[^;{}#]*);", code, re.MULTILINE))
    yield from (f"c {plain(each)}" for each in re.findall(r"^static inline ([^{]*)\{", code, re.MULTILINE))


def definition_lines(name: str, node: ast.stmt) -> Iterator[str]:
    yield name
    if isinstance(node, ast.FunctionDef):
        parameters = node.args.posonlyargs + node.args.args
        yield from (f"{name} {place}: {each.arg}" for place, each in enumerate(parameters) if each.arg != "self")
    if not isinstance(node, ast.ClassDef):
        return
    bases = [ast.unparse(base) for base in node.bases]
    yield from (f"{name} is {base}" for base in bases)
    fields = [ast.unparse(each.target) for each in node.body if isinstance(each, ast.AnnAssign)]
    if "NamedTuple" in bases:
        # Unpacking one relies on their number too.
        yield f"{name} ({', '.join(fields)})"
    assigned = re.findall(r"self\.(\w+)(?::.*)? = ", ast.unparse(node))
    yield from (f"{name}.{each}" for each in fields + assigned if re.fullmatch(r"[a-z]\w*", each))
    for method in node.body:
        if isinstance(method, ast.FunctionDef) and re.fullmatch(r"[a-z]\w*|__(call|getitem|iter|len)__", method.name):
            yield from definition_lines(f"{name}.{method.name}", method)


def python_lines(package: Path) -> Iterator[str]:
    public = re.findall(r'^    "(\w+)",$', (package / "__init__.py").read_text("utf-8"), re.MULTILINE)
    for path in package.glob("*.py"):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name in public:
                yield from definition_lines(f"python kera.{node.name}", node)


def binding_lines() -> Iterator[str]:
    """The texts that the bindings take and give."""
    settings = (ROOT / "bindings/c/settings.cpp").read_text("utf-8")
    yield from (f"c option {name}" for name in re.findall(r'\bname == "([\w-]+)"', settings))
    errors = (ROOT / "bindings/python/kera/_errors.py").read_text("utf-8")
    yield from (f"python kera.Trap.kind {kind}" for kind in re.findall(r'^    "(\w+)",$', errors, re.MULTILINE))


def probe_lines(kera: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(ROOT / "tests/frozen/probe", Path(scratch, "probe")))
        yield from json_lines(kera, folder)
        yield from javascript_lines((folder / "probe.d.mts").read_text("utf-8"))
        yield from c_lines((folder / "probe.h").read_text("utf-8"))


def interface(kera: Path) -> set[str]:
    lines = {*command_lines(kera), *probe_lines(kera), *binding_lines(), *python_lines(ROOT / "bindings/python/kera")}
    return lines.union(*(c_lines((ROOT / header).read_text("utf-8")) for header in HEADERS))
