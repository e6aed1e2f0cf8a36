"""Each limit of spec/limits.md: far past it, the refusal names it, and needs little memory or processor time."""

import os
import resource
import unittest
from collections.abc import Callable

from tests.support.case import Case
from tests.support.project import KERA

MAIN = "pub fn main(k: i64) -> i64"
RUN = ("run", "big.kera", "1", "--threads", "1")
# A sanitizer reserves terabytes of addresses.
IS_SANITIZED = any(name in KERA.read_bytes() for name in (b"__asan_init", b"__tsan_init"))


def cap() -> None:
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def lines(count: int, line: Callable[[int], str]) -> str:
    return "".join(line(n) + "\n" for n in range(count))


def doubling(levels: int, parameters: str, result: str, first: str, twice: str) -> str:
    """Functions g0 to g`levels`, each of which calls the one before, F, twice."""
    head = f"({parameters}) -> {result}"
    rest = lines(levels, lambda n: f"fn g{n + 1}{head} {{ {twice.replace('F', f'g{n}')} }}")
    return f"fn g0{head} {{ {first} }}\n{rest}"


def of_scalars(levels: int) -> str:
    return doubling(levels, "x: i64", "i64", "x * x + 1", "F(F(x))")


def of_tensors(levels: int) -> str:
    calls = doubling(levels, "x: i64[99]", "i64[99]", "x * x + 1", "F(F(x))")
    return f"{calls}{MAIN} {{ sum(g{levels}(full([99], k))) }}"


def of_closures(levels: int) -> str:
    calls = doubling(levels, "f: fn(i64) -> i64, x: i64", "i64", "f(x)", "F(|y| f(f(y)), x)")
    return f"{calls}{MAIN} {{ g{levels}(|y| y * k + 1, k) }}"


def call_chain(depth: int) -> str:
    calls = lines(depth, lambda n: f"fn g{n + 1}(x: i64) -> i64 {{ g{n}(x) + 1 }}")
    return f"fn g0(x: i64) -> i64 {{ x }}\n{calls}{MAIN} {{ g{depth}(k) }}"


def steps(count: int, first: str, step: str) -> str:
    """Each of a chain of `let`s is `step` of the one before, X."""
    chain = lines(count, lambda n: f"let v{n + 1} = {step.replace('X', f'v{n}')};")
    return f"{MAIN} {{ let v0 = {first};\n{chain} k }}"


def generics(count: int) -> str:
    return f"fn f<{', '.join(f'N{n}' for n in range(count))}>() {{}}\n{MAIN} {{ k }}"


def extent_of_terms(count: int) -> str:
    product = " * ".join(f"(A{n} + 1)" for n in range(count))
    return f"fn f<{', '.join(f'A{n}' for n in range(count))}>(x: i64[{product}]) {{}}\n{MAIN} {{ k }}"


# What grows, a size that is accepted, one that is refused, and what the refusal says.
GROWTH: list[tuple[Callable[[int], str], int, int, str]] = [
    (lambda n: f"{MAIN} {{ {'(' * n}k{')' * n} }}", 250, 1_000_000, "E0015"),
    (lambda n: f"{MAIN} {{ {'!' * n}k }}", 250, 1_000_000, "E0015"),
    (lambda n: f"{MAIN} {{ {'if k == 0 { 0 } else ' * n}{{ k }} }}", 290, 100_000, "E0209"),
    (lambda n: f"{MAIN} {{ {lines(n, lambda i: f'if k == {i + 2} {{ return 0; }}')} k }}", 2040, 50_000, "2048"),
    (call_chain, 16_000, 50_000, "16384"),
    (generics, 64, 65, "64"),
    (lambda n: steps(n, "k", "[X]"), 32, 33, "axes"),
    (lambda n: steps(n, "k", "(X,)"), 45, 100_000, "levels"),
    (lambda n: steps(n, "k", "(X, X)"), 11, 60, "parts"),
    (extent_of_terms, 9, 60, "extent"),
    (lambda n: steps(n, "1", "[X, X]"), 16, 32, "256 MiB"),
    (lambda n: f"const T = full([{n}], 1);\n{MAIN} {{ T[k] }}", 100_000, 2**25 + 1, "256 MiB"),
    (lambda n: f"const T = full([{n}], (1, 2));\n{MAIN} {{ T[k].0 }}", 1000, 2**20 + 1, "1048576"),
    (of_tensors, 8, 60, "4194304 operations"),
    (of_closures, 8, 60, "4194304 operations"),
]

ENDLESS_CONSTANTS = (
    "{ var n = 1; while n > 0 {} n }",
    "{ var n = 0; for i in 0..1000000000000 { n += i; } n }",
    "g60(1)",
    f"full([{2**58}], 1)[0]",
    "sum(full([2000, 2000], 1) @ full([2000, 2000], 1))",
    "sum(exp(full([10000000], 1.0)))",
    "{ var x = full([1000000], 1); for i in 0..1000000 { x[1..] = i; } x[0] }",
    "{ let x = full([1000000], 1); var n = 0; for i in 0..1000000 { n += max(x[i..]); } n }",
    f"reduce(full([{2**50}, 0], 1), 0, |a, b| a + b)",
)

