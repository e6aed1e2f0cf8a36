"""The files that the contributing guide names exist, and hold the names that it places in them."""

import re
import unittest

from tests.support.project import ROOT

GUIDE = " ".join((ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8").split())


class Contributing(unittest.TestCase):
    def test_paths_exist(self) -> None:
        paths = re.findall(r"`(?!build/)(\w+/[\w/.]*)`", GUIDE)
        self.assertGreater(len(paths), 40)
        self.assertEqual([path for path in paths if not (ROOT / path).exists()], [])

    def test_names_are_where_it_says(self) -> None:
        places = re.findall(r"`([\w:]+)`(?: and the others)?,? (?:in|of|from) `([\w/]+\.\w+)`", GUIDE)
        self.assertGreater(len(places), 10)
        for name, path in places:
            self.assertRegex((ROOT / path).read_text(encoding="utf-8"), rf"\b{name}\b", f"{name} in {path}")
