"""Adds to tests/frozen what spec/compatibility.md promises to keep. It never changes what is there.

    python3 -m tools.freeze

A new entry is a folder of tests/frozen/corpus with a main.kera and no record.json. Its comments say what to run:

    // run: ENTRY ARG...    the words of `kera run main.kera --entry`
    // checkpoint: N        that run saves every N iterations, and is resumed from its last checkpoint but one

The entry gains main.keg, a receipt and an audit log for each run, their files and checkpoints, and record.json.
Whatever tools/interface.py newly lists is appended to tests/frozen/interface.txt.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from tools.interface import ROOT, interface

KERA = Path(os.environ.get("KERA", ROOT / "build" / "kera")).resolve()
CORPUS = ROOT / "tests" / "frozen" / "corpus"
INTERFACE = ROOT / "tests" / "frozen" / "interface.txt"
RUN = re.compile(r"^// run: (.*)(?:\n// checkpoint: (\d+))?$", re.MULTILINE)
TRAPPED = 3


def kera(folder: Path, *words: str, statuses: tuple[int, ...] = (0, TRAPPED)) -> Any:
    done = subprocess.run([KERA, *words, "--json"], cwd=folder, capture_output=True, encoding="utf-8", check=False)
    if done.returncode not in statuses:
        raise RuntimeError(f"in {folder.name}, kera {shlex.join(words)}\n{done.stdout}{done.stderr}")
    return json.loads(done.stdout)


def add_run(folder: Path, name: str, words: list[str], iterations: str, key: Path | None) -> dict[str, Any]:
    command = ["run", "main.kera", "--entry", *words, "--digest", "--no-cache"]
    if iterations:
        command += ["--checkpoint", "saved", "--checkpoint-interval", "100h"]
        kera(folder, *command, "--checkpoint-iterations", iterations)
        kept, last = sorted((folder / "saved").glob("*.checkpoint"))
        last.unlink()
        shutil.copy(kept, folder / f"{name}.checkpoint")
        command.append("--resume")
    command += ["--receipt", f"{name}.receipt.json", "--audit-log", f"{name}.log"]
    ran = kera(folder, *command, *(["--sign", str(key)] if key else []))
    if iterations:
        shutil.rmtree(folder / "saved")
    return {"name": name, "words": words, "trapped": "trap" in ran, "digest": ran["digest"]}


def add_entry(entry: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(entry, Path(scratch, entry.name)))
        # Only the public half is kept, so nobody can sign a changed receipt.
        key = Path(scratch, "key.pem")
        subprocess.run(["openssl", "genpkey", "-algorithm", "ed25519", "-out", key], check=True)
        subprocess.run(["openssl", "pkey", "-in", key, "-pubout", "-out", folder / "key.pub"], check=True)
        kera(folder, "build", "main.kera", "-o", "main.keg")
        built = kera(folder, "verify", "main.keg")
        runs = [
            add_run(folder, f"run{k}", shlex.split(words), iterations, key if k == 1 else None)
            for k, (words, iterations) in enumerate(RUN.findall((folder / "main.kera").read_text("utf-8")), 1)
        ]
        record = {"fingerprint": built["fingerprint"], "exports": built["exports"], "runs": runs}
        (folder / "record.json").write_text(json.dumps(record, indent=1) + "\n", "utf-8")
        shutil.copytree(folder, entry, dirs_exist_ok=True)


def main() -> None:
    for entry in sorted(CORPUS.iterdir()):
        if not (entry / "record.json").exists():
            add_entry(entry)
            print(f"added {entry.relative_to(ROOT)}")
    with INTERFACE.open("a+", encoding="utf-8") as file:
        file.seek(0)
        new = sorted(interface(KERA) - set(file.read().splitlines()))
        file.writelines(line + "\n" for line in new)
    print(f"added {len(new)} lines to {INTERFACE.relative_to(ROOT)}")


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(str(error))
