"""Stand-alone executables, against `kera run` on the interpreter."""

import errno
import functools
import os
import random
import shlex
import struct
import unittest
from decimal import Decimal, getcontext

from tests.aot.support import FAMILIES, HOST, X86, Family, built, here, run
from tests.support.project import KERA

BODY = '{"alive": true, "pos": [1, 2], "mass": 0.1}'

# Each gives the same output and status as `kera run`, and the same trap.
AGREEING = {
    "lib.kera": [
        "softmax '[[1, 2.5, -inf], [1e2, .5, 0x1.8p1,],]'",
        "softmax [] --size N=4",
        "softmax [[],[]]",
        "tiny 100000 1e-42 --threads 3",
        "product [[1,2],[3,4]] [[0.1],[0.2]]",
        f"step '[{BODY}, {{mass: 2, pos: [0, nan], alive: false}}]' -0.25",
        "step [] 1",
        "rescale '[{gain: 2, weights: [1, 2]}, {weights: [3, 4], gain: 0xFF}]'",
        """rotate '["Forward", {"Call": [7.5]}, {"Digital": [true, -3]}]'""",
        """unwrap '{"Some": [[20, 22]]}'""",
        """unwrap '"Nothing"' --size N=3""",
        "report a.npy []",
        "insist -- --threads",
        "inner [1,2,3]",
        "report größe [0.1,2]",
        "report why [1,2,3]",
        "gather 100000 1 --threads=4",
        "gather -1 0",
        "gather 4611686018427387904 0",
        "softmax [[1],[2,3]]",
        "softmax [1]",
        "softmax '[[1]] 2'",
        "softmax [[1]",
        "softmax []",
        "softmax [[1]] --size N=2",
        "softmax [[1]] --size Q=1",
        "softmax absent.npy",
        "softmax",
        "product [[1,2]] [[1]]",
        "step '[{alive: true, pos: [1, 2]}]' 1",
        "step '[{alive: true, pos: [1], mass: 1}]' 1",
        "step '[{alive: true, alive: true, pos: [1, 2], mass: 1}]' 1",
        """rotate '["Call"]'""",
        """rotate '["Put"]'""",
        """rotate '[{"Call": [1, 2]}]'""",
        "tiny 1 1 --threads 0",
        "tiny 1 1 --frobnicate",
        "tiny 1 1 --size",
        "absent",
    ],
    "tool.kera": [
        "main",
        "integers -128 255 -9223372036854775808 18446744073709551615",
        "integers 1.20e1 0b101 -0 1e19",
        *(f"integers {words}" for words in ("128 0 0 0", "0 -1 0 0", "0 0 0.5 0", "0 0 0 18446744073709551616")),
        *(f"doubles [{word}]" for word in ("1e", "e1", ".", "1.2.3", "0x", "--1", "1_000", "''x")),
        "doubles '[1e400, -1e-400, 1e99999999999999999999, 0e999999, \"-inf\", Infinity, NaN, +5., 1E23, 0x1p-1075]'",
        "flags [[true,false,true],[false,false,true]] [1,2,3,4,5,6,7]",
        "flags [[true]] [1,2,3]",
        """tagged '{label: 7, at: [-1, true]}' 'say "\t\\\x01'""",
        "ramp 2 [3,4] [0] --size N=3",
        "ramp 2 [3,4] [0]",
        "ramp 1 [3,4] [0] --size N=2",
        "unsigned 18446744073709551615",
        "fixed [0.5,1.5,2.5,-0.004,0.005,0.995,9.999,1e22,5e-324,-0.0,nan,-inf]",
    ],
}


def npy(descriptor: str, shape: tuple[int, ...], data: bytes, fortran: bool = False) -> bytes:
    header = f"{{'descr': {descriptor}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


@functools.cache
def interpreted(source: str, words: str) -> tuple[int, str, str]:
    done = run(KERA, "run", source, "--target", "interp", "--entry", *shlex.split(words), status=None)
    return done.returncode, done.stdout, done.stderr


def patterns(width: int, stored: int, count: int) -> list[int]:
    """The bits of every power of two and its neighbours, and of some finite floats at random."""
    infinity = (1 << width - 1) - (1 << stored)
    edges = [bits + step for bits in range(1 << stored, infinity, 1 << stored) for step in (-1, 0, 1)]
    chance = random.Random(width)
    return [0, 1, 2, infinity - 1, *edges, *(chance.randrange(infinity) for _ in range(count))]