# Each round reads the one before twice, so a walk that forgets where it has been never ends.
SHARED_CHAINS = (
    "let x = [i * j + k for i in 0..32, j in 0..32]; var y = copy(x); for _ in 0..k { y = [{ var h = i * 32 + j;"
    + " h = h ^ (h << 7);" * 60
    + " y[j, i] + h } for i in 0..32, j in 0..32]; } sum(y)",
    "var m = k;" + " m = m * m;" * 60 + " let n = m; sum([i for i in 0..n])",
    "var m = k * 64;" + " m = min(m + 64, m * 3);" * 60 + " let n = m; sum([i for i in 0..n])",
    "var x = [i for i in 0..999]; for _ in 0..k { x = [{ var p = i;"
    + " p = min(p, 500) + max(p, 400) - 450;" * 60
    + " x[min(max(p, 0), 998)] + 1 } for i in 0..999]; } sum(x)",
)


class Limits(Case):
    def refusal(self, *words: str, status: int = 1) -> str:
        return self.kera(*words, status=status, preexec_fn=cap).stderr

    def test_each_is_accepted_below_and_refused_above(self) -> None:
        for write, accepted, refused, cause in GROWTH:
            with self.subTest(write(2)):
                self.write("big.kera", write(accepted))
                self.kera(*RUN, preexec_fn=cap)
                self.write("big.kera", write(refused))
                self.assertIn(cause, self.refusal(*RUN)[:2000])

    def test_every_command_that_inlines_refuses(self) -> None:
        self.write("big.kera", of_tensors(60))
        self.kera("build", "big.kera", "-o", "big.keg", preexec_fn=cap)
        targets = (("native", "a.o"), ("wasm", "a.wasm"), ("cuda", "a.ptx"), ("verilog", "a.v"))
        builds = (f"build big.kera --target {target} -o {name}" for target, name in targets)
        for words in ("run big.keg 1", "run big.kera 1 -O0", "explain big.kera", "bench big.kera 1", *builds):
            with self.subTest(words):
                self.assertIn("4194304 operations", self.refusal(*words.split()))

    def test_scalar_calls_that_double_are_not_inlined(self) -> None:
        self.write("big.kera", f"{of_scalars(60)}{MAIN} {{ if k == 0 {{ g60(k) }} else {{ 7 }} }}")
        self.assertEqual(self.kera(*RUN, preexec_fn=cap).stdout, "7\n")

    def assert_runs_as_interpreted(self, body: str, *options: str) -> None:
        self.write("big.kera", f"{MAIN} {{ {body} }}")
        expected = self.kera("run", "big.kera", "1", "--target", "interp").stdout
        self.assertEqual(self.kera("run", "big.kera", "1", *options, preexec_fn=cap).stdout, expected)

    def test_shared_values_are_followed_once(self) -> None:
        for body in SHARED_CHAINS:
            with self.subTest(body[:80]):
                self.assert_runs_as_interpreted(body, "--threads", "1")

    def test_work_beyond_any_float_is_still_shared_among_threads(self) -> None:
        loops = f"for _ in 0..{2**62} {{ s += 1; " * 18 + "if s > 0 { break; } } " * 18
        body = f"let n = k + 7; sum([{{ var s = i; {loops} s }} for i in 0..n])"
        self.assert_runs_as_interpreted(body, "-O0", "--threads", "3")

    def test_a_circuit_has_logic_for_each_call(self) -> None:
        self.write("big.kera", f"{of_scalars(60)}{MAIN} {{ g60(k) }}")
        done = self.kera("explain", "big.kera", "--target", "verilog", status=4, preexec_fn=cap)
        self.assertIn("more than 1048576 operations", done.stderr)

    def test_calls_with_loops_share_their_logic(self) -> None:
        loop = "var y = x; for i in 0..100 { y = (y ^ (y >> 3)) + i; } y"
        latencies = []
        for levels in (40, 41, 42):
            calls = doubling(levels, "x: i64", "i64", loop, "F(F(x))")
            self.write("big.kera", f"{calls}{MAIN} {{ g{levels}(k) }}")
            done = self.kera("explain", "big.kera", "--target", "verilog", preexec_fn=cap)
            latencies.append(int(done.stdout.split("latency")[1].split()[0]))
        self.assertGreater(latencies[0], 100 << 40)
        self.assertAlmostEqual(latencies[2] / latencies[0], 4, delta=0.5)

    def test_a_constant_has_so_many_steps(self) -> None:
        for value in ENDLESS_CONSTANTS:
            with self.subTest(value):
                self.write("big.kera", f"const X = {value};\n{of_scalars(60)}")
                self.assertRegex(self.refusal("check", "big.kera"), r"(?s)E0603.*big.kera:1:7.*250000000 steps")

    def test_a_constant_beyond_the_machine_is_pointed_at(self) -> None:
        if IS_SANITIZED:
            self.skipTest("memory cannot be capped")
        self.write("big.kera", "const SMALL = 1;\nconst LARGE = full([249000000], 1);\n")
        self.assertRegex(self.refusal("check", "big.kera", status=6), r"big.kera:2:7: .*`LARGE`: out of memory")

    def test_a_source_is_refused_unread(self) -> None:
        self.write("big.kera", "")
        os.truncate(self.folder / "big.kera", 2**30 + 1)
        for command in ("check", "run", "fmt"):
            self.assertIn("the limit, 1 GiB", self.refusal(command, "big.kera", status=2))


if __name__ == "__main__":
    unittest.main()
