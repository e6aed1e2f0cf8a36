"""The program whose runs the tests of checkpoints stop and resume, and ways to run it."""

import contextlib
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tests.support.case import Case
from tests.support.project import KERA

PROGRAM = """\
import std.fs;
import std.random;
import std.time;
enum Mood { Calm, Storm(f32[2]) }
struct Row { id: i32, at: f16[2], seen: bool }
pub fn count(n: i64) -> i64 uses console {
    print("start");
    var total = 0;
    for i in 0..n { total += i; print("step {}", i); }
    total
}
fn settle<T: Float, N>(x: &mut T[N], steps: i64) {
    for i in 0..steps { x = x * 0.75 + T(i) / 7.0; x[i % N] += 1.0; }
}
fn last<T: Any>(a: T, b: T, n: i64) -> T {
    var kept = copy(a);
    for i in 0..n { if i % 3 == 1 { kept = copy(b); } }
    kept
}
pub fn mixed(n: i64, out: &mut f64[2]) -> (f32[n], Mood, Row[3], i64, f64, f32[0], i64[n]) uses console {
    var x = [f32(i) for i in 0..n];
    settle(&mut x, 5);
    print("between {}", x[1]);
    if n > 2 { settle(&mut out, 3); } else { settle(&mut out, 7); }
    var mood = Mood.Calm;
    var rows = [Row { id: i32(i), at: [0.5, 1.5], seen: false } for i in 0..3];
    var none = full([0], 1.0f32);
    var odd = f64(n);
    var k = 0;
    while k < 100 {
        k += 1;
        if k == 2 { continue; }
        mood = if k % 2 == 0 { Mood.Storm([x[0], f32(k)]) } else { Mood.Calm };
        rows[k % 3].id += i32(k);
        rows[k % 3].seen = k % 2 == 0;
        none += 1.0;
        odd = sqrt(-odd);
        for j in 0..k { x[j % n] *= 1.25; }
        if k == 6 { break; }
    }
    for i in -2..3 { print("only {}", i); }
    for _ in n..0 { k += 1; }
    settle(&mut x, 3);
    (x, mood, rows, k, odd, none, last([0 for _ in 0..n], [i for i in 0..n], 4))
}
pub fn search(n: i64) -> i64 {
    for i in 0..n { if i * i > 50 { return i; } }
    -1
}
fn share(d: i64) -> i64 {
    var total = 0;
    for i in 0..9 { total += 60 / (d - i); }
    total
}
pub fn falls(d: i64) -> i64 uses console { print("before"); share(d) }
pub fn long(n: i64, steps: i64) -> f32 uses console {
    var x = [f32(i % 100) for i in 0..n];
    for i in 0..steps {
        x = x * 0.5 + sqrt(reverse(x) + f32(i));
        if i % 7 == 0 { print("{} {}", i, x[i % n]); }
    }
    sum(x)
}
pub fn world(n: i64) -> (u64, i64, f64) uses console, fs_read, fs_write, clock, entropy {
    let rate = fs.load::<f64>("io/rate.json");
    fs.save("io/began.json", rate);
    let began = time.now();
    var noise = random.entropy();
    var total = 0.0;
    for i in 0..n {
        noise ^= random.entropy();
        total += rate * fs.load::<f64>("io/each.json");
        print("{} {} {} {}", i, began, noise, fs.exists("io/flag"));
        if i == 1 { fs.save("io/early.json", i); }
        if i == 4 { fs.save("io/late.json", i); }
    }
    (noise, began, total)
}
pub fn tally(n: i64) uses fs_read, fs_write {
    for _ in 0..n { fs.save("io/each.json", fs.load::<f64>("io/each.json") + 1.0); }
}
pub fn flat(n: i64) -> i64 { sum([share(i + 9) for i in 0..n]) }
pub fn words(n: i64) uses console { var s = "a"; for i in 0..n { if i == 1 { s = "b"; } } print("{}", s); }
pub fn both(n: i64) -> i64 uses console { words(n); count(n) }
pub fn ramp<T: Num, N>() -> T { var t = T(0); for i in 0..N { t += T(i); } t }
extern fn cbrt(x: f64) -> f64 uses ffi;
fn shout(k: i64) -> bool uses console { print("test {}", k); k < 4 }
pub fn asks() -> i64 uses console { var k = 0; while shout(k) { print("body"); k += 1; } k }
pub fn awaits() -> i64 uses console, fs_read {
    while !fs.exists("io/first") {}
    print("go");
    while !fs.exists("io/second") {}
    7
}
pub fn lanes(n: i64) -> u32 { var t = 0u32; for i in 0..n { t += popcount(u32(i) * 77); } t }
pub fn heat(steps: i64) -> f32 {
    var u = [f32(i * j % 7) for i in 0..1200, j in 0..500];
    for _ in 0..steps { u[1..1199] = 0.5 * (u[..1198] + u[2..]); }
    sum(u)
}
pub fn foreign() -> f64 uses ffi { var x = 9.0; for _ in 0..3 { x = cbrt(x); } x }
"""
KEEP = ("--checkpoint", "c")
RESUME = (*KEEP, "--resume")
# Time then has no say in which checkpoints are taken.
COUNTED = ("--checkpoint-interval", "100h", "--checkpoint-iterations")
GRANTS = ("--allow", "fs_read=io", "--allow", "fs_write=io", "--allow", "clock", "--allow", "entropy")


class Checkpoints(Case):
    def setUp(self) -> None:
        super().setUp()
        self.write("p.kera", PROGRAM)

    def go(self, entry: str, *words: str, status: int = 0, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.kera("run", "p.kera", "--digest", "--entry", entry, *words, status=status, **options)

    def saved(self) -> list[Path]:
        return sorted((self.folder / "c").glob("*.checkpoint"))

    def forget(self) -> None:
        shutil.rmtree(self.folder / "c")

    def rewind(self) -> None:
        """As if the run had been killed just before its last checkpoint."""
        self.saved()[-1].unlink()

    @contextlib.contextmanager
    def running(self, *words: str, stderr: int = subprocess.DEVNULL) -> Iterator[subprocess.Popen[bytes]]:
        command = [str(KERA), "run", "p.kera", "--digest", "--entry", *words]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=stderr) as run:
            try:
                yield run
            finally:
                run.kill()

    def wait(self, run: subprocess.Popen[bytes], has_come: Callable[[], object]) -> None:
        while run.poll() is None and not has_come():
            time.sleep(0.0005)
