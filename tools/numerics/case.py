"""One call of an execution test, with the digest that it must give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tools.numerics.contract import Array, run_digest
from tools.numerics.inputs import data_file

FLOATS = ("f32", "f64")
INTEGERS = ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64")


@dataclass(frozen=True)
class DataFile:
    stem: str

    @property
    def values(self) -> Array:
        return data_file(self.stem)

    def __str__(self) -> str:
        return f"data/{self.stem}.npy"


@dataclass(frozen=True)
class Case:
    text: str
    files: list[DataFile]


def case(entry: str, arguments: Sequence[DataFile | str], results: Sequence[Any], **generics: int | str) -> Case:
    options = [f"--{'type' if isinstance(v, str) else 'size'} {k}={v}" for k, v in generics.items()]
    command = " ".join([entry, *map(str, arguments), *options])
    digest = run_digest([np.asarray(result) for result in results])
    files = [argument for argument in arguments if isinstance(argument, DataFile)]
    return Case(f"// run: {command}\n// digest: {digest}\n", files)
