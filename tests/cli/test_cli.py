"""The `kera` command as scripts see it: its output, its exit statuses, and the files it leaves."""

import json
import resource
import unittest

from tests.support.case import PROGRAM, Case


class Usage(Case):
    def test_help_and_version(self) -> None:
        self.assertIn("fingerprint", self.kera("--help").stdout)
        self.assertIn("--digest", self.kera("run", "--help").stdout)
        self.assertEqual(self.kera("help", "run").stdout, self.kera("run", "-h").stdout)
        self.assertRegex(self.kera("--version").stdout, r"^kera \d+\.\d+")

    def test_bad_usage_names_the_cause(self) -> None:
        for words, cause in [
            ("", "no command"),
            ("walk", "'walk'"),
            ("run", "FILE"),
            ("run absent.kera", "absent.kera"),
            ("run .", "directory"),
            ("run p.kera --fast", "--fast"),
            ("run p.kera -O4", "0 to 3"),
            ("run p.kera --threads 0", "--threads"),
            ("run p.kera --threads many", "'many'"),
            ("run p.kera --target z80", "z80"),
            ("run p.kera --entry divide", "pub fn divide"),
            ("run p.kera --entry same", "argument"),
            ("run p.kera --entry same 1 --entry total", "--entry"),
            ("run p.kera --expect abc", "64 hexadecimal"),
            ("check", "files"),
            ("check --explain E9999", "E9999"),
            ("build p.kera", "-o"),
            ("build p.kera -o p.kera", "replace a source"),
            ("build p.kera -o absent/p.keg", "absent/p.keg"),
            ("fingerprint p.kera extra", "extra"),
            ("fingerprint p.kera --print-after all-of-it", "all-of-it"),
            ("build p.kera -o p.keg --emulate z80", "z80"),
            ("verify p.kera --target z80", "z80"),
            ("run p.kera --target z80 --target interp", "z80"),
            ("run p.kera --target x86", "'x86'"),
        ]:
            with self.subTest(words):
                done = self.kera(*words.split(), status=2)
                self.assertIn(cause, done.stderr)
                self.assertEqual(done.stdout, "")
        self.assertEqual(self.files(), ["p.kera"])

    def test_a_failure_is_json_too(self) -> None:
        self.assertEqual(self.document("run", "--no-such", status=2)["error"]["status"], 2)
        self.assertIn('a"\\b', self.document("check", 'a"\\b', status=2)["error"]["message"])

    def test_a_failure_keeps_what_was_printed(self) -> None:
        self.write("f.kera", 'import std.fs; pub fn main() -> i64 uses console, fs_read { print("a"); fs.load("/a") }')
        document = self.document("run", "f.kera", "--allow", "fs_read=.", status=5)
        self.assertEqual((document["printed"], document["error"]["status"]), ("a\n", 5))

    def test_every_target_runs_or_says_why_not(self) -> None:
        targets = self.document("targets")["targets"]
        self.assertIn("verilog", [target["name"] for target in targets])
        for target in targets:
            with self.subTest(target["name"]):
                runs = target["available"] and target["name"] != "verilog"  # A circuit cannot print.
                done = self.kera("run", "p.kera", "--target", target["name"], status=0 if runs else 4)
                self.assertEqual(done.stdout, "hello 42\n" if runs else "")
                self.assertIn(target.get("reason", ""), done.stderr)


