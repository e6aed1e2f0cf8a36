"""Signed receipts: the bytes that are signed, whose key counts, and files that are forged or no receipt."""

import hashlib
import json
import subprocess
import unittest
from typing import Any

from tests.cli.receipt_case import ZERO, Receipts
from tests.support.project import KERA


def canonical(receipt: dict[str, Any]) -> bytes:
    """As spec/receipt.md gives them."""
    body = {name: value for name, value in receipt.items() if name != "signature"}
    return b"kera.receipt\0" + json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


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


if __name__ == "__main__":
    unittest.main()
