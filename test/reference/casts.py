"""Every type converts to every other, by a cast and by a store."""

# RUN: %python %s %t

import math

import numpy as np
from harness import DTYPES, INTEGERS, NARROW, check, nearest, sample
from language import ELEMENTS, require_all

inf, nan = np.inf, np.nan
REALS = [0, 0.4, 2.9, -2.9, 17, 19, 127.5, 257, 259, 465, 2049, 2051, 61440, 65520, 1 + 2**-8]
REALS += [3e-8, 2**-10, 3 * 2**-10, 2**-17, 2**31, 2**63, 1e30, -1e30, inf, -inf, nan]


def values_of(element):
    if element in NARROW:
        return nearest(element, [*REALS, *sample("f64", 20)])
    if element not in INTEGERS:
        return np.concatenate([np.array(REALS).astype(DTYPES[element]), sample(element, 20)])
    limits = np.iinfo(INTEGERS[element])
    edges = [0, 1, -1, 17, 19, 257, 259, 2049, 2**24 + 1, 2**53 + 1, limits.min, limits.max]
    edges = [edge for edge in edges if limits.min <= edge <= limits.max]
    return np.concatenate([np.array(edges, INTEGERS[element]), sample(element, 20)])


# NumPy leaves floats outside an integer's range undefined, and lacks the narrow floats.
def converted(x, to):
    if to in NARROW:
        return nearest(to, x)
    if to not in INTEGERS or x.dtype.kind != "f":
        return x.astype(DTYPES[to])
    low, high = np.iinfo(INTEGERS[to]).min, np.iinfo(INTEGERS[to]).max
    whole = [0 if math.isnan(v) else int(min(max(v, low), high)) for v in x.tolist()]
    return np.array(whole, INTEGERS[to])


elements = [*DTYPES, *NARROW]
require_all(ELEMENTS, elements)
for source in elements:
    x, cases = values_of(source), []
    for to in elements:
        expected = converted(x, to)
        wide = "f64" if expected.dtype.kind == "f" else "u64" if to == "u64" else "i64"
        cases += [(f"{to}[N]", "[j]", "x[j]", expected)]
        cases += [(f"{wide}[N]", "[j]", f"{to}(x[j])", expected)]
    check(f"x: {source}[N]", cases, x=x, rtol=0)
