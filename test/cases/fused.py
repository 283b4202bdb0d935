# Softmax, losses and norms: odd widths, masked values, lost digits, alignment and reuse of shared
# memory. The simulator reports any race.
# RUN: %verify --device sim --groups fused
import numpy as np
from runs import EVERY_LEVEL, example, expect, fixed, softmax

rng = np.random.default_rng(1)

ONE_PAST = """kernel k(x: f32[3, N], w: f32[N + 1]) -> (y: f32[3, N]) {
  mu[i] = mean(x[i, j] for j)
  y[i, j] = (x[i, j] - mu[i]) * rsqrt(var(x[i, k] for k) + 1e-5) * w[j + 1]
}"""
BACK_TO_BACK = """kernel k(x: i32[5, 700]) -> (y: i32[5, 700]) {
  a[i, j] = x[i, j] - max(x[i, k] for k)
  b[i, j] = (a[i, j] ^ j) - min(a[i, k] for k)
  y[i, j] = b[i, j] - max(b[i, k] for k)
}"""


def normalised(x):
    return (x - x.mean(1, "f8", keepdims=True)) / np.sqrt(x.var(1, "f8", keepdims=True) + 1e-5)


def odd_widths():
    for width in [1, 3, 511, 513, 2041]:
        for element, rtol in [("f64", 1e-15), ("bf16", 2**-8)]:
            yield expect(
                example("softmax"), fixed(T=element, M=2, N=width), {"x": 0}, rtol, y=1 / width
            )


def masked_values():
    x = rng.normal(size=(4, 400)).astype("f4")
    x[0, :300] = x[1, 100:] = x[2, :-1] = -np.inf
    x[3] -= 1e4
    for schedule in [*EVERY_LEVEL, "--precise"]:
        options = f"{fixed(M=4, N=400)} {schedule}"
        yield expect(example("softmax"), options, {"x": x}, 1e-5, y=softmax(x.astype("f8")))
    x[3] = -np.inf  # nothing is left, so the row is NaN
    for sizes in ["", fixed(M=4, N=400)]:
        yield expect(example("softmax"), sizes, {"x": x}, 1e-5, y=softmax(x.astype("f8")))


def lost_digits():
    for width in [3, 1000]:
        x = np.repeat([[-1e7], [1e7], [-3e38]], width, 1)
        for sizes in ["", fixed(M=3, N=width)]:
            inputs = {"x": x, "target": 1}
            yield expect(example("cross_entropy"), sizes, inputs, 1e-5, loss=np.log(width))
            yield expect(example("log_softmax"), sizes, {"x": x}, 1e-5, y=-np.log(width))


def alignment():
    for width in [2040, 2041]:
        x, w = (100 + rng.normal(size=(3, width))).astype("f4"), rng.normal(size=width + 1)
        y = normalised(x) * w[1:]
        yield expect(ONE_PAST, fixed(N=width), {"x": x, "w": w}, atol=3e-4, y=y)
        for offset in [1, 2]:
            options, inputs = (
                f"{fixed(M=3, N=width)} --offset {offset}",
                {"x": x, "w": w[1:], "b": 2},
            )
            yield expect(example("layer_norm"), options, inputs, atol=3e-4, y=y + 2)


def shared_memory_reuse():
    x = rng.integers(-9999, 9999, (5, 700))
    a = x - x.max(1, keepdims=True)
    b = (a ^ np.arange(700)) - a.min(1, keepdims=True)
    for schedule in ["threads=64", "threads=48", "threads=8,warp=shared", "threads=64,cluster=2"]:
        yield expect(
            BACK_TO_BACK, f"--schedule rows=2,{schedule}", {"x": x}, y=b - b.max(1, keepdims=True)
        )


def cases():
    for kind in [odd_widths, masked_values, lost_digits, alignment, shared_memory_reuse]:
        yield from kind()
