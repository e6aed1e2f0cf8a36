"""spec/numerics.md in Python, with exact fractions wherever NumPy would not round once."""

import hashlib
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Item = TypeVar("Item")

# NumPy has no bf16, so one is held as its bits.
BF16 = np.dtype([("bf16", "<u2")])
TYPES: dict[str, np.dtype[Any]] = {"bool": np.dtype(bool), "bf16": BF16} | {
    f"{kind}{bits}": np.dtype(f"<{kind}{bits // 8}")
    for kind, widths in (("i", (8, 16, 32, 64)), ("u", (8, 16, 32, 64)), ("f", (16, 32, 64)))
    for bits in widths
}
# The precision of each float, and the power of two that it stays below.
FORMATS = {"f16": (11, 16), "bf16": (8, 128), "f32": (24, 128), "f64": (53, 1024)}


def type_of(x: Array) -> str:
    return next(name for name, dtype in TYPES.items() if dtype == x.dtype)


def nearest(exact: Fraction | float, name: str) -> float:
    if exact == 0 or (isinstance(exact, float) and not math.isfinite(exact)):
        return float(exact)
    precision, top = FORMATS[name]
    size = abs(Fraction(exact))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, 2 - top) + 1 - precision)
    size = round(size / step) * step
    magnitude = math.inf if size >= 2**top else float(size)
    return -magnitude if exact < 0 else magnitude


def each(function: Callable[..., Any], name: str, *operands: Array) -> Array:
    """Applies a function of Python numbers. Integers wrap; floats must already be rounded."""
    arrays = np.broadcast_arrays(*operands)
    values = [function(*row) for row in zip(*(a.ravel().tolist() for a in arrays), strict=True)]
    result: Array
    if name == "bf16":
        result = (canonical(np.array(values, np.float32)).view("<u4") >> 16).astype("<u2").view(BF16)
    elif name in FORMATS:
        result = np.array(values, TYPES[name])
    else:
        result = np.array([value % 2**64 for value in values], np.uint64).astype(TYPES[name])
    return result.reshape(arrays[0].shape)


def convert(x: Array, name: str) -> Array:
    if x.dtype == BF16:
        x = (x.view("<u2").astype("<u4") << 16).view("<f4")
    if name in FORMATS:
        return each(lambda v: nearest(v, name), name, x)
    if x.dtype.kind != "f":
        return each(int, name, x)
    limits = np.iinfo(TYPES[name])
    return each(lambda v: 0 if math.isnan(v) else int(max(min(v, limits.max), limits.min)), name, x)


def canonical(x: Array) -> Array:
    if x.dtype == BF16:
        bits = x.view("<u2")
        return np.where(bits & 0x7FFF > 0x7F80, 0x7FC0, bits).astype("<u2").view(BF16)
    return np.where(x == x, x, x.dtype.type(math.nan)) if x.dtype.kind == "f" else x


def fma(a: Array, b: Array, c: Array) -> Array:
    name = type_of(a)

    def fused(x: float, y: float, z: float) -> float:
        if not (math.isfinite(x) and math.isfinite(y)) or x == 0 or y == 0:
            return x * y + z
        return nearest(Fraction(x) * Fraction(y) + Fraction(z), name) if math.isfinite(z) else z

    return each(fused, name, a, b, c) if name in FORMATS else a * b + c


def order(value: float) -> tuple[bool, float, float]:
    """The key of `sort`."""
    return (True, 0, 0) if math.isnan(value) else (False, value, math.copysign(1, value))


def first_extreme(values: Sequence[float], choose: Callable[..., int]) -> int:
    nans = [i for i, value in enumerate(values) if math.isnan(value)]
    return nans[0] if nans else choose(range(len(values)), key=lambda i: order(values[i]))


def extreme(choose: Callable[..., int], a: Array, b: Array) -> Array:
    return each(lambda *pair: pair[first_extreme(pair, choose)], type_of(a), a, b)


def along(function: Callable[[Array], Any], x: Array, axis: int | None, name: str = "") -> Array:
    """Reduces each line of an axis, or all the elements, with a function of a vector."""
    lines = x.ravel() if axis is None else np.moveaxis(x, axis, -1)
    results = [function(lines[index]) for index in np.ndindex(lines.shape[:-1])]
    return np.array(results, TYPES[name] if name else x.dtype).reshape(lines.shape[:-1])


def pairwise(items: Sequence[Item], combine: Callable[[Item, Item], Item]) -> Item:
    """Rounds of neighbours build a tree whose left side is the largest power of two."""
    if len(items) == 1:
        return items[0]
    split = 1 << ((len(items) - 1).bit_length() - 1)
    return combine(pairwise(items[:split], combine), pairwise(items[split:], combine))


def total(x: Array, axis: int | None = None) -> Array:
    def of_lanes(block: Array, lane: int, step: int) -> Any:
        if step == 64:
            return sum(block[lane::64], x.dtype.type(0))
        return of_lanes(block, lane, 2 * step) + of_lanes(block, lane + step, 2 * step)

    def of_line(line: Array) -> Any:
        blocks = [of_lanes(line[at : at + 4096], 0, 1) for at in range(0, len(line), 4096)]
        return pairwise(blocks, np.add) if blocks else 0

    return along(of_line, x, axis)


def exact_total(x: Array, axis: int | None = None) -> Array:
    def of_line(line: Array) -> float:
        special = line[~np.isfinite(line)].tolist()
        return nearest(sum(special or map(Fraction, line.tolist())), type_of(x))

    return along(of_line, x, axis)


def cumsum(x: Array) -> Array:
    result = x.copy()
    for start in range(0, x.shape[-1], 1024):
        block = result[..., start : start + 1024]
        for i in range(1, block.shape[-1]):
            block[..., i] += block[..., i - 1]
        if start > 0:
            block += result[..., start - 1 : start]
    return result


def matmul(a: Array, b: Array) -> Array:
    result = np.zeros((*a.shape[:-1], b.shape[-1]), a.dtype)
    chain = np.zeros_like(result)
    for k in range(a.shape[-1]):
        chain = fma(a[..., k : k + 1], b[..., k : k + 1, :], chain)
        if k % 256 == 255 or k == a.shape[-1] - 1:
            result, chain = result + chain, np.zeros_like(result)
    return result


def run_digest(results: Sequence[Array]) -> str:
    """spec/digest.md, for a run that prints nothing and does not trap."""

    def number(value: int) -> bytes:
        return value.to_bytes(8, "little")

    def text(value: str) -> bytes:
        return number(len(value)) + value.encode()

    message = text("kera.run") + number(0) + text("") + number(len(results))
    for x in results:
        spelling = type_of(x) + (f"[{x.ndim}]" if x.ndim else "")
        leaf = b"".join(map(number, (x.ndim, *x.shape))) + canonical(x).tobytes()
        message += hashlib.sha3_256(text("kera.value") + text(spelling) + leaf).digest()
    return hashlib.sha3_256(message).hexdigest()
