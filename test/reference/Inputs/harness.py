"""Runs redc-run on NumPy arrays. The test's one argument is a scratch directory."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

scratch = Path(sys.argv[1])
scratch.mkdir(parents=True, exist_ok=True)
rng = np.random.default_rng(1)
np.seterr(all="ignore")

INTEGERS = {f"{k}{8 * n}": np.dtype(f"{k}{n}") for k in "iu" for n in (1, 2, 4, 8)}
FLOATS = {f"f{8 * n}": np.dtype(f"f{n}") for n in (2, 4, 8)}
DTYPES = {"bool": np.dtype(bool), **INTEGERS, **FLOATS}

# The floats that NumPy lacks, each with its finite values from 0 up, in the order of their bits.
NARROW = {
    "bf16": (np.arange(0x7F80, dtype="u4") << 16).view("f4").astype(float),
    "f8e5m2": (np.arange(0x7C, dtype="u2") << 8).view("f2").astype(float),
    "f8e4m3": 256 * (np.arange(0x7F, dtype="u2") << 7).view("f2").astype(float),
}
checked = []  # every expression that has been compared with what is expected


def nearest(element, values):
    """Rounds to a float that NumPy lacks, ties to even. f8 saturates."""
    table = np.append(NARROW[element], 2.0**128) if element == "bf16" else NARROW[element]
    values = np.asarray(values).astype(np.longdouble)
    size = np.minimum(abs(values), table[-1])
    above = np.searchsorted(table, size).clip(1, len(table) - 1)
    lean = (size - table[above - 1]) - (table[above] - size)
    rounded = table[above - ((lean < 0) | ((lean == 0) & (above % 2 == 1)))]
    return np.where(np.isnan(values), np.nan, np.copysign(rounded, values)).astype("f4")


def sample(element, *shape):
    if element in NARROW:
        return nearest(element, rng.normal(size=shape))
    dtype = DTYPES[element]
    if element in INTEGERS:
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return (rng.normal(size=shape) if element in FLOATS else rng.random(shape) < 0.5).astype(dtype)


def run(text, *options, **inputs):
    """Gives the finished process. An input is an array, or the text of a number or a path."""
    command = ["redc-run", "-", *options]
    for name, value in inputs.items():
        if isinstance(value, np.ndarray):
            np.save(scratch / f"{name}.npy", value)
            value = scratch / f"{name}.npy"
        command += ["--in", f"{name}={value}"]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=False)


def outputs(source, *options, **inputs):
    names = re.findall(r"(\w+):", re.search(r"->\s*\((.*?)\)\s*\{", source, re.DOTALL)[1])
    saves = [f"--out={name}={scratch}/out-{name}.npy" for name in names]
    done = run(source, *options, *saves, **inputs)
    assert done.returncode == 0, source + done.stderr
    return {name: np.load(scratch / f"out-{name}.npy") for name in names}


def check(arguments, cases, *options, prelude="", rtol=1e-13, **inputs):
    """Each case is (output's type, its indices, expression, expected). The reference evaluator must
    give what is expected, and must accept the simulator's result for the front end's IR."""
    declared = ", ".join(f"y{n}: {case[0]}" for n, case in enumerate(cases))
    body = "\n".join(f"y{n}{case[1]} = {case[2]}" for n, case in enumerate(cases))
    source = f"{prelude}\nkernel k({arguments}) -> ({declared}) {{\n{body}\n}}\n"
    found = outputs(source, "--reference", *options, **inputs)
    for got, (kind, _, expression, expected) in zip(found.values(), cases, strict=True):
        label = f"{kind} = {expression} for {arguments}"
        assert got.shape == np.shape(expected), f"{label}: the shape is {got.shape}"
        if got.dtype.kind == "f":
            np.testing.assert_allclose(got, expected, rtol=rtol, atol=rtol, err_msg=label)
        else:
            assert got.tolist() == np.asarray(expected).tolist(), f"{label}: {got}, not {expected}"
        checked.append(expression)
    done = run(source, "--passes=", *options, **inputs)
    assert done.returncode == 0, source + done.stderr
