"""`--stream`, and what the commands do for the target `verilog`."""

import json
import os
import random
import re
import subprocess
import unittest
from unittest import mock

from tests.support.case import Case
from tests.support.project import KERA, ROOT

VERILOG = ("--target", "verilog")

PROGRAM = """\
pub fn track(total: &mut i32, x: i16[2], by: i16) -> (i32, i16[2]) {
    let step = x[0] / by;
    total += i32(step);
    (total, x + 1)
}
pub fn count(n: &mut u8) -> u8 { n += 1; n }
pub fn smooth(level: &mut f32, x: f32) -> f32 {
    let kept = level * 0.75;
    level = kept + x;
    level
}
pub fn ramp(n: i64) -> i64[n] { [i for i in 0..n] }
pub fn spread<N>(memory: &mut u8[N], x: u8[N]) -> u8[N] { memory += x; reverse(memory, axis: 0) }
pub fn halvings(n: u8) -> u8 { var (k, m) = (0u8, n); while m > 0 { m /= 2; k += 1; } k }
pub fn never(x: u8) { assert(x != x); }
"""
TRACK = ("run", "s.kera", "--entry", "track", "--stream")


class CircuitCase(Case):
    def setUp(self) -> None:
        super().setUp()
        # Verilator's own library takes seconds to compile, so these tests share a cache.
        os.environ["KERA_CACHE_DIR"] = str(KERA.parent / "test-cache")
        self.write("s.kera", PROGRAM)

    def build(self, entry: str, *words: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        return self.kera("build", "s.kera", "--entry", entry, *VERILOG, "-o", "c.v", *words, status=status)

    def bench(self) -> subprocess.CompletedProcess[str]:
        subprocess.run(["iverilog", "-o", "bench", "c.v", "c_tb.v"], cwd=self.folder, check=True)
        return subprocess.run(["vvp", "-n", "bench"], cwd=self.folder, capture_output=True, text=True)


class Streams(CircuitCase):
    def test_state_carries_over_on_every_kind_of_target(self) -> None:
        self.write("x.csv", "a,b\n6,1\n-9,2\n30,3\n")
        expected = "[102, 99, 109]\n[[7, 2], [-8, 3], [31, 4]]\ntotal = 109\n"
        for options in (("--target", "interp"), (), VERILOG, (*VERILOG, "--back-pressure", "70")):
            for by in ("3", "[3, 3, 3]"):
                self.assertEqual(self.kera(*TRACK, "100", "x.csv", by, *options).stdout, expected)

    def test_samples_can_be_counted_instead(self) -> None:
        call = ("run", "s.kera", "--entry", "count", "254", "--stream")
        self.assertEqual(self.kera(*call, "--samples", "3").stdout, "[255, 0, 1]\nn = 1\n")
        self.assertIn("--samples N", self.kera(*call, status=2).stderr)

    def test_a_receipt_covers_every_sample(self) -> None:
        self.write("x.csv", "6,1\n-9,2\n30,3\n")
        self.kera(*TRACK, "100", "x.csv", "3", "--receipt", "r.json")
        verify = ("verify", "s.kera", "--receipt", "r.json")
        for target in ("interp", "verilog"):
            self.assertIn(f"replayed on {target}: the same", self.kera(*verify, "--target", target).stdout)
        self.write("x.csv", "6,1\n-9,2\n30,4\n")
        self.assertIn("the input link is broken", self.kera(*verify, status=1).stderr)

        self.kera("run", "s.kera", "--entry", "count", "0", "--stream", "--samples", "3", "--receipt", "r.json")
        receipt = json.loads((self.folder / "r.json").read_text())
        for samples, status in (("3", 0), ("4", 1), ("0", 2), ("03", 2), (3, 2)):
            self.write("r.json", json.dumps(receipt | {"samples": samples}))
            self.kera(*verify, status=status)

    def test_bad_streams_name_the_cause(self) -> None:
        for words, cause in [
            ((*TRACK, "0", "[[1, 2]]", "[1, 2]"), "both must be the number of samples"),
            ((*TRACK, "0", "[[1, 2, 3]]", "1"), "argument `x`"),
            ((*TRACK, "0", "[]", "1"), "at least one sample"),
            (("run", "s.kera", "--entry", "ramp", "--stream", "[1, 2]"), "sample 1 differs"),
            (("run", "p.kera", "--waveform", "w.vcd"), "needs `--target verilog`"),
            (("run", "p.kera", "--clock", "fast"), "MHz"),
            (("run", "p.kera", "--fpga", "ecp5"), "ice40 or xilinx7"),
        ]:
            self.assertIn(cause, self.kera(*words, status=2).stderr)

    def test_a_trap_has_its_place_and_leaves_the_waveform(self) -> None:
        words = (*TRACK, "0", "[[6, 1], [6, 1]]", "[3, 0]", *VERILOG, "--waveform", "w.vcd")
        self.assertRegex(self.kera(*words, status=3).stderr, r"(?s)division by zero.*s\.kera:2:")
        waveform = (self.folder / "w.vcd").read_text()
        name = re.findall(r"\$var wire +1 (\S+) trap \$end", waveform)[0]
        self.assertIn(f"\n1{name}\n", waveform)
        self.assertIn(" total_state ", waveform)

    def test_simulated_clocks_are_those_reported(self) -> None:
        report = self.document(*TRACK, "0", "[[6, 1], [6, 1]]", "3", *VERILOG, "--report")["circuit"]
        self.assertEqual((report["simulated"]["latency"], report["simulated"]["interval"]), (report["latency"], 1))

    def test_a_missing_verilator_is_named(self) -> None:
        with mock.patch.dict(os.environ, PATH=str(self.folder)):
            self.assertIn("install verilator", self.kera(*TRACK, "0", "[[1, 2]]", "1", *VERILOG, status=4).stderr)
            self.assertIn("install yosys", self.build("count", "--synthesize", status=4).stderr)
            self.build("count")


class Building(CircuitCase):
    def test_ports_and_signals_have_the_sources_names(self) -> None:
        report = json.loads(self.build("track", "--json").stdout)["circuit"]
        ports = {port["name"]: port["width"] for port in report["ports"]}
        self.assertEqual([ports[name] for name in ("total", "x", "by", "total_out", "result_1")], [32, 32, 16, 32, 32])
        text = (self.folder / "c.v").read_text()
        self.assertIn("// at s.kera:3: total += i32(step);", text)
        self.assertRegex(text, r"wire \[\d+:0\] step_div")

    def test_each_bench_passes_and_is_lint_clean(self) -> None:
        for words in (("track",), ("smooth",), ("halvings",), ("spread", "--size", "N=70"), ("ramp", "5")):
            with self.subTest(words):
                self.build(*words)
                done = self.bench()
                self.assertEqual((done.returncode, done.stdout[:5]), (0, "PASS:"), done.stdout)
                lint = ["verilator", "--lint-only", "-Wall", "--timing", "c.v", "c_tb.v"]
                subprocess.run(lint, cwd=self.folder, check=True)

    def test_the_bench_catches_a_wrong_circuit(self) -> None:
        self.build("count")
        self.write("c.v", (self.folder / "c.v").read_text().replace(" + ", " - "))
        done = self.bench()
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("FAIL: result number 0", done.stdout)

    def test_a_bench_that_cannot_be_made_is_reported(self) -> None:
        self.assertIn("the test bench is left out", self.build("never").stderr)
        self.assertNotIn("c_tb.v", self.files())

    def test_a_rate_that_cannot_be_met_names_the_feedback_path(self) -> None:
        said = self.build("smooth", "--interval", "1", status=1).stderr
        self.assertRegex(said, r"`level` -> kept_mul \(s\.kera:8\) -> level_add \(s\.kera:9\) -> `level`")
        self.assertNotIn("c.v", self.files())
        self.build("smooth", "--interval", re.findall(r"it can with --interval (\d+)", said)[0])
        self.assertIn("cannot run at 900 MHz", self.build("count", "--clock", "900", status=1).stderr)

    def test_what_can_be_no_circuit_is_refused(self) -> None:
        self.assertIn("`uses console` at p.kera:1", self.kera("run", "p.kera", *VERILOG, status=4).stderr)
        self.assertIn("--size N=", self.build("spread", status=2).stderr)
        self.assertIn("cannot be a circuit", self.build("ramp", status=4).stderr)

    def test_the_report_has_one_line_for_the_loops_of_a_place(self) -> None:
        self.write("e.kera", "pub fn e(x: f32) -> f32 { exp(x) }")
        loops = self.document("explain", "e.kera", *VERILOG)["circuit"]["loops"]
        places = [loop["place"] for loop in loops]
        busiest = max(places, key=places.count)
        interval, depth = (max(k[name] for k in loops if k["place"] == busiest) for name in ("interval", "depth"))
        text = self.kera("explain", "e.kera", *VERILOG).stdout
        self.assertEqual(text.count("\nloop "), len(set(places)))
        self.assertIn(f"{busiest}: {places.count(busiest)} loops, at most interval {interval}, depth {depth}\n", text)

    def test_builtins_of_a_family_share_their_slow_path(self) -> None:
        def loops(body: str) -> int:
            self.write("e.kera", f"pub fn e(x: f32) -> f32 {{ {body} }}")
            return len(self.document("explain", "e.kera", *VERILOG)["circuit"]["loops"])

        self.assertEqual(loops("sin(x) + cos(x)"), loops("sin(x)"))
        self.assertEqual(loops("asin(x) + acos(x)"), loops("asin(x)"))

    def test_a_while_loop_has_no_fixed_latency(self) -> None:
        self.assertRegex(self.kera("explain", "s.kera", "--entry", "halvings", *VERILOG).stdout, "latency +data-dep")


class Synthesis(CircuitCase):
    def test_the_filter_meets_its_clock_and_its_netlist_gives_the_same_bits(self) -> None:
        numbers = random.Random(1)
        samples = [numbers.choice((-32768, 32767, numbers.randrange(-32768, 32768))) for _ in range(500)]
        call = ("run", str(ROOT / "examples/fpga/fir.kera"), "--entry", "fir", "--stream", str([7] * 15), str(samples))
        got = self.document(*call, *VERILOG, "--clock", "50", "--interval", "1", "--synthesize", "--report")
        self.assertEqual(got["results"], self.document(*call, "--target", "interp")["results"])
        guess, real = got["circuit"]["estimated"], got["circuit"]["synthesised"]
        self.assertGreaterEqual(real["clock_mhz"], 50)
        self.assertAlmostEqual(guess["luts"] / real["luts"], 1, delta=0.25)


if __name__ == "__main__":
    unittest.main()
