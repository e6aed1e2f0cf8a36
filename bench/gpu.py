"""Times the target `cuda` beside PyTorch and JAX, where they are installed, with TF32 off.

Every contender has its data on the device, and is timed from the call until the device is idle.
"""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.choice import chosen
from bench.gpu_cases import CASES, LARGE, Array, Case
from bench.timing import HERE, kera, kera_bench, median_ms

Call = Callable[[], object]


class Torch:
    name = "PyTorch"

    def __init__(self) -> None:
        import torch

        torch.backends.cuda.matmul.allow_tf32 = False
        torch.cuda.init()
        self.torch = torch
        self.softmax = partial(torch.softmax, dim=-1)
        self.byte_product = torch._int_mm

    def layer_norm(self, x: Array, weight: Array, bias: Array) -> Array:
        return self.torch.nn.functional.layer_norm(x, weight.shape, weight, bias)

    def transposed(self, x: Array) -> Array:
        return x.T.contiguous()

    def prepare(self, function: Callable[..., Array], arrays: list[Array]) -> Call:
        self.torch.cuda.empty_cache()
        placed = [self.torch.from_numpy(array).cuda() for array in arrays]
        return lambda: (function(self, *placed), self.torch.cuda.synchronize())

    def copy(self, x: Array) -> Array:
        return x.clone()


class Jax:
    name = "JAX"

    def __init__(self) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_default_matmul_precision", "highest")
        self.device = jax.devices("gpu")[0]
        self.jax = jax
        self.softmax = jax.nn.softmax
        self.transposed = jax.numpy.transpose
        self.copy = jax.numpy.copy
        self.byte_product = partial(jax.numpy.matmul, preferred_element_type=np.int32)

    def layer_norm(self, x: Array, weight: Array, bias: Array) -> Array:
        return self.jax.nn.standardize(x, epsilon=1e-5) * weight + bias

    def prepare(self, function: Callable[..., Array], arrays: list[Array]) -> Call:
        placed = self.jax.device_put(arrays, self.device)
        compiled = self.jax.jit(partial(function, self))
        return lambda: compiled(*placed).block_until_ready()


def installed_libraries() -> list[Any]:
    libraries = []
    for library in (Torch, Jax):
        try:
            libraries.append(library())
        except (ImportError, RuntimeError, AssertionError) as error:
            print(f"Without {library.name}: {error}\n")
    return libraries


class Inputs:
    """Random arrays and their files, each made once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = cache(self._save)

    def _save(self, position: int, kind: type, *shape: int) -> Path:
        random = np.random.default_rng(position)
        array = random.integers(-127, 128, shape, kind) if kind is np.int8 else random.random(shape, kind) - 0.5
        path = self.folder / f"{position}-{kind.__name__}-{'x'.join(map(str, shape))}.npy"
        np.save(path, array)
        return path

    def paths(self, case: Case) -> list[Path]:
        return [self.path(position, *argument) for position, argument in enumerate(case.arguments)]

    def words(self, case: Case) -> list[object]:
        return [HERE / "workloads.kera", "--entry", case.entry, *self.paths(case)]


def has_cpu_bits(words: list[object]) -> bool:
    def digest(target: str) -> str:
        return kera("run", *words, "--target", target, "--digest").split()[-1]

    return digest("cuda") == digest("native")


def gpu(names: list[str]) -> bool:
    """Prints a table in Markdown, and returns whether every result had the CPU's bits."""
    cases = chosen({case.name: case for case in CASES}, names).values()
    libraries = installed_libraries()
    large = [np.ones(LARGE, np.float32)]
    copies = [median_ms(library.prepare(lambda own, x: own.copy(x), large)) for library in libraries]
    bandwidth = 2 * large[0].nbytes / min(copies) if copies else None
    if bandwidth:
        print(f"A copy of {large[0].nbytes >> 20} MiB moves {bandwidth / 1e6:.0f} GB/s, counting both directions.\n")

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(min(os.cpu_count() or 1, 6)) as pool:
        inputs = Inputs(Path(folder))
        agreements = list(pool.map(has_cpu_bits, [inputs.words(case) for case in cases]))
        titles = ["case", "Kera, ms", *(f"{library.name}, ms" for library in libraries)]
        titles += ["fastest peer / Kera", "of copy bandwidth", "the CPU's bits"]
        print("|", " | ".join(titles), "|\n" + "| --- " * len(titles) + "|")
        for case, agrees in zip(cases, agreements, strict=True):
            own = kera_bench(*inputs.words(case), "--target", "cuda")["median_ms"]
            arrays = [np.load(path) for path in inputs.paths(case)]
            peers = [median_ms(library.prepare(case.peer, arrays)) for library in libraries]
            moved = case.least_bytes()
            cells = [case.name, *(f"{time:.3f}" for time in [own, *peers]), f"{min(peers) / own:.2f}" if peers else ""]
            cells += [f"{moved / own / bandwidth:.0%}" if moved and bandwidth else "", "yes" if agrees else "NO"]
            print("|", " | ".join(cells), "|", flush=True)
    return all(agreements)
