# Sums and variances: absent lanes, narrow types, cancellation and empty ranges.
# RUN: %verify --device sim --groups sums
import numpy as np
from runs import EVERY_LEVEL, example, expect, fixed

rng = np.random.default_rng(1)

WHEN_EMPTY = """kernel k(x: f32[M, N], n: i8[M, N]) -> (total: f32[M], product: f32[M], low: f32[M],
    high: i8[M], at: i64[M], bits: i8[M], every: bool[M],
    average: f32[M], spread: f32[M], lse: f32[M]) {
  total[i] = sum(x[i, j] for j MASK); product[i] = prod(x[i, j] for j MASK)
  low[i] = min(x[i, j] for j MASK); high[i] = max(n[i, j] for j MASK)
  at[i] = argmax(x[i, j] for j MASK); bits[i] = bitand(n[i, j] for j MASK)
  every[i] = all(x[i, j] > 9 for j MASK); average[i] = mean(x[i, j] for j MASK)
  spread[i] = var(x[i, j] for j MASK); lse[i] = logsumexp(x[i, j] for j MASK)
}"""
IDENTITIES = {
    "total": 0, "product": 1, "low": np.inf, "high": -128, "at": -1, "bits": -1, "every": True,
    "average": np.nan, "spread": np.nan, "lse": -np.inf,
}  # fmt: skip


def absent_lanes():
    for count in [3, 11, 48, 127, 1000]:
        x = np.tile(np.arange(1, count + 1), (2, 1))
        for element in ["f32", "i32"]:
            options = f"{fixed(T=element, M=2, N=count)} --schedule threads={count},vector=1"
            yield expect(example("row_sum"), options, {"x": x}, y=count * (count + 1) // 2)


def narrow_types():
    for element, value in [("i8", -128), ("u8", 255), ("i16", -32768), ("u16", 65535), ("bool", 1)]:
        for schedule in ["", "--schedule threads=64", "--schedule threads=4,blocks=3"]:
            options = f"{fixed(T=element, M=2, N=1008)} {schedule}"
            yield expect(example("row_sum_i32"), options, {"x": value}, y=1008 * value)
    for element, value in [("i32", -(2**31)), ("u32", 2**32 - 1), ("u16", 65535)]:
        source = f"kernel k(x: {element}[70000]) -> (y: i64) {{ y = sum(x[j] for j) }}"
        yield expect(source, "", {"x": value}, y=70000 * value)
    for element in ["f8e4m3", "f16", "bf16"]:  # each would stop counting in its own type
        source = f"kernel k(x: {element}[5001]) -> (y: f32) {{ y = sum(x[j] for j) }}"
        yield expect(source, "--schedule threads=1", {"x": 1}, y=5001)


def cancellation():
    x = np.array([100 + 0.01 * rng.normal(size=32768), np.full(32768, 1234.567)], "f4")
    expected = {"mean": x.mean(1, "f8"), "var": x.var(1, "f8")}
    for schedule in EVERY_LEVEL:
        options = f"{fixed(M=2, N=32768)} {schedule}"
        yield expect(example("row_stats"), options, {"x": x}, rtol=2e-3, **expected)
    yield expect(example("row_stats"), "", {"x": x}, rtol=2e-3, **expected)
    channels = x.reshape(2, 64, 512).transpose(1, 0, 2)
    yield expect(
        example("channel_stats"), fixed(B=64, C=2, S=512), {"x": channels}, rtol=2e-3, **expected
    )


def empty():
    for sizes in [fixed(M=0, N=2), "--size M=0 --size N=2"]:
        yield expect(example("row_min"), sizes, {}, y=np.zeros(0))
    for sizes in [fixed(M=3, N=0), "--size M=3 --size N=0"]:
        yield expect(WHEN_EMPTY.replace("MASK", ""), sizes, {}, **IDENTITIES)
    for schedule in EVERY_LEVEL:
        source = WHEN_EMPTY.replace("MASK", "if x[i, j] < 0")
        yield expect(source, f"{fixed(M=3, N=70)} {schedule}", {"x": 1, "n": 1}, **IDENTITIES)


def launch_limits():
    x = np.arange(131072, dtype="f4")
    yield expect(example("row_sum"), fixed(M=x.size, N=1), {"x": x[:, None]}, y=x)
    yield expect(example("col_sum"), fixed(M=1, N=x.size), {"x": x[None]}, y=x)
    one_row_a_block = f"{fixed(M=x.size, N=1)} --schedule threads=1,rows=1"
    yield expect(example("row_sum"), one_row_a_block, {"x": x[:, None]}, y=x)


def cases():
    for kind in [absent_lanes, narrow_types, cancellation, empty, launch_limits]:
        yield from kind()
