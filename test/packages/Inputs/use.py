"""Verifies a kernel with the package that is installed under the given directory."""

import sys
from pathlib import Path

import numpy as np

import redc

package = Path(redc.__file__).parent
assert package.is_relative_to(sys.argv[1]) and (package / "py.typed").exists(), package
total = redc.compile("kernel total(x: i32[N]) -> (y: i64) { y = sum(x[j] for j) }")
assert total(np.arange(1000, dtype=np.int32)) == 499500
