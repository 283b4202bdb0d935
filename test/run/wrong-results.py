"""A wrong kernel fails. Each is compiled with a fault that is then cut from the source."""

# RUN: %python %s %t

import re
import subprocess

import numpy as np
from harness import run, scratch


def fails(source, *options, **inputs):
    """The fault is between « and »."""
    fault = re.search("«(.*)»", source)[1]
    ir = subprocess.run(
        ["redc-opt", "-", "--passes="],
        input=re.sub("[«»]", "", source),
        text=True,
        capture_output=True,
        check=True,
    ).stdout
    assert ir.count(fault) == 1, ir
    assert run(ir, "--device=sim", *options, **inputs).returncode == 0
    done = run(ir.replace(fault, ""), "--device=sim", *options, **inputs)
    assert done.returncode == 1 and "wrong result" in done.stderr, source + done.stderr
    return done.stderr


def rows(element, expression, result=None):
    return f"kernel k(x: {element}[M, N]) -> (y: {result or element}[M]) {{ y[i] = {expression} }}"


def sizes(m, n):
    return f"--size=M={m}", f"--size=N={n}"


# The message, and a saved output that stays as it was.
saved = scratch / "saved.npy"
saved.write_text("before")
x = np.array([[1, -1], [2, 3], [4, 5]])
message = fails(rows("f32", "sum(x[i, j] for j)« * 0»"), x=x)
assert "y[1] is 0, expected 5 with a tolerance of 0 (2 of 3 wrong)" in message, message
assert run(rows("f32", "nothing"), f"--out=y={saved}").returncode == 1
assert saved.read_text() == "before"

# NaN matches only NaN.
fails(rows("f32", "sum(x[i, j] for j)« * nan»"), x=x)
fails(rows("f32", "max(x[i, j] for j« if not isnan(x[i, j])»)"), x=np.array([[1, np.nan]]))

# One element dropped or doubled in a single long row, however narrow the output.
for element in ("f8e5m2", "f8e4m3", "bf16", "f16", "f32", "f64", "i8", "u8"):
    for seed in range(2):
        fails(rows(element, "sum(x[i, j] for j« if j != 777»)"), *sizes(1, 9001), f"--seed={seed}")
    fails(rows(element, "sum(x[i, j] for j)« + x[i, 777]»"), *sizes(1, 9001))
message = fails(rows("bf16", "mean(x[i, j]« * (j != 777)» for j)"), *sizes(1, 40000))
assert "on exact inputs" in message, message
fails(rows("bf16", "sum(x[i, j] for j)« * 0»"), *sizes(1, 40000))
fails(rows("bool", "sum(x[i, j] for j« if j != 777»)", "i32"), *sizes(1, 1000))
fails(rows("f32", "prod(x[i, j] for j« if j != 777»)"), *sizes(1, 1000))
fails(rows("i32", "prod(x[i, j] for j« if j != 777»)"), *sizes(1, 1000))

# Likewise down a column, when the same input is also summed along its rows.
both = """kernel k(x: bf16[M, N]) -> (y: bf16[M], z: bf16[N]) {
  y[i] = sum(x[i, j] for j)
  z[j] = sum(x[i, j] for i« if i != 777»)
}"""
fails(both, *sizes(9001, 2))

# Reductions that plain random data would saturate still notice a dropped quarter.
for element, name in [
    ("u8", "min"),
    ("i8", "max"),
    ("f8e5m2", "max"),
    ("u8", "bitand"),
    ("i32", "bitor"),
    ("bool", "all"),
    ("bool", "any"),
    ("f32", "all"),
]:
    fails(rows(element, f"{name}(x[i, j] for j« if j % 4 != 1»)"), *sizes(30, 1000))
fails(rows("f32", "any(x[i, j] > 0 for j« if j % 4 != 1»)", "bool"), *sizes(30, 1000))

# An identity of 0, and small errors of scale.
fails(rows("f32", "max(x[i, j]« * (j != 5)» for j)"), *sizes(30, 100))
fails(rows("f32", "var(x[i, j] for j)« * N / (N - 1)»"), *sizes(2, 1000))
fails(rows("f32", "logsumexp(x[i, j] for j« if j != 5»)"), *sizes(8, 1000))
fails(rows("f64", "sum(exp(x[i, j]) for j)« * 1.000000000001»"), *sizes(2, 100))

# An extremum that drops one end of a long row.
for element in ["f32", "bf16", "i32", "u8"]:
    for reducer, result in [("max", None), ("min", None), ("argmax", "i64")]:
        for kept in ["j > 0", "j < N - 1"]:
            source = rows(element, f"{reducer}(x[i, j] for j« if {kept}»)", result)
            fails(source, *sizes(32, 2001))
