# Offsets that are empty, skewed, overlapping, inverted or far outside, in every order of blocks.
# RUN: %verify --device sim --groups offsets
import itertools

import numpy as np
from runs import expect, fixed

rng = np.random.default_rng(2)

WILD = [-(2**63), 2**63 - 1, -1, 2**32 + 5, -(2**32), 2**31]

# The second field is a hash of the row, which shows any element that is lost, doubled or moved.
ORDERED = """reducer hash(scale: u32 = 1, value: u32 = 0) {
  scale = left.scale * right.scale
  value = left.value * right.scale + right.value
}
kernel k(x: u32[N], low: i64[S], high: i64[S]) -> (y: u32[S]) {
  _, y[s] = hash(3, x[j] + u32(s) for j in low[s]..high[s])
}"""
SUM = """kernel k(x: u32[N], low: i64[S], high: i64[S]) -> (y: u32[S]) {
  y[s] = sum(x[j] + u32(s) for j in low[s]..high[s])
}"""
COLUMNS = """kernel k(x: u32[N, D], low: i64[S], high: i64[S]) -> (y: u32[S, D]) {
  y[s, d] = sum(x[j, d] + u32(s) for j in low[s]..high[s])
}"""


def total(terms):
    return terms.sum(0, dtype="u4")


def hashed(terms):
    return total(terms[::-1] * np.uint32(3) ** np.arange(len(terms), dtype="u4"))


def ranges(n, chunk):
    def between(offsets):
        return offsets[:-1], offsets[1:]

    edges = [length + more for length in (0, 32, 64, 256, 1024) for more in (0, 1)]
    yield between(np.cumsum([0, *edges, 2 * chunk - 1, 2 * chunk]))
    yield between([0] * 150 + [n] * 150)
    yield between([0, chunk, 3 * chunk, 3 * chunk, n])
    yield between([n, 1, n - 1, 0, 3 * chunk, 2])
    yield between([*WILD, 0, *WILD[::-1], n])
    yield [0, 5, 5, chunk + 1], [n, 3 * chunk, 2 * chunk + 9, n - 1]


def runs(source, combine, shape, chunk, first_order):
    x = rng.integers(0, 2**32, shape, "u4")
    orders = itertools.islice(
        itertools.cycle(["forward", "reverse", "shuffled"]), first_order, None
    )
    for number, ((low, high), order) in enumerate(zip(ranges(len(x), chunk), orders, strict=False)):
        bounds = np.clip([low, high], 0, len(x)).T
        y = [combine(x[begin:end] + np.uint32(s)) for s, (begin, end) in enumerate(bounds)]
        options = [fixed(**dict(zip("ND", shape, strict=False)), S=len(y)), "", "--offset 1"][
            number // 2
        ]
        options += "" if ON_GPU else f" --block-order {order}"  # noqa: F821
        inputs = {"x": x, "low": np.array(low, "i8"), "high": np.array(high, "i8")}
        yield expect(source, options, inputs, y=y)


def cases():
    yield from runs(SUM, total, (36001,), 8192, 0)
    yield from runs(ORDERED, hashed, (36001,), 8192, 1)
    yield from runs(COLUMNS, total, (2500, 8), 128, 2)
    no_rows = {"x": np.ones(20000, "u4"), "low": np.ones(0, "i8"), "high": np.ones(0, "i8")}
    yield expect(SUM, "", no_rows, y=[])
