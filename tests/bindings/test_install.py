"""What `cmake --install` gives, used from C after it has been moved."""

import os
import re
import shlex
import shutil

import pytest

from tests.bindings.support import EXAMPLE, HERE, PROGRAMS, example_output, install, run
from tests.support.project import ROOT


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    install("kera", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build(source, folder, prefix, generator):
    shutil.copytree(source, folder / "a source")
    run("cmake", "-S", folder / "a source", "-B", folder / "build", "-G", generator, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder / "build")
    return folder / "build"


@pytest.fixture(scope="module")
def consumer(prefix, tmp_path_factory):
    return build(HERE / "consumer", tmp_path_factory.mktemp("consumer"), prefix, "Ninja")


@pytest.mark.parametrize("name", re.findall(r'\{"(\w+)", \1\}', (HERE / "consumer" / "api.c").read_text()))
def test_api(consumer, name):
    assert run(consumer / "api", PROGRAMS, name) == ("ab 0\n" if name == "effects" else "")


def test_the_example_gives_the_digest_of_the_command(prefix, tmp_path):
    built = build(EXAMPLE, tmp_path, prefix, "Ninja")
    assert run(built / "embedded", EXAMPLE / "risk.kera") == example_output()
    assert run(built / "linked") == "0.031\n"
    assert "libkera" not in run("readelf", "--dynamic", built / "linked")


def test_an_edit_to_an_import_rebuilds(consumer):
    assert run(consumer / "both") == "4 6 bf16\n"
    assert "Kera object" not in run("cmake", "--build", consumer)
    imported = consumer.parent / "a source" / "parts" / "factor.kera"
    imported.write_text("pub const FACTOR: i64 = 5;\n")
    newest = max(path.stat().st_mtime for path in consumer.rglob("*.o"))
    os.utime(imported, (newest + 0.01, newest + 0.01))
    run("cmake", "--build", consumer)
    assert run(consumer / "both") == "10 15 bf16\n"


def test_pkg_config(prefix, tmp_path):
    def ask(*words):
        return run("pkg-config", "kera", *words, PKG_CONFIG_PATH=next(prefix.rglob("kera.pc")).parent).strip()

    flags = shlex.split(ask("--cflags", "--libs"))
    run("cc", "-std=c99", "-pedantic", "-Werror", EXAMPLE / "embedded.c", *flags, "-o", tmp_path / "embedded")
    printed = run(tmp_path / "embedded", EXAMPLE / "risk.kera", LD_LIBRARY_PATH=ask("--variable=libdir"))
    assert printed == example_output()
    assert ask("--modversion") in run(ask("--variable=kera"), "--version")
    run("c++", "-std=c++11", "-pedantic", "-Wall", "-Werror", "-fsyntax-only", "-xc++", prefix / "include" / "kera.h")


def test_the_library_exports_what_the_header_declares_and_the_specification_names(prefix):
    listing = run("nm", "--dynamic", "--defined-only", next(prefix.rglob("libkera.so.1")))
    exported = {line.split()[-1] for line in listing.splitlines()} - {"KERA_1"}
    declared = set(re.findall(r"\b(kera_\w+)\(", (prefix / "include" / "kera.h").read_text()))
    assert exported == {f"{name}@@KERA_1" for name in declared}
    assert declared <= set(re.findall(r"kera_\w+", (ROOT / "spec" / "c-api.md").read_text()))


def test_completions_are_where_each_shell_looks(prefix):
    for shell, path in (
        ("bash", "bash-completion/completions/kera"),
        ("zsh", "zsh/vendor-completions/_kera"),
        ("fish", "fish/vendor_completions.d/kera.fish"),
    ):
        assert (prefix / "share" / path).read_text() == run(prefix / "bin" / "kera", "completions", shell)


def test_a_missing_tool_is_named(prefix):
    words = [prefix / "bin" / "kera", "run", ROOT / "examples" / "option_pricing.kera", "--target", "wasm"]
    assert "install it with" in run(*words, status=4, PATH="/nonexistent")
