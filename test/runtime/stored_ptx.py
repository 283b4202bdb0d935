# PTX that an earlier release wrote launches as its manifest says.
# RUN: %build_mock && %mock %python %s %S/../stored/Inputs/1/clip.ptx
import ctypes as c
import sys
from pathlib import Path

from binding import Kernel, refused

clip = Kernel(Path(sys.argv[1]).read_text())
G, NORM, WORKSPACE = 1 << 56, 2 << 56, 3 << 56
TYPES = [c.c_uint64, c.c_float, c.c_uint64, c.c_uint64, c.c_int64, c.c_uint64]


def launch(n, g=G, limit=None):
    return clip.launch([g, limit, g, NORM], [n], (WORKSPACE, clip.workspace(n)), types=TYPES)


assert clip.workspace(1000) >= 65792 + 4 * 4
for n, g, first in ((1000, G, 0), (1001, G, 2), (1000, G + 4, 4)):
    assert launch(n, g) == [
        (f"clip_{entry}", 4, 64, 0, 0, g, 1.0, g, NORM, n, WORKSPACE)
        for entry in (first, first + 1)
    ]
refused("limit > 0", launch, 1000, limit=c.c_float(0))
