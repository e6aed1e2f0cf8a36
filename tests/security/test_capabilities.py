"""Grants, policy files, limits and the audit log, as `kera run` applies them."""

import hashlib
import json
import os
import re
import signal
import struct
import subprocess

from tests.docs.transcript import kera, read_commands
from tests.support.project import KERA, ROOT

from .support import READ, WRITE, EffectsCase


class Grants(EffectsCase):
    def test_a_missing_capability_is_refused_before_the_start_with_its_flag(self) -> None:
        self.kera("build", "e.kera", "-o", "e.keg")
        for program, target in (("e.kera", "interp"), ("e.keg", "native"), ("e.keg", "wasm"), ("e.keg", "cuda-sim")):
            done = self.kera("run", program, "--entry", "late", "--target", target, status=5)
            self.assertEqual(done.stdout, "")
            self.assertIn("`--allow clock --allow entropy`", done.stderr)
        self.assertIn("`--allow fs_read=DIR`", self.effect("read", "files/a.json", *WRITE, status=5).stderr)

    def test_the_manuals_commands_print_what_it_shows(self) -> None:
        page = (ROOT / "docs" / "security.md").read_text(encoding="utf-8")
        self.write("report.kera", re.findall(r"```kera\n(.*?)```", page, re.DOTALL)[0])
        self.write("data/prices.json", "[1.5, 2.5, 3.5]")
        commands = read_commands("".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL)))
        self.assertEqual(len(commands), 5)
        for command in commands:
            self.assertEqual(kera(command.arguments, self.folder)[1], command.output)

    def test_a_malformed_grant_is_bad_usage(self) -> None:
        for grant, cause in [
            ("network", "no capability"),
            ("fs_read", "for a folder"),
            ("fs_read=", "nothing follows"),
            ("ffi=", "nothing follows"),
            ("clock=utc", "as a whole"),
            ("fs_read=absent", "absent"),
            ("fs_write=e.kera", "Not a directory"),
            ("ffi=./absent.so", "absent.so"),
        ]:
            self.assertIn(cause, self.kera("run", "p.kera", "--allow", grant, status=2).stderr)

    def test_no_path_leads_out_of_a_granted_folder(self) -> None:
        for name in ("secret.json", "files-too/secret.json", "files/inner/own.json"):
            self.write(name, "[1, 2]")
        files = self.folder / "files"
        (files / "up").symlink_to("..")
        (files / "relative.json").symlink_to("../secret.json")
        (files / "absolute.json").symlink_to(self.folder / "secret.json")
        (files / "dangling.json").symlink_to("../new.json")
        outside = ["secret.json", "new.json", "files-too/secret.json", "files/../secret.json", "files/up/secret.json"]
        outside += ["files/inner/../../secret.json", str(self.folder / "secret.json"), ""]
        outside += [f"files/{name}.json" for name in ("relative", "absolute", "dangling")]
        before = self.files()
        for path in outside:
            for entry in ("read", "write", "probe"):
                self.assertIn("leads outside", self.effect(entry, path, *READ, *WRITE, status=5).stderr)
        self.assertEqual((self.files(), (self.folder / "secret.json").read_text()), (before, "[1, 2]"))

    def test_the_scope_holds_on_every_kind_of_runner(self) -> None:
        self.write("secret.json", "[1, 2]")
        for target in ("interp", "arm64", "wasm-strict", "cuda-sim"):
            self.effect("read", "files/../secret.json", *READ, "--target", target, status=5)

    def test_any_path_that_stays_inside_works(self) -> None:
        self.write("files/inner/own.json", "[1, 2]")
        files = self.folder / "files"
        (files / "relative.json").symlink_to("inner/own.json")
        (files / "inner/absolute.json").symlink_to(files / "relative.json")
        (self.folder / "alias").symlink_to("files")
        inside = ["./files//inner/own.json", "files/inner/../relative.json", "files/../files/inner/absolute.json"]
        for path in (*inside, str(files / "relative.json"), "alias/relative.json"):
            self.assertEqual(self.effect("read", path, "--allow", "fs_read=alias/").stdout, "[1, 2]\n")
        self.effect("write", "files/relative.json", *WRITE)
        self.assertEqual((files / "inner/own.json").read_text(), "[3, 4]\n")

    def test_only_regular_files_are_files(self) -> None:
        os.mkfifo(self.folder / "files/pipe.json")
        (self.folder / "files/loop.json").symlink_to("loop.json")
        (self.folder / "files/folder.json").mkdir()
        for name in ("pipe", "loop", "folder"):
            self.effect("read", f"files/{name}.json", *READ, status=2, timeout=60)
            self.effect("write", f"files/{name}.json", *WRITE, status=2, timeout=60)
            self.assertEqual(self.effect("probe", f"files/{name}.json", *READ).stdout, "false\n")


