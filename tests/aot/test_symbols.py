"""What debuggers and profilers learn of generated code."""

import re
import subprocess
import unittest
from pathlib import Path

from tests.aot.support import FAMILIES, HOST, SOURCES, STRICT, built, environment, here, run, silently
from tests.support.project import KERA

TINY = ("--entry", "tiny", "100000", "1", "--threads", "2")


def backtrace(pattern: str, *command: str | Path, first: tuple[str, ...] = ()) -> str:
    """The functions on the stack some way into the first that `pattern` matches, innermost first."""
    steps = (*first, f"rbreak {pattern}", "continue" if first else "run", "delete", "set scheduler-locking on")
    script = [word for step in (*steps, "stepi 40", "backtrace") for word in ("-ex", step)]
    output = run("gdb", "-nx", "-batch", *script, "--args", *command).stdout
    return " < ".join(re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+)", output, re.MULTILINE))


class Symbols(unittest.TestCase):
    def test_c_unwinds_through_built_code_on_every_family(self) -> None:
        for family in FAMILIES:
            for name in ("lib.o", "lib.so"):
                with self.subTest(target=family.target, file=name):
                    library = built("lib.kera", family.target, name)
                    options = ("-O2", "-funwind-tables", *STRICT, "-I", library.parent)
                    silently(family.tool("gcc"), *options, SOURCES / "unwinder.c", library, "-o", "unwinder")
                    run(*family.runner(), here("unwinder"))

    def test_gdb_names_an_executables_frames(self) -> None:
        stack = backtrace(r"^lib_tiny.*\.task", built("lib.kera", HOST.target, "lib"), *TINY)
        on_main = r"kera.host_parallel < kera.run_tasks < lib_tiny\.\S+ < lib_tiny < main"
        on_worker = "kera.run_worker < kera.start_thread"
        self.assertRegex(stack, rf"^lib_tiny\S+task\d+ < kera.take_tasks < ({on_main}|{on_worker})$")

    def test_gdb_names_the_frames_of_kera_run(self) -> None:
        # With a sanitizer's line tables, GDB would give names without their namespaces.
        silently("strip", "--strip-debug", "-o", "kera", KERA)
        command = (here("kera"), "run", SOURCES / "lib.kera", *TINY, "--threads", "1", "--sandbox", "off")
        stack = backtrace(r"^kera.jit_tiny$", *command, first=("break __jit_debug_register_code", "run", "finish"))
        self.assertRegex(stack, r"^kera.jit_tiny < kera::Runner::call.* < kera::cli::run")

    def test_perf_gets_a_map_only_on_request(self) -> None:
        for wanted in ("1", ""):
            command = (KERA, "run", SOURCES / "lib.kera", *TINY, "--sandbox", "off")
            with subprocess.Popen(command, env=environment(KERA_PERF_MAP=wanted), stdout=subprocess.DEVNULL) as process:
                path = Path(f"/tmp/perf-{process.pid}.map")
            self.addCleanup(path.unlink, missing_ok=True)
            self.assertEqual((process.returncode, path.exists()), (0, bool(wanted)))
            if wanted:
                self.assertRegex(path.read_text(), r"^\w+ \w+ kera.jit_tiny\n\w+ \w+ kera.jit_tiny.task1\n")


if __name__ == "__main__":
    unittest.main()
