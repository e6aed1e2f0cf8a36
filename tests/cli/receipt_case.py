"""The program that the tests of receipts run, and ways to record, sign, alter and verify."""

import json
import subprocess
from collections.abc import Callable
from typing import Any

from tests.support.case import Case

MODEL = """\
import std.fs;
import std.random;
import std.time;
struct Row { id: i32, at: f32[2] }
enum Verdict { Pass, Fail(f64[2]) }
pub fn main<N>(x: f64[N], by: f64) -> (f64[N], f64) uses console {
    print("{} items", N);
    (x * by, sum(x) * 0.5)
}
pub fn ramp<T: Num, N>(x: &mut T[2]) -> T[N] { x += 1; [T(i) for i in 0..N] }
pub fn kinds(n: i64, _text: str) -> (Row[n], f32[0, 3], Verdict, (i8, bool), f64[2]) {
    let rows = [Row { id: i32(i), at: [0.1, f32(i)] } for i in 0..n];
    (rows, full([0, 3], 0.0f32), Verdict.Pass, (-1, true), [nan, -0.0])
}
enum Side { Buy, Sell }
pub fn sides() -> (Side[2], Verdict[1]) { ([Side.Sell, Side.Buy], [Verdict.Fail([1.0, 2.0])]) }
pub fn share(d: i64) -> i64 { 12 / d }
pub fn world() -> (i64, u64, f64) uses fs_read, fs_write, clock, entropy {
    let rates = fs.load::<f64[2]>("in/rates.json");
    fs.save("out/twice.json", rates * 2.0);
    (time.now(), random.entropy(), if fs.exists("in/flag") { sum(rates) } else { 0.0 })
}
extern fn cbrt(x: f64) -> f64 uses ffi;
pub fn foreign() -> f64 uses ffi { cbrt(8.0) }
"""
ZERO = "0" * 64


class Receipts(Case):
    def setUp(self) -> None:
        super().setUp()
        self.write("m.kera", MODEL)
        self.write("x.csv", "1\n2.5\n-3\n")

    def openssl(self, *words: str) -> None:
        subprocess.run(["openssl", *words], cwd=self.folder, check=True, capture_output=True)

    def make_key(self, name: str, algorithm: str = "ed25519") -> None:
        self.openssl("genpkey", "-algorithm", algorithm, "-out", f"{name}.pem")
        self.openssl("pkey", "-in", f"{name}.pem", "-pubout", "-out", f"{name}.pub")

    def record(self, *words: str, status: int = 0) -> Any:
        self.kera("run", "m.kera", "--receipt", "r.json", *words, status=status)
        return json.loads((self.folder / "r.json").read_bytes())

    def verify(self, *words: str, broken: str | None = None, program: str | None = "m.kera") -> Any:
        files = [program] if program else []
        replays = program is not None and not {"--result", "--no-replay"} & set(words)
        is_verified = broken is None and (replays or "--key" in words)
        verdict = self.document("verify", *files, "--receipt", "r.json", *words, status=0 if is_verified else 1)
        self.assertEqual((verdict["verified"], verdict.get("broken")), (is_verified, broken), verdict)
        return verdict

    def rewrite(self, receipt: Any, edit: Callable[[Any], object]) -> None:
        copy = json.loads(json.dumps(receipt))
        edit(copy)
        self.write("r.json", json.dumps(copy))

    def refusal(self, *words: str, status: int = 2) -> str:
        return self.kera("verify", "m.kera", "--receipt", "r.json", *words, status=status).stderr