class Run(Case):
    def test_arguments_arrive_untouched(self) -> None:
        for number in ("-0.5", "-inf", "-0.0", "nan"):
            self.assertEqual(self.call("same", number, "-O0").stdout, number + "\n")
        self.assertEqual(self.call("total", "[1, 2, -4]").stdout, "-1\n")
        for text in ("", "[a, b]", "test", "++", "-", "a=b", '"q"', "p.kera", "\x01", "%%", "é"):
            self.assertEqual(self.call("echo", text).stdout, f"<{text}>\n")
        self.assertEqual(self.call("echo", "--", "--json").stdout, "<--json>\n")

    def test_sizes_types_and_mutable_parameters(self) -> None:
        self.assertEqual(self.call("ramp", "--size", "N=2", "--type=T=f32").stdout, "[0.0, 1.0]\n")
        self.assertEqual(self.call("bump", "[1, 2]").stdout, "2\nx = [2, 3]\n")

    def test_json(self) -> None:
        self.assertEqual(json.loads(self.call("loud", "4", "--json").stdout), {"printed": "before\n", "results": [3]})
        self.assertEqual(json.loads(self.call("same", "-inf", "--json").stdout)["results"], ["-inf"])

    def test_a_trap_comes_after_earlier_output_and_says_where(self) -> None:
        done = self.call("loud", "0", status=3)
        self.assertEqual(done.stdout, "before\n")
        self.assertRegex(done.stderr, r"trap: .*zero\n  at p.kera:8:\d+\n  called from p.kera:9:")
        self.assertEqual(json.loads(self.call("loud", "0", "--json", status=3).stdout)["trap"]["trace"][0]["line"], 8)

    def test_the_digest_is_the_last_line_and_follows_the_outcome(self) -> None:
        def digest(divisor: str, status: int = 0) -> str:
            return self.call("loud", divisor, "--digest", status=status).stdout.splitlines()[-1]

        self.assertRegex(digest("5"), "^[0-9a-f]{64}$")
        self.assertEqual(digest("5"), digest("6"))
        self.assertEqual(len({digest("5"), digest("4"), digest("0", status=3)}), 3)
        self.assertEqual(json.loads(self.call("loud", "5", "--digest", "--json").stdout)["digest"], digest("5"))

    def test_only_the_console_is_granted(self) -> None:
        self.assertIn("uses clock,", self.call("timed", status=5).stderr)
        self.kera("bench", "p.kera", "--entry", "timed", status=5)

    def test_results_read_back(self) -> None:
        self.assertEqual(self.call("pair", "--out", "a.npy", "5", "--out", "b.npy").stdout, "")
        self.assertEqual([self.call("total", name).stdout for name in ("a.npy", "b.npy")], ["3\n", "10\n"])

    def test_outputs_are_whole_or_absent(self) -> None:
        def limit_files() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        self.write("a.npy", "old")
        outputs = ("--out", "a.npy", "--out", "b.npy")
        self.call("pair", "-1", *outputs, status=3)
        self.call("pair", "5", "--out", "a.npy", status=2)
        self.call("pair", "5", "--out", "a.npy", "--out", "absent/b.npy", status=2)
        self.assertIn("b.npy", self.call("pair", "500", *outputs, status=6, preexec_fn=limit_files).stderr)
        self.assertEqual(self.files(), ["a.npy", "p.kera"])
        self.assertEqual((self.folder / "a.npy").read_text(), "old")

    def test_a_bad_destination_is_refused_before_the_run(self) -> None:
        self.assertIn("twice", self.call("pair", "5", "--out", "a.npy", "--out", "./a.npy", status=2).stderr)
        self.assertEqual(self.call("loud", "5", "--out", "absent/a.npy", status=2).stdout, "")

    def test_failures_of_the_machine(self) -> None:
        self.assertIn("memory", self.call("pair", str(2**58), status=6).stderr)
        with open("/dev/full", "w") as full:
            self.assertIn("standard output", self.call("main", status=6, stdout=full).stderr)

    def test_the_memory_limit(self) -> None:
        self.call("pair", "100", "--memory-limit", "1.5KiB")
        refused = self.call("pair", "999", "--memory-limit", "1.5KiB", status=6)
        self.assertIn("--memory-limit is 1.5 KiB", refused.stderr)
        self.assertIn("64M", self.call("main", "--memory-limit", "plenty", status=2).stderr)
        self.assertIn("--memory-effort", self.call("main", "--memory-effort", "4", status=2).stderr)

    def test_bench(self) -> None:
        report = self.document("bench", "p.kera", "--target", "interp", "--entry", "pair", "100")
        self.assertGreater(report["compile_ms"], 0)
        self.assertTrue(0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"])
        self.assertGreaterEqual(report["peak_bytes"], 800)
        self.assertIn("trap", self.document("bench", "p.kera", "--target", "interp", "--entry", "loud", "0", status=3))


class Check(Case):
    def errors(self, *paths: str) -> list[tuple[str, str, int, int]]:
        found = self.document("check", *paths, status=1)["diagnostics"]
        return [(each["code"], each["file"], each["line"], each["column"]) for each in found]

    def test_a_good_program_is_met_with_silence(self) -> None:
        done = self.kera("check", "p.kera")
        self.assertEqual(done.stdout + done.stderr, "")
        self.assertEqual(self.document("check", "p.kera"), {"diagnostics": []})

    def test_columns_count_characters_and_every_command_rejects(self) -> None:
        self.write("bad.kera", "\ufefffn größe() { let mut a = 1; }\r\n")
        self.assertEqual(self.errors("p.kera", "bad.kera"), [("E0016", "bad.kera", 1, 14)])
        fix = self.document("run", "bad.kera", status=1)["diagnostics"][0]["fix"]
        self.assertEqual((fix["replacement"], fix["column"], fix["end_column"]), ("var", 14, 21))
        for words in ("run", "bench", "fingerprint", "verify", "build -o bad.keg", "test --target interp"):
            self.assertIn("bad.kera:1:14", self.kera(*words.split(), "bad.kera", status=1).stderr)
        self.assertNotIn("bad.keg", self.files())

    def test_explain(self) -> None:
        self.assertIn("a < b && b < c", self.kera("check", "--explain", "E0012").stdout)

    def test_imports_lie_beside_the_importing_file(self) -> None:
        self.write("app/main.kera", "import risk.curve as c;\npub fn main() -> i64 { c.rate(0) }\n")
        self.write("app/risk/curve.kera", "import base;\npub fn rate(d: i64) -> i64 { base.ONE / d }\n")
        self.write("app/risk/base.kera", "pub const ONE: i64 = 1;\n")
        self.assertIn(
            "at app/risk/curve.kera:2:", self.kera("run", "app/main.kera", "--target=interp", status=3).stderr
        )

    def test_a_missing_module_is_one_error(self) -> None:
        self.write("std/absent.kera", "pub fn f() {}\n")
        self.write("a.kera", "import b.c;\nimport std.absent;\npub fn main() { c.f(); absent.f(); }\n")
        self.assertEqual(self.errors("a.kera"), [("E0101", "a.kera", 1, 8), ("E0101", "a.kera", 2, 8)])

    def test_a_cycle_is_named(self) -> None:
        self.write("one.kera", "import two;\n")
        self.write("two.kera", "import one;\n")
        (cycle,) = self.document("check", "./one.kera", status=1)["diagnostics"]
        self.assertRegex(cycle["message"], "one.*two.*one")

    def test_an_error_in_a_shared_module_shows_once(self) -> None:
        self.write("all/a.kera", "import b;\n")
        self.write("all/b.kera", "fn f( {}\n")
        self.write("all/.hidden/c.kera", "$\n")
        self.assertEqual([file for _, file, _, _ in self.errors("all")], ["all/b.kera"])

    def test_constants_are_computed_while_checking(self) -> None:
        self.write("c.kera", "const E: f32 = exp(1.0f32);\npub fn main() -> f32 { E }\n")
        self.assertEqual(self.kera("run", "c.kera", "--target", "interp").stdout, "2.7182817\n")
        self.write("c.kera", "fn f(d: i64) -> i64 { 1 / d }\nconst BAD: i64 = f(0);\n")
        self.assertIn("zero", self.kera("check", "c.kera", status=1).stderr)


class Identity(Case):
    def fingerprint(self, *words: str) -> str:
        printed = self.kera("fingerprint", *words).stdout
        self.assertRegex(printed, "^[0-9a-f]{64}\n$")
        return printed.strip()

    def test_a_keg_is_the_same_program_from_any_folder(self) -> None:
        self.write("elsewhere/p.kera", PROGRAM)
        self.kera("build", "p.kera", "-o", "a.keg")
        self.kera("build", str(self.folder / "elsewhere/p.kera"), "-o", "b.keg")
        self.assertEqual((self.folder / "a.keg").read_bytes(), (self.folder / "b.keg").read_bytes())
        self.assertEqual(self.fingerprint("a.keg"), self.fingerprint("p.kera"))
        self.assertEqual(self.kera("run", "a.keg", "--target", "interp").stdout, "hello 42\n")

    def test_a_keg_of_one_entry(self) -> None:
        self.kera("build", "p.kera", "--entry", "loud", "-o", "a.keg")
        exports = self.document("verify", "a.keg")["exports"]
        self.assertEqual(exports, {"loud": self.fingerprint("p.kera", "--entry", "loud")})

    def test_expect_takes_the_module_or_the_entry(self) -> None:
        module, main, other = (self.fingerprint("p.kera", *w) for w in ([], ["--entry=main"], ["--entry=same"]))
        for expected, status in ((module, 0), (main.upper(), 0), (other, 1)):
            self.kera("verify", "p.kera", "--expect", expected, status=status)
            printed = self.call("main", "--expect", expected, status=status).stdout
            self.assertEqual(printed, "" if status else "hello 42\n")

    def test_a_damaged_keg_is_refused(self) -> None:
        self.kera("build", "p.kera", "-o", "a.keg")
        good = (self.folder / "a.keg").read_bytes()
        for bad in (b"", PROGRAM.encode(), good[:-1], good + b"\0", good[:200] + bytes([good[200] ^ 1]) + good[201:]):
            (self.folder / "a.keg").write_bytes(bad)
            for command in ("verify", "run"):
                self.assertIn("a.keg", self.kera(command, "a.keg", status=2).stderr)


class Projects(Case):
    def test_a_new_project_runs_and_passes(self) -> None:
        self.kera("new", "work/first")
        self.assertIn("is 2.092", self.kera("run", "work/first/main.kera", "--target", "interp").stdout)
        self.assertTrue(self.kera("test", "--target", "interp").stdout.endswith("\n1 passed, 0 failed\n"))
        self.kera("new", "work", status=2)

    def test_a_failure_shows_its_output_and_stops_no_other(self) -> None:
        self.write("t.kera", 'test "bad" { print("clue"); assert(false, "why"); }\ntest "good" { print("noise"); }\n')
        printed = self.kera("test", "t.kera", "--target", "interp", status=1).stdout
        self.assertRegex(printed, r"(?s)FAIL t.kera: bad\n    clue\n.*why.*t.kera:1:.*good\n1 passed, 1 failed\n$")
        report = self.document("test", "t.kera", "--target", "interp", "--filter", "good")
        self.assertEqual((report["passed"], report["failed"], report["tests"][0]["line"]), (1, 0, 2))
        self.assertIn("no effects", self.kera("test", "t.kera", "--target", "verilog", status=4).stderr)


if __name__ == "__main__":
    unittest.main()