class Policies(EffectsCase):
    def policy(self, **members: object) -> tuple[str, str]:
        self.write("rules/policy.json", "\ufeff" + json.dumps({"version": 1, **members}))
        return "--policy", "rules/policy.json"

    def test_a_policys_folders_start_from_its_own(self) -> None:
        self.effect("write", "files/a.json", *self.policy(allow=["fs_write=../files"]))
        self.assertEqual(list(self.stored()), ["a.json"])

    def test_a_policy_that_is_not_understood_is_refused(self) -> None:
        for text, cause in [
            ('{"allow": []}', "version"),
            ('{"version": 2}', "version 2"),
            ('{"version": 1, "deny": ["clock"]}', "`deny`"),
            ('{"version": 1, "allow": "clock"}', "array"),
            ('{"version": 1, "allow": [], "allow": ["clock"]}', "twice"),
            ('{"version": 1, "time_limit": "soon"}', "soon"),
            ('{"version": 1, "memory_limit": 4}', "string"),
            ('{"version": 1,', "not JSON"),
            ("[" * 100000, "deeply"),
        ]:
            self.write("policy.json", text)
            self.assertIn(cause, self.kera("run", "p.kera", "--policy", "policy.json", status=2).stderr)

    def test_the_strictest_limit_counts(self) -> None:
        limit = self.policy(memory_limit="1M")
        self.effect("ramp", "1000", *limit)
        self.assertIn("memory", self.effect("ramp", "1000000", *limit, "--memory-limit", "1G", status=6).stderr)
        done = self.effect("spin", *self.policy(time_limit="100ms"), "--time-limit", "1h", status=6)
        self.assertIn("time limit of 0.1 s", done.stderr)
        self.kera("bench", "p.kera", *limit, status=2)

    def test_the_time_limit_holds_on_every_kind_of_runner(self) -> None:
        for words in ("--target interp", "--target riscv64", "--target wasm-strict", "--sandbox off"):
            self.assertIn("time limit", self.effect("spin", "--time-limit", "0.2", *words.split(), status=6).stderr)

    def test_an_endless_loop_runs_though_nothing_uses_it(self) -> None:
        self.write(
            "unused.kera",
            """
            fn climb(n: i64) -> i64 { var k = n; while k != 0 { k += 2; } k }
            pub fn alone(n: i64) uses console { climb(n); print("after"); }
            pub fn unread(n: i64) -> i64 { [climb(i * n) for i in 0..100][0] }
            """,
        )
        for entry in ("alone", "unread"):
            for words in ("-O0", "-O2", "--target wasm"):
                run = ("run", "unused.kera", "--entry", entry, *words.split())
                self.kera(*run, "0")
                self.assertEqual(self.kera(*run, "1", "--time-limit", "0.5", status=6).stdout, "")

    def test_the_time_limit_covers_loading_and_compiling(self) -> None:
        os.mkfifo(self.folder / "endless.kera")
        for command in ("run", "verify"):
            error = self.document(command, "endless.kera", "--time-limit", "50ms", status=6)["error"]
            self.assertIn("time limit of 0.05 s", error["message"])

    def test_the_cause_is_known_even_if_the_caller_ignores_its_children(self) -> None:
        def ignore_children() -> None:
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)

        done = self.effect("spin", "--time-limit", "0.3", status=6, preexec_fn=ignore_children)
        self.assertIn("time limit", done.stderr)


def head_by_the_specification(header: dict[str, object], events: list[dict[str, object]]) -> str:
    last = bytes.fromhex(str(header["anchor"]))
    for event in events:
        texts = [str(event[name]).encode() for name in ("kind", "action", "subject", "detail")]
        fields = b"".join(struct.pack("<Q", len(text)) + text for text in texts)
        last = hashlib.sha3_256(b"kera.audit.event\0" + last + struct.pack("<Q", event["number"]) + fields).digest()
    counts = struct.pack("<QQ", header["capacity"], header["count"])
    return hashlib.sha3_256(b"kera.audit.head\0" + counts + last).hexdigest()


