"""Inputs that redc-run's own would never be: ties, NaN, infinities, extremes, stray subscripts."""

import math
import random
from array import array
from collections.abc import Sequence

from program import Data, Tensor, limits_of

LARGEST = {"f8e4m3": 448, "f8e5m2": 57344, "f16": 65504, "bf16": 3e38, "f32": 3e38, "f64": 1e308}
TINY = {"f8e4m3": 2**-9, "f8e5m2": 2**-16, "f16": 2**-24, "bf16": 1e-37, "f32": 1e-37}


def sprinkle(
    chance: random.Random, count: int, usual: Sequence[float], rare: Sequence[float]
) -> list[float]:
    """From one rare value in the tensor to nearly all, so that rows with and without occur."""
    values = chance.choices(usual, k=count)
    rare_count = round(count ** chance.choice([0, 0.25, 0.5, 0.75, 1])) if count else 0
    for place, value in zip(
        chance.choices(range(count), k=rare_count), chance.choices(rare, k=rare_count), strict=True
    ):
        values[place] = value
    if count and chance.random() < 0.3:
        values[chance.choice([0, -1])] = chance.choice(rare)
    return values


def floats(chance: random.Random, pattern: str, element: str, count: int) -> list[float]:
    usual = [step / 4 for step in range(-12, 13)]
    if pattern == "ties":
        return sprinkle(chance, count, chance.sample(usual, 2), [0.0, -0.0, 3, -3])
    if pattern == "large mean":
        mean = chance.choice([100, -300, 10000])
        return chance.choices([mean + value for value in usual], k=count)
    largest, tiny = LARGEST[element], TINY.get(element, 1e-300)
    rare = {
        "infinities": chance.choice([[math.inf], [-math.inf], [math.inf, -math.inf]]),
        "NaN": chance.choice([[math.nan], [math.nan, math.inf, -math.inf]]),
        "edges": [0.0, -0.0, tiny, -tiny, largest, -largest, 90, -90],
    }
    return sprinkle(chance, count, usual, rare[pattern])


def positions(chance: random.Random, data: Data, element: str, count: int) -> list[float]:
    lowest, highest = limits_of(element)
    if data.pattern == "offsets":
        cuts = chance.choices(range(data.extent + 1), k=chance.choice([2, 5, count, 4 * count]))
        offsets: list[float] = sorted(chance.choices(cuts, k=count))
        if chance.random() < 0.7:
            offsets[0], offsets[-1] = 0, data.extent
        return offsets
    inside = range(max(data.extent + (data.pattern != "subscripts"), 1))
    outside = [max(-1, lowest), data.extent, data.extent + 2]
    if data.pattern != "near bounds":
        outside += [lowest, highest, min(1 << 32, highest), min((1 << 31) + 1, highest)]
    return sprinkle(chance, count, inside, chance.choice([[0, inside[-1]], outside]))


def values_of(tensor: Tensor, data: Data) -> list[float]:
    chance, count = random.Random(f"{tensor.name} {data.seed}"), tensor.count
    if tensor.kind == "float":
        return floats(chance, data.pattern, tensor.element, count)
    if tensor.kind == "bool":
        usual = chance.randrange(2)
        return sprinkle(chance, count, [usual], [1 - usual])
    lowest, highest = limits_of(tensor.element)
    if data.pattern == "ties":
        return sprinkle(chance, count, [1, 2], [0, 3, max(-1, lowest)])
    if data.pattern == "extreme integers":
        extremes = [lowest, highest, lowest + 1, highest - 1, highest // 2 + 1, max(-1, lowest), 0]
        return sprinkle(chance, count, chance.sample(extremes, chance.choice([1, 2, 7])), extremes)
    return positions(chance, data, tensor.element, count)


def npy_of(tensor: Tensor, values: list[float]) -> bytes:
    code, dtype = (
        ("d", "f8")
        if tensor.kind == "float"
        else ("Q", "u8")
        if tensor.element == "u64"
        else ("q", "i8")
    )
    shape = tuple(axis.size for axis in tensor.axes)
    header = f"{{'descr': '<{dtype}', 'fortran_order': False, 'shape': {shape}}}"
    header += " " * (-(len(header) + 11) % 64) + "\n"
    prefix = b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little")
    return prefix + header.encode() + array(code, values).tobytes()
