"""This build reproduces what each release computed, and opens what it stored. See spec/compatibility.md.

A failure here is a fault of the build: nothing in tests/frozen/corpus or interface.txt ever changes.
With KERA_TEST_ALL set, the sources run on every target that is available.
"""

import contextlib
import json
import os
import shutil
import tempfile
import unittest
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from tools.freeze import INTERFACE, KERA, kera
from tools.interface import interface

from .entries import ENTRIES, RUNS, Run


def targets() -> list[str]:
    if not os.environ.get("KERA_TEST_ALL"):
        return ["native"]
    listed = kera(Path(), "targets")["targets"]
    return [each["name"] for each in listed if each["available"] and each["name"] != "verilog"]


def can_run(run: Run, target: str) -> bool:
    if "ffi" in run.actions:
        return target == "native"
    return target != "interp" or "--ranks" not in run.words


class Corpus(unittest.TestCase):
    @contextlib.contextmanager
    def copy_for(self, run: Run, **details: str) -> Iterator[Path]:
        with self.subTest(f"{run.folder.name}/{run.name}", **details), tempfile.TemporaryDirectory() as scratch:
            yield Path(shutil.copytree(run.folder, Path(scratch, run.folder.name)))

    def assert_ends_as(self, run: Run, folder: Path, file: str, *options: str) -> None:
        ran = kera(folder, "run", file, "--entry", *run.words, "--digest", "--no-cache", *options)
        self.assertEqual((ran["digest"], "trap" in ran), (run.digest, run.trapped))

    def test_sources_and_kegs_keep_their_fingerprints(self) -> None:
        for entry in ENTRIES:
            for file in ("main.kera", "main.keg"):
                with self.subTest(f"{entry.folder.name}/{file}"):
                    found = kera(entry.folder, "verify", file)
                    self.assertEqual((found["fingerprint"], found["exports"]), (entry.fingerprint, entry.exports))

    def test_sources_keep_their_digests(self) -> None:
        # The others are replayed from their receipts.
        repeatable = [run for run in RUNS if not run.actions & {"now", "entropy"}]
        for target in targets():
            for run in repeatable:
                if can_run(run, target):
                    with self.copy_for(run, target=target) as folder:
                        self.assert_ends_as(run, folder, "main.kera", "--target", target)

    def test_receipts_and_logs_verify_and_kegs_replay_them(self) -> None:
        for run in RUNS:
            evidence = ["--receipt", f"{run.name}.receipt.json", "--audit-log", f"{run.name}.log"]
            evidence += [word for pair in pairwise(run.words) if pair[0] in ("--allow", "--policy") for word in pair]
            links = {"program", "input", "result", "log"}
            if "signature" in run.receipt:
                evidence += ["--key", "key.pub"]
                links.add("signature")
            if "ffi" in run.actions:
                evidence.append("--no-replay")
                links.remove("result")
            with self.copy_for(run) as folder:
                status = 0 if links & {"signature", "result"} else 1
                verdict = kera(folder, "verify", "main.keg", "--target", "interp", *evidence, statuses=(status,))
                self.assertNotIn("broken", verdict)
                holding = {name for name, link in verdict["links"].items() if link["state"] == "holds"}
                self.assertEqual((holding, verdict["digest"]), (links, run.digest))
                self.assertEqual(kera(folder, "log", f"{run.name}.log")["head"], run.receipt["run"]["log"])

    def test_checkpoints_resume(self) -> None:
        for run in (run for run in RUNS if run.checkpoint.exists()):
            stored = ("main.keg", "interp" if can_run(run, "interp") else "native")
            for file, target in [stored, *(("main.kera", each) for each in targets() if can_run(run, each))]:
                with self.copy_for(run, target=target) as folder:
                    (folder / "saved").mkdir()
                    shutil.copy(run.checkpoint, folder / "saved" / "00000001.checkpoint")
                    resume = ("--checkpoint", "saved", "--resume", "--receipt", "again.json")
                    self.assert_ends_as(run, folder, file, "--target", target, *resume)
                    again = json.loads((folder / "again.json").read_bytes())
                    self.assertEqual(again["run"]["resumed"], run.receipt["run"]["resumed"])
                    self.assertEqual(again["observed"], run.receipt["observed"])

    def test_no_flag_and_no_part_of_an_api_has_gone(self) -> None:
        self.assertEqual(set(INTERFACE.read_text("utf-8").splitlines()) - interface(KERA), set())
