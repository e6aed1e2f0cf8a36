"""`kera diff`: what it says of each kind of edit."""

import unittest

from tests.support.case import Case

RISK = """\
import std.stats;
const LEVEL: f64 = 0.99;
const WEIGHTS: f64[2, 2] = [[1.0, 2.0], [3.0, 4.0]];
struct Book { cash: f64, debt: f64 }
fn scaled<N>(x: f64[N], by: f64) -> f64[N] { x * by }
fn halved<N>(x: f64[N], by: f64) -> f64[N] { x / by }
pub fn value_at_risk<N>(losses: f64[N]) -> f64 {
    stats.quantile(scaled(losses, 2.0), LEVEL, stats.Rank.InvertedCdf)
}
pub fn average<N>(losses: f64[N]) -> f64 { stats.mean(scaled(halved(losses, 3.0), 5.0)) }
pub fn equity(book: Book, fee: f64, tax: f64) -> f64 { (book.cash - fee) * tax }
pub fn rows() -> f64[2] { sum(WEIGHTS, axis: 0) }
pub fn grid<N>(x: f64[N], a: f64, b: f64) -> f64[N, N] {
    let (p, q, r) = (a + 1.0, b + 2.0, a * b);
    [x[i] * p + x[j] * q - r for i in 0..N, j in 0..N]
}
pub fn walk(n: i64, up: bool) -> i64 {
    var total = 0;
    for i in 0..n { total += if up { i * 7 } else { i - 1 }; }
    total
}
pub fn report(x: f64) uses console {
    assert(x > 0.0, "positive");
    print("first {}", x);
    print("second");
}
"""

# What is replaced, its replacement, and all that is reported: the words, the line and the exports.
EDITS = [
    ("0.99", "0.95", [("constant 0.99 became 0.95", 8, "value_at_risk")]),
    ("4.0]]", "4.5]]", [("constant 4.0 became 4.5 in element [1, 1] of a table", 12, "rows")]),
    ("x * by }", "x + by }", [("operation `*` became `+`", 5, "average value_at_risk")]),
    ("x / by }", "x / by + 1.0 }", [("`x / by` became `(x / by) + 1.0`", 6, "average")]),
    ("(book.cash - fee)", "book.cash", [("`book.cash - fee` became `book.cash`", 11, "equity")]),
    ("book.cash - fee", "fee - book.cash", [("the operands of `-` were swapped", 11, "equity")]),
    ("book.cash", "book.debt", [("`book.cash` became `book.debt`", 11, "equity")]),
    ("* tax", "* fee", [("`tax` became `fee`", 11, "equity")]),
    (
        "axis: 0",
        "axis: 1",
        [("`sum(a table of shape [2, 2], axis: 0)` became `sum(a table of shape [2, 2], axis: 1)`", 12, "rows")],
    ),
    ("stats.mean", "stats.median", [("a call of `stats.mean` became one of `stats.median`", 10, "average")]),
    ("scaled(losses, 2.0)", "halved(losses, 2.0)", [("a call of `scaled` became one of `halved`", 8, "value_at_risk")]),
    ("a + 1.0", "a + 1.5", [("constant 1.0 became 1.5", 14, "grid")]),
    ("b + 2.0", "b + 2.5", [("constant 2.0 became 2.5", 14, "grid")]),
    ("x[j]", "x[i]", [("`index#2` became `index#1`", 15, "grid")]),
    ("i * 7", "i * 8", [("constant 7 became 8", 19, "walk")]),
    ("{ i * 7 } else { i - 1 }", "{ i - 1 } else { i * 7 }", [("the branches of an `if` were swapped", 19, "walk")]),
    ("x > 0.0", "x >= 0.0", [("operation `>` became `>=`", 23, "report")]),
    ('assert(x > 0.0, "positive");', "", [('`assert(x > 0.0, "positive")` was removed', 23, "report")]),
    ('"second"', '"last\\u{1b}"', [('`print("second")` became `print("last\\u{1b}")`', 25, "report")]),
    ('print("second");', 'print("second"); print("{}", 3);', [('`print("{}", 3)` was added', 25, "report")]),
    ("uses console", "uses console, fs_write", [("`report` now uses `fs_write`", 22, "report")]),
    (
        'print("first {}", x);\n    print("second");',
        'print("second");\n    print("first {}", x);',
        [('`print("first {}", x)` now comes after `print("second")`', 25, "report")],
    ),
    (
        'assert(x > 0.0, "positive");\n    print("first {}", x);',
        'print("first {}", x);\n    assert(x > 0.0, "positive");',
        [('`assert(x > 0.0, "positive")` now comes after `print("first {}", x)`', 24, "report")],
    ),
    (
        "n: i64, up: bool",
        "up: bool, n: i64",
        [("the signature of `walk`, `(n: i64, up: bool) -> i64`, became `(up: bool, n: i64) -> i64`", 17, "walk")],
    ),
    (
        "(book.cash - fee) * tax",
        "sqrt(book.debt - fee) * tax",
        [
            ("`book.cash - fee` became `sqrt(book.debt - fee)`", 11, "equity"),
            ("`book.cash` became `book.debt`", 11, "equity"),
        ],
    ),
]


