"""`kera explain`, `--pass`, and the optimised graph of a .keg, as a user meets them."""

import hashlib
import re
import unittest
from html.parser import HTMLParser
from itertools import combinations
from typing import Any

from tests.support.case import Case
from tests.support.project import ROOT

MODEL = """\
import std.fast;

pub fn layer<M, N>(x: f32[M, N], w: f32[N, N]) -> f32[M] {
    let hidden = transpose(x @ w);
    sum(fast.exp(hidden), axis: 0) // <script>"&'
}

pub fn pick<N>(x: i32[N], at: i64) -> i32[N] {
    var y = copy(x);
    y[at] = 0;
    y
}

pub fn twice<T: Num, N>(x: T[N]) -> T[N] { x + x }
"""

MARKED = """\
#[pass(vectorise, threads)]
fn marked<N>(x: i32[N]) -> i32[N] { inner(x) }
fn inner<N>(x: i32[N]) -> i32[N] { x * 3 }

pub fn main<N>(a: i32[N], b: i32[N], c: i32[N]) -> (i32[N], i32[N], i32[N]) {
    #[pass(vectorise)]
    let third = c * 5;
    (marked(a), b * 4, third)
}
"""

SIZES = ("--size", "M=512", "--size", "N=256")


class Explained(Case):
    def setUp(self) -> None:
        super().setUp()
        self.write("m.kera", MODEL)

    def function(self, *words: str) -> Any:
        (only,) = self.document("explain", *words)["functions"]
        return only

    def layer(self, *words: str) -> Any:
        return self.function("m.kera", "--entry", "layer", *words)


