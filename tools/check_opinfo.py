#!/usr/bin/env python3
"""Runs PyTorch's own samples of reductions, norms, scans and losses through redc's back end,
forward and backward, and compares them with eager PyTorch. Needs `expecttest`, and redc."""

import argparse
import csv
import multiprocessing
import os
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import ReductionOpInfo
from torch.utils._pytree import tree_leaves, tree_map_only

import redc

# Besides those that PyTorch calls reductions, and the functions whose names end in these.
OTHERS = """logsumexp softmax log_softmax var_mean std_mean aminmax max min cumsum cumprod cummax
    cummin logcumsumexp nn.functional.softmin nn.functional.normalize nn.functional.cross_entropy
    nn.functional.cosine_similarity nn.functional.pairwise_distance nn.functional.kl_div
    nn.functional.binary_cross_entropy nn.functional.binary_cross_entropy_with_logits"""
ENDINGS = "_loss", "_norm"
# Inductor has no loops for the first three, Dynamo cannot trace the next, and the rest are private.
LEFT_OUT = (
    "hash_tensor",
    "linalg.matrix_norm",
    "nn.functional.ctc_loss",
    "nn.functional.gaussian_nll_loss",
    "_",
)
SHARES = 4  # tasks that divide an op's samples, so that no process is left with a long one
TOLERANCES = {"float64": 1e-7, "float32": 1e-3, "float16": 1e-2, "bfloat16": 5e-2}
# Inductor makes elementwise code of a reduction over one element or none, and may need no kernel.
REDC, ELEMENTWISE, TRITON, NO_KERNEL, WRONG = OUTCOMES = (
    "reduced by redc",
    "elementwise in redc",
    "left to Triton",
    "without a kernel",
    "wrong",
)


def chosen_ops() -> dict[str, Any]:
    return {
        op.full_name: op
        for op in op_db
        if isinstance(op, ReductionOpInfo) or op.name in OTHERS.split() or op.name.endswith(ENDINGS)
        if not op.name.startswith(LEFT_OUT) and op.variant_test_name != "binary"
    }


Call = tuple[Any, tuple[Any, ...], dict[str, Any]]


def calls_of(op: Any, device: str, dtype: Any) -> Iterator[Call]:
    """Each time with new tensors of the same values."""
    if not op.supports_dtype(dtype, device):
        return
    has_gradient = dtype.is_floating_point and dtype in op.supported_backward_dtypes(device)
    # Its gradient reads its result, of which a narrow float keeps too little.
    has_gradient &= op.name != "logcumsumexp" or dtype.itemsize > 2
    torch.manual_seed(0)
    for sample in op.sample_inputs(device, dtype, requires_grad=has_gradient):
        yield op.get_op(), (sample.input, *sample.args), sample.kwargs


def widened(tensor: Any) -> Any:
    """Eager PyTorch rounds after each op, so its results in a narrow float are no reference."""
    if tensor.dtype not in (torch.float16, torch.bfloat16):
        return tensor
    return tensor.detach().float().requires_grad_(tensor.requires_grad)


def run(call: Call) -> Any:
    function, arguments, named = call
    return function(*arguments, **named)


def results(function: Any, call: Call) -> list[Any]:
    """The outputs, and the gradients of a weighted sum of them."""
    outputs = [leaf for leaf in tree_leaves(function(call)) if torch.is_tensor(leaf)]
    ends = [output for output in outputs if output.requires_grad]
    starts = [leaf for leaf in tree_leaves(call) if torch.is_tensor(leaf) and leaf.requires_grad]
    if ends:
        weights = [torch.arange(e.numel()).cos().bfloat16().view(e.shape).to(e) for e in ends]
        outputs += torch.autograd.grad(ends, starts, weights, materialize_grads=True)
    return list(map(widened, outputs))


def compare(call: Call, twin: Call, options: Any) -> None:
    torch.compiler.reset()
    compiled = torch.compile(
        run,
        backend=redc.torch_backend,
        fullgraph=True,
        dynamic=options.dynamic,
        options={"simulate": options.simulate, "estimate": False},
    )
    tolerance = TOLERANCES.get(options.dtype, 1e-3)
    if call[0] is torch.logcumsumexp:
        tolerance *= 10  # its samples hold 10000, which the gradient adds and takes away
    torch.testing.assert_close(
        results(compiled, call),
        results(run, tree_map_only(torch.Tensor, widened, twin)),
        rtol=tolerance,
        atol=tolerance / 10,
        equal_nan=True,
    )


def check(call: Call, twin: Call, options: Any) -> tuple[str, str]:
    """Gives the outcome, and why if redc did not run it."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["REDC_DUMP_DIR"] = folder
        try:
            compare(call, twin, options)
        except Exception as error:
            return WRONG, f"{type(error).__name__}: {' '.join(str(error).split())}"
        summary = Path(folder, "summary.tsv")
        lines = summary.read_text().splitlines() if summary.exists() else []
    groups = list(csv.DictReader(lines, delimiter="\t"))
    reducing = [group for group in groups if group["reduces"] == "yes"]
    if reasons := {group["why"] for group in reducing or groups} - {""}:
        return TRITON, "; ".join(reasons)
    return REDC if reducing else ELEMENTWISE if groups else NO_KERNEL, ""


def spread(calls: Sequence[Call], count: int | None) -> list[int]:
    """The places of so many that have several elements, or of all."""
    if not count:
        return list(range(len(calls)))
    large = [at for at, (_, (first, *_), _) in enumerate(calls) if first.numel() > 1]
    return sorted({large[(2 * n + 1) * len(large) // (2 * count)] for n in range(count) if large})


def check_op(task: tuple[str, slice, Any]) -> Counter[str]:
    name, share, options = task
    warnings.simplefilter("ignore")
    kind = chosen_ops()[name], "cpu" if options.simulate else "cuda", getattr(torch, options.dtype)
    pairs = list(zip(list(calls_of(*kind)), list(calls_of(*kind)), strict=True))
    counts: Counter[str] = Counter()
    for at in spread([call for call, _ in pairs], options.samples)[share]:
        outcome, why = check(*pairs[at], options)
        counts[outcome] += 1
        if why:
            print(f"  {name}, sample {at}: {outcome}: {why}"[:400], flush=True)
    if counts:
        print(f"{name}: {describe(counts)}", flush=True)
    return counts


def describe(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES if counts[outcome])


def main(arguments: Sequence[str] | None = None) -> Counter[str]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", help="OpInfo's names; by default all")
    parser.add_argument("--simulate", action="store_true", help="on CPU tensors")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--dynamic", action="store_true", help="with symbolic sizes")
    parser.add_argument("--samples", type=int, help="at most so many of each op, evenly spread")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    options = parser.parse_args(arguments)
    if unknown := set(options.ops) - chosen_ops().keys():
        parser.error(f"no such op: {', '.join(sorted(unknown))}")
    names, shares = options.ops or list(chosen_ops()), SHARES if options.jobs > 1 else 1
    tasks = [(name, slice(n, None, shares), options) for name in names for n in range(shares)]
    if options.jobs == 1:
        counts = sum(map(check_op, tasks), Counter[str]())
    else:
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # a pool's worker may have no children
        with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
            counts = sum(pool.imap_unordered(check_op, tasks), Counter[str]())
    print(f"{counts.total()} samples: {describe(counts)}")
    return counts


if __name__ == "__main__":
    sys.exit(1 if main()[WRONG] else 0)
