"""What the entries of sums.kera, products.kera, ordering.kera and layout.kera must give."""

from collections.abc import Iterator

import numpy as np

from tools.numerics.case import FLOATS, INTEGERS, Case, DataFile, case
from tools.numerics.contract import (
    TYPES,
    Array,
    along,
    cumsum,
    exact_total,
    first_extreme,
    matmul,
    order,
    pairwise,
    total,
)
from tools.numerics.inputs import drawn, picks, uneven


def trees(n: int) -> list[Array]:
    x = uneven("u64", 1, 3 * n)
    if n == 0:
        return [np.array(9, np.uint64), np.array([1, 2, 3], np.uint64)]
    scalar = pairwise(x[:n].tolist(), lambda a, b: (a * (n + 3) + (b ^ 1) * 7) % 2**64)
    return [np.array(scalar, np.uint64), pairwise(list(x.reshape(n, 3)), lambda a, b: a * 3 - b)]


def sums() -> Iterator[Case]:
    lengths = {"f32": (2, 5, 33, 64, 4096, 4097, 3 * 4096, 11 * 4096 + 63), "f64": (7, 127, 24581)}
    for name, counts in (lengths | {"u8": (4100,), "i16": (77,), "i64": (130,)}).items():
        for n in counts:
            yield case("total", [], [total(uneven(name, 1, n))], T=name, N=n)
    for name, n in (("f32", 3), ("f32", 8300), ("f64", 199), ("f64", 0), ("i32", 70)):
        yield case("inner", [], [total(uneven(name, 1, n) * uneven(name, 2, n))], T=name, N=n)
    shapes = [("f32", 3, 70, 19), ("f64", 130, 2, 5), ("f32", 1, 8200, 2), ("f32", 3, 1, 4099)]
    for name, a, b, c in (*shapes, ("f32", 2, 0, 3), ("i8", 5, 9, 35)):
        x = uneven(name, 1, a, b, c)
        yield case("axes", [], [total(x, axis) for axis in (0, 1, 2, None)], T=name, A=a, B=b, C=c)
    for m, n in ((3, 5), (67, 130)):
        x = uneven("f32", 1, m, n)
        views = (x.T, x[:, ::-1], x[1:, 1:], np.vstack([x, x[:1]]), np.tile(x[0], m), total(x, 0))
        yield case("of_views", [], [[total(view) for view in views]], M=m, N=n)
    scans = [("f32", 19, 5), ("f32", 1, 1025), ("f64", 2, 3100), ("f32", 2, 0), ("u8", 2, 1030)]
    for name, m, n in scans:
        yield case("running", [], [cumsum(uneven(name, 1, m, n))], T=name, M=m, N=n)
    for n in (0, 1, 2, 7, 12, 1027):
        yield case("tree", [], trees(n), N=n)
    for name in FLOATS:
        x = uneven(name, 1, 200)
        yield case("every_length", [], [[total(x[i:]) for i in range(200)]], T=name, N=200)
        big = uneven(name, 1, 21, 70)
        x = big * big * big * big * big
        exact = [exact_total(np.ldexp(big, -120)), exact_total(x, 0), exact_total(x, 1)]
        yield case("exact", [], exact, T=name, M=21, N=70)
        edges = DataFile(f"edges_{name}")
        x = drawn(edges.values, 1, 700, 3)
        yield case("exact_edges", [edges], [exact_total(x, 1), total(x, 1)])


def products() -> Iterator[Case]:
    shapes = [("f32", 2, 3, 2), ("f32", 15, 9, 67), ("f32", 7, 256, 1), ("f32", 1, 257, 33)]
    shapes += [("f32", 5, 1030, 6), ("f64", 13, 5, 35), ("f64", 3, 770, 9), ("f32", 3, 0, 2)]
    shapes += [("f32", 0, 3, 2), ("f64", 2, 3, 0), ("i8", 5, 300, 70), ("u64", 4, 9, 11)]
    for name, m, k, n in shapes:
        result = matmul(uneven(name, 1, m, k), uneven(name, 2, k, n))
        yield case("product", [], [result], T=name, M=m, K=k, N=n)
    for name, m, k in (("f32", 35, 259), ("f64", 9, 771), ("f32", 3, 0), ("i32", 17, 5)):
        x = uneven(name, 2, k)
        by_column = matmul(uneven(name, 1, m, k), x[:, None])[:, 0]
        by_row = matmul(x[None], uneven(name, 3, k, m))[0]
        yield case("with_vectors", [], [by_column, by_row], T=name, M=m, K=k)
    for s, m, k, n in ((3, 2, 260, 3), (0, 2, 2, 2)):
        result = matmul(uneven("f32", 1, 2, s, m, k), uneven("f32", 2, 2, s, k, n))
        yield case("stacked", [], [result], B=s, M=m, K=k, N=n)
    a, b = uneven("f32", 1, 300, 7).T, uneven("f32", 2, 18, 300).T
    dense = matmul(a * np.float32(0.3), b) + uneven("f32", 3, 18)
    yield case("of_views", [], [dense, matmul(a, b)], M=7, K=300, N=18)
    a, b = uneven("i8", 1, 9, 67).astype(np.int32), uneven("u8", 2, 67, 21).astype(np.int32)
    yield case("widened", [], [matmul(a, b)], M=9, K=67, N=21)
    for edges in map(DataFile, ("edges_f32", "edges_f64")):
        pool = edges.values
        yield case("edges", [edges], [matmul(drawn(pool, 1, 19, 2), drawn(pool, 2, 2, 23))])


