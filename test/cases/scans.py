# Scans and segments: narrow types, operand order, empty segments and very wide tensors.
# RUN: %verify --device sim --groups scans
import numpy as np
from runs import EVERY_LEVEL, WITHIN_A_BLOCK, example, expect, fixed

rng = np.random.default_rng(1)

AFFINE = """reducer affine(a: f32 = 1, b: f32 = 0) {
  a = left.a * right.a
  b = left.b * right.a + right.b
}
"""


def narrow_types():
    for element, value in [("i8", 1), ("i8", -128), ("u8", 255), ("bool", 1), ("bf16", 1)]:
        source = f"kernel k(x: {element}[1000]) -> (y: i32[1000]) {{ y[j] = sum(x[k] for k <= j) }}"
        for schedule in EVERY_LEVEL if value == -128 else [""]:
            yield expect(source, schedule, {"x": value}, y=value * np.arange(1, 1001))


def operand_order():
    gate, u = rng.uniform(0.7, 1, (2, 3, 128)).astype("f4")
    h = u.astype("f8")
    for j in range(1, 128):
        h[:, j] += gate[:, j] * h[:, j - 1]
    for shape, at, order in [("3, 128", "i, {}", (0, 1)), ("128, 3", "{}, i", (1, 0))]:
        inputs = {"gate": gate.transpose(order), "u": u.transpose(order)}
        head = f"{AFFINE}kernel k(gate: f32[{shape}], u: f32[{shape}])"
        terms = f"gate[{at.format('k')}], u[{at.format('k')}]"
        scan = (
            f"{head} -> (h: f32[{shape}]) {{ _, h[{at.format('j')}] = affine({terms} for k <= j) }}"
        )
        last = f"{head} -> (h: f32[3]) {{ _, h[i] = affine({terms} for k) }}"
        for schedule in EVERY_LEVEL:
            yield expect(scan, schedule, inputs, rtol=1e-5, h=h.transpose(order))
            yield expect(last, schedule, inputs, rtol=1e-5, h=h[:, -1])


def long_carry():
    """One chain of 2^14 additions of 0.1 is further off than this."""
    count, tenth = 2**14, float(np.float32(0.1))
    options = f"-D T=f32 {fixed(N=count)} --schedule threads=1,vector=1,unroll=1,blocks=1"
    exact = tenth * np.arange(1, count + 1)
    yield expect(example("cumsum_all"), options, {"x": 0.1}, rtol=2e-5, y=exact)


def segments():
    for lengths in [[1, 0, 5, 4, 0], [0, 0, 0], [0, 700, 0, 1, 33]]:
        inputs = {"x": 1, "offsets": np.cumsum([0, *lengths])}
        for schedule in WITHIN_A_BLOCK if sum(lengths) else [""]:
            options = f"{fixed(N=sum(lengths), S=len(lengths))} {schedule}"
            yield expect(example("segment_sum"), options, inputs, y=lengths)
    inverted_and_outside = {"x": np.ones(10), "offsets": np.array([-3, 4, 2, 99])}
    yield expect(example("segment_sum"), "", inverted_and_outside, y=[4, 0, 8])


def launch_limits():
    x = rng.integers(-99, 99, (2, 1638400 if ON_GPU else 70000), "i1")  # noqa: F821
    yield expect(example("col_cumsum"), fixed(M=2, N=x.shape[1]), {"x": x}, y=x.cumsum(0))
    yield expect(example("row_cumsum"), fixed(N=2, M=x.shape[1]), {"x": x.T}, y=x.cumsum(0).T)


def cases():
    for kind in [narrow_types, operand_order, long_carry, segments, launch_limits]:
        yield from kind()
