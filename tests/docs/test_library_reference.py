"""The library reference is current, and nothing public goes without a contract."""

import tempfile
import unittest
from pathlib import Path

from tools.library_reference import ROOT, Item, UndocumentedError, pending_changes, read_module

SOURCE = """\
// Shapes.

/// A point.
///
/// In the plane.
pub struct Point { x: f64, y: f64 }

fn helper() {}

/// Two sides.
pub fn sides(
    n: i64,
) -> i64[2] {
    [n, n]
}
"""


class LibraryReference(unittest.TestCase):
    def test_the_pages_are_current_and_every_public_item_is_documented(self) -> None:
        self.assertEqual(list(pending_changes(ROOT)), [], "run python3 tools/library_reference.py")

    def test_an_item_gives_its_declaration_and_contract(self) -> None:
        self.assertEqual(
            read_module("std.shapes", SOURCE).items,
            [
                Item("Point", "struct Point { x: f64, y: f64 }", "A point.\n\nIn the plane."),
                Item("sides", "fn sides(\n    n: i64,\n) -> i64[2]", "Two sides."),
            ],
        )

    def test_a_missing_comment_is_an_error(self) -> None:
        with self.assertRaisesRegex(UndocumentedError, "std.shapes.sides has no doc comment"):
            read_module("std.shapes", SOURCE.replace("/// Two", "// Two"))
        with self.assertRaisesRegex(UndocumentedError, "does not open with a comment"):
            read_module("std.shapes", SOURCE.replace("// Shapes.", ""))

    def test_changed_missing_and_orphaned_pages_are_found(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            for name in ("stdlib/shapes.kera", "docs/library/shapes.md", "docs/library/gone.md"):
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_text(SOURCE, encoding="utf-8")
            kept = {path.name: text is not None for path, text in pending_changes(root).items()}
        self.assertEqual(kept, {"library.md": True, "shapes.md": True, "gone.md": False})
