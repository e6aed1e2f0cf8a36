"""What the tests of effects, capabilities and the sandbox share."""

import subprocess
from pathlib import Path
from typing import Any

from tests.support.case import Case

HERE = Path(__file__).parent
READ = ("--allow", "fs_read=files")
WRITE = ("--allow", "fs_write=files")


class EffectsCase(Case):
    """Its folder holds effects.kera as e.kera, and a folder named `files`."""

    def setUp(self) -> None:
        super().setUp()
        self.write("e.kera", (HERE / "effects.kera").read_text(encoding="utf-8"))
        (self.folder / "files").mkdir()

    def effect(self, entry: str, *words: str, status: int = 0, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.kera("run", "e.kera", "--entry", entry, *words, status=status, **options)

    def stored(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in (self.folder / "files").iterdir() if path.is_file()}
