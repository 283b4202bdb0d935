"""What a file of cases gives to verify.py: its `cases()` yields runs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"

INTEGERS = {f"{k}{8 * n}": np.dtype(f"{k}{n}") for k in "iu" for n in (1, 2, 4, 8)}

# Between them, these combine values at every level: a thread, lanes, warps, a cluster, the grid.
WITHIN_A_BLOCK = [
    "",
    "--schedule threads=1",
    "--schedule threads=11,vector=1",
    "--schedule threads=32,vector=1,warp=shared",
    "--schedule threads=48,rows=2",
]
EVERY_LEVEL = [*WITHIN_A_BLOCK, "--schedule threads=4,cluster=3", "--schedule threads=4,blocks=3"]


@dataclass
class Run:
    """One line for redc-run. `check` takes the arrays that `outputs` names, and asserts."""

    source: Path | str
    options: str
    inputs: dict
    outputs: list[str]
    check: Callable


def example(name):
    return EXAMPLES / f"{name}.red"


def expect(source, options, inputs, rtol=0, atol=0, **expected):
    """A run whose outputs must be as given. With no tolerance, exactly so."""

    def check(found):
        for name, values in expected.items():
            assert np.ndim(values) == 0 or found[name].shape == np.shape(values), f"{name}'s shape"
            if rtol or atol:
                np.testing.assert_allclose(found[name], values, rtol, atol, err_msg=name)
            else:
                np.testing.assert_array_equal(found[name], values, err_msg=name)

    return Run(source, options, inputs, list(expected), check)


def fixed(**sizes):
    return " ".join(f"-D {name}={size}" for name, size in sizes.items())


def softmax(x):
    with np.errstate(invalid="ignore"):
        powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)
