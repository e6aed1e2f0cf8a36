"""Where the project is, and the `kera` under test, which the environment variable KERA may name."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
KERA = Path(os.environ.get("KERA", ROOT / "build" / "kera")).resolve()
