"""Puts the package where the tests, and the processes that they start, can import it."""

import os
import sys
import tempfile
from pathlib import Path

from tests.bindings.support import install
from tests.support.project import KERA

_folder = tempfile.TemporaryDirectory()
install("python", Path(_folder.name))
sys.path.insert(0, _folder.name)
os.environ["PYTHONPATH"] = _folder.name
os.environ["KERA_CACHE_DIR"] = f"{_folder.name}/cache"
os.environ["PATH"] = f"{KERA.parent}/binaryen/bin:{os.environ['PATH']}"