class AuditLog(EffectsCase):
    def logged(self, entry: str, *words: str, status: int = 0) -> list[tuple[str, str, str]]:
        self.effect(entry, *words, "--audit-log", "log.jsonl", status=status)
        return self.events()

    def events(self) -> list[tuple[str, str, str]]:
        header, *events = map(json.loads, (self.folder / "log.jsonl").read_text(encoding="utf-8").splitlines())
        head = head_by_the_specification(header, events)
        self.assertEqual(self.document("log", "log.jsonl", "--head", head)["kept"], len(events))
        return [(event["kind"], event["action"], event["subject"]) for event in events]

    def test_grants_effects_and_denials_are_logged_however_the_run_ends(self) -> None:
        console, write = ("grant", "console", ""), ("grant", "fs_write", "files")
        saved = ("effect", "save", "files/before.json")
        self.assertEqual(self.logged("guarded", "false", *WRITE, status=3), [console, write, saved])
        self.assertEqual(self.logged("late", status=5), [console, ("denial", "start", "late")])
        self.assertEqual(self.logged("write", 'é"\n.json', *WRITE, status=5)[-1], ("denial", "save", 'é"\n.json'))
        self.assertEqual(self.logged("spin", "--time-limit", "50ms", status=6)[-1], ("denial", "continue", "time"))

    def test_a_signal_is_logged_before_it_ends_the_run(self) -> None:
        for number, sandbox in ((signal.SIGINT, "on"), (signal.SIGTERM, "off"), (signal.SIGHUP, "on")):
            words = ("run", "e.kera", "--entry", "spin", "--audit-log", "log.jsonl", "--sandbox", sandbox)
            # A shell starts a job in the background with some signals ignored.
            command = ["env", "--default-signal", str(KERA), *words]
            with self.subTest(number), subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE) as run:
                assert run.stdout is not None
                run.stdout.readline()
                run.send_signal(number)
                self.assertEqual(run.wait(), -number)
                self.assertEqual(self.events()[1:], [("effect", "print", ""), ("denial", "continue", "signal")])
                (self.folder / "log.jsonl").unlink()

    def test_a_log_never_replaces_a_file_of_the_run(self) -> None:
        self.write("files/a.json", "[1, 2]")
        for taken in ("./e.kera", "files/../files/a.json", "out.json"):
            done = self.effect("read", "files/a.json", *READ, "--out", "out.json", "--audit-log", taken, status=2)
            self.assertIn("would replace", done.stderr)

    def test_a_log_that_has_wrapped_still_verifies_and_shows_changes(self) -> None:
        self.assertEqual(self.logged("chatter", "20", "--audit-capacity", "8"), [("effect", "print", "")] * 8)
        self.assertEqual(self.document("log", "log.jsonl")["events"], 21)
        self.assertIn("rewritten", self.kera("log", "log.jsonl", "--head", "0" * 64, status=1).stderr)
        lines = (self.folder / "log.jsonl").read_text().splitlines()
        self.write("windows.jsonl", "\ufeff" + "\r\n".join(lines))
        self.kera("log", "windows.jsonl")
        self.write("sorted.jsonl", "".join(json.dumps(json.loads(line), sort_keys=True) + "\n\n" for line in lines))
        self.kera("log", "sorted.jsonl")
        for member in ('"kind":"grant"', '"note":""'):
            self.write("more.jsonl", "\n".join([*lines[:-1], "{" + member + "," + lines[-1][1:]]))
            self.assertIn("line 9 is malformed", self.kera("log", "more.jsonl", status=1).stderr)
        self.write("short.jsonl", "\n".join(lines[:-1]))
        self.assertIn("missing", self.kera("log", "short.jsonl", status=1).stderr)
        self.kera("log", "e.kera", status=2)

    def test_a_log_that_cannot_be_written_stops_the_run_before_it_starts(self) -> None:
        self.effect("write", "files/a.json", *WRITE, "--audit-log", "absent/log.jsonl", status=2)
        self.assertEqual(self.stored(), {})
