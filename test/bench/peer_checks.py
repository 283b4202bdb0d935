# On the CPU: every PyTorch peer passes its check, and the check rejects what it should.
# RUN: env PYTHONPATH=%root/tools/bench %python %s %root
import dataclasses
import sys
from pathlib import Path

import torch
from suite import read_suite
from torch_kernels import FUNCTIONS, MOST_UNPAIRED, Standard, as_list, check, without_tile

root = Path(sys.argv[1])


def shrunk(case):
    extents = case.extents
    while case.elements > 500_000:
        largest = max(extents, key=lambda name: extents[name] * (20 if name == "S" else 1))
        extents[largest] //= 2
        sizes = " ".join(f"{name}={value}" for name, value in (case.settings | extents).items())
        case = dataclasses.replace(case, sizes=sizes)
    return case


def spoiled(function):
    def wrong(*inputs):
        outputs = as_list(function(*inputs))
        flat = outputs[-1].view(-1)
        flat[flat.argmax()] = flat.max() + 1 if not flat.is_floating_point() else flat.max() * 1.05
        return tuple(outputs)

    return wrong


torch.set_num_threads(1)
for case in map(shrunk, read_suite(root / "tools/bench/suite.tsv", root / "examples")):
    print(case)
    check(case, FUNCTIONS[case.kernel], "cpu")
    try:
        check(case, spoiled(FUNCTIONS[case.kernel]), "cpu")
    except ValueError as error:
        assert str(error) == "its result is wrong"
    else:
        raise AssertionError("a wrong result passed")

# A dropped tile shows in a sum of millions of terms too, unless its own sum is about zero.
widths = read_suite(root / "tools/bench/widths.tsv", root / "examples")
column = next(case for case in widths if case.kernel == "col_sum")
standard = Standard(dataclasses.replace(column, sizes="M=16000000 N=1"), "cpu")
sums = (FUNCTIONS["col_sum"](*without_tile(standard.inputs, at * 10**6)) for at in range(16))
assert sum(map(standard.accepts, sums)) <= 2
(terms,) = standard.inputs
for part in terms[:MOST_UNPAIRED], terms[-MOST_UNPAIRED:], terms[::2]:
    assert not standard.accepts(FUNCTIONS["col_sum"](part))
