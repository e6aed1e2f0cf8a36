"""Picks the cases that the command line asks for."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

Case = TypeVar("Case")


def chosen(cases: Mapping[str, Case], parts: Sequence[str]) -> dict[str, Case]:
    """Those with one of the parts in their name, or all if there is none."""
    for part in parts:
        if not any(part in name for name in cases):
            raise SystemExit(f"no case has '{part}' in its name; there are: {'; '.join(cases)}")
    return {name: case for name, case in cases.items() if not parts or any(part in name for part in parts)}
