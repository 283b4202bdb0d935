"""Every operator, function and conversion against NumPy."""

# RUN: %python %s %t

import math

import numpy as np
from harness import DTYPES, INTEGERS, check, outputs, sample

inf, nan = np.inf, np.nan


def each(element, expected):
    return [(f"{element}[N]", "[j]", text, value) for text, value in expected.items()]


for element in ("f32", "f64"):
    special = np.array([0, 1, -1, 0.5, 2.5, -3.5, 100, inf, -inf, nan])
    x = np.concatenate([sample(element, 100), np.repeat(special, 10)]).astype(DTYPES[element])
    w = np.concatenate([sample(element, 100), np.tile(special, 10)]).astype(DTYPES[element])
    a, b = x.astype(float), w.astype(float)
    same = ["abs", "sqrt", "exp2", "expm1", "log", "log2", "log1p", "sin", "cos", "tanh", "floor"]
    reals = {f"{name}(x[j])": getattr(np, name)(a) for name in [*same, "ceil", "round"]}
    reals |= {
        "exp(x[j] / 2)": np.exp(a / 2),
        "rsqrt(x[j])": 1 / np.sqrt(a),
        "erf(x[j])": [math.erf(v) for v in a],
        "sigmoid(x[j])": 1 / (1 + np.exp(-a)),
        "-x[j] + w[j]": b - a,
        "x[j] - w[j]": a - b,
        "x[j] * w[j]": a * b,
        "x[j] / w[j]": a / b,
        "x[j] // w[j]": a // b,
        "x[j] % w[j]": a % b,
        "x[j] ** min(w[j], 9)": a ** np.minimum(b, 9),
        "max(x[j], w[j])": np.maximum(a, b),
        "clamp(x[j], -1, 0.5)": np.clip(a, -1, 0.5),
        "fma(x[j], w[j], 3)": a * b + 3,
        "where(x[j] > 0, x[j], w[j])": np.where(a > 0, a, b),
    }
    if element == "f32":
        reals["expm1(x[j])"] = np.where(a == 100, inf, np.expm1(a))
    truths = {
        "isnan(x[j])": np.isnan(a),
        "isinf(x[j])": np.isinf(a),
        "x[j] == w[j]": a == b,
        "x[j] != w[j]": a != b,
        "-1 <= x[j] < w[j]": (a >= -1) & (a < b),
        "x[j] > w[j] or not w[j] >= 1 and x[j] < 0": (a > b) | (~(b >= 1) & (a < 0)),
        "x[j]": a != 0,
    }
    cases = each("f64", reals) + each("bool", truths)
    check(f"x: {element}[N], w: {element}[N]", cases, x=x, w=w)

for element in ("i32", "u32", "i64", "u64"):
    dtype = INTEGERS[element]
    special = np.array([0, 1, -1, 7, -7, np.iinfo(f"i{dtype.itemsize}").min]).astype(dtype)
    a = np.concatenate([sample(element, 100), np.repeat(special, 6)])
    b = np.concatenate([sample(element, 100), np.tile(special, 6)])
    shift = b & dtype.type(8 * dtype.itemsize - 1)
    expected = {
        "x[j] + w[j]": a + b,
        "x[j] - w[j]": a - b,
        "x[j] * w[j]": a * b,
        "x[j] // w[j]": a // b,
        "x[j] % w[j]": a % b,
        "x[j] ** (w[j] & 7)": a ** (b & dtype.type(7)),
        "x[j] & w[j] | ~x[j] ^ w[j]": a & b | ~a ^ b,
        "x[j] << w[j]": a << shift,
        "x[j] >> w[j]": a >> shift,
        "abs(-x[j])": abs(-a),
        "min(x[j], w[j])": np.minimum(a, b),
    }
    cases = each(element, expected) + each("bool", {"x[j] < w[j]": a < b})
    cases += [each(to, {"x[j]": a.astype(DTYPES[to])})[0] for to in DTYPES]
    check(f"x: {element}[N], w: {element}[N]", cases, x=a, w=b, rtol=0)

# Floats saturate and truncate on the way to integers, and round to even on the way down.
x = np.array([nan, inf, -inf, 1e30, -1e30, 2.9, -2.9, 127.5, 2049, 2051, 65520, 3e-8, 1 + 2**-8])
cases = each("f16", {"x[j]": x.astype("f2")}) + each("f32", {"x[j]": x.astype("f4")})
for element, dtype in INTEGERS.items():
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    whole = [0 if math.isnan(v) else int(min(max(float(v), low), high)) for v in x]
    cases += each(element, {"x[j]": np.array(whole, dtype)})
cases += each("u16", {"bitcast(u16, f16(N + j))": (13 + np.arange(13)).astype("f2").view("u2")})
cases += each("f64", {"bitcast(f64, bitcast(i64, x[j]) ^ 1 << 63)": -x})
check("x: f64[N]", cases, x=x, rtol=0)

x = np.array([nan, inf, -1e6, 17, 19, 257, 259, 2**-10, 3 * 2**-10])
cases = each("bf16", {"x[j]": [nan, inf, -999424, 17, 19, 256, 260, 2**-10, 3 * 2**-10]})
cases += each("f8e4m3", {"x[j]": [nan, 448, -448, 16, 20, 256, 256, 0, 2**-8]})
cases += each("f8e5m2", {"x[j]": [nan, 57344, -57344, 16, 20, 256, 256, 2**-10, 3 * 2**-10]})
check("x: f32[N]", cases, x=x, rtol=0)

# Subscripts: loaded, out of range, strided, and by segment.
x, at, starts = sample("f64", 4, 5), np.array([4, -1, 5, 0]), np.array([1, 3, 3, 4])
check(
    "x: f64[M, N] strides(1, LD), at: i8[M], starts: u16[M], scale: f32 = 2",
    [
        ("f64[M]", "[i]", "scale * x[i, at[i]]", [2 * x[0, 4], 0, 0, 2 * x[3, 0]]),
        ("f64[M, N]", "[i, j]", "x[i, j - 1]", np.pad(x, ((0, 0), (1, 0)))[:, :5]),
        ("i64[N]", "[j]", "segment(starts, j)", [-1, 0, 0, 2, 3]),
    ],
    x=x,
    at=at,
    starts=starts,
)

# An output reads back as stored, and a temporary holds 0 below its range.
source = """kernel k(x: f32[N]) -> (stored: u8[N], lost: f32[N]) {
  stored[j] = x[j]
  t[j in 1..N] = x[j] - stored[j]
  lost[j] = t[j]
}"""
assert outputs(source, "--reference", x=np.array([1.5, 2.25, 300]))["lost"].tolist() == [
    0,
    0.25,
    45,
]