class Explain(Explained):
    def test_kernels_name_their_data_and_operations(self) -> None:
        layer = self.layer(*SIZES, "--threads", "3", "--target", "x86-avx2")
        product, rows = layer["kernels"]
        self.assertEqual((product["kind"], product["extent"]), ("product", "[512, 256] @ [256, 256]"))
        self.assertEqual([datum["name"] for datum in product["inputs"]], ["x", "w"])
        self.assertEqual(product["outputs"], rows["inputs"])
        self.assertEqual([(datum["name"], datum["type"]) for datum in rows["outputs"]], [("result", "f32[512]")])
        fused = {(each["operation"], each["line"]) for each in rows["operations"]}
        self.assertEqual(fused, {("transpose", 4), ("fast.exp", 5), ("sum", 5)})
        for kernel in product, rows:
            self.assertGreaterEqual(kernel["lanes"], 8)
            self.assertEqual(kernel["threads"], 3)
        self.assertEqual([view["operation"] for view in layer["views"]], ["transpose"])
        self.assertIn("1 matrix product", layer["tensor_cores"])

    def test_print_after_shows_the_stages(self) -> None:
        words = ("explain", "m.kera", "--entry", "layer", "--print-after")
        for stage, target in ("bufferise", "native"), ("offload", "cuda-sim"):
            done = self.kera(*words, stage, "--target", target)
            self.assertEqual(re.findall("^// after (.*)", done.stderr, re.MULTILINE), [stage])
            self.assertEqual(done.stdout, self.kera(*words[:-1], "--target", target).stdout)
        self.assertIn("no stage `offload`", self.kera(*words, "offload", status=2).stderr)
        self.assertIn("stops before machine code", self.kera(*words, "asm", status=2).stderr)

    def test_a_copy_names_the_larger_saving_that_ruled_it_out(self) -> None:
        conflicts = str(ROOT / "tests/execution/optimiser/conflicts.kera")

        def rival(entry: str, *sizes: str) -> Any:
            words = (conflicts, "--entry", entry, *(f"--size={size}" for size in sizes))
            (copy,) = self.function(*words)["copies"]
            self.assertGreater(copy["lost_to"]["saving"], copy["lost_to"]["forgone"])
            return copy, copy["lost_to"]

        copy, winner = rival("table_or_update", "M=300", "N=40")
        self.assertEqual((copy["operation"], winner["operation"]), ("update", "lt"))
        self.assertEqual((winner["saving"], winner["forgone"]), (2 * 300 * 40, 2 * 4 * 40))
        copy, winner = rival("two_places", "N=64")
        self.assertEqual((copy["operation"], winner["operation"]), ("concat", "concat"))
        self.assertGreater(winner["column"], copy["column"])
        (copy,) = self.function("m.kera", "--entry", "pick")["copies"]
        self.assertIsNone(copy["lost_to"])

    def test_the_peak_bounds_that_of_a_run(self) -> None:
        words = ("p.kera", "--entry", "ramp", "--type", "T=f64", "--size", "N=100000")
        ramp = self.function(*words)
        self.assertEqual(ramp["largest_buffers"][0]["bytes"], 800_000)
        self.assertLessEqual(self.document("bench", *words)["peak_bytes"], ramp["peak_bytes"])
        self.assertLess(ramp["peak_bytes"], 810_000)

    def test_sizes_come_from_arguments_or_options_or_stay_open(self) -> None:
        def shape(*words: str) -> Any:
            return self.layer(*words)["kernels"][0]["inputs"][0]["type"]

        self.assertEqual(shape(), "f32[M, N]")
        self.assertEqual(shape("--size", "N=40"), "f32[M, 40]")
        self.assertEqual(shape(str([[1] * 9] * 3), str([[1] * 9] * 9)), "f32[3, 9]")
        self.assertIsNone(self.layer()["peak_bytes"])

    def test_copies_and_checks_say_why_they_stayed(self) -> None:
        pick = self.function("m.kera", "--entry", "pick", "--size", "N=1000")
        (copy,), (check,) = pick["copies"], pick["checks"]
        self.assertEqual((copy["line"], copy["bytes"]), (10, 4000))
        self.assertIn("argument", copy["why"])
        self.assertEqual((check["line"], check["guards"]), (10, "the index is in range"))

        self.assertEqual(self.layer(*SIZES)["copies"], [])
        plain = self.layer(*SIZES, "--pass", "virtual-tensors=off")
        self.assertEqual(plain["views"], [])
        self.assertIn(("transpose", True), [(c["operation"], "virtual-tensors" in c["why"]) for c in plain["copies"]])

    def test_a_whole_file_notes_what_it_leaves_out(self) -> None:
        report = self.document("explain", "m.kera")
        self.assertEqual([function["name"] for function in report["functions"]], ["layer", "pick"])
        self.assertIn("`twice`", report["notes"][0])

    def test_bad_usage(self) -> None:
        self.write("f.kera", "pub fn apply(f: fn(i64) -> i64) -> i64 { f(1) }")
        for words, status, message in (
            ("m.kera --entry twice", 2, "--type T="),
            ("m.kera --entry layer --size Q=1", 2, "no such size"),
            ("m.kera --entry layer 1", 2, "takes 2 arguments"),
            ("m.kera --dot --html", 2, "only one"),
            ("m.kera --target interp", 4, "no kernels"),
            ("f.kera", 2, "takes a function"),
        ):
            self.assertIn(message, self.kera("explain", *words.split(), status=status).stderr)


