# On random small layouts, a launch refuses exactly those that share a byte.
# RUN: %build_mock && %mock %python %s
import collections
import itertools
import random

from binding import Kernel, RefusedError, ptx_of

sizes = "".join(f"size {name}\n" for name in "ABCDEFGHIJ")
tensors = "input x u16[A, B] strides(C, D)\noutput y f32[E, F, G] strides(H, I, J)"
kernel = Kernel(ptx_of(f"kernel k\n{sizes}{tensors}\nvariant"))


def bytes_of(address, width, extents, strides):
    points = itertools.product(*map(range, extents))
    starts = [address + width * sum(map(int.__mul__, point, strides)) for point in points]
    return [start + i for start in starts for i in range(width)]


def layout(rank):
    extents = random.choices(range(5), [1, 5, 9, 9, 5], k=rank)
    return extents, random.choices(range(24), k=rank)


random.seed(1)
seen = collections.Counter()
for _ in range(3000):
    x, y = layout(2), layout(3)
    x_at, y_at = 1024 + 2 * random.randrange(80), 1024 + 4 * random.randrange(20)
    read, written = bytes_of(x_at, 2, *x), bytes_of(y_at, 4, *y)
    expected = "fine"
    if len(set(written)) < len(written):
        expected = "itself"
    elif set(read) & set(written):
        expected = "'x'"
    try:
        kernel.launch([x_at, y_at], [*x[0], *x[1], *y[0], *y[1]])
        found = "fine"
    except RefusedError as error:
        found = str(error).split()[-1]
    assert found == expected, (x_at, x, y_at, y, found, expected)
    seen[found] += 1
assert len(seen) == 3 and min(seen.values()) > 200, seen
