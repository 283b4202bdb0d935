# Tensors past 2^31 and 2^32 elements. They are filled on the GPU, with a few elements set apart on
# either side of each limit, so the right values are known without the reference evaluator.
# REQUIRES: gpu
# RUN: %verify --groups huge
import sys

import numpy as np
from device import Kernel, Tensor

N = 2**32 + 1
MARKS = {2**31 - 1: 3, 2**31: 5, 2**32 - 1: 7, 2**32: 200}


def marked_ones(count=N):
    x = Tensor("u1", count, 1)
    for place, value in MARKS.items():
        x.write([value], place)
    return x


def marks_up_to(places):
    return sum((places >= place) * (value - 1) for place, value in MARKS.items())


def reductions():
    x, total, at = marked_ones(), Tensor("i8", 1), Tensor("i8", 1)
    source = """kernel k(x: u8[N]) -> (total: i64, at: i64) {
      total = sum(x[j] for j); at = argmax(x[j] for j) }"""
    for fixes in [True, False]:
        total.fill(0), at.fill(0)
        Kernel(source, fixes=fixes, N=N).launch(x, total, at)
        assert (total.read()[0], at.read()[0]) == (N + marks_up_to(N), 2**32), (
            total.read(),
            at.read(),
        )

    # Fewer than 2^31 elements, but far more bytes.
    count = 2**31 - 1
    x, top = Tensor("u8", count), Tensor("u8", 1)
    Kernel("kernel k() -> (x: u64[N]) { x[j] = j }", N=count).launch(x)
    Kernel("kernel k(x: u64[N]) -> (y: u64) { y = max(x[j] for j) }", N=count).launch(x, top)
    assert top.read()[0] == count - 1, top.read()


def scan():
    x, y = marked_ones(), Tensor("i8", N)
    Kernel("kernel k(x: u8[N]) -> (y: i64[N]) { y[j] = sum(x[k] for k <= j) }", N=N).launch(x, y)
    window = 2**17
    for start in [*range(0, N - window, 2**27 - 12345), 2**31 - window // 2, N - window]:
        places = np.arange(start, start + window)
        np.testing.assert_array_equal(y.read(start, window), places + 1 + marks_up_to(places))


def rows():
    """Each extent fits 32 bits, and their product does not."""
    for height, width in [(2**16 + 1, 2**16), (2**22, 1031), (3, 2**31 - 1)]:
        x = marked_ones(height * width)
        for kept, count, length in [("i", height, width), ("j", width, height)]:
            if count > 2**22:
                continue
            source = f"""kernel k(x: u8[M, N]) -> (y: i64[{"M" if kept == "i" else "N"}]) {{
              y[{kept}] = sum(x[i, j] for {"j" if kept == "i" else "i"}) }}"""
            expected = np.full(count, length)
            for place, value in MARKS.items():
                expected[divmod(place, width)[kept == "j"]] += value - 1
            for fixes in [True, False]:
                y = Tensor("i8", count)
                Kernel(source, fixes=fixes, M=height, N=width).launch(x, y)
                np.testing.assert_array_equal(
                    y.read(), expected, f"{source} {height} {width} {fixes}"
                )


globals()[sys.argv[2]]()
