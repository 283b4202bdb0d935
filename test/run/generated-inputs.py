"""Generated inputs suit what the kernel does with them, and follow the seed."""

# RUN: %python %s %t

import numpy as np
from harness import outputs

SOURCE = """
kernel k(x: f32[M, N], at: i32[M], length: i64[M], offsets: i32[M + 1], p: f32[M])
    -> (y: f32[M], x2: f32[M, N], at2: i32[M], length2: i64[M], offsets2: i32[M + 1]) {
  pick[i] = at[i]
  y[i in 0..M] = (x[i, pick[i]] + log(p[i]) + sum(x[i, j] for j if j < length[i])
          + sum(x[0, j] for j in offsets[i]..offsets[i + 1]))
  x2[i, j] = x[i, j]
  at2[i] = at[i]
  length2[i] = length[i]
  offsets2[s] = offsets[s]
}
"""


def generate(*options):
    return outputs(SOURCE, "--reference", "-DM=3000", "-DN=100", *options)


found = generate()
assert np.isfinite(found["y"]).all()
assert abs(found["x2"].mean()) < 0.02 and abs(found["x2"].std() - 1) < 0.02
assert set(found["at2"]) == set(range(100))
assert set(found["length2"]) == set(range(101))
offsets = found["offsets2"]
assert offsets[0] == 0 and offsets[-1] == 100 and (np.diff(offsets) >= 0).all()

assert (generate()["x2"] == found["x2"]).all()
assert (generate("--seed=1")["x2"] != found["x2"]).mean() > 0.99
