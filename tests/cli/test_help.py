"""The examples of `--help` are run, and completions are typed into each shell."""

import os
import pty
import re
import subprocess
import threading
import unittest
from contextlib import suppress

from tests.lsp.wire import message
from tests.support.case import Case
from tests.support.project import KERA

# How each starts without the user's settings, and loads the script.
SHELLS = {
    "bash": ("bash --norc -i", "source <(kera completions bash)"),
    "zsh, sourced": ("zsh -f -i", "autoload compinit; compinit -u -D; source <(kera completions zsh)"),
    "zsh": ("zsh -f -i", "kera completions zsh > _kera; fpath=($PWD $fpath); autoload compinit; compinit -u -D"),
    "fish": ("fish --no-config -i", "kera completions fish | source"),
}
# It stands for `kera`, and notes each line that was completed.
RECORDER = f"""#!/bin/sh
[ "$1" = completions ] && exec "{KERA}" "$@"
echo "$*" >> typed
"""
# All that an editor must say for `kera lsp` to succeed.
EDITOR = message("initialize", {"capabilities": {}}, id=1) + message("shutdown", id=2) + message("exit")
TYPED = {
    "cross\tp.k\t": "crosscheck p.kera",
    "run p.kera --entry tot\t--dig\t": "run p.kera --entry total --digest",
    "run --target wasm-s\t--emulate=vlen5\t": "run --target wasm-strict --emulate=vlen512",
    "run --pass vect\tex\t--receipt p.k\t": "run --pass vectorise=explicit --receipt p.kera",
    "run --allow fs_r\tp.k\t": "run --allow fs_read=p.kera",
    "cache c\t": "cache clear",
}


class Help(Case):
    def commands(self) -> list[str]:
        return re.findall(r"^  ([a-z]+)  ", self.kera("--help").stdout, re.MULTILINE)

    def candidates(self, *words: str) -> list[str]:
        return [line.split("\t")[0] for line in self.kera("completions", "bash", "--", *words).stdout.splitlines()]

    def test_every_example_runs(self) -> None:
        environment = {**os.environ, "PATH": f"{KERA.parent}:{os.environ['PATH']}"}
        folder = self.folder
        for command in sorted(self.commands(), key=lambda name: name != "new"):
            examples = re.findall(rf"^  (kera {command}\b.*)", self.kera(command, "--help").stdout, re.MULTILINE)
            self.assertTrue(examples, f"`{command}` has no example")
            for example in examples:
                with self.subTest(example):
                    done = subprocess.run(
                        example, shell=True, cwd=folder, env=environment, input=EDITOR, capture_output=True, check=False
                    )
                    self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
            folder = self.folder / "demo"

    def test_the_candidates_are_what_help_lists(self) -> None:
        self.assertEqual(self.candidates(""), self.commands())
        for command in self.commands():
            listed = re.findall(r"^  (-[-\w,]+)", self.kera(command, "--help").stdout, re.MULTILINE)
            self.assertCountEqual(self.candidates(command, "-"), ",".join(listed).split(","))

    def test_every_value_that_is_offered_is_taken(self) -> None:
        self.write("f.kera", "pub fn main(x: i32) -> i32 { x }\nfn hidden() {}\npub const C = 1;\n")
        self.kera("build", "f.kera", "-o", "f.keg")
        for name in ("f.kera", "f.keg"):
            self.assertEqual(self.candidates("run", name, "--entry", ""), ["main"])
        for start in (
            "run f.kera 1 --sandbox ",
            "run f.kera 1 --pass fuse=",
            "run f.kera 1 --print-after ",
            "run f.kera 1 --memory-effort ",
            "run f.kera 1 --allow c",
            "run f.kera 1 --placement ",
            "run f.kera 1 --target arm64 --emulate co",
            "build f.kera --target native -o out --emit ",
            "build f.kera -o out.o --target x",
            "explain f.kera --target verilog --fpga ",
            "check --explain E02",
        ):
            *words, typed = start.split(" ")
            values = self.candidates(*words, typed)
            self.assertTrue(values, start)
            for value in values:
                done = subprocess.run([KERA, *words, value], cwd=self.folder, capture_output=True, check=False)
                self.assertIn(done.returncode, (0, 4), f"{words} {value}: {done.stderr!r}")

    def test_another_shell_is_refused(self) -> None:
        self.assertIn("bash, zsh or fish", self.kera("completions", "csh", status=2).stderr)

    def type_into(self, shell: str, keys: str) -> None:
        terminal, its_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        environment = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "HOME": str(self.cache), "TERM": "vt100"}
        self.cache.mkdir(exist_ok=True)

        def drain() -> None:
            with suppress(OSError):
                while os.read(terminal, 4096):
                    pass

        threading.Thread(target=drain, daemon=True).start()
        os.write(terminal, keys.encode())
        try:
            words = ["setsid", "--wait", "--ctty", *shell.split()]
            subprocess.run(
                words,
                cwd=self.folder,
                env=environment,
                timeout=300,
                check=True,
                stdin=its_end,
                stdout=its_end,
                stderr=its_end,
            )
        finally:
            os.close(its_end)

    def test_each_shell_completes(self) -> None:
        self.write("bin/kera", RECORDER)
        (self.folder / "bin/kera").chmod(0o755)
        for name, (shell, load) in SHELLS.items():
            with self.subTest(name):
                self.write("typed", "")
                self.type_into(shell, "\n".join([load, *(f"kera {keys}" for keys in TYPED), "exit\n"]))
                self.assertEqual((self.folder / "typed").read_text().splitlines(), list(TYPED.values()))


if __name__ == "__main__":
    unittest.main()
