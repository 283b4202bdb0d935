# With --batch-invariant, a row has the same bits alone and among others, at any place and address.
# RUN: %verify --device sim --groups batch_invariant
import numpy as np
from runs import Run, example, fixed

rng = np.random.default_rng(1)
MANY = 4096 if ON_GPU else 33  # noqa: F821


def same_bits(name, output, width, target):
    x = rng.normal(size=(MANY, width)).astype("f4")
    weights = {"w": 1.5, "b": 0.25} if name == "layer_norm" else {}
    seen = set()
    for rows, place, offset in [
        (1, 0, 0),
        (1, 0, 1),
        (7, 3, 0),
        (7, 6, 1),
        (MANY, MANY - 2, 0),
        (MANY, 1, 1),
    ]:

        def check(found, place=place):
            seen.add(found[output][place].tobytes())
            assert len(seen) == 1, "the row's bits differ from an earlier run's"

        options = f"--batch-invariant --arch {target} --offset {offset} {fixed(M=rows, N=width)}"
        yield Run(
            example(name), options, {"x": np.roll(x[:rows], place, 0), **weights}, [output], check
        )


def cases():
    yield from same_bits("row_sum", "y", 4096, "sm_90")
    yield from same_bits("row_sum", "y", 7, "sm_80")
    yield from same_bits("row_stats", "var", 197, "sm_80")
    yield from same_bits("softmax", "y", 1001, "sm_90")
    yield from same_bits("layer_norm", "y", 768, "sm_80")
    yield from same_bits("row_cumsum", "y", 300, "sm_90")
