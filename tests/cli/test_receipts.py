"""`kera run --receipt` and `kera verify --receipt`: each link, broken in each way."""

import json
import os
import subprocess
import unittest

from tests.cli.receipt_case import MODEL, ZERO, Receipts
from tests.security.system import forbidding
from tests.support.project import KERA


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


class Usage(Receipts):
    def test_without_a_receipt_it_lists_effects(self) -> None:
        self.kera("build", "m.kera", "-o", "m.keg")
        self.assertIn("  world uses fs_read, fs_write, clock, entropy\n", self.kera("verify", "m.keg").stdout)
        effects = self.document("verify", "m.keg")["effects"]
        self.assertEqual((effects["main"], effects["share"]), (["console"], []))

    def test_usage(self) -> None:
        self.record("x.csv", "2")
        self.assertIn("nothing to check", self.kera("verify", "--receipt", "r.json", status=2).stderr)
        for word in ("--key=a.pub", "--size=N=3", "--no-replay"):
            self.assertIn("--receipt", self.kera("verify", "m.kera", word, status=2).stderr)
        self.assertIn("FILE", self.kera("verify", status=2).stderr)
        self.assertIn("`--receipt r.json`", self.kera("verify", "r.json", status=2).stderr)

    def test_a_receipt_of_any_length_opens_but_an_endless_one_is_refused(self) -> None:
        self.record("x.csv", "2")
        with (self.folder / "r.json").open("ab") as receipt:
            receipt.writelines([b" " * 2**20] * 2**10)
        self.verify()
        self.assertIn("the limit, 1 GiB", self.kera("verify", "m.kera", "--receipt", "/dev/zero", status=2).stderr)


if __name__ == "__main__":
    unittest.main()
