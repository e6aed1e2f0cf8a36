"""examples/gpt2 with a tiny model: its answers are right, and have the same bits however they are computed."""

import json
import tempfile
import unittest
from pathlib import Path
from typing import Any

from tests.docs.transcript import kera, targets_run

from .tiny_model import POSITIONS, TOKENS, TinyModel

PROMPTS = [[5, 202, 17, 0, 99, 5, 141], [8, 8, 8, 64, 31, 77, 190]]
LONG = [[(37 * at * at + 11) % TOKENS for at in range(POSITIONS)]]
GREEDY = {"temperature": 0, "seed": 0}


class Gpt2(unittest.TestCase):
    model: TinyModel
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.model = TinyModel()
        cls.model.save(cls.folder / "model.safetensors")

    def attempt(self, entry: str, *words: object) -> tuple[int, str]:
        texts = [word if isinstance(word, str) else json.dumps(word) for word in words]
        weights = str(self.folder / "model.safetensors")
        return kera(["run", "examples/gpt2/gpt2.kera", "--entry", entry, weights, *texts])

    def output(self, entry: str, *words: object) -> str:
        status, output = self.attempt(entry, *words)
        self.assertEqual(status, 0, output)
        return output

    def result(self, entry: str, *words: object) -> Any:
        return json.loads(self.output(entry, *words))

    def digest(self, entry: str, *words: object) -> str:
        return self.output(entry, *words, "--digest", "--out", str(self.folder / "logits.npy"))

    def test_logits_agree_with_the_reference(self) -> None:
        for rows, prompt in zip(self.result("logits", PROMPTS), PROMPTS, strict=True):
            for row, expected in zip(rows, self.model.logits(prompt), strict=True):
                self.assertLess(max(abs(a - b) for a, b in zip(row, expected, strict=True)), 1e-4)

    def test_greedy_tokens_are_the_likeliest(self) -> None:
        for tokens, prompt in zip(self.result("generate", PROMPTS, 5, GREEDY), PROMPTS, strict=True):
            rows = self.model.logits(prompt + tokens[:-1])[len(prompt) - 1 :]
            self.assertEqual(tokens, [row.index(max(row)) for row in rows])

    def test_every_target_gives_the_same_logits(self) -> None:
        expected = self.digest("logits", PROMPTS, "--target", "interp")
        slow = [target for target in targets_run(natively=False) if target.startswith(("arm64", "wasm"))]
        self.assertLessEqual({"wasm", "wasm-strict"}, set(slow))
        for target in targets_run(natively=True) + slow:
            for entry in ("logits", "logits_by_token"):
                with self.subTest(target=target, entry=entry):
                    self.assertEqual(self.digest(entry, PROMPTS, "--target", target), expected)

    def test_threads_batches_and_steps_change_no_bit(self) -> None:
        tokens = [*LONG, LONG[0][::-1]]
        expected = self.digest("logits", tokens, "--threads", 1)
        for entry, threads in (("logits", 5), ("logits_by_sequence", 2), ("logits_by_token", 3)):
            with self.subTest(entry):
                self.assertEqual(self.digest(entry, tokens, "--threads", threads), expected)

    def test_sampling_follows_its_seed(self) -> None:
        def sample(seed: int, *options: str) -> list[list[int]]:
            return self.result("generate", PROMPTS, 12, {"temperature": 0.9, "seed": seed}, *options)

        tokens = sample(1)
        self.assertEqual(sample(1, "--target", "wasm"), tokens)
        self.assertNotEqual(sample(2), tokens)
        stop = tokens[0][6]
        streamed = self.output("stream", PROMPTS[0], 12, {"temperature": 0.9, "seed": 1}, stop)
        self.assertEqual([int(line) for line in streamed.split()], tokens[0][: tokens[0].index(stop) + 1])

    def test_a_fine_tuned_model_has_longer_names(self) -> None:
        self.model.save(self.folder / "tuned.safetensors", prefix="transformer.")
        words = [str(self.folder / "tuned.safetensors"), json.dumps(PROMPTS), "3", json.dumps(GREEDY)]
        outcome = kera(["run", "examples/gpt2/gpt2.kera", "--entry", "generate", *words])
        self.assertEqual(outcome, (0, self.output("generate", PROMPTS, 3, GREEDY)))

    def test_a_text_too_long_traps(self) -> None:
        status, output = self.attempt("generate", LONG, 2, GREEDY)
        self.assertEqual(status, 3)
        self.assertIn("longer than the model has positions for", output)
