"""The bytes of a checkpoint, and what `--resume` does with one that is damaged, newer or of another run."""

import hashlib
import struct
import subprocess
import unittest

from tests.cli.checkpoint_case import COUNTED, KEEP, RESUME, Checkpoints
from tests.support.project import KERA


def number(n: int) -> bytes:
    return struct.pack("<q", n)


def text(words: str) -> bytes:
    return number(len(words)) + words.encode()


def sealed(body: bytes) -> bytes:
    return body + hashlib.sha3_256(body).digest()


class Files(Checkpoints):
    def setUp(self) -> None:
        super().setUp()
        self.expected = self.go("count", "3", *KEEP, *COUNTED, "2").stdout
        self.older, self.newer = self.saved()

    def test_the_bytes_are_those_of_the_specification(self) -> None:
        function = bytes.fromhex(self.kera("fingerprint", "p.kera", "--entry", "count").stdout.strip())
        argument = hashlib.sha3_256(text("kera.value") + text("i64") + number(0) + number(3)).digest()
        events = b"".join(text("print") + text(line) + text("") * 2 for line in ["start", "step 0", "step 1"])
        head = b"kera.checkpoint\n" + number(1) + function + number(0) * 2 + number(1) + argument
        head += number(3) + events + number(1)
        # A hash of hashes of the graph, which may never move.
        name = bytes.fromhex("ef5695a62d0ac6fa3161e6dd5ad00a075539430eab9f5bedcee5f0eab12e069d")
        state = text("(i64)") + number(1) + number(4) + number(0) + number(1)
        self.assertEqual(
            self.older.read_bytes(), sealed(head + name + number(2) + number(1) + number(2) + state + number(0))
        )

    def test_the_saved_state_is_what_the_run_goes_on_from(self) -> None:
        self.newer.unlink()
        self.older.write_bytes(sealed(self.older.read_bytes()[:-48] + number(1000) + number(0)))
        self.assertIn("step 2\n1002\n", self.go("count", "3", *RESUME).stdout)

    def test_what_a_later_version_may_add(self) -> None:
        body = self.newer.read_bytes()[:-32]
        self.newer.write_bytes(sealed(body[:-8] + number(1) + text("later") + text("anything")))
        self.assertEqual(self.go("count", "3", *RESUME).stdout, self.expected)
        for unknown in (body.replace(b"print", b"paint"), body[:16] + number(2)):
            self.newer.write_bytes(sealed(unknown))
            self.assertIn("may need a newer version", self.go("count", "3", *RESUME, status=2).stderr)
            self.assertEqual(self.saved(), [self.older, self.newer])

    def test_damage_falls_back_to_the_one_before(self) -> None:
        whole, older = self.newer.read_bytes(), self.older.read_bytes()
        damaged = [whole[:length] for length in (0, 10, 40, len(whole) // 2, len(whole) - 1)] + [whole + b"\0"]
        damaged += [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(0, len(whole), 37)]
        for each in damaged:
            self.forget()
            self.write("c/notes.txt", "mine")
            self.older.write_bytes(older)
            self.newer.write_bytes(each)
            resumed = self.go("count", "3", *RESUME)
            self.assertEqual(resumed.stdout, self.expected)
            self.assertIn(
                f"{self.newer.name} is torn or corrupt\nnote: resuming from c/{self.older.name}", resumed.stderr
            )
            self.assertEqual([path.read_bytes() for path in self.saved()], [older, whole])
            self.assertEqual((self.folder / "c/notes.txt").read_text(), "mine")
        for path in self.saved():
            path.write_bytes(b"")
        self.assertIn("no checkpoint in 'c' is whole", self.go("count", "3", *RESUME, status=2).stderr)

    def test_nonsense_under_a_right_hash_is_no_crash(self) -> None:
        body = self.older.read_bytes()[:-32]
        for at in range(16, len(body), 5):
            self.forget()
            self.write("c/checkpoint.lock", "")
            self.older.write_bytes(sealed(body[:at] + b"\xff" + body[at + 1 :]))
            command = [str(KERA), "run", "p.kera", "--entry", "count", "3", *RESUME]
            ran = subprocess.run(command, cwd=self.folder, capture_output=True)
            self.assertIn(ran.returncode, (0, 2), (at, ran.stderr))

    def test_another_run_is_refused_and_nothing_is_lost(self) -> None:
        before = [path.read_bytes() for path in self.saved()]
        self.assertIn("another input: `n` had", self.go("count", "4", *RESUME, status=2).stderr)
        self.assertIn("another program", self.go("search", "3", *RESUME, status=2).stderr)
        self.assertIn("add --resume", self.go("count", "3", *KEEP, status=2).stderr)
        self.assertEqual([path.read_bytes() for path in self.saved()], before)
        self.forget()
        self.go("ramp", "--type=T=f32", "--size=N=5", *KEEP, *COUNTED, "2")
        self.assertIn("`T` was another", self.go("ramp", "--type=T=f64", "--size=N=5", *RESUME, status=2).stderr)
        self.assertIn("`N` was 5", self.go("ramp", "--type=T=f32", "--size=N=6", *RESUME, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
