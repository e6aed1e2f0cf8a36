"""What the entries of floats.kera, integers.kera and conversions.kera must give."""

from collections.abc import Iterator

import numpy as np

from tools.numerics.case import FLOATS, INTEGERS, Case, DataFile, case
from tools.numerics.contract import Array, canonical, convert, each, extreme, fma, type_of
from tools.numerics.inputs import pairs, uneven


def compared(a: Array, b: Array) -> list[Array]:
    return [a == b, a != b, a < b, a <= b, a > b, a >= b]


def tempting(x: Array) -> list[list[Array]]:
    def c(value: float) -> Array:
        return np.array(value, x.dtype)

    values = [x * c(0), x + c(0), x - c(0), c(0) - x, x - x, x / x, -x, x / c(10), x / c(2**-128)]
    values += [x + c(1) + c(2), x * c(2.0**100) * c(2**-100), np.sqrt(x * x), x]
    return [[*values, extreme(max, x, c(0))], [~np.isnan(x), x + c(1) > x]]


def bit_patterns(x: Array) -> list[Array]:
    word = np.dtype(f"<u{x.itemsize}")
    flips = word.type(0x80400001 if x.itemsize == 4 else 0x8008000000000001)
    flipped = (canonical(x).view(word) ^ flips).view(x.dtype)
    return [canonical(each).view(word) for each in (x, -x, x / x, flipped)]


def floats() -> Iterator[Case]:
    for name in FLOATS:
        edges, few, ties = (DataFile(f"{kind}_{name}") for kind in ("edges", "few", "ties"))
        x = edges.values
        a, b = pairs(x)
        table = [a + b, a - b, a * b, a / b, np.fmod(a, b), extreme(min, a, b), extreme(max, a, b)]
        for entry in ("arithmetic", "arithmetic_in_turn"):
            yield case(entry, [edges], [[*table, np.copysign(a, canonical(b))]])
        tests = [*compared(a, b), ~(a < b), ~(a >= b)]
        yield case("comparisons", [edges], [tests, np.where(a < b, a, b)])
        unary = (np.negative, np.abs, np.sqrt, np.floor, np.ceil, np.trunc, np.rint)
        yield case("unary", [edges], [[function(x) for function in unary], np.isnan(x)])
        yield case("fused", [few], [fma(*np.meshgrid(*[few.values] * 3, indexing="ij"))])
        yield case("fused_near_ties", [ties], [fma(*ties.values)])
        yield case("tempting", [edges], tempting(x))
        sources = (x, -x, x - x, np.sqrt(x), x * np.zeros_like(x))
        signs = [np.copysign(np.ones_like(x), canonical(source)) for source in sources]
        yield case("signs_of_nan", [edges], [signs])
        yield case(f"bits_{name}", [edges], [bit_patterns(x)])

        a, b = uneven(name, 1, 203), uneven(name, 2, 203)
        errors = [fma(a, b, -(a * b)), np.zeros_like(a), a * b + a]
        yield case("product_error", [], [errors], T=name, N=203)
        far_apart = np.fmod(np.ldexp(a, 100), np.ldexp(b, -130))
        yield case("remainders", [], [[np.fmod(a, b), far_apart]], T=name, N=203)
    for data in map(DataFile, ("edges_f32", "edges_f64", "bits_f16", "bits_bf16")):
        yield case("unchanged", [data], [data.values])


def quotient(a: Array, b: Array) -> Array:
    return each(lambda x, y: -(-x // y) if x * y < 0 else x // y, type_of(a), a, b)


def remainder(a: Array, b: Array) -> Array:
    result: Array = a - quotient(a, b) * b
    return result


def shifted(x: Array, count: Array | int) -> list[Array]:
    width = 8 * x.itemsize

    def rotated(value: int, by: int) -> int:
        digits = f"{value % 2**width:0{width}b}"
        return int(digits[by % width :] + digits[: by % width], 2)

    rules = (lambda v, n: v << n % width, lambda v, n: v >> n % width, rotated)
    return [each(f, type_of(x), x, np.asarray(count)) for f in (*rules, lambda v, n: rotated(v, -n))]


def counted_bits(x: Array) -> list[Array]:
    width = 8 * x.itemsize
    digits = [f"{value % 2**width:0{width}b}" for value in x.tolist()]
    counts = [(width - len(d.lstrip("0")), width - len(d.rstrip("0")), d.count("1")) for d in digits]
    return list(np.array(counts, x.dtype).T)


def by_constants(x: Array) -> list[Array]:
    def c(value: int) -> Array:
        return np.array(value).astype(x.dtype)

    q, r = quotient, remainder
    divisions = [(q, 1), (q, 2), (r, 2), (q, 7), (r, 7), (q, 64), (r, 10), (q, 127)]
    divisions += [(q, -1), (r, -1), (q, -4), (r, -3)]
    others = [q(x * c(8), c(8)), shifted(x, 65)[0], shifted(x, 71)[1], shifted(x, 3)[2]]
    return [divide(x, c(divisor)) for divide, divisor in divisions] + others


def integer_arithmetic(a: Array, b: Array) -> list[Array]:
    d = np.where(b == 0, np.ones_like(b), b)
    high = each(lambda x, y: x * y >> 8 * a.itemsize, type_of(a), a, b)
    table = [a + b, a - b, a * b, quotient(a, d), remainder(a, d), high]
    return [*table, np.minimum(a, b), np.maximum(a, b), a & b, a | b, a ^ b]


def integers() -> Iterator[Case]:
    for name in INTEGERS:
        edges = DataFile(f"edges_{name}")
        x = edges.values
        a, b = pairs(x)
        for entry in ("arithmetic", "arithmetic_in_turn"):
            yield case(entry, [edges], [integer_arithmetic(a, b)])
        yield case("shifts_and_comparisons", [edges], [shifted(a, b), compared(a, b)])
        yield case("shifts_by", [edges, "-259"], [shifted(x, -259)])
        yield case("unary", [edges], [[-x, ~x, np.abs(x), *counted_bits(x)]])
        yield case("by_constants", [edges], [by_constants(np.append(x, uneven(name, 1, 50)))])
    edges = DataFile("edges_i8")
    left, right = pairs(edges.values)
    a, b = left > 2, right % 2 == 0
    yield case("logic", [edges], [[~a, a & b, a | b, a ^ b, a == b, a != b]])


def conversions() -> Iterator[Case]:
    for name in (*FLOATS, *INTEGERS):
        limits = DataFile(f"limits_{name}")
        wholes = [convert(limits.values, to) for to in INTEGERS]
        reals = [convert(limits.values, to) for to in ("f16", "bf16", *FLOATS)]
        yield case("to_integers", [limits], wholes)
        yield case("to_floats", [limits], reals)
        mixed = 0
        for word in np.array([convert(whole, "u64") for whole in wholes]).T.ravel().tolist():
            mixed = (mixed * 1000003 + word) % 2**64
        yield case("in_turn", [limits], [np.uint64(mixed), [convert(x, "f64") for x in reals]])
    for name, other in (("f16", "bf16"), ("bf16", "f16")):
        bits = DataFile(f"bits_{name}")
        targets = (other, *FLOATS, "i8", "i32", "u64")
        yield case(f"from_{name}", [bits], [convert(bits.values, to) for to in targets])
    edges = DataFile("edges_i8")
    targets = ("i8", "u64", "f16", "bf16", *FLOATS)
    yield case("from_bool", [edges], [convert(edges.values > 2, to) for to in targets])
