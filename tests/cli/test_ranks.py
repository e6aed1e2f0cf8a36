"""`--ranks`, and `kera run` under mpirun: real jobs on Open MPI. tests/ranks has the partitioner's tests."""

import contextlib
import json
import os
import pty
import random
import re
import shutil
import signal
import subprocess
import time
import unittest

from tests.support.case import Case
from tests.support.processes import descendants_of, ends, eventually, is_running, is_saving
from tests.support.project import EXAMPLES, KERA

TRAINING = str(EXAMPLES / "training.kera")
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--stdin", "none"]
KILLS = int(os.environ.get("KERA_KILLS", "4"))

PROGRAM = """\
import std.fs;
import std.random;
import std.time;
pub fn falls(n: i64, bad: i64) -> i64 uses console, fs_write {
    print("before");
    let shares = [1_000_000 / (i - bad) for i in 0..n];
    fs.save("out/shares.npy", shares);
    sum(shares)
}
pub fn stamped(n: i64) -> f64 uses console, fs_read, fs_write, clock, entropy {
    let seed = random.entropy();
    let x = random.uniforms::<f64>(seed, 0, 0, n);
    fs.save("out/x.npy", x);
    let back = fs.load::<f64[n]>("out/x.npy");
    let part = 1 + i64(seed % 5);
    fs.save("out/part.npy", x[..part]);
    print("{} {} {}", all(back == x), sum(fs.load::<f64[part]>("out/part.npy")) == sum(x[..part]), time.now() > 0);
    sum(back * x)
}
pub fn ramp(n: i64, bump: i64) -> f32[n] { [f32(i % 7 + i64(i == bump)) for i in 0..n] }
pub fn total<N>(x: f32[N]) -> f32 { sum(x * x) }
pub fn long(n: i64, steps: i64) -> f32 uses console {
    var x = [f32(i) for i in 0..n];
    for step in 0..steps {
        x = sin(x + sum(x) / f32(n));
        if step % 10 == 0 { print("step {}: {}", step, max(x)); }
    }
    sum(x)
}
"""
LONG = ("run", "p.kera", "--entry", "long", "60000", "300", "--digest")
ENDLESS = ("run", "p.kera", "--entry", "long", "60000", "100000000", "--ranks", "2")


def table(report: str) -> list[list[float]]:
    return [[float(word) for word in line.split()] for line in report.splitlines() if re.match(r" +\d+ ", line)]