class Executables(unittest.TestCase):
    def agree(self, source: str, words: str, family: Family = HOST) -> None:
        program = built(source, family.target, source.removesuffix(".kera"))
        done = run(*family.runner(), program, "--entry", *shlex.split(words), status=None)
        status, output, errors = interpreted(source, words)
        self.assertEqual(done.returncode, status, done.stderr + errors)
        for mine, theirs in zip(done.stdout.split(" "), output.split(" "), strict=True):
            self.assertEqual(mine, theirs)
        if status in (0, 3):
            self.assertEqual(done.stderr, errors)
        else:
            self.assertRegex(done.stderr, r"^error: .+\n$")

    def tool(self, *words: str, status: int = 0) -> str:
        done = run(*HOST.runner(), built("tool.kera", HOST.target, "tool"), *words, status=status)
        return done.stdout + done.stderr

    def test_every_family_answers_as_kera_run_does(self) -> None:
        for family in FAMILIES:
            for source, cases in AGREEING.items():
                for words in cases:
                    with self.subTest(target=family.target, words=words):
                        self.agree(source, words, family)

    def test_floats_print_with_the_same_digits(self) -> None:
        for name, descriptor, code, values in (
            ("f64", "'<f8'", "Q", patterns(64, 52, 2000)),
            ("f32", "'<f4'", "I", patterns(32, 23, 5000)),
            ("f16", "'<f2'", "H", list(range(1 << 15))),
            ("bf16", "'|V2'", "H", list(range(1 << 15))),
        ):
            data = struct.pack(f"<{len(values)}{code}", *values)
            here(f"{name}.npy").write_bytes(npy(descriptor, (len(values),), data))
        for words in ("doubles f64.npy", "singles f32.npy", "halves f16.npy bf16.npy"):
            self.agree("tool.kera", words)

    def test_numbers_at_and_beside_a_tie_round_once(self) -> None:
        getcontext().prec = 2000
        for entry, code, width, stored in (("doubles", "Qd", 64, 52), ("singles", "If", 32, 23)):
            numbers = []
            for bits in patterns(width, stored, 500)[4 :: width // 5] + [0, 1]:
                low, high = struct.unpack(f"2{code[1]}", struct.pack(f"2{code[0]}", bits, bits + 1))
                tie = (Decimal(low) + Decimal(high)) / 2
                numbers += [repr(low), low.hex(), *(str(tie + step * Decimal("1e-1200")) for step in (-1, 0, 1))]
            here(f"{entry}.json").write_text("[" + ",\n".join(numbers) + "]")
            self.agree("tool.kera", f"{entry} {entry}.json")

    def test_it_writes_the_same_files(self) -> None:
        here("in.npy").write_bytes(npy("'|b1'", (1, 2), b"\x00\x07"))
        for words in ("flags in.npy [1,2,3]", "singles [1,2]", "halves [] []"):
            self.assertEqual(self.tool("--entry", *words.split(), "--out", "a.npy", "--out=b.npy"), "")
            interpreted("tool.kera", f"{words} --out c.npy --out d.npy")
            for mine, theirs in ("ac", "bd"):
                self.assertEqual(here(f"{mine}.npy").read_bytes(), here(f"{theirs}.npy").read_bytes())
        for paths in (["e.npy"], ["e.npy", "e.npy"], ["e.npy", "e.csv"], ["e.npy", "absent/e.npy"]):
            self.tool("--entry", "singles", "[1]", *(f"--out={path}" for path in paths), status=2)
        self.tool("--entry", "unsigned", "2", "--out", "e.npy", status=3)
        self.assertEqual(list(here("").glob("e.*")), [])

    def test_it_says_why_a_file_does_not_open(self) -> None:
        here("plain").touch()
        here("circle.npy").symlink_to("circle.npy")
        for path, cause in (("plain/x.npy", errno.ENOTDIR), ("circle.npy", errno.ELOOP)):
            self.assertIn(os.strerror(cause), self.tool("--entry", "doubles", path, status=2))

    def test_it_says_what_it_does_not_read(self) -> None:
        whole = npy("'|b1'", (1, 1), b"\x01")
        for contents, cause in (
            (npy("'<f4'", (1, 1), bytes(4)), "expected bool, but the file holds f32"),
            (npy("'|b1'", (1, 1), b"\x01", fortran=True), "Fortran order"),
            (npy("[('a', '|b1')]", (1, 1), b"\x01"), "with fields"),
            (npy("'|b1'", (1, 1, 1), b"\x01"), "rank 3"),
            (npy("'|b1'", (1 << 62, 4), b""), "header promises"),
            (whole + b"\x00", "header promises"),
            *((whole[:size], "error: argument `x`") for size in range(0, len(whole), 7)),
        ):
            here("bad.npy").write_bytes(contents)
            self.assertIn(cause, self.tool("--entry", "flags", "bad.npy", "[1,2]", status=2))
        here("bad.npy").write_bytes(npy("'>f8'", (1,), bytes(8)))
        self.assertIn("big-endian", self.tool("--entry", "doubles", "bad.npy", status=2))
        self.assertIn("only literals", self.tool("--entry", "doubles", "x.csv", status=2))
        self.assertIn("no option --digest", self.tool("--digest", status=2))

    def test_it_runs_main_and_lists_the_rest(self) -> None:
        self.assertEqual(self.tool(), "hello {42}\n")
        self.assertIn("  flags<M, N>(x: bool[M, N], y: &mut u32[M * N + 1]) -> bool[N, M]\n", self.tool("--help"))

    def test_one_level_refuses_an_older_processor(self) -> None:
        done = run(*X86.emulator("qemu64"), built("tool.kera", "x86-avx2", "tool"), status=4)
        self.assertEqual(done.stderr, "error: this processor cannot run x86-avx2 code\n")


if __name__ == "__main__":
    unittest.main()
