"""Watches other processes through /proc."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

# Only a failing test waits this long.
PATIENCE_SECONDS = 120


def eventually(holds: Callable[[], object]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.002)
    return True


def session_of(process: int) -> int | None:
    """None once it has ended, even if nothing has waited for it."""
    with contextlib.suppress(OSError, ValueError):
        state, _parent, _group, session, *_ = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
        return None if state == "Z" else int(session)
    return None


def members_of(session: int) -> list[int]:
    everyone = (int(path.name) for path in Path("/proc").iterdir() if path.name.isdigit())
    return [process for process in everyone if session_of(process) == session]


def is_running(process: int) -> bool:
    return session_of(process) is not None


def ends(process: int) -> bool:
    return eventually(lambda: not is_running(process))


def descendants_of(process: int) -> list[int]:
    """Each comes before its own."""
    found = []
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            for child in map(int, children.read_text().split()):
                found += [child, *descendants_of(child)]
    return found


def open_files(process: int) -> list[str]:
    """One without a name shows as `FOLDER/#NUMBER (deleted)`."""
    with contextlib.suppress(OSError):
        return [str(link.readlink()) for link in Path(f"/proc/{process}/fd").iterdir()]
    return []


def is_saving(process: int, folder: Path) -> bool:
    """Whether it is writing a checkpoint there."""
    inside = folder.resolve()
    return any(path.startswith((f"{inside}/#", f"{inside}/checkpoint.partial")) for path in open_files(process))
