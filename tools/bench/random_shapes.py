"""Draws cases from a seed, so that no plan can have been tuned for them."""

import math
import random
from dataclasses import replace

from suite import Case

COUNT = 40
LEAST_BYTES, MOST_BYTES = 24e6, 256e6  # of input
FLOATS = ["bf16", "f16", "f32"]

# The range of each extent but the first, which follows from the bytes.
ANY_WIDTH, MODEL_WIDTH = {"N": (2, 2**21)}, {"N": (32, 2**18)}
RANGES: dict[str, dict[str, tuple[int, int]]] = {
    "mid_sum": {"M": (2, 2**12), "N": (8, 2**14)},
    "channel_stats": {"C": (16, 2**11), "S": (16, 2**14)},
    "segment_sum": {"S": (2**10, 2**21)},
    "softmax": MODEL_WIDTH,
    "cross_entropy": MODEL_WIDTH,
    "rms_norm": {"N": (32, 2**15)},
    "layer_norm": {"N": (32, 2**15)},
    "layer_norm_backward": {"N": (256, 2**13)},
    "add_norm_quantize": {"N": (256, 2**14)},
}


def log_uniform(generator: random.Random, low: float, high: float) -> int:
    return round(math.exp(generator.uniform(math.log(low), math.log(high))))


def draw_extent(generator: random.Random, low: int, high: int) -> int:
    """Half are round, as a model's sizes are, and half are any number."""
    extent = log_uniform(generator, low, high)
    step = 2 ** max(extent.bit_length() - 3, 0) if generator.random() < 0.5 else 1
    return extent // step * step


def draw_case(generator: random.Random, model: Case) -> Case:
    first, *others = model.extents
    ranges = RANGES.get(model.kernel, ANY_WIDTH)
    settings = model.settings | {name: draw_extent(generator, *ranges[name]) for name in others}
    element = generator.choice(FLOATS) if model.element in FLOATS else model.element

    def with_first(extent: int) -> Case:
        sizes = " ".join(f"{name}={value}" for name, value in (settings | {first: extent}).items())
        return replace(model, family="random", element=element, sizes=sizes)

    each = with_first(2).input_bytes - with_first(1).input_bytes
    return with_first(math.ceil(log_uniform(generator, LEAST_BYTES, MOST_BYTES) / each))


def random_cases(suite: list[Case], seed: int) -> list[Case]:
    """Each takes its kernel from one of the suite's cases, so the mix is the suite's."""
    generator = random.Random(seed)
    return [draw_case(generator, generator.choice(suite)) for _ in range(COUNT)]
