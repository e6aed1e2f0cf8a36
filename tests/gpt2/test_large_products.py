"""A few rows by weights that no cache holds, as in the real model. These have kernels that the tiny one never meets."""

import json
import math
import random
import struct
import tempfile
import unittest
from pathlib import Path

from tests.docs.transcript import kera, targets_run

PROGRAM = """
pub fn along_rows<L, M, K, N>(x: f32[M, K], w: f32[L, K, N], layer: i64) -> (f32[N], f32[M, N]) {
    (x[0] @ w[layer], max(x @ w[layer], 0.0))
}

pub fn transposed<M, K, N>(x: f32[M, K], w: f32[N, K]) -> (f32[N], f32[M, N]) {
    (w @ x[0], x @ transpose(w) + 1.0)
}
"""
# A prime, so that no two rows of a tensor are alike.
PERIOD = 100_003


class LargeProducts(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "products.kera").write_text(PROGRAM)

    def save(self, name: str, *shape: int) -> str:
        draw = random.Random(name).gauss
        pattern = struct.pack(f"<{PERIOD}f", *(draw(0, 1) for _ in range(PERIOD)))
        size = 4 * math.prod(shape)
        header = json.dumps({name: {"dtype": "F32", "shape": shape, "data_offsets": [0, size]}}).encode().ljust(120)
        data = (pattern * (size // len(pattern) + 1))[:size]
        (self.folder / f"{name}.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + data)
        return f"{name}.safetensors"

    def output(self, *words: str) -> str:
        status, output = kera(["run", "products.kera", "--entry", *words], self.folder)
        self.assertEqual(status, 0, output)
        return output

    def check(self, *words: str) -> None:
        call = (*words, "--digest", "--out", "a.npy", "--out", "b.npy")
        expected = self.output(*call, "--target", "interp")
        runs = [(target, threads) for target in targets_run(natively=True) for threads in ("1", "2", "7")]
        for target, threads in [*runs, ("arm64", "2"), ("riscv64", "2"), ("wasm", "2")]:
            with self.subTest(target=target, threads=threads):
                self.assertEqual(self.output(*call, "--target", target, "--threads", threads), expected)

    def test_blocks_and_strips_that_do_not_come_out_even(self) -> None:
        self.check("along_rows", self.save("x", 3, 771), self.save("w", 33, 771, 345), "32")

    def test_panels_whose_last_lanes_are_beyond_the_last_column(self) -> None:
        self.check("transposed", self.save("x", 2, 272), self.save("w", 15_503, 272))