def extremes(x: Array, axis: int | None) -> list[list[Array]]:
    def highest(line: Array) -> int:
        return first_extreme(line.tolist(), max)

    def lowest(line: Array) -> int:
        return first_extreme(line.tolist(), min)

    values = [along(lambda v: v[highest(v)], x, axis), along(lambda v: v[lowest(v)], x, axis)]
    return [values, [along(find, x, axis, "i64") for find in (highest, lowest)]]


def stable_order(row: list[float]) -> list[int]:
    return sorted(range(len(row)), key=lambda i: order(row[i]))


def ordering() -> Iterator[Case]:
    for name in (*FLOATS, *INTEGERS):
        edges = DataFile(f"edges_{name}")
        x = drawn(edges.values, 1, 67, 5)
        results = [result for axis in (1, 0, None) for result in extremes(x, axis)]
        yield case("extremes", [edges], results, M=67, N=5)
        for m, n in ((2, 131), (19, 3), (1, 2100), (2, 0)) if name == "f32" else ((2, 131),):
            x = drawn(edges.values, 1, m, n)
            at = np.array([stable_order(row) for row in x.tolist()], np.int64)
            yield case("sorted", [edges], [np.take_along_axis(x, at, 1), at], M=m, N=n)
    i, j = np.indices((83, 83))
    for name in FLOATS:
        for usual, odd in (("-0.0", "0.0"), ("0.0", "-0.0"), ("inf", "nan"), ("-inf", "-1.0")):
            x = np.where((j == i) | (j == 2 * i), float(odd), float(usual)).astype(TYPES[name])
            yield case("needle", [usual, odd], extremes(x, 1), T=name, N=83)
    for name, low, high in (("f32", -np.inf, np.inf), ("i16", -32768, 32767), ("u8", 0, 255)):
        ends = np.array([low, high], TYPES[name])
        yield case("of_nothing", [], [*ends, ends[[0, 0]], False, True], T=name, N=0)
    rows, columns = np.arange(84) < 83, np.arange(83) > 0
    yield case("truths", [], [rows, ~rows, columns, ~columns], N=83)
    targets = [("f32", 5, 301, 1), ("f64", 200, 90, 19), ("i8", 3, 40, 2), ("f32", 3, 0, 2)]
    for name, m, k, d in targets:
        written, added = uneven(name, 1, m, d), uneven(name, 1, m, d)
        for index, row in zip(picks(2, m, k), uneven(name, 3, k, d), strict=True):
            written[index], added[index] = row, added[index] + row
        yield case("scattered", [], [written, added], T=name, M=m, K=k, D=d)


def layout() -> Iterator[Case]:
    shapes = [("u8", 3, 5, 67), ("i16", 35, 2, 3), ("f32", 17, 1, 19), ("f64", 2, 9, 10)]
    for name, a, b, c in (*shapes, ("f32", 0, 2, 3), ("f32", 2, 3, 0)):
        x = uneven(name, 1, a, b, c)
        moved = [x.transpose(2, 0, 1), x.transpose(1, 0, 2), x[::-1, :, ::-1]]
        joined = [np.concatenate([x, x[:, ::-1]], 1), np.concatenate([x + 1, x], 2)]
        yield case("moves", [], [*moved, *joined, x.T.reshape(b * c, a)], T=name, A=a, B=b, C=c)
    for a, b in ((5, 19), (1, 1), (0, 3), (3, 0)):
        row, column = uneven("i32", 1, b), uneven("i32", 2, a, 1)
        steps = np.arange(a, dtype=np.int32)[:, None, None] * np.array([[0], [1]], np.int32)
        repeated = [column - row, np.broadcast_to(column, (2, a, b)), row + steps]
        yield case("repeats", [], [*repeated, np.where(column > 0, row, np.int32(7))], A=a, B=b)
    for m, n in ((6, 75), (1, 1)):
        x = uneven("i16", 1, m, n)
        x[1:] = x[:-1].copy()
        x[:, :-1] += x[:, 1:].copy()
        x[0] = x[0, ::-1].copy()
        x[1:, 0] = -1
        x[:, -1] = x[0, 0]
        yield case("overwritten", [], [x], M=m, N=n)
