"""Times a transformer decoder layer with and without virtual tensors."""

import tempfile
from pathlib import Path

import numpy as np

from bench.timing import HERE, ROUNDS, kera, kera_bench, save_all

BATCH, KEY_HEADS, CONTEXT, HIDDEN = 4, 4, 2047, 2816
HEAD, GROUP = 64, 4
WIDTH = KEY_HEADS * GROUP * HEAD
SHAPES = [
    (BATCH, WIDTH),
    (BATCH, KEY_HEADS, CONTEXT, HEAD),
    (BATCH, KEY_HEADS, CONTEXT, HEAD),
    (2, HEAD),
    (2, WIDTH),
    (KEY_HEADS * (GROUP + 2) * HEAD, WIDTH),
    (WIDTH, WIDTH),
    (2 * HIDDEN, WIDTH),
    (WIDTH, HIDDEN),
]


def decoder() -> None:
    random = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        paths = save_all([0.1 * random.standard_normal(shape, np.float32) for shape in SHAPES], Path(folder))
        on = [HERE / "decoder.kera", "--entry", "layer", *paths]
        off = [*on, "--pass", "virtual-tensors=off"]
        if len({kera("run", *words, "--digest").split()[-1] for words in (on, off)}) != 1:
            raise SystemExit("the digests differ")
        rounds = [(kera_bench(*on), kera_bench(*off)) for _ in range(ROUNDS)]
    best = [min(runs, key=lambda run: run["median_ms"]) for runs in zip(*rounds, strict=True)]
    print("| virtual tensors | ms | peak MiB |\n| --- | ---: | ---: |")
    for name, run in zip(("on", "off"), best, strict=True):
        print(f"| {name} | {run['median_ms']:.2f} | {run['peak_bytes'] / 2**20:.1f} |")
    speed = best[1]["median_ms"] / best[0]["median_ms"]
    print(f"\n{speed:.2f} times as fast, in {best[0]['peak_bytes'] / best[1]['peak_bytes']:.1%} of the memory.")
