"""What editors/ holds: Neovim's set-up in Neovim, and the VS Code extension as a package."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

from tests.lsp.conftest import kera
from tests.support.project import KERA, ROOT


def test_neovim(project: Path, tmp_path: Path) -> None:
    main = project / "main.kera"
    tidy = main.read_text(encoding="utf-8")
    main.write_text(tidy.replace("Payoff.Forward));", "Payoff.Forwrd  ));"), encoding="utf-8", newline="\r\n")
    variables = {**os.environ, "PATH": f"{KERA.parent}:{os.environ['PATH']}"}
    variables |= {f"XDG_{name}_HOME": str(tmp_path / name) for name in ("CONFIG", "DATA", "STATE")}
    setup, steps = ROOT / "editors/neovim/kera.lua", ROOT / "tests/lsp/neovim.lua"
    command = ["nvim", "--headless", "-n", "-i", "NONE", "-u", str(setup), "main.kera", "-S", str(steps)]
    done = subprocess.run(command, cwd=project, env=variables, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert main.read_bytes() == tidy.replace("Forward", "Swap").replace("\n", "\r\n").encode()


def test_the_extension_packages_with_all_that_it_names(tmp_path: Path) -> None:
    package = tmp_path / "kera.vsix"
    subprocess.run(["npm", "run", "package", "--", "--out", package], cwd=ROOT / "editors/vscode", check=True)
    with zipfile.ZipFile(package) as archive:
        manifest = json.loads(archive.read("extension/package.json"))
        assert manifest["version"] in kera("--version").split()
        parts = manifest["contributes"]
        for name in (manifest["main"], parts["grammars"][0]["path"], parts["languages"][0]["configuration"]):
            assert archive.read("extension/" + name.removeprefix("./"))


def test_the_textmate_grammar() -> None:
    subprocess.run(["node", "--test", ROOT / "tests/lsp/grammar.test.js"], check=True)
