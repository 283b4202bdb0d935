"""The suite's kernels as a PyTorch user writes them, their inputs, and the check of a result."""

import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

import torch
from suite import Case, segment_offsets
from torch import Tensor
from torch.nn import functional

Result: TypeAlias = Tensor | tuple[Tensor, ...]
Function = Callable[..., Result]

TILE = 2048
SUMMED_AXES = {"col_sum": 0, "mid_sum": 1, "row_sum": 1, "total": 0}
MOST_UNPAIRED = 16 * TILE
DTYPES = {
    "i8": torch.int8,
    "u8": torch.uint8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}


def pair_energy(dx: Tensor, dy: Tensor, dz: Tensor) -> Result:
    inverse = 1 / (dx * dx + dy * dy + dz * dz + 1)
    r6 = inverse * inverse * inverse
    force = r6 * (48 * r6 - 24) * inverse
    pairs = (dx, dx), (dy, dy), (dz, dz), (dx, dy), (dx, dz), (dy, dz)
    return (4 * r6 * (r6 - 1)).sum(), *[(force * a * b).sum() for a, b in pairs]


def widened(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def layer_norm_backward(x: Tensor, dy: Tensor, w: Tensor, mu: Tensor, rstd: Tensor) -> Result:
    normed = (widened(x) - mu[:, None]) * rstd[:, None]
    g = widened(dy) * w
    along = (g * normed).mean(1, keepdim=True)
    dx = (g - g.mean(1, keepdim=True) - normed * along) * rstd[:, None]
    return dx.to(x.dtype), (dy * normed).sum(0).to(x.dtype), widened(dy).sum(0).to(x.dtype)


def add_norm_quantize(x: Tensor, residual: Tensor, w: Tensor) -> Result:
    h = x + residual
    weighted = widened(h) * w
    peak = weighted.abs().amax(1).clamp(min=1e-12)
    scale = peak * torch.rsqrt(widened(h).square().mean(1) + 1e-5) / 448
    q = weighted * (448 / peak[:, None])
    return h, q if q.dtype == torch.float64 else q.to(torch.float8_e4m3fn), scale


FUNCTIONS: dict[str, Function] = {
    "add_norm_quantize": add_norm_quantize,
    "argmax_all": lambda x: x.argmax(),
    "channel_stats": lambda x: torch.var_mean(x, (0, 2), correction=0)[::-1],
    "col_cumsum": lambda x: x.cumsum(0, dtype=x.dtype),
    "col_sum": lambda x: x.sum(0, dtype=x.dtype),
    "cross_entropy": lambda x, target: functional.cross_entropy(x, target, reduction="none"),
    "cumsum_all": lambda x: x.cumsum(0, dtype=x.dtype),
    "layer_norm": lambda x, w, b: functional.layer_norm(x, w.shape, w, b, 1e-5),
    "layer_norm_backward": layer_norm_backward,
    "mid_sum": lambda x: x.sum(1, dtype=x.dtype),
    "pair_energy": pair_energy,
    "rms_norm": lambda x, w: functional.rms_norm(x, w.shape, w, 1e-5),
    "row_argmax": lambda x: x.argmax(1),
    "row_cumsum": lambda x: x.cumsum(1, dtype=x.dtype),
    "row_min": lambda x: x.amin(1),
    "row_stats": lambda x: torch.var_mean(x, 1, correction=0)[::-1],
    "row_sum": lambda x: x.sum(1, dtype=x.dtype),
    "row_sum_i32": lambda x: x.sum(1, dtype=torch.int32),
    "row_xor": lambda x: functools.reduce(torch.bitwise_xor, x.unbind(1)),
    "segment_sum": lambda x, offsets: torch.segment_reduce(x, "sum", offsets=offsets, unsafe=True),
    "softmax": lambda x: x.softmax(1),
    "total": lambda x: x.sum(dtype=x.dtype),
    "total_i32": lambda x: x.sum(dtype=torch.int32),
}


def random_tensor(shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=dtype)
    return torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max, shape, dtype=dtype)


@functools.cache
def host_offsets(case: Case) -> Tensor:
    return torch.frombuffer(segment_offsets(case), dtype=torch.int64)


