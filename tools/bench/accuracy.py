#!/usr/bin/env python3
"""Measures each function's error on the GPU, against NumPy in higher precision."""

import argparse
import math
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.floating[Any]]
TYPES = {"f32": np.float32, "f64": np.float64}


@dataclass(frozen=True)
class Function:
    expression: str  # of x
    exact: Callable[[Reals], Reals]
    low: float
    high: float
    floor: float = 0  # an error is relative to the result, or to this if that is larger

    def samples(self, count: int) -> Reals:
        """Spread evenly, and over the magnitudes."""
        chance = np.random.default_rng(0)
        even = chance.uniform(self.low, self.high, count)
        least = self.low if self.low > 0 else 1e-20
        scaled = np.exp(chance.uniform(math.log(least), math.log(self.high), count))
        return np.concatenate([even, scaled, -scaled[scaled < -self.low]])


def erf(x: Reals) -> Reals:
    """The series whose terms are all positive."""
    term = total = x
    for n in range(1, 120):
        term = term * 2 * x * x / (2 * n + 1)
        total = total + term
    result: Reals = total * np.exp(-x * x) / np.sqrt(np.arctan(np.longdouble(1)))
    return result


FUNCTIONS = [
    Function("1.5 / x", lambda x: 1.5 / x, 1e-30, 1e30),
    Function("sqrt(x)", np.sqrt, 1e-30, 1e30),
    Function("rsqrt(x)", lambda x: 1 / np.sqrt(x), 1e-30, 1e30),
    Function("exp(x)", np.exp, -1, 1),
    Function("exp(x)", np.exp, -87, 88),
    Function("exp2(x)", np.exp2, -126, 127),
    Function("expm1(x)", np.expm1, -87, 88),
    Function("log(x)", np.log, 1e-30, 1e30, floor=1),
    Function("log2(x)", np.log2, 1e-30, 1e30, floor=1),
    Function("log1p(x)", np.log1p, -0.999, 1e30),
    Function("sin(x)", np.sin, -1e4, 1e4),
    Function("cos(x)", np.cos, -1e4, 1e4),
    Function("tanh(x)", np.tanh, -20, 20),
    Function("erf(x)", erf, -4, 4),
    Function("sigmoid(x)", lambda x: 1 / (1 + np.exp(-x)), -20, 20),
    Function("pow(x, 2.75)", lambda x: x**2.75, 1e-10, 1e10),
]


def prepare(function: Function, element: str, stem: Path, count: int) -> str:
    x = function.samples(count).astype(TYPES[element])
    np.save(f"{stem}-x.npy", x)
    signature = f"kernel k(v: {element}[{x.size}]) -> (y: {element}[{x.size}])"
    body = (
        function.expression.replace("x)", "v[i])").replace("x,", "v[i],").replace("/ x", "/ v[i]")
    )
    stem.write_text(f"{signature} {{ y[i] = {body} }}\n")
    return f"{stem} --in v={stem}-x.npy --out y={stem}-y.npy\n"


def worst_error(function: Function, stem: Path) -> float:
    """In units of the type's roundoff."""
    x, y = np.load(f"{stem}-x.npy"), np.load(f"{stem}-y.npy")
    exact = function.exact(x.astype(np.longdouble))
    error = np.abs(y - exact) / np.maximum(np.abs(exact), function.floor or np.finfo(x.dtype).tiny)
    return float(error.max() / (np.finfo(x.dtype).eps / 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--device", default="gpu", choices=["gpu", "sim"])
    parser.add_argument("--samples", type=int, default=200_000, help="of each spread")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        stems = {(f, e): Path(work, f"{i}{e}.red") for i, f in enumerate(FUNCTIONS) for e in TYPES}
        batch = Path(work, "batch")
        batch.write_text(
            "".join(prepare(*key, stem, options.samples) for key, stem in stems.items())
        )
        command = [options.build / "bin/redc-run", "--device", options.device, "--batch", batch]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode:
            raise SystemExit(run.stdout + run.stderr)
        print("| function | x | f32 | f64 |\n| --- | --- | --- | --- |")
        for f in FUNCTIONS:
            errors = " | ".join(f"{worst_error(f, stems[f, e]):.1f}" for e in TYPES)
            print(f"| `{f.expression}` | {f.low:g} to {f.high:g} | {errors} |")


if __name__ == "__main__":
    main()