class Page(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.elements: list[tuple[str, dict[str, str]]] = []
        self.text = ""
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append((tag, {name: value or "" for name, value in attrs}))

    def handle_data(self, data: str) -> None:
        self.text += data

    def values(self, attribute: str) -> set[str]:
        return {attributes[attribute] for _, attributes in self.elements if attribute in attributes}


class Pictures(Explained):
    def test_the_page_is_self_contained_and_escapes_what_users_wrote(self) -> None:
        name = "<img src=x>.kera"
        self.write(name, MODEL)
        page = Page(self.kera("explain", name, "--html").stdout)
        self.assertFalse({"script", "img", "link"} & {tag for tag, _ in page.elements})
        self.assertIn("// <script>\"&'", page.text)
        self.assertIn(name, page.text)
        self.assertIn("#s0-5", page.values("href"))
        self.assertLessEqual(page.values("href"), {"#" + anchor for anchor in page.values("id")})

    def test_no_two_boxes_overlap(self) -> None:
        page = Page(self.kera("explain", "m.kera", "--entry", "layer", "-O0", "--html").stdout)
        outer = [
            each for tag, each in page.elements if tag == "rect" and each["class"] not in ("operation", "internal")
        ]
        self.assertEqual([box["class"] for box in outer].count("kernel"), len(self.layer("-O0")["kernels"]))

        def meet(a: dict[str, str], b: dict[str, str], start: str, length: str) -> bool:
            return int(a[start]) < int(b[start]) + int(b[length]) and int(b[start]) < int(a[start]) + int(a[length])

        for a, b in combinations(outer, 2):
            self.assertFalse(meet(a, b, "x", "width") and meet(a, b, "y", "height"), (a, b))

    def test_dot_has_a_cluster_for_each_kernel_and_declares_its_nodes(self) -> None:
        dot = self.kera("explain", "m.kera", "--entry", "layer", "--dot").stdout
        self.assertEqual(len(re.findall(r'label="kernel \d', dot)), 2)
        ends = {end for edge in re.findall(r"(\w+) -> (\w+)", dot) for end in edge}
        self.assertEqual(ends, set(re.findall(r"^ +(f\w+) \[", dot, re.MULTILINE)))


class Passes(Explained):
    def setUp(self) -> None:
        super().setUp()
        self.write("marked.kera", MARKED)

    def spread(self, file: str, *words: str) -> list[tuple[bool, bool]]:
        """For each result, whether its kernel uses lanes, and threads."""
        kernels = self.function(file, "--size", "N=1000000", "--threads", "2", *words)["kernels"]
        kernels.sort(key=lambda kernel: kernel["outputs"][0]["name"])
        return [(kernel["lanes"] > 1, kernel["threads"] > 1) for kernel in kernels]

    def test_modes_override_the_level_and_the_last_counts(self) -> None:
        for words, has_lanes in (
            ("", True),
            ("--pass vectorise=off", False),
            ("--pass vectorise=off --pass vectorise=default", True),
            ("-O0 --pass vectorise=default", False),
            ("--pass vectorise=on -O0", True),
        ):
            self.assertEqual({lanes for lanes, _ in self.spread("marked.kera", *words.split())}, {has_lanes}, words)

    def test_explicit_reaches_what_is_marked_and_what_it_calls(self) -> None:
        self.kera("build", "marked.kera", "-o", "marked.keg")
        for file in "marked.kera", "marked.keg":
            spread = self.spread(file, "--pass", "vectorise=explicit", "--pass", "threads=explicit")
            self.assertEqual(spread, [(True, True), (False, False), (True, False)], file)

    def test_explicit_fusion_and_ranges(self) -> None:
        body = "<N>(x: i32[N]) -> i32[N] { (x * 3 + 1) * [x[i] for i in 0..N] }"
        self.write("a.kera", f"#[pass(fuse, ranges)]\npub fn f{body}")
        self.write("b.kera", f"pub fn f{body}")
        words = ("--pass", "fuse=explicit", "--pass", "ranges=explicit")
        marked, plain = self.function("a.kera", *words), self.function("b.kera", *words)
        self.assertEqual((len(marked["kernels"]), len(marked["checks"])), (1, 0))
        self.assertGreater(len(plain["kernels"]), 1)
        self.assertEqual(len(plain["checks"]), 1)
        self.assertEqual(self.kera("fingerprint", "a.kera").stdout, self.kera("fingerprint", "b.kera").stdout)

    def test_wrong_names_list_the_right_ones(self) -> None:
        self.assertIn("virtual-tensors", self.kera("run", "p.kera", "--pass", "fusion=on", status=2).stderr)
        self.assertIn("no stage `fusion`", self.call("main", "--print-after", "fusion", status=2).stderr)
        self.assertIn("explicit", self.kera("run", "p.kera", "--pass", "fuse", status=2).stderr)
        self.write("bad.kera", "#[pass(fusion)]\npub fn f() {}")
        self.assertIn("virtual-tensors", self.kera("check", "bad.kera", status=1).stderr)

    def test_the_documented_table_is_that_of_the_compiler(self) -> None:
        definitions = (ROOT / "compiler/opt/passes.def").read_text()
        passes = re.findall(r'^KERA_PASS\(\w+,\s+"(.+?)",\s+(\d),\s+"(.+?)"\)', definitions, re.MULTILINE)
        self.assertEqual(len(passes), definitions.count("\nKERA_PASS("))
        rows = [
            f"| `{word}` | {' | '.join('on' if level >= int(first) else '-' for level in range(4))} | {summary} |"
            for word, first, summary in passes
        ]
        page = (ROOT / "docs/optimiser.md").read_text().splitlines()
        self.assertEqual([line for line in page if re.match(r"\| `[\w-]+` \| (on|-) \|", line)], rows)


class OptimisedGraph(Explained):
    def setUp(self) -> None:
        super().setUp()
        self.kera("build", "m.kera", "-o", "m.keg")
        self.built = (self.folder / "m.keg").read_bytes()

    def edit(self, old: bytes, new: bytes) -> None:
        """Replaces bytes by as many others, and renews the hash of the whole file."""
        self.assertIn(old, self.built)
        body = self.built[:-32].replace(old, new)
        (self.folder / "m.keg").write_bytes(body + hashlib.sha3_256(b"kera.keg\0" + body).digest())

    def test_it_is_recorded_whatever_the_options(self) -> None:
        self.assertIn(b"// layer\nfn entry", self.built)
        self.assertIn(b"// twice is left out", self.built)
        self.kera("build", "m.kera", "-O0", "--threads", "5", "-o", "other.keg")
        self.kera("build", "m.keg", "-o", "again.keg")
        for name in "other.keg", "again.keg":
            self.assertEqual((self.folder / name).read_bytes(), self.built)
        self.assertEqual(self.document("verify", "m.keg")["optimised_graph"], "matches")
        self.assertEqual(self.document("verify", "m.kera")["optimised_graph"], "absent")
        self.assertIn("optimised graph", self.kera("explain", "m.keg").stdout)

    def test_a_false_one_fails_to_verify_and_changes_no_result(self) -> None:
        self.edit(b"Update", b"Borrow")
        self.assertIn("optimised graph", self.kera("verify", "m.keg", status=1).stderr)
        self.assertEqual(self.kera("run", "m.keg", "--entry", "pick", "[4, 5]", "1").stdout, "[4, 0]\n")

    def test_that_of_another_build_is_skipped(self) -> None:
        (tag,) = re.findall(rb"\+[0-9a-f]{32}", self.built)
        self.edit(tag, b"+" + b"0" * 32)
        self.assertIn("skipped", self.kera("verify", "m.keg").stdout)

    def test_calls_that_multiply_are_left_out(self) -> None:
        calls = [f"fn f{k + 1}(x: i64[9]) -> i64[9] {{ f{k}(f{k}(x)) }}" for k in range(60)]
        first, last = "fn f0(x: i64[9]) -> i64[9] { x * x }", "pub fn main(x: i64[9]) -> i64[9] { f60(x) }"
        self.write("deep.kera", "\n".join([first, *calls, last]))
        self.kera("build", "deep.kera", "-o", "deep.keg")
        self.assertIn(b"main is left out: it is too large", (self.folder / "deep.keg").read_bytes())


if __name__ == "__main__":
    unittest.main()
