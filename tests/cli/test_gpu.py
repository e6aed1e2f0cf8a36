"""What `build`, `explain` and `bench` say of GPUs. None of it needs one."""

import os
import re
import subprocess
import unittest

from tests.support.case import Case

KERNELS = """\
pub fn bytes<M, K, N>(a: i8[M, K], b: i8[K, N]) -> i32[M, N] { i32(a) @ i32(b) }
pub fn floats<M, K, N>(a: f32[M, K], b: f32[K, N]) -> f32[M, N] { a @ b }
pub fn waves<N>(x: f64[N]) -> f64[N] { sin(x) }
pub fn powers<N>(x: f64[N]) -> f64[N] { exp(x) }
pub fn next(n: i64) -> i64 { n + 1 }
"""
SIZES = ["--size", "M=256", "--size", "K=256", "--size", "N=256"]


class Gpu(Case):
    def setUp(self) -> None:
        super().setUp()
        self.write("k.kera", KERNELS)

    def test_build_writes_one_module_that_assembles(self) -> None:
        self.kera("build", "k.kera", "--target", "cuda", "-o", "k.ptx")
        text = (self.folder / "k.ptx").read_text()
        self.assertIn(self.kera("fingerprint", "k.kera").stdout.strip(), text.splitlines()[0])
        self.assertIn("// next: none", text)
        listed = re.findall(r" (kernel\d+)", text.partition("\n\n")[0])
        self.assertEqual(listed, re.findall(r"\.entry (\w+)", text))
        self.assertGreaterEqual(len(set(listed)), 4)
        subprocess.run([os.environ["KERA_PTXAS"], "-O0", "-arch=sm_90", "k.ptx"], cwd=self.folder, check=True)

    def test_build_refuses_a_form_that_would_lack_the_runtime(self) -> None:
        for words in (["-o", "k.o"], ["--emit", "exe", "-o", "k.ptx"]):
            self.assertIn(".ptx", self.kera("build", "k.kera", "--target", "cuda", *words, status=2).stderr)
        self.assertEqual(self.files(), ["k.kera", "p.kera"])

    def test_explain_says_whether_tensor_cores_are_used(self) -> None:
        explain = ["explain", "k.kera", "--target", "cuda-sim", *SIZES, "--entry"]
        self.assertIn("used: mma.sync", self.kera(*explain, "bytes").stdout)
        self.assertRegex(self.kera(*explain, "floats").stdout, "not used: .*round differently")

    def test_rocm_sim_compiles_inside_the_sandbox_when_nothing_is_cached(self) -> None:
        self.write("s.kera", "pub fn main(n: i64) -> i64 { sum([i * i for i in 0..n]) }")
        done = self.kera("run", "s.kera", "100000", "--target", "rocm-sim", "--no-cache")
        self.assertEqual(done.stdout, "333328333350000\n")

    def test_simulated_times_are_labelled(self) -> None:
        bench = self.kera("bench", "k.kera", "--target", "cuda-sim", "--entry", "powers", "[1, 2]")
        self.assertIn("simulated", bench.stdout)


if __name__ == "__main__":
    unittest.main()