def pair_off(terms: Tensor) -> None:
    """Gives most terms of a long sum an opposite, or rounding the total to 16 bits would hide a
    tile. The pairs lie at random, so that no run or stride of terms cancels."""
    if (count := (len(terms) - MOST_UNPAIRED) // 2) > 0:
        order = torch.randperm(len(terms), device=terms.device)
        terms[order[:count]] = -terms[order[-count:]]


def make_inputs(case: Case, device: str, seed: int = 0) -> list[Tensor]:
    torch.manual_seed(seed)
    with torch.device(device):
        inputs = [random_tensor(tensor.shape, DTYPES[tensor.element]) for tensor in case.inputs]
    if case.kernel in SUMMED_AXES and inputs[0].dtype in (torch.float16, torch.bfloat16):
        pair_off(inputs[0].movedim(SUMMED_AXES[case.kernel], 0))
    if case.kernel == "cross_entropy":
        # On flat logits, no tile moves the loss by as much as rounding to bf16 does.
        inputs = [4 * inputs[0], inputs[1] % case.extents["N"]]
    if case.kernel == "add_norm_quantize":
        # The compiler may skip rounding h, so it gets addends whose sum needs none.
        inputs[:2] = [(16 * x).round() / 16 for x in inputs[:2]]
    if "lengths" in case.settings:
        inputs[1].copy_(host_offsets(case))
    return inputs


def as_list(result: Result) -> list[Tensor]:
    return [result] if isinstance(result, Tensor) else list(result)


def reference(case: Case, inputs: Sequence[Tensor]) -> list[Tensor]:
    wide = [x.double() if x.is_floating_point() else x for x in inputs]
    return as_list(FUNCTIONS[case.kernel](*wide))


def scale_of(wanted: Tensor, typical: Tensor) -> Tensor:
    """Of the values that an output accumulates. A sum may be small by chance."""
    if not wanted.is_floating_point():
        return wanted
    magnitude = torch.maximum(wanted.abs(), typical.abs_(), out=typical)
    return magnitude.add_(magnitude.square().mean().sqrt())


def is_close(found: Tensor, wanted: Tensor, scale: Tensor) -> bool:
    """Allows for rounding the output, and for accumulating."""
    if found.shape != wanted.shape:
        return False
    if not found.is_floating_point():
        return bool(torch.equal(found.to(wanted.dtype), wanted))
    limits = torch.finfo(found.dtype)
    allowed = wanted.abs().add_(limits.tiny).mul_(2 * limits.eps)
    allowed.add_(scale, alpha=1e-10 if found.dtype == torch.float64 else 1e-4)
    return bool((found.to(torch.float64, copy=True).sub_(wanted).abs_() <= allowed).all())


def without_tile(inputs: Sequence[Tensor], position: int) -> list[Tensor]:
    first = inputs[0].clone()
    start = position // TILE * TILE
    first.view(-1)[start : start + TILE] = 0
    return [first, *inputs[1:]]


class Standard:
    """A case's inputs, and what any function must give for them."""

    def __init__(self, case: Case, device: str) -> None:
        typical = reference(case, make_inputs(case, device, seed=1))
        self.inputs = make_inputs(case, device)
        self.wanted = reference(case, self.inputs)
        self.scales = [scale_of(*each) for each in zip(self.wanted, typical, strict=True)]
        # To a maximum or a minimum, only the tile that holds it matters.
        self.extremes = int(self.inputs[0].argmax()), int(self.inputs[0].argmin())

    def accepts(self, result: Result) -> bool:
        outputs = zip(as_list(result), self.wanted, self.scales, strict=True)
        return all(is_close(*each) for each in outputs)


standard_of = functools.lru_cache(maxsize=1)(Standard)


def check(case: Case, function: Function, device: str) -> None:
    """Raises unless the function is right, by a comparison that rejects planted faults."""
    standard = standard_of(case, device)
    found = as_list(function(*standard.inputs))
    if not standard.accepts(tuple(found)):
        raise ValueError("its result is wrong")
    if standard.accepts(tuple(output.zero_() for output in found)):
        raise ValueError("the check accepts a zeroed output")
    spoiled = (without_tile(standard.inputs, at) for at in standard.extremes)
    if all(standard.accepts(function(*inputs)) for inputs in spoiled):
        raise ValueError("the check accepts a dropped tile")