class Job(Case):
    def setUp(self) -> None:
        super().setUp()
        self.write("p.kera", PROGRAM)
        (self.folder / "out").mkdir()
        # mpirun would otherwise give each rank of a failed job seconds to end.
        os.environ.update(OMPI_MCA_odls_base_sigkill_timeout="0")

    def mpirun(self, *words: object, status: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run([*MPIRUN, *map(str, words)], cwd=self.folder, capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def start(self, *words: str) -> subprocess.Popen[str]:
        job = subprocess.Popen(
            [KERA, *words], cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self.addCleanup(job.communicate)
        self.addCleanup(job.kill)
        return job


class OneAnswer(Job):
    def test_the_examples_give_one_digest(self) -> None:
        prices = str(EXAMPLES / "data/synthetic_prices.csv")
        for words in [
            (str(EXAMPLES / "value_at_risk.kera"), prices, "[400000,-100000,500000,200000]"),
            (str(EXAMPLES / "evolution_strategy.kera"), "1", "20"),
            (TRAINING, "20", "1792", "40"),
        ]:
            alone = self.kera("run", *words, "--digest").stdout
            for ranks, placement in [(1, "auto"), (2, "auto"), (3, "model"), (4, "pipeline"), (7, "data")]:
                with self.subTest(words[0], ranks=ranks):
                    job = self.kera("run", *words, "--digest", "--ranks", str(ranks), "--placement", placement)
                    self.assertEqual(job.stdout, alone)

    def test_mpirun_makes_one_job_even_of_different_targets(self) -> None:
        alone = self.kera(*LONG).stdout
        ranks = ["-n", "2", KERA, *LONG, ":", "-n", "1", KERA, *LONG, "--target", "x86-sse2", "--threads", "2"]
        self.assertEqual(self.mpirun(*ranks).stdout, alone)

    def test_results_are_written_whole(self) -> None:
        words = ("run", "p.kera", "--entry", "ramp", "1001", "5", "--out")
        self.kera(*words, "alone.npy")
        self.kera(*words, "job.npy", "--ranks", "3", "--placement", "data")
        self.assertEqual((self.folder / "job.npy").read_bytes(), (self.folder / "alone.npy").read_bytes())

    def test_bench_times_a_job(self) -> None:
        found = self.document("bench", "p.kera", "--entry", "long", "60000", "2", "--ranks", "2")
        self.assertGreaterEqual(found["calls"], 1)

    def test_the_bytes_sent_are_those_that_explain_gives(self) -> None:
        for placement in ("data", "model", "pipeline"):
            words = (TRAINING, "20", "1024", "300", "--ranks", "3", "--placement", placement)
            planned = self.document("explain", *words)["functions"][0]["placement"]["bytes"]
            self.assertGreater(planned, 0)
            self.assertEqual(sum(row[1] for row in table(self.kera("run", *words, "--report").stderr)), planned)


class Effects(Job):
    def test_they_happen_once_and_one_process_replays_the_receipt(self) -> None:
        grants = ["--allow", "fs_read=out", "--allow", "fs_write=out", "--allow", "clock", "--allow", "entropy"]
        words = ["--entry", "stamped", "30000", "--receipt", "r.json", "--audit-log", "log.json", *grants]
        job = self.kera("run", "p.kera", *words, "--ranks", "3", "--placement", "data")
        self.assertEqual(job.stdout.splitlines()[0], "true true true")
        receipt = json.loads((self.folder / "r.json").read_text())
        self.assertEqual(receipt["run"]["ranks"], "3")
        self.assertEqual(len(receipt["observed"]), 6)
        for ranks in ("1", "2"):
            replay = ("verify", "p.kera", "--receipt", "r.json", "--audit-log", "log.json", "--ranks", ranks)
            self.assertTrue(self.document(*replay)["replayed"])

    def test_a_trap_on_the_last_rank_ends_the_job_before_the_next_effect(self) -> None:
        words = ["run", "p.kera", "--entry", "falls", "1000", "999", "--allow", "fs_write=out", "--digest"]
        alone = self.kera(*words, status=3)
        job = self.kera(*words, "--ranks", "3", "--placement", "data", status=3)
        self.assertEqual((job.stdout, job.stderr), (alone.stdout, alone.stderr))
        self.assertEqual(self.mpirun("-n", "3", KERA, *words, "--placement", "data", status=3).stdout, alone.stdout)
        self.assertEqual(list((self.folder / "out").iterdir()), [])

    def test_a_refusal_is_said_once(self) -> None:
        self.write("bad.kera", "pub fn main() -> i64 { true }")
        for words, status in [("bad.kera", 1), ("p.kera --entry total absent.npy", 2), ("p.kera --entry falls 9 1", 5)]:
            alone = self.kera("run", *words.split(), status=status).stderr
            self.assertEqual(self.kera("run", *words.split(), "--ranks", "3", status=status).stderr, alone)


class Agreement(Job):
    def test_ranks_that_differ_do_not_start(self) -> None:
        self.write("q.kera", PROGRAM.replace("x * x", "x + x"))
        for name, bump in [("a", "-1"), ("b", "99999")]:
            self.kera("run", "p.kera", "--entry", "ramp", "100000", bump, "--out", f"{name}.npy")
        usual = "p.kera a.npy"
        for other, cause in [
            ("q.kera a.npy", "same fingerprint"),
            ("p.kera [1,2]", "same inputs"),
            ("p.kera b.npy", "same value for argument 1"),
            (usual + " --allow clock", "same policy"),
            (usual + " -O1", "same options"),
            ("p.kera absent.npy", "rank 2: .*absent.npy"),
        ]:
            first, last = ([KERA, "run", *w.split(), "--entry", "total", "--placement", "data"] for w in (usual, other))
            refused = self.mpirun("-n", "2", *first, ":", "-n", "1", *last, status=2)
            self.assertRegex(refused.stderr, cause)
            self.assertEqual(refused.stdout, "")


class Usage(Job):
    def test_what_cannot_be_a_job_is_refused(self) -> None:
        for words, cause in [
            ("run p.kera --ranks 0", "from 1 to"),
            ("run p.kera --ranks 2 --target interp", "one process"),
            ("explain p.kera --ranks 2 --target verilog", "one process"),
            ("run p.kera --ranks 2 --placement tensor", "auto, data, model or pipeline"),
            ("run p.kera --ranks 2 --micro-batches 4", "--placement pipeline"),
            ("test p.kera --ranks 2", "one process"),
        ]:
            self.assertIn(cause, self.kera(*words.split(), status=2).stderr)
        self.assertIn("mpirun started 2", self.mpirun("-n", "2", KERA, *LONG, "--ranks", "3", status=2).stderr)

    def test_pipes_and_descriptors_are_refused(self) -> None:
        os.mkfifo(self.folder / "pipe.json")
        for words in ["/dev/stdin", "p.kera pipe.json", "p.kera [1] --receipt /dev/fd/3"]:
            refused = self.kera("run", *words.split(), "--entry", "total", "--ranks", "2", status=2)
            self.assertIn("use a file", refused.stderr)

    def test_output_that_is_closed_is_a_failure(self) -> None:
        words = ["sh", "-c", '"$@" >&-', "sh", str(KERA), *LONG, "--ranks", "2"]
        job = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=300)
        self.assertEqual(job.returncode, 6)
        self.assertIn("cannot write to standard output", job.stderr)

    def test_without_mpi_it_says_what_to_install(self) -> None:
        bare = {**os.environ, "PATH": str(self.folder)}
        self.assertIn("apt-get install openmpi-bin", self.kera(*LONG, "--ranks", "2", status=4, env=bare).stderr)
        self.kera(*LONG, "--ranks", "1", env=bare)

    def test_placement_is_not_in_the_fingerprint(self) -> None:
        shared = self.kera("fingerprint", "p.kera", "--ranks", "4", "--placement", "model").stdout
        self.assertEqual(shared, self.kera("fingerprint", "p.kera").stdout)


class LostRanks(Job):
    def await_ranks(self, job: subprocess.Popen[str], ranks: int) -> list[int]:
        """The processes under mpirun, once each rank has at least a courier and a command."""
        while len(found := descendants_of(job.pid)[1:]) < 2 * ranks and job.poll() is None:
            time.sleep(0.005)
        return found

    def test_a_job_outlives_a_rank_killed_at_any_moment(self) -> None:
        expected = self.kera(*LONG).stdout
        chance = random.Random(11)
        relaunched = 0
        for attempt in range(KILLS):
            saved = self.folder / f"saved{attempt}"
            job = self.start(*LONG, "--ranks", "3", "--checkpoint", saved.name, "--checkpoint-iterations", "3")
            self.await_ranks(job, 3)
            # Every other kill lands while a checkpoint is being written.
            due = saved / f"{chance.randrange(1, 60):08}.checkpoint"
            while attempt % 4 != 3 and job.poll() is None and max(saved.glob("*.checkpoint"), default=saved) < due:
                time.sleep(0.002)
            victims = self.await_ranks(job, 3)
            while attempt % 2 == 0 and job.poll() is None and not any(is_saving(each, saved) for each in victims):
                pass
            with contextlib.suppress(ProcessLookupError, IndexError):
                os.kill(chance.choice(victims), signal.SIGKILL)
            output, errors = job.communicate(timeout=300)
            self.assertEqual((job.returncode, output), (0, expected), errors)
            relaunched += "launched again" in errors
        self.assertGreater(relaunched, KILLS // 2)

    def test_without_checkpoints_it_ends_with_status_6(self) -> None:
        job = self.start(*ENDLESS)
        assert job.stdout is not None
        job.stdout.readline()
        processes = descendants_of(job.pid)
        os.kill(processes[-1], signal.SIGKILL)
        errors = job.communicate(timeout=300)[1]
        self.assertEqual(job.returncode, 6)
        self.assertIn("--checkpoint", errors)

    def test_json_is_one_document_however_many_launches_it_takes(self) -> None:
        job = self.start(*ENDLESS, "--json", "--checkpoint", "saved", "--checkpoint-iterations", "3")
        self.assertTrue(eventually(lambda: any(self.folder.glob("saved/*.checkpoint"))))
        # The next launch finds no program, and so ends.
        (self.folder / "p.kera").unlink()
        os.kill(descendants_of(job.pid)[-1], signal.SIGKILL)
        self.assertEqual(json.loads(job.communicate(timeout=300)[0])["error"]["status"], 2)

    def test_a_signal_ends_the_job_before_the_command(self) -> None:
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGPIPE):
            scratch = self.folder / number.name
            scratch.mkdir()
            job = subprocess.Popen(
                ["env", "--default-signal", KERA, *ENDLESS],
                cwd=self.folder,
                stdout=subprocess.PIPE,
                start_new_session=True,
                env={**os.environ, "OMPI_MCA_btl_vader_backing_directory": str(scratch)},
            )
            assert job.stdout is not None
            self.addCleanup(job.stdout.close)
            self.addCleanup(job.kill)
            job.stdout.readline()
            mpirun = descendants_of(job.pid)[0]
            self.assertNotEqual(list(scratch.iterdir()), [])
            if number == signal.SIGPIPE:
                job.stdout.close()
            else:
                # A terminal signals the whole group.
                (os.kill if number == signal.SIGTERM else os.killpg)(job.pid, number)
            self.assertEqual(job.wait(timeout=300), -number)
            self.assertFalse(is_running(mpirun))
            self.assertEqual(list(scratch.iterdir()), [], number.name)

    def test_a_launcher_that_is_killed_leaves_no_process(self) -> None:
        job = self.start(*ENDLESS)
        assert job.stdout is not None
        job.stdout.readline()
        processes = descendants_of(job.pid)
        job.kill()
        self.assertTrue(all(map(ends, processes)))

    def test_a_checkpoint_resumes_with_another_rank_count(self) -> None:
        words = ("run", TRAINING, "20", "600", "300", "--digest", "--checkpoint-iterations", "7", "--checkpoint")
        expected = self.kera(*words, "0", "--ranks", "3", "--placement", "model").stdout
        self.assertEqual(expected, self.kera(*words[:6]).stdout)
        for name, others in enumerate(["", "--ranks 2 --placement pipeline", "--ranks 4 --placement model"], 1):
            shutil.copytree(self.folder / "0", self.folder / str(name))
            resumed = self.kera(*words, str(name), "--resume", *others.split())
            self.assertIn("resuming from", resumed.stderr)
            self.assertEqual(resumed.stdout, expected)

    def test_progress_reaches_the_terminal(self) -> None:
        reader, terminal = pty.openpty()
        self.addCleanup(os.close, reader)
        words = [*ENDLESS, "--checkpoint", "saved"]
        job = subprocess.Popen(
            [KERA, *words],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=terminal,
            env={**os.environ, "TERM": "xterm"},
        )
        os.close(terminal)
        self.addCleanup(job.wait)
        self.addCleanup(job.terminate)
        shown = b""
        while b"of 100000000" not in shown:
            shown += os.read(reader, 4096)
        self.assertIn(b"iteration", shown)


class Network(Job):
    # Each rank moves to a network namespace of its own, which a bridge joins to mpirun's.
    SET_UP = """
        ip link set lo up && ip link add hub type bridge && ip addr add 10.77.0.254/24 dev hub && ip link set hub up
        for rank in 0 1 2; do
            unshare --net sleep 300 >/dev/null 2>&1 & holder=$!
            while [ "$(readlink /proc/$holder/ns/net)" = "$(readlink /proc/self/ns/net)" ]; do sleep 0.01; done
            echo $holder > holder$rank
            ip link add out$rank type veth peer name wire netns $holder && ip link set out$rank master hub up
            nsenter -t $holder -n sh -c "ip link set lo up; ip link set wire up"
            nsenter -t $holder -n ip addr add 10.77.0.$((rank + 1))/24 dev wire
        done
        trap 'kill $(cat holder?)' EXIT
        PMIX_MCA_ptl_tcp_if_include=hub PMIX_MCA_ptl_tcp_remote_connections=1 "$@" && cat /proc/net/dev > counters
    """
    ENTER = 'exec nsenter -t "$(cat holder$OMPI_COMM_WORLD_RANK)" -n "$@"'

    def test_ranks_in_separate_network_namespaces_talk_over_tcp(self) -> None:
        private = ["unshare", "--user", "--map-root-user", "--net"]
        probe = subprocess.run(
            [*private, "sh", "-c", "ip link add one type veth; ip link add two type bridge"], capture_output=True
        )
        if probe.stderr:
            self.skipTest(f"this system makes no virtual network: {probe.stderr.decode().strip()}")
        words = [TRAINING, "20", "1024", "300", "--placement", "data"]
        ranks = ["-n", "3", "--mca", "btl", "self,tcp", "sh", "-c", self.ENTER, "sh", KERA, "run", *words, "--digest"]
        command = [*private, "sh", "-ec", self.SET_UP, "sh", *MPIRUN, *map(str, ranks)]
        job = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=300)
        self.assertEqual((job.returncode, job.stdout), (0, self.kera("run", *words, "--digest").stdout), job.stderr)
        carried = sum(map(int, re.findall(r"out\d: *(\d+)", (self.folder / "counters").read_text())))
        planned = self.document("explain", *words, "--ranks", "3")["functions"][0]["placement"]["bytes"]
        self.assertTrue(planned < carried < 1.1 * planned, (planned, carried))


if __name__ == "__main__":
    unittest.main()
