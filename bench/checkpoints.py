"""Times whole runs with `--checkpoint` beside the same runs without, and the writing of a large state."""

import shutil
import tempfile
from pathlib import Path

from bench.timing import EXAMPLES, run_ms

PROGRAM = """\
pub fn chain(n: i64) -> f64 { var x = 0.5; for _ in 0..n { x = 3.9 * x * (1.0 - x); } x }
pub fn search(n: i64) -> i64 { var x = 1u64; var k = 0; while x != 0 && k < n { x = x * 5 ^ x >> 9 | 1; k += 1; } k }
pub fn count(n: i64) -> u32 { var t = 0u32; for i in 0..n { t += popcount(u32(i) * 2654435761); } t }
pub fn heat<N>(steps: i64) -> f32 {
    var u = [f32(i * j % 7) for i in 0..N, j in 0..N];
    for _ in 0..steps {
        u[1..N - 1, 1..N - 1] =
            0.25 * (u[..N - 2, 1..N - 1] + u[2.., 1..N - 1] + u[1..N - 1, ..N - 2] + u[1..N - 1, 2..]);
    }
    sum(u)
}
pub fn large(n: i64, steps: i64) -> f32 { var x = [f32(i) for i in 0..n]; for _ in 0..steps { x = sqrt(x); } sum(x) }
"""
ROUNDS = 5
SAVES = 4


def checkpoints() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program, saved = Path(folder, "loops.kera"), Path(folder, "saved")
        program.write_text(PROGRAM, encoding="utf-8")

        def best_ms(words: list[object], *options: object) -> tuple[float, float]:
            plain, kept = [], []
            for _ in range(ROUNDS):
                plain.append(run_ms(*words))
                kept.append(run_ms(*words, "--checkpoint", saved, *options))
                shutil.rmtree(saved)
            return min(plain), min(kept)

        cases: dict[str, list[object]] = {
            "a chain of scalar operations": [program, "--entry", "chain", 300_000_000],
            "a `while` of scalar operations": [program, "--entry", "search", 600_000_000],
            "a `for` that runs in lanes and threads": [program, "--entry", "count", 10_000_000_000],
            "a stencil of 2048 by 2048": [program, "--entry", "heat", 3000, "--size", "N=2048"],
            "examples/nbody.kera, 500 stars": [EXAMPLES / "nbody.kera", 500, 3000],
        }
        print(f"{'loop':<42}{'plain, ms':>12}{'with, ms':>12}{'ratio':>8}")
        for name, words in cases.items():
            plain, kept = best_ms(words)
            print(f"{name:<42}{plain:>12.0f}{kept:>12.0f}{kept / plain:>8.2f}")

        print(f"\n{'state':<42}{'ms to save':>12}")
        for name, size in {"4 KiB": 4 << 10, "1 MiB": 1 << 20, "64 MiB": 64 << 20}.items():
            plain, kept = best_ms([program, "--entry", "large", size // 4, SAVES], "--checkpoint-iterations", 1)
            print(f"{name:<42}{(kept - plain) / SAVES:>12.1f}")
