"""Objects, shared libraries and listings, as a C program and the usual tools see them."""

import functools
import json
import os
import re
import struct
import unittest
from pathlib import Path
from typing import Any

from tests.aot.support import FAMILIES, SOURCES, STRICT, X86, Family, built, here, run, silently
from tests.support.case import Case
from tests.support.project import KERA, ROOT


@functools.cache
def caller_object(family: Family) -> Path:
    header = built("lib.kera", family.target, "lib.o").parent
    output = here(f"{family.target}/caller.o")
    silently(family.tool("gcc"), "-std=c99", *STRICT, "-I", header, "-c", SOURCES / "caller.c", "-o", output)
    return output


@functools.cache
def linked(family: Family, library: Path, *options: str) -> Path:
    output = library.with_name(library.name + ".caller")
    silently(family.tool("gcc"), caller_object(family), library, *options, "-pthread", "-lm", "-o", output)
    return output


@functools.cache
def interpreted(entry: str, *arguments: str) -> Any:
    words = ("run", "lib.kera", "--target", "interp", "--json", "--entry", entry, *arguments)
    return json.loads(run(KERA, *words, status=None).stdout)


def as_bits(value: Any, model: Any) -> Any:
    """Floats become hexadecimal digits, as many as `model` has in their place."""
    if isinstance(value, list):
        return [as_bits(item, like) for item, like in zip(value, model, strict=True)]
    return struct.pack(">f" if len(model) == 8 else ">d", value).hex()


def one_core() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


class CallsFromC(unittest.TestCase):
    def check(self, *command: str | Path) -> str:
        """Gives the level that ran."""
        level, module, function, *calls = run(*command).stdout.splitlines()
        self.assertEqual(module, silently(KERA, "fingerprint", "lib.kera").strip())
        self.assertEqual(function, silently(KERA, "fingerprint", "lib.kera", "--entry", "tiny").strip())
        self.assertEqual(len(calls), 0 if level == "none" else 7)
        for line in calls:
            call, results = (part.split("\t") for part in line.split("\t=\t"))
            if call[0] == "trap":
                trap = interpreted(*call[1:])["trap"]
                self.assertEqual(results, [trap["message"], "{file}:{line}:{column}".format(**trap["trace"][0]), "1"])
            else:
                bits = [json.loads(result) for result in results]
                self.assertEqual(bits, as_bits(interpreted(*call)["results"], bits), call[0])
        return level

    def test_an_object_and_a_library_give_the_interpreters_bits(self) -> None:
        for family in FAMILIES:
            for name in ("lib.o", "lib.so"):
                with self.subTest(target=family.target, file=name):
                    level = self.check(*family.runner(), linked(family, built("lib.kera", family.target, name)))
                    self.assertTrue(level.startswith(family.target), level)

    def test_a_listing_assembles_to_an_object_as_good(self) -> None:
        for family in FAMILIES:
            with self.subTest(target=family.target):
                listing = built("lib.kera", family.target, "listed.s")
                silently(family.tool("as"), listing, "-o", listing.with_suffix(".o"))
                self.check(*family.runner(), linked(family, listing.with_suffix(".o"), "-static"))

    def test_x86_takes_the_best_level_that_the_processor_has(self) -> None:
        caller = linked(X86, built("lib.kera", "x86", "lib.so"))
        for cpu, level in (("qemu64,-pni", "x86-sse2"), (f"{X86.cpu},-bmi2", "x86-sse2"), (X86.cpu, "x86-avx2")):
            with self.subTest(cpu=cpu):
                self.assertEqual(self.check(*X86.emulator(cpu), caller), level)

    def test_one_level_runs_on_newer_processors_only(self) -> None:
        for level in ("x86-sse2", "x86-avx2"):
            self.assertIn(self.check(*X86.runner(), linked(X86, built("lib.kera", level, "lib.o"))), (level, "none"))
        caller = linked(X86, built("lib.kera", "x86-avx512", "lib.o"))
        self.assertEqual(self.check(*X86.emulator(), caller), "none")