class Diff(Case):
    maxDiff = None

    def setUp(self) -> None:
        super().setUp()
        self.write("old.kera", RISK)

    def edit(self, old: str, new: str) -> None:
        self.assertIn(old, RISK)
        self.write("new.kera", RISK.replace(old, new))

    def changes(self, *files: str) -> list[tuple[str, int, str]]:
        return [
            (each["message"], (each.get("after") or each["before"])["line"], " ".join(each["exports"]))
            for each in self.document("diff", *files, status=1)["changes"]
        ]

    def test_each_edit_is_reported_once_in_its_own_terms(self) -> None:
        for old, new, expected in EDITS:
            with self.subTest(f"{old} -> {new}"):
                self.edit(old, new)
                self.assertEqual(self.changes("old.kera", "new.kera"), expected)

    def test_text_shows_the_lines_and_the_declaration_of_a_constant(self) -> None:
        self.edit("0.99", "0.95")
        self.assertEqual(
            self.kera("diff", "old.kera", "new.kera", status=1).stdout,
            "constant 0.99 became 0.95 at new.kera:8, which changes `value_at_risk`\n"
            "  - old.kera:2: const LEVEL: f64 = 0.99;\n"
            "  + new.kera:2: const LEVEL: f64 = 0.95;\n"
            "    new.kera:8: stats.quantile(scaled(losses, 2.0), LEVEL, stats.Rank.InvertedCdf)\n"
            "1 of 7 exports differs\n",
        )

    def test_beside_a_keg_the_one_source_is_shown_unmarked(self) -> None:
        self.edit("0.99", "0.95")
        self.kera("build", "old.kera", "-o", "old.keg")
        for files in [("old.keg", "new.kera"), ("new.kera", "old.keg")]:
            self.assertEqual(
                self.kera("diff", *files, status=1).stdout.splitlines()[1:3],
                [
                    "    new.kera:2: const LEVEL: f64 = 0.95;",
                    "    new.kera:8: stats.quantile(scaled(losses, 2.0), LEVEL, stats.Rank.InvertedCdf)",
                ],
            )

    def test_a_constant_that_is_squared(self) -> None:
        for name, value in (("old", 3), ("new", 4)):
            self.write(f"{name}.kera", f"const S: f64 = {value}.0;\npub fn f(x: f64) -> f64 {{ S * S * x }}\n")
        self.assertEqual(self.changes("old.kera", "new.kera"), [("constant 3.0 became 4.0", 2, "f")])

    def test_the_last_link_of_a_chain(self) -> None:
        for name, sign in (("old", "+"), ("new", "-")):
            self.write(f"{name}.kera", f"pub fn f(d: f64[3]) -> f64 {{ d[0] * d[0] + d[1] * d[1] {sign} d[2] * d[2] }}")
        self.assertEqual(self.changes("old.kera", "new.kera"), [("operation `+` became `-`", 1, "f")])

    def test_fields_that_change_places(self) -> None:
        self.edit("cash: f64, debt: f64", "debt: f64, cash: f64")
        changes = self.document("diff", "old.kera", "new.kera", status=1)["changes"]
        self.assertEqual([each["kind"] for each in changes], ["signature"])

    def test_a_keg_on_either_side(self) -> None:
        self.edit("x * by }", "x + by }")
        for name in ("old", "new"):
            self.kera("build", f"{name}.kera", "-o", f"{name}.keg")
        self.assertIn("no change", self.kera("diff", "old.keg", "old.kera").stdout)
        for files in [("old.keg", "new.keg"), ("old.keg", "new.kera"), ("old.kera", "new.keg")]:
            self.assertEqual(self.changes(*files), [("operation `*` became `+`", 5, "average value_at_risk")])

    def test_renaming_and_reformatting_change_nothing(self) -> None:
        text = RISK.replace("scaled", "grown").replace("losses", "l").replace("LEVEL", "P").replace("0.99", "99e-2")
        self.write("new.kera", "\ufeff// Tidied.\n" + text.replace("{ ", "{\n  ").replace("\n", "\r\n"))
        fingerprint = self.kera("fingerprint", "old.kera").stdout
        self.assertEqual(
            self.kera("diff", "old.kera", "new.kera").stdout, f"no change: both have the fingerprint {fingerprint}"
        )

    def test_a_renamed_helper_is_still_compared(self) -> None:
        self.write("new.kera", RISK.replace("halved", "divided").replace("x / by", "x % by"))
        self.assertEqual(self.changes("old.kera", "new.kera"), [("operation `/` became `%`", 6, "average")])

    def test_exports_that_come_and_go(self) -> None:
        self.write("new.kera", RISK.replace("pub fn rows", "fn rows").replace("walk", "climb") + "pub fn one() {}")
        self.assertEqual(
            self.kera("diff", "old.kera", "new.kera", status=1).stdout,
            "export `walk` was renamed `climb`\nexport `one` was added\nexport `rows` was removed\n"
            "3 of 8 exports differ\n",
        )

    def test_one_entry(self) -> None:
        self.edit("0.99", "0.95")
        self.assertTrue(self.document("diff", "old.kera", "new.kera", "--entry", "average")["same"])
        self.kera("diff", "old.kera", "new.kera", "--entry", "value_at_risk", status=1)
        self.assertIn("no `pub fn x`", self.kera("diff", "old.kera", "new.kera", "--entry", "x", status=2).stderr)

    def test_one_change_at_the_start_of_a_long_chain(self) -> None:
        steps = "".join(f"x = x * 3 + {k % 5};\n" for k in range(5000))
        for name, start in [("old", 11), ("new", 12)]:
            self.write(f"{name}.kera", f"pub fn f(a: i64) -> i64 {{ var x = a ^ {start};\n{steps} x }}")
        self.assertEqual(self.changes("old.kera", "new.kera"), [("constant 11 became 12", 1, "f")])

    def test_bad_input(self) -> None:
        self.assertIn("two files", self.kera("diff", "old.kera", status=2).stderr)
        self.assertIn("absent.kera", self.kera("diff", "old.kera", "absent.kera", status=2).stderr)
        self.edit("0.99", "true")
        self.assertIn("diagnostics", self.document("diff", "old.kera", "new.kera", status=1))


if __name__ == "__main__":
    unittest.main()
