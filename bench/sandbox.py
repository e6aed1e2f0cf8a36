"""Times whole runs with the sandbox beside the same runs with `--sandbox off`."""

import statistics
import tempfile
from pathlib import Path

from bench.timing import kera, run_ms

PROGRAM = """\
extern fn erf(x: f64) -> f64 uses ffi;

pub fn greet() uses console { print("hello"); }
pub fn ramp(n: i64) -> f32[n] { [f32(i) for i in 0..n] }
pub fn total<N>(x: f32[N]) -> f32 { sum(x) }
pub fn calls(n: i64) uses ffi { for i in 0..n { erf(f64(i)); } }
"""
ELEMENTS = 1 << 26
EFFECTS = 100_000


def sandbox() -> None:
    with tempfile.TemporaryDirectory() as folder:
        program, large = Path(folder, "sandbox.kera"), Path(folder, "large.npy")
        program.write_text(PROGRAM, encoding="utf-8")
        kera("run", program, "--entry", "ramp", ELEMENTS, "--out", large)
        cases: dict[str, tuple[int, list[object]]] = {
            "print a line": (101, ["greet"]),
            "the same on riscv64, emulated": (31, ["greet", "--target", "riscv64"]),
            "the same on wasm-strict": (21, ["greet", "--target", "wasm-strict"]),
            "the same on wasm": (21, ["greet", "--target", "wasm"]),
            "sum a file of 256 MiB": (21, ["total", large]),
            f"call C {EFFECTS:,} times": (7, ["calls", EFFECTS, "--allow", "ffi"]),
        }
        print(f"{'run':<32}{'off, ms':>10}{'on, ms':>10}{'added':>10}{'ratio':>8}")
        for name, (rounds, words) in cases.items():
            pairs = [
                [run_ms(program, "--entry", *words, "--sandbox", mode) for mode in ("off", "require")]
                for _ in range(rounds)
            ]
            off, on = map(statistics.median, zip(*pairs, strict=True))
            print(f"{name:<32}{off:>10.1f}{on:>10.1f}{on - off:>10.1f}{on / off:>8.2f}")
