"""`kera run --receipt` and `kera verify --receipt`: each link, broken in each way."""

import hashlib
import json
import os
import subprocess
import unittest
from collections.abc import Callable
from typing import Any

from tests.security.system import forbidding
from tests.support.case import Case
from tests.support.project import KERA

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


def canonical(receipt: dict[str, Any]) -> bytes:
    """As spec/receipt.md gives them."""
    body = {name: value for name, value in receipt.items() if name != "signature"}
    return b"kera.receipt\0" + json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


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


class Recording(Receipts):
    def test_what_it_records(self) -> None:
        receipt = self.record("x.csv", "2", "--out", "y.npy", "--out", "s.json", "--allow", "clock")
        fingerprint = self.kera("fingerprint", "m.kera", "--entry", "main").stdout.strip()
        self.assertEqual(receipt["program"]["function"], fingerprint)
        self.assertEqual(receipt["sizes"], [{"name": "N", "value": "3"}])
        shown = [(each["type"], each.get("file"), each.get("literal")) for each in receipt["arguments"]]
        self.assertEqual(shown, [("f64[3]", "x.csv", None), ("f64", None, "2")])
        self.assertEqual([each["file"] for each in receipt["outcome"]["results"]], ["y.npy", "s.json"])
        self.assertEqual(
            receipt["outcome"]["digest"], self.document("run", "m.kera", "x.csv", "2", "--digest")["digest"]
        )
        self.assertEqual(receipt["run"]["capabilities"], ["console", "clock"])
        self.assertRegex(receipt["run"]["code"], "^[0-9a-f]{64}$")
        self.assertEqual(self.record("x.csv", "2", "--sandbox", "off")["run"]["isolation"]["layers"], [])

    def test_a_layer_that_the_system_forbids(self) -> None:
        command = [*forbidding(self.folder, "unshare"), str(KERA), "run", "m.kera", "x.csv", "2", "--receipt", "r.json"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        isolation = json.loads((self.folder / "r.json").read_bytes())["run"]["isolation"]
        self.assertEqual([each["layer"] for each in isolation["missing"]], ["user", "pid", "mount", "net"])
        self.assertIn("seccomp", isolation["layers"])
        self.assertIn("in part of the sandbox", self.kera("verify", "m.kera", "--receipt", "r.json").stdout)

    def test_results_are_shown_even_if_the_receipt_then_fails(self) -> None:
        words = ["--entry", "share", "4", "--receipt", "r.json", "--sign", "/dev/stdin"]
        self.assertEqual(self.kera("run", "m.kera", *words, input="no key", status=2).stdout, "3\n")
        self.assertNotIn("r.json", self.files())

    def test_nothing_is_lost_with_a_record_that_cannot_be_written(self) -> None:
        run = ["run", "m.kera", "[1, 2]", "2", "--digest"]
        text, document = self.kera(*run).stdout, self.document(*run)
        for receipt, log in [("/dev/full", "kept"), ("kept", "/dev/full")]:
            with self.subTest(receipt=receipt, log=log):
                words = [*run, "--receipt", receipt, "--audit-log", log]
                self.assertEqual(self.kera(*words, status=6).stdout, text)
                (self.folder / "kept").unlink()
                failed = self.document(*words, status=6)
                self.assertIn("/dev/full", failed.pop("error")["message"])
                self.assertEqual(failed, document)

    def test_a_log_that_cannot_be_written_hides_no_denial(self) -> None:
        done = self.kera("run", "m.kera", "--entry", "world", "--audit-log", "/dev/full", status=5)
        self.assertRegex(done.stderr, "/dev/full.*\n.*--allow")

    def test_it_changes_no_output_and_leaves_the_cache_alone(self) -> None:
        shown = self.kera("run", "m.kera", "x.csv", "2", "--receipt", "r.json").stdout
        self.verify()
        self.kera("run", "m.kera", "x.csv", "2", "--receipt", "r.json", "--target", "rocm-sim")
        self.assertEqual([path for path in self.cache.rglob("*") if path.is_file()], [])
        self.assertEqual(shown, self.kera("run", "m.kera", "x.csv", "2").stdout)

    def test_what_would_fail_afterwards_is_refused_first(self) -> None:
        self.make_key("a")
        self.make_key("other", "ed448")
        self.openssl("pkey", "-in", "a.pem", "-aes256", "-passout", "pass:secret", "-out", "locked.pem")
        before = self.files()
        for words, message in [
            (["--sign", "a.pem"], "--receipt"),
            (["--receipt", "x.csv"], "would replace"),
            (["--receipt", "./a.pem", "--sign", "a.pem"], "would replace"),
            (["--receipt", "absent/r.json"], "absent/r.json"),
            (["--receipt", "r.json", "--sign", "absent.pem"], "absent.pem"),
            (["--receipt", "r.json", "--sign", "a.pub"], "is a public key"),
            (["--receipt", "r.json", "--sign", "other.pem"], "not for Ed25519"),
            (["--receipt", "r.json", "--sign", "locked.pem"], "passphrase"),
            (["--receipt", "r.json", "--sign", "x.csv"], "not a private key"),
        ]:
            with self.subTest(message):
                done = self.kera("run", "m.kera", "x.csv", "2", *words, status=2)
                self.assertEqual((done.stdout, self.files()), ("", before))
                self.assertIn(message, done.stderr)

    def test_text_that_is_not_utf8(self) -> None:
        text = os.fsdecode(b"caf\xe9")
        os.rename(self.folder / "x.csv", self.folder / f"{text}.csv")
        receipt = self.record(f"{text}.csv", "2")
        self.assertEqual(receipt["arguments"][0]["file"], {"hex": b"caf\xe9.csv".hex()})
        self.verify()


class Replay(Receipts):
    def test_on_other_targets_and_from_a_keg(self) -> None:
        self.record("x.csv", "2")
        self.kera("build", "m.kera", "-o", "m.keg")
        before = self.files()
        for target in ("interp", "wasm", "arm64", "riscv64"):
            verdict = self.verify("--target", target, program="m.keg")
            self.assertTrue(verdict["replayed"])
            self.assertIn(target, verdict["links"]["result"]["detail"])
        self.assertEqual(self.files(), before)

    def test_sizes_and_types_follow_a_renaming(self) -> None:
        self.record("--entry", "ramp", "[1, 2]", "--size", "N=4", "--type", "T=u8")
        self.write(
            "m.kera", MODEL.replace("N>(x: &mut T[2]) -> T[N]", "M>(x: &mut T[2]) -> T[M]").replace("0..N]", "0..M]")
        )
        self.verify()

    def test_a_trap(self) -> None:
        receipt = self.record("--entry", "share", "0", status=3)
        self.assertEqual((receipt["outcome"]["trapped"], receipt["outcome"]["results"]), (True, []))
        self.verify("--target", "wasm")
        self.rewrite(receipt, lambda r: r["outcome"].update(trapped=False))
        self.verify(broken="result")

    def test_the_program_link(self) -> None:
        receipt = self.record("x.csv", "2")
        for fingerprint in (receipt["program"]["module"], receipt["program"]["function"].upper()):
            self.verify("--expect", fingerprint)
        self.verify("--expect", ZERO, broken="program")
        self.verify("--expect", receipt["program"]["module"], "--entry", "main", program=None)
        self.verify("--expect", receipt["program"]["module"], "--entry", "share", program=None, broken="program")
        self.write("n.kera", MODEL.replace("0.5", "0.25"))
        self.assertFalse(self.verify(program="n.kera", broken="program")["replayed"])
        self.write("n.kera", MODEL.replace("12 /", "13 /"))
        self.verify(program="n.kera", broken="program")
        self.verify("--entry", "main", program="n.kera")
        self.verify("--entry", "main", "--expect", receipt["program"]["module"], program="n.kera", broken="program")

    def test_the_input_link(self) -> None:
        receipt = self.record("x.csv", "2")
        self.write("same.json", "[1.0, 25e-1, -3]")
        self.verify("same.json")
        self.verify("[1, 2.5, -3]", "2.0")
        self.assertIn("is `3`, not `2`", self.verify("x.csv", "3", broken="input")["links"]["input"]["detail"])
        for text in ("1\n2.5\n-3.0000000000000004\n", "1\n2.5\n", "1\nx\n3\n"):
            self.write("same.csv", text)
            self.assertFalse(self.verify("same.csv", broken="input")["replayed"])
        self.assertIn("absent.csv", self.refusal("absent.csv"))
        self.assertIn("holds 1 of them; give all or the rest, not 3", self.refusal("x.csv", "2", "2"))
        self.rewrite(receipt, lambda r: r["arguments"][1].update(literal="200"))
        self.verify(broken="input")
        self.verify("x.csv", "2", broken="input")

    def test_the_result_link(self) -> None:
        receipt = self.record("x.csv", "2")
        for edit in (
            lambda r: r["outcome"].update(digest=ZERO),
            lambda r: r["outcome"]["results"][1].update(digest=ZERO),
            lambda r: r["outcome"]["results"][0].update(type="f64[4]"),
            lambda r: r["outcome"]["results"].pop(),
            lambda r: r["observed"].append({"action": "now", "subject": "", "value": "1"}),
        ):
            self.rewrite(receipt, edit)
            self.verify(broken="result")

    def test_the_log_link(self) -> None:
        self.record("x.csv", "2", "--audit-log", "other.log", "--allow", "clock")
        receipt = self.record("x.csv", "2", "--audit-log", "run.log")
        self.assertEqual(self.verify("--audit-log", "run.log")["links"]["log"]["state"], "holds")
        self.verify("--audit-log", "other.log", broken="log")
        for capabilities in ([], ["clock"], ["console", "clock"]):
            self.write("r.json", json.dumps(receipt | {"run": receipt["run"] | {"capabilities": capabilities}}))
            self.verify("--audit-log", "run.log", broken="log", program=None)
        self.rewrite(receipt, lambda _: None)
        self.write("empty.log", "")
        self.assertIn("does not start as an audit log", self.refusal("--audit-log", "empty.log"))
        self.write("later.log", (self.folder / "run.log").read_text().replace('"version":1', '"version":2'))
        self.assertIn("only version 1", self.refusal("--audit-log", "later.log"))
        self.write("run.log", (self.folder / "run.log").read_text().replace("console", "entropy"))
        self.verify("--audit-log", "run.log", broken="log", program=None)

    def test_a_log_that_has_wrapped(self) -> None:
        self.record("x.csv", "2", "--audit-log", "run.log", "--audit-capacity", "1", "--allow", "fs_read=.")
        self.assertEqual(self.verify("--audit-log", "run.log")["links"]["log"]["detail"], "3 events")

    def test_the_world_is_fed_back_and_nothing_is_written(self) -> None:
        self.write("in/rates.json", "[1, 2]")
        self.write("in/flag", "")
        (self.folder / "out").mkdir()
        grants = ["--allow", "fs_read=in", "--allow", "fs_write=out", "--allow", "clock", "--allow", "entropy"]
        receipt = self.record("--entry", "world", *grants, "--audit-log", "run.log")
        self.verify("--result", "out/twice.json", "--audit-log", "run.log", program=None)
        self.verify("--result", "in/rates.json", broken="result", program=None)
        self.assertEqual([each["action"] for each in receipt["observed"]], ["load", "save", "now", "entropy", "exists"])
        (self.folder / "out/twice.json").unlink()
        (self.folder / "in/flag").unlink()
        self.assertRegex(self.refusal(status=5), "--allow fs_read.*the run had `console`, `fs_read=in`")
        for target in ("native", "interp", "wasm"):
            self.verify("--target", target, *grants[:2])
        self.assertEqual(list((self.folder / "out").iterdir()), [])
        self.rewrite(receipt, lambda r: r["observed"][2].update(value="\x1b"))
        self.assertIn("`now` cannot have given '\\u{1b}'", self.refusal(*grants[:2]))
        self.rewrite(receipt, lambda r: r["observed"][2].update(value="5"))
        self.verify(*grants[:2], broken="result")
        self.rewrite(receipt, lambda _: None)
        for text in ("[1, 3]", "[1, 2, 3]", "[1,"):
            self.write("in/rates.json", text)
            self.verify(*grants[:2], broken="input")
        (self.folder / "in/rates.json").unlink()
        self.assertIn("in/rates.json", self.refusal(*grants[:2]))

    def test_foreign_code_is_not_replayed(self) -> None:
        self.record("--entry", "foreign", "--allow", "ffi")
        self.assertIn("cannot be replayed", self.refusal("--allow", "ffi", status=1))
        self.assertEqual(self.verify("--no-replay")["links"]["result"]["state"], "unchecked")

    def test_a_receipt_names_no_file_outside_the_verifiers_folders(self) -> None:
        receipt = self.record("x.csv", "2")
        outside = self.folder.parent / "x.csv"
        (self.folder / "x.csv").rename(outside)
        (self.folder / "link.csv").symlink_to(outside)
        for path in ("../x.csv", str(outside), "link.csv"):
            receipt["arguments"][0]["file"] = path
            self.write("r.json", json.dumps(receipt))
            self.assertIn("give it as an argument", self.refusal())
        self.verify("../x.csv")
        self.verify("--allow", "fs_read=..")
        self.rewrite(receipt, lambda r: r["arguments"][0].update(literal="../" + r["arguments"][0].pop("file")))
        self.assertIn("is the path of a file", self.refusal())


class ResultFiles(Receipts):
    def test_every_kind_of_result_without_the_program(self) -> None:
        paths = ["rows.csv", "empty.json", "verdict.json", "pair.json", "odd.npy"]
        self.record("--entry", "kinds", "2", 'a "b"\n', *(word for path in paths for word in ("--out", path)))
        verdict = self.verify(*(word for path in paths for word in ("--result", path)), program=None)
        self.assertEqual((verdict["replayed"], verdict["links"]["result"]["state"]), (False, "holds"))
        self.write("odd.json", '["nan", -0.0]')
        self.assertIn("is result 5", self.verify("--result", "odd.json")["links"]["result"]["detail"])
        self.write("odd.json", '["nan", 0.0]')
        self.verify("--result", "odd.json", broken="result")

    def test_tensors_of_enums(self) -> None:
        results = self.record("--entry", "sides", "--out", "a.json", "--out", "b.json")["outcome"]["results"]
        self.assertEqual([each["type"] for each in results], ["<Buy:(),Sell:()>[2]", "<Pass:(),Fail:(f64[2])>[1]"])
        self.verify("--result", "a.json", "--result", "b.json", program=None)

    def test_every_format(self) -> None:
        for extension in ("npy", "npz", "safetensors", "tsv"):
            self.record("x.csv", "2", "--out", f"y.{extension}", "--out", f"s.{extension}")
            self.verify("--result", f"y.{extension}", "--result", f"s.{extension}", program=None)

    def test_a_changed_or_misplaced_file(self) -> None:
        self.record("x.csv", "2", "--out", "y.csv", "--out", "s.json")
        self.verify("--result", "s.json", "--result", "y.csv", broken="result")
        self.write("y.csv", (self.folder / "y.csv").read_text().replace("5.0", "5.1"))
        self.verify("--result", "y.csv", broken="result")
        self.assertIn("absent.csv", self.refusal("--result", "absent.csv"))

    def test_types_that_no_run_has(self) -> None:
        receipt = self.record("x.csv", "2", "--out", "y.json", "--out", "s.json")
        for text in ("", "f64[", "f64[-1]", "str[3]", "<A:f64>", "<>", "()[3]", "(" * 9999, f"f64[{2**62},{2**62}]"):
            with self.subTest(text[:20]):
                receipt["outcome"]["results"][0]["type"] = text
                self.write("r.json", json.dumps(receipt))
                self.verify("--result", "y.json", "--result", "s.json", broken="result")


class Signatures(Receipts):
    def setUp(self) -> None:
        super().setUp()
        self.make_key("a")
        self.receipt = self.record("x.csv", "2", "--sign", "a.pem")

    def test_openssl_agrees_with_the_specified_bytes(self) -> None:
        receipt = self.record("--entry", "kinds", "1", 'é"\\\n\x01\x7f😀', "--sign", "a.pem")
        (self.folder / "bytes").write_bytes(canonical(receipt))
        self.openssl("pkeyutl", "-sign", "-rawin", "-inkey", "a.pem", "-in", "bytes", "-out", "value")
        self.assertEqual(receipt["signature"]["value"], (self.folder / "value").read_bytes().hex())

    def test_members_of_a_later_kera_are_ignored_but_signed(self) -> None:
        self.receipt["run"] |= {"boards": 3, "earlier": [{"target": "arm64", "log": ZERO}]}
        (self.folder / "bytes").write_bytes(canonical(self.receipt))
        self.openssl("pkeyutl", "-sign", "-rawin", "-inkey", "a.pem", "-in", "bytes", "-out", "value")
        self.rewrite(self.receipt, lambda r: r["signature"].update(value=(self.folder / "value").read_bytes().hex()))
        self.assertTrue(self.verify("--key", "a.pub")["replayed"])

    def test_only_the_verifiers_key_counts(self) -> None:
        self.make_key("b")
        self.assertEqual(self.verify()["links"]["signature"]["state"], "unchecked")
        self.assertEqual(self.verify("--key", "b.pub", "--key", "a.pub")["links"]["signature"]["state"], "holds")
        self.assertIn("-pubout", self.refusal("--key", "a.pem"))
        self.record("x.csv", "2", "--sign", "b.pem")
        self.assertFalse(self.verify("--key", "a.pub", broken="signature")["replayed"])
        self.record("x.csv", "2")
        self.verify("--key", "a.pub", broken="signature")

    def test_only_a_key_or_a_replay_verifies(self) -> None:
        self.record("x.csv", "2", "--sign", "a.pem", "--out", "y.csv", "--out", "s.json")
        words = ["verify", "--receipt", "r.json", "--result", "s.json", "--expect", self.receipt["program"]["module"]]
        done = self.kera(*words, status=1)
        self.assertIn("anyone could have written it", done.stderr)
        self.assertNotIn("verified", done.stdout)
        self.assertIn("3 of the 5 links of r.json; unchecked: input, log", self.kera(*words, "--key", "a.pub").stdout)
        self.assertIn("is empty", self.kera("verify", "", "--receipt", "r.json", "--key", "a.pub", status=2).stderr)

    def test_every_member_is_covered(self) -> None:
        def forgeries(value: Any) -> list[Any]:
            if isinstance(value, dict):
                edits = [value | {name: other} for name, member in value.items() for other in forgeries(member)]
                return [*edits, value | {"extra": "x"}]
            if isinstance(value, list):
                lists = [
                    [*value[:k], other, *value[k + 1 :]] for k, item in enumerate(value) for other in forgeries(item)
                ]
                return lists + ([value[1:]] if value else [])
            if isinstance(value, str):
                return [hashlib.sha3_256(value.encode()).hexdigest()]
            return []

        signature = self.receipt.pop("signature")
        self.assertGreater(len(forgeries(self.receipt)), 30)
        for forged in forgeries(self.receipt):
            self.write("r.json", json.dumps(forged | {"signature": signature}))
            self.verify("--key", "a.pub", broken="signature", program=None)

    def test_it_survives_being_saved_again(self) -> None:
        text = (
            json.dumps(self.receipt, sort_keys=True, indent="\t").replace("\n", "\r\n").replace("x.csv", "\\u0078.csv")
        )
        for encoding in ("utf-8-sig", "utf-16"):
            (self.folder / "r.json").write_bytes(text.encode(encoding))
            self.verify("--key", "a.pub")

    def test_a_key_from_a_pipe(self) -> None:
        command = [str(KERA), "run", "m.kera", "x.csv", "2", "--receipt", "r.json", "--sign", "/dev/stdin"]
        (self.folder / "r.json").unlink()
        key = (self.folder / "a.pem").read_bytes()
        subprocess.run(command, cwd=self.folder, input=key, check=True, capture_output=True)
        self.verify("--key", "a.pub")

    def test_what_is_no_receipt(self) -> None:
        text = json.dumps(self.receipt)
        for damaged, message in [
            ("", "not JSON"),
            (text[:-1], "not JSON"),
            (text + "\0{}", "not text"),
            ("[]", "no member `kera_receipt`"),
            ("[" * 100_000, "nests too deeply"),
            (text.replace('"kera_receipt": 1', '"kera_receipt": 2'), "newer version"),
            (text.replace('"trapped"', '"trapped": true, "trapped"'), "appears twice"),
            (text.replace('"trapped": false', '"trapped": 0.5'), "number"),
            (text.replace('"trapped": false', '"trapped": true'), "empty after a trap"),
            (text.replace('"entry"', '"exit"'), "`program.entry` is missing"),
            (text.replace('"algorithm"', '"by": "the board", "algorithm"'), "`signature`"),
            (text.replace(self.receipt["outcome"]["digest"], "1"), "`outcome.digest` is not 64"),
        ]:
            with self.subTest(message):
                self.write("r.json", damaged)
                self.assertIn(message, self.refusal("--key", "a.pub"))

    def test_without_a_receipt_it_lists_effects(self) -> None:
        self.kera("build", "m.kera", "-o", "m.keg")
        self.assertIn("  world uses fs_read, fs_write, clock, entropy\n", self.kera("verify", "m.keg").stdout)
        effects = self.document("verify", "m.keg")["effects"]
        self.assertEqual((effects["main"], effects["share"]), (["console"], []))

    def test_usage(self) -> None:
        self.assertIn("nothing to check", self.kera("verify", "--receipt", "r.json", status=2).stderr)
        for word in ("--key=a.pub", "--size=N=3", "--no-replay"):
            self.assertIn("--receipt", self.kera("verify", "m.kera", word, status=2).stderr)
        self.assertIn("FILE", self.kera("verify", status=2).stderr)
        self.assertIn("`--receipt r.json`", self.kera("verify", "r.json", status=2).stderr)


if __name__ == "__main__":
    unittest.main()
