"""The inputs of tests/execution/numerics: its data files, and what its module `inputs` computes."""

import math
from fractions import Fraction

import numpy as np

from tools.numerics.contract import BF16, FORMATS, TYPES, Array, each, nearest


def noise(seed: int, count: int) -> Array:
    z = np.arange(count, dtype=np.uint64) + np.uint64(seed * 0x10001 + 1)
    z *= np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        z = (z ^ (z >> np.uint64(shift))) * np.uint64(factor)
    return z


def uneven(name: str, seed: int, *shape: int) -> Array:
    z = noise(seed, math.prod(shape)).reshape(shape)
    signed = z.astype(np.int64)
    values: Array = (signed >> (signed & 15)) * 2.0**-55 if name in FORMATS else z
    return values.astype(TYPES[name])


def picks(seed: int, limit: int, *shape: int) -> Array:
    return (noise(seed, math.prod(shape)) % np.uint64(limit)).astype(np.int64).reshape(shape)


def drawn(pool: Array, seed: int, *shape: int) -> Array:
    values: Array = pool[picks(seed, len(pool), *shape)]
    return values


def pairs(x: Array) -> tuple[Array, Array]:
    return np.repeat(x, len(x)), np.tile(x, len(x))


def with_nans(x: Array) -> Array:
    """Appends a quiet NaN, a negative one with a payload, and a signalling one."""
    word = f"<u{x.itemsize}"
    quiet, infinity = np.array([math.nan, math.inf], x.dtype).view(word).tolist()
    return np.append(x, np.array([quiet, 256**x.itemsize - 1, infinity + 1], word).view(x.dtype))


def float_edges(name: str, *, few: bool = False) -> Array:
    precision, top = FORMATS[name]
    ulp, normal = 2.0 ** (1 - precision), 2.0 ** (2 - top)
    sizes = [0, normal * ulp, 1, 1 + ulp, (2 - ulp) * 2.0 ** (top - 1), math.inf]
    if not few:
        sizes += [normal, normal * (1 - ulp), ulp / 2, 0.3, 0.5 - ulp / 4, 0.5, 1.5, 2.5, 7]
        sizes += [1 / ulp - 0.5, 1 / ulp + 1, 1e20]
    return with_nans(np.array([sign * size for size in sizes for sign in (1, -1)], TYPES[name]))


def integer_edges(name: str) -> Array:
    width = 8 * TYPES[name].itemsize
    half, sign = 2 ** (width // 2), 2 ** (width - 1)
    values = [0, 1, 2, 3, -1, -2, -13, width - 1, width, width + 3, half - 1, half, -half]
    values += [sign - 1, sign, sign + 1, 0x5A3C96E1D2B4870F]
    return each(lambda i: values[i], name, np.arange(len(values)))


def conversion_edges(name: str) -> Array:
    """Ties of each float and the limits of each integer, with their neighbours in this type."""
    points = [Fraction(2**bits) for bits in (7, 8, 15, 16, 31, 32, 63, 64)]
    for precision, top in (FORMATS[narrow] for narrow in ("f16", "bf16", "f32", "f64")):
        half = Fraction(1, 2**precision)
        for scale in (1, 2**14, 2**30, 2**62, 2**63):
            points += [(1 + half) * scale, (1 + 3 * half) * scale]
        if top < FORMATS["f64"][1]:
            tiny = half / 2 ** (top - 2)
            points += [tiny, 3 * tiny, (2 - half) * 2 ** (top - 1)]
    points += [-point for point in points]
    if name not in FORMATS:
        limits = np.iinfo(TYPES[name])
        near = sorted({int(point) + step for point in points for step in (-1, 0, 1)})
        fitting = np.array([v for v in near if limits.min <= v <= limits.max], TYPES[name])
        return np.append(fitting, integer_edges(name))
    # A set keeps the first of two zeros. Which one `np.unique` keeps depends on the processor.
    x = np.array(sorted({nearest(point, name) for point in reversed(points)}), TYPES[name])
    return np.concatenate([np.nextafter(x, -x), x, np.nextafter(x, 2 * x), float_edges(name)])


def near_ties(name: str) -> Array:
    """Operands of fma: the product is just short of half a unit in the last place of the third."""
    precision, top = FORMATS[name]
    ulp = 2.0 ** (1 - precision)
    rows = [
        (sign * (1 + k * ulp) * 2.0**-20, (1 - k * ulp) * ulp * 2.0**19 * scale, (1 + ulp) * scale)
        for sign in (1, -1)
        for k in (1, 3, 100)
        for scale in (1, -1, 2.0 ** (top - 1), 2.0 ** (precision - top))
    ]
    # With a subnormal result, the tie lies at another bit.
    root = 2.0 ** ((2 - top - precision) // 2)
    tiny = 2.0 ** (3 - top - precision)
    rows += [((1 + ulp) * root, (1 - ulp) * tiny / root / 2, (2**k + 1) * tiny) for k in (1, 9, 20)]
    return np.array(rows, TYPES[name]).T.copy()


def storage_bits(name: str) -> Array:
    fraction = FORMATS[name][0] - 1
    fields = np.arange(2 ** (16 - fraction), dtype="<u2") << fraction
    words = np.concatenate([fields, fields + 1, fields + (2**fraction - 1)]).astype("<u2")
    return words.view(BF16 if name == "bf16" else TYPES[name])


def data_file(stem: str) -> Array:
    kind, name = stem.split("_")
    if kind == "ties":
        return near_ties(name)
    if kind == "bits":
        return storage_bits(name)
    if kind == "limits":
        return conversion_edges(name)
    if name not in FORMATS:
        return integer_edges(name)
    return float_edges(name, few=kind == "few")