class Files(unittest.TestCase):
    def test_readelf_finds_nothing_wrong(self) -> None:
        for family in FAMILIES:
            for name in ("lib.o", "lib.so", "lib"):
                with self.subTest(target=family.target, file=name):
                    path = built("lib.kera", family.target, name)
                    done = run(family.tool("readelf"), "--all", "--wide", "--enable-checks", "-wf", path)
                    # That section is empty in every object.
                    self.assertRegex(done.stderr, r"^(.*'.note.GNU-stack': has a size of zero.*\n)?$")
                    text = done.stdout
                    self.assertNotRegex(text, r"RWE|TEXTREL|NEEDED|INTERP|\bUND \w")
                    self.assertIn(f"lib_tiny.{family.target}", text)
                    exported = re.findall(r"GLOBAL +DEFAULT +\d+ (\S+)", text)
                    self.assertEqual([name for name in exported if not name.startswith("kera1_")], [])

    def test_headers_compile_together_whatever_the_names(self) -> None:
        headers = [built("lib.kera", "x86", "lib.o").with_suffix(".h")]
        for prefix in ("names", "static", "size", "kera", "9", "_X"):
            words = ("--target", "x86-sse2", "-O0", "--prefix", prefix, "-o", f"{prefix}.o")
            silently(KERA, "build", SOURCES / "names.kera", *words)
            headers += [here(f"{prefix}.h")] * 2
        system = "".join(f"#include <{name}.h>\n" for name in ("assert", "errno", "stdio", "math"))
        here("all.c").write_text(system + "".join(f'#include "{header}"\n' for header in headers))
        for language, standard in (("c", "c99"), ("c", "gnu2x"), ("c++", "c++11"), ("c++", "gnu++20")):
            with self.subTest(standard=standard):
                silently("gcc", "-x", language, f"-std={standard}", *STRICT, "-fsyntax-only", "all.c")


class Command(Case):
    def build(self, *words: str, status: int = 0) -> str:
        return self.kera("build", "p.kera", "--target", "x86-sse2", *words, status=status).stderr

    def test_the_bytes_depend_on_no_folder_machine_or_kind_of_input(self) -> None:
        self.write("deep/er/p.kera", (self.folder / "p.kera").read_text())
        self.kera("build", "p.kera", "-o", "deep/p.keg")
        for name in ("a.o", "a.so", "a", "a.s"):
            contents = set()
            for source, pin in (("p.kera", None), (f"{self.folder}/deep/er/p.kera", one_core), ("deep/p.keg", None)):
                done = self.kera("build", source, "--target", "x86", "-o", name, "--json", preexec_fn=pin)
                contents.add(tuple((self.folder / path).read_bytes() for path in json.loads(done.stdout)["files"]))
            self.assertEqual(len(contents), 1, name)

    def test_what_cannot_be_built_is_named(self) -> None:
        warnings = self.build("-o", "p.o")
        self.assertIn("`ramp` is left out: it needs `--type T=...`", warnings)
        self.assertIn("`timed` is left out", (self.folder / "p.h").read_text())
        self.assertNotIn("ramp", self.build("--type", "T=u8", "--size", "N=3", "-o", "p.o"))
        self.assertIn("ramp() -> u8[3]", (self.folder / "p.h").read_text())
        self.assertEqual(self.build("--entry", "same", "-o", "p.o"), "")
        self.assertNotIn("p_total", (self.folder / "p.h").read_text())

    def test_bad_usage_leaves_no_file(self) -> None:
        for words, cause in (
            ("-o p.dll", "--emit"),
            ("--emit dll -o p.o", "'dll'"),
            ("--emit obj -o p.h", "beside the output"),
            ("--entry ramp -o p.o", "--type T"),
            ("--entry timed -o p.o", "console"),
            ("--size Q=1 -o p.o", "`Q`"),
            ("--size N=-1 -o p.o", "negative"),
            ("--prefix a-b -o p.o", "--prefix"),
            ("--memory-limit 1M -o p.o", "--memory-limit"),
            ("-o absent/p.o", "absent/p.o"),
        ):
            with self.subTest(words=words):
                self.assertIn(cause, self.build(*words.split(), status=2))
        self.kera("build", "p.kera", "--emit", "obj", "-o", "p.o", status=2)
        self.kera("build", "p.kera", "--target", "interp", "-o", "p.o", status=4)
        self.write("p.kera", "pub fn square<N>(x: f32[N * N]) {}")
        self.assertIn("these sizes", self.build("--size", "N=4294967297", "-o", "p.o", status=2))
        self.assertEqual(self.files(), ["p.kera"])

    def test_the_guide_has_an_example_that_works(self) -> None:
        guide = (ROOT / "docs/building.md").read_text()
        blocks = re.search(r"```kera\n(.*?)```\s*```c\n(.*?)```\s*```sh\nkera (.*?) +# (.*?)\n```", guide, re.DOTALL)
        assert blocks
        source, caller, commands, output = blocks.groups()
        self.write("stats.kera", source)
        self.write("main.c", caller)
        self.assertEqual(silently("sh", "-c", f"cd '{self.folder}' && '{KERA}' {commands}"), output + "\n")


if __name__ == "__main__":
    unittest.main()
