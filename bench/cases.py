"""The benchmark's cases: a function of workloads.kera, its arguments, and the same work in array code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Array = Any


@dataclass(frozen=True)
class Case:
    name: str
    entry: str
    # For each argument, its type and shape, or the argument itself.
    arguments: list[Any]
    # Takes numpy or jax.numpy, then the arguments.
    peer: Callable[..., Array]
    has_c: bool = False
    has_numpy: bool = True

    def make_arguments(self) -> list[Array]:
        random = np.random.default_rng(1)

        def make(kind: type, *shape: int) -> Array:
            if kind is np.int8:
                return random.integers(-127, 128, shape, np.int8)
            return random.standard_normal(shape).astype(kind)

        return [make(*spec) if isinstance(spec, tuple) else spec for spec in self.arguments]


def lerp(_: Any, a: Array, b: Array, weight: Array) -> Array:
    return a + (b - a) * weight


def standardise(_: Any, samples: Array) -> Array:
    return (samples - samples.mean(axis=0)) / samples.std(axis=0)


def log_sum_exp(xp: Any, x: Array) -> Array:
    top = x.max(axis=1)
    return top + xp.log(xp.exp(x - top[:, None]).sum(axis=1))


def product(_: Any, a: Array, b: Array) -> Array:
    return a @ b


def byte_product(_: Any, a: Array, b: Array) -> Array:
    return jnp.matmul(a, b.T, preferred_element_type=jnp.int32)


def feed_forward(xp: Any, x: Array, up: Array, down: Array) -> Array:
    hidden = x @ up
    with np.errstate(over="ignore"):
        return x + (hidden / (1 + xp.exp(-hidden))) @ down


def diffuse(_: Any, start: Array, steps: Array) -> Array:
    def sweep(_: int, u: Array) -> Array:
        return u.at[1:-1].add(0.2 * (u[:-2] - 2 * u[1:-1] + u[2:]))

    return jax.lax.fori_loop(0, steps, sweep, start)


def potential(xp: Any, places: Array, charge: Array) -> Array:
    return (charge / xp.sqrt(((places - places[:, None]) ** 2).sum(axis=2) + 0.1)).sum(axis=1)


def compound(_: Any, start: Array, returns: Array) -> Array:
    def period(wealth: Array, gain: Array) -> tuple[Array, None]:
        return jnp.maximum(wealth * (1 + gain) - 0.01, 0), None

    return jax.lax.scan(period, start, returns)[0]


F32, F64, I8 = np.float32, np.float64, np.int8

CASES = [
    Case("lerp 10,000", "lerp", [(F32, 10_000)] * 3, lerp, has_c=True),
    Case("lerp 3,000,017", "lerp", [(F32, 3_000_017)] * 3, lerp, has_c=True),
    Case(
        "squared error f64 2001×999",
        "squared_error",
        [(F64, 2001, 999), (F64, 999)],
        lambda _, rows, target: ((rows - target) ** 2).sum(),
        has_c=True,
    ),
    Case("standardise 5000×700", "standardise", [(F32, 5000, 700)], standardise),
    Case("log-sum-exp 32×100", "log_sum_exp", [(F32, 32, 100)], log_sum_exp, has_c=True),
    Case("log-sum-exp 3000×1001", "log_sum_exp", [(F32, 3000, 1001)], log_sum_exp, has_c=True),
    Case("argmax 4000×1000", "best_class", [(F32, 4000, 1000)], lambda _, x: x.argmax(axis=1)),
    Case("symmetrise 2048²", "symmetrise", [(F32, 2048, 2048)], lambda _, a: 0.5 * (a + a.T)),
    Case("product 48³", "product", [(F32, 48, 48)] * 2, product),
    Case("product 333×517×131", "product", [(F32, 333, 517), (F32, 517, 131)], product),
    Case("product 2048³", "product", [(F32, 2048, 2048)] * 2, product),
    Case("product f64 1000³", "product", [(F64, 1000, 1000)] * 2, product),
    Case("matrix·vector 256²", "matrix_vector", [(F32, 256, 256), (F32, 256)], product),
    Case("matrix·vector 4096²", "matrix_vector", [(F32, 4096, 4096), (F32, 4096)], product),
    Case("matrix·vector f64 1500×1001", "matrix_vector", [(F64, 1500, 1001), (F64, 1001)], product),
    Case("vector·matrix 2048²", "vector_matrix", [(F32, 2048), (F32, 2048, 2048)], product),
    Case("Gram 50,000×64", "gram", [(F32, 50_000, 64)], lambda _, x: x.T @ x),
    Case(
        "int8 product 512×1024×1024", "byte_product", [(I8, 512, 1024), (I8, 1024, 1024)], byte_product, has_numpy=False
    ),
    Case(
        "feed-forward 128×768×3072", "feed_forward", [(F32, 128, 768), (F32, 768, 3072), (F32, 3072, 768)], feed_forward
    ),
    Case(
        "filter 1,000,000×31",
        "filter",
        [(F32, 1_000_000), (F32, 31)],
        lambda xp, signal, taps: xp.correlate(signal, taps, "valid"),
        has_c=True,
    ),
    Case("diffuse f64 500,000×100", "diffuse", [(F64, 500_000), np.array(100)], diffuse, has_c=True, has_numpy=False),
    Case("potential f64 2000", "potential", [(F64, 2000, 3), (F64, 2000)], potential, has_c=True),
    Case(
        "compound f64 50,000×250",
        "compound",
        [(F64, 50_000), np.linspace(-0.02, 0.03, 250)],
        compound,
        has_c=True,
        has_numpy=False,
    ),
    Case("cumsum f64 2,000,000", "running_total", [(F64, 2_000_000)], lambda xp, x: xp.cumsum(x)),
    Case("sort 1,000,000", "in_order", [(F32, 1_000_000)], lambda xp, x: xp.sort(x)),
]
