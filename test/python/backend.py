"""The back end of torch.compile: backend.py FOLDER cpu|cuda [CASE ...]"""

# RUN: rm -rf %t && env %preload TORCHINDUCTOR_CACHE_DIR=%t/cache TORCHINDUCTOR_VEC_ISA_OK=0 \
# RUN:   PYTHONPATH=%build/python:%S/Inputs:%root/tools %python %s %t cpu
import copy
import csv
import os
import resource
import sys
import tempfile
import threading
from pathlib import Path
from unittest import mock

import torch
import torch.nn.functional as F
from expect import case, raises, run_cases
from torch._dynamo.utils import counters
from torch._inductor.codegen.common import get_scheduling_for_device
from torch.utils._pytree import tree_leaves

import redc
from redc import _builds, _compiler
from redc._backend import inductor, launcher

DEVICE = sys.argv[2]
torch.manual_seed(0)


def randn(*shape, **named):
    return torch.randn(*shape, device=DEVICE, **named)


def compiled(function, dynamic=False, **options):
    """Each gets a new folder to dump to."""
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    os.environ["REDC_DUMP_DIR"] = tempfile.mkdtemp(dir=sys.argv[1])
    options = {"simulate": DEVICE == "cpu", "estimate": False, **options}
    return torch.compile(
        function, backend=redc.torch_backend, fullgraph=True, dynamic=dynamic, options=options
    )


def summary():
    with Path(os.environ["REDC_DUMP_DIR"], "summary.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def sources():
    folder = Path(os.environ["REDC_DUMP_DIR"])
    taken = (row for row in summary() if row["reduces"] == "yes" and not row["why"])
    return [(folder / f"{row['kernel']}.red").read_text() for row in taken]


def refusals():
    return [row["why"] for row in summary() if row["runs in"] != "redc"]


def results(function, arguments):
    """The outputs, the arguments afterwards, and any gradients."""
    arguments = copy.deepcopy(arguments)
    outputs = tree_leaves(function(*arguments))
    tensors = [leaf for leaf in arguments if torch.is_tensor(leaf)]
    leaves = [tensor for tensor in tensors if tensor.requires_grad]
    if ends := [output for output in outputs if output.requires_grad]:
        weights = [torch.arange(e.numel(), device=DEVICE).cos().view(e.shape).to(e) for e in ends]
        outputs += torch.autograd.grad(ends, leaves, weights)
    return outputs + tensors


def agree(fast, function, *arguments):
    actual, expected = results(fast, arguments), results(function, arguments)
    torch.testing.assert_close(actual, expected, rtol=2e-3, atol=2e-3, equal_nan=True)


@case
def training():
    def step(x, w, b, image, scale, mean, variance):
        hidden = F.layer_norm(x, x.shape[-1:], w, b)
        image = F.batch_norm(image, mean, variance, scale, training=True)
        return hidden, image.relu()

    image = randn(4, 8, 6, 6).contiguous(memory_format=torch.channels_last)
    learnt = [t.requires_grad_() for t in (randn(3, 10, 32), randn(32), randn(32), image, randn(8))]
    agree(compiled(step), step, *learnt, randn(8), randn(8).exp())
    assert not refusals(), refusals()
    assert any("overwrites" in text for text in sources())


@case
def builds_ahead():
    """The first call finds its code, which another thread has made."""
    plan, build, builders = launcher.Launcher._plan, _builds.build, []

    def plan_when_built(*arguments):
        launcher._builder.submit(int).result()
        return plan(*arguments)

    def record_build(*arguments):
        builders.append(threading.current_thread())
        return build(*arguments)

    def scaled(x, index):
        return (x[index] * x.shape[1]).t().logsumexp(1)

    with (
        mock.patch.object(launcher.Launcher, "_plan", plan_when_built),
        mock.patch.object(_builds, "build", record_build),
    ):
        agree(compiled(scaled, dynamic=True), scaled, randn(9, 41), torch.arange(7, device=DEVICE))
    assert len(builders) == len(sources()) == 1, builders
    assert builders[0] is not threading.current_thread()


@case
def rows_with_columns():
    """Inductor has them as three loops, each with other dimensions."""

    def gradients(x):
        y = x.view(-1).relu().view(x.shape)
        return y, y.sum(2), y.view(-1, 128).square().sum(0)

    x = randn(8, 1024, 128)
    agree(compiled(gradients), gradients, x)
    (text,) = sources()
    assert "(x0: f32[8192, 128])" in text and text.count("sum(") == 2, text


@case
def forms():
    def function(x, small, half, scale):
        peak, total = torch.ops.prims.prepare_softmax_online(x, 2) if fast_only else (None, None)
        return (
            F.pad(x, (2, 3), value=1.0).prod(2),
            F.pad(small, (0, 5), value=7).sum(),
            torch.cat([x[..., 6:], -x[..., :6]], 2).mul(x).sum(2),
            x.transpose(0, 1).reshape(6, -1).amax(1),
            x.permute(2, 1, 0).argmax(),
            x.flip(1).cumsum(1),
            *x.cummax(2),
            x[1:, ::2, 3].var(0),
            (small * small).amax(),
            (x > 2).any(1),
            half.mean(0),
            (x * scale).sum(0),
            x.amax(2, keepdim=True) if peak is None else peak,
            (x - x.amax(2, keepdim=True)).exp().sum(2, keepdim=True) if total is None else total,
        )

    arguments = randn(4, 6, 12), (40 * randn(20)).to(torch.int8), randn(9, 8, dtype=torch.half)
    arguments += (torch.tensor(0.5),)  # a GPU's kernel takes it by value
    fast_only = True
    actual = compiled(function)(*arguments)
    fast_only = False
    torch.testing.assert_close(actual, function(*arguments), rtol=2e-3, atol=2e-3)
    assert not refusals(), refusals()


@case
def dynamic_shapes_and_index_checks():
    def loss(x, rows, count):
        return x.softmax(2).sum((0, 1)) / count, x[rows].flatten(1).sum(1), x[:, 1:].cumsum(2)

    fast = compiled(loss, dynamic=True)
    for shape in (5, 7, 9), (4, 6, 33):
        agree(fast, loss, randn(*shape), torch.tensor([3, -1, 0], device=DEVICE), shape[1] + 20)
    assert not refusals() and all("S0" in text for text in sources()), summary()
    assert len({row["kernel"] for row in summary()}) == len(summary()), "it compiled twice"
    if DEVICE == "cpu":  # on a GPU, a failed check ends the context
        raises(RuntimeError, "out of bounds", fast, randn(5, 7, 9), torch.tensor([3, 5, 0]), 27)


@case
def writes_in_place():
    def update(x, y, z):
        x.sub_(x.mean(1, keepdim=True))
        y[1:].add_(y[:-1].sum(1, keepdim=True))
        z[:, 0] = z.sum(1)
        return torch.stack([x.std(1), y.amax(1)], 1), z.amax(0)

    agree(compiled(update), update, randn(9, 20), randn(9, 20), randn(9, 20))
    assert not refusals(), refusals()


@case
def dropout():
    def kept(x):
        y = F.dropout(x, 0.25)
        return y, y.sum(1)

    y, totals = compiled(kept)(torch.ones(32, 128, device=DEVICE))
    torch.testing.assert_close(totals, y.sum(1))
    assert 0.2 < (y == 0).float().mean() < 0.3 and not refusals()


@case
def fallback():
    """The first sum is split in two after all, since it is not redc's."""

    def sums(x, y, rows):
        return x.lgamma().sum(), rows.sum(1), y.sum()

    fast = compiled(sums, estimate=True, cpp_cache_precompile_headers=False)
    # A Triton that wins unless it must split.
    with mock.patch.multiple("redc._backend.offload", TRITON_LAUNCH_US=0.1, SPLIT_LAUNCHES=1000):
        agree(fast, sums, randn(1 << 15).abs() + 1, randn(1 << 15), randn(9, 40))
    assert sorted(refusals()) == ["redc would be no faster", *["the function lgamma"] * 2], (
        summary()
    )
    assert len(sources()) == 1


@case
def compiling_does_not_wait_for_building():
    """An earlier graph's kernels may take seconds to build."""
    is_held, is_compiled = threading.Event(), threading.Event()
    compile_graph = inductor.compile_graph

    def long_build():
        with _compiler.lock:
            is_held.set()
            return is_compiled.wait(timeout=60)

    def compile_then_tell(*arguments):
        code = compile_graph(*arguments)
        is_compiled.set()
        return code

    agree(compiled(lambda x: x.sum(1)), lambda x: x.sum(1), randn(5, 48))  # opens the device
    build = launcher._builder.submit(long_build)
    is_held.wait()
    with mock.patch.object(inductor, "compile_graph", compile_then_tell):
        agree(compiled(lambda x: x.amax(1)), lambda x: x.amax(1), randn(5, 56))
    assert build.result()


@case
def cache_and_other_back_ends():
    def total(x):
        return x.sum(1)

    x, hits = randn(7, 40), []
    for estimate in False, False, True:
        torch.compiler.reset()
        counters.clear()
        fast = compiled(total, estimate=estimate, unroll_reductions_threshold=1)
        del os.environ["REDC_DUMP_DIR"]
        agree(fast, total, x)
        hits.append(counters["inductor"]["fxgraph_cache_hit"])
    assert hits == [0, 1, 0], hits
    assert type(get_scheduling_for_device(DEVICE)(None)).__module__.startswith("torch.")


@case
def long_graphs_map_no_stack_for_each_call():
    def chain(x, w):
        for _ in range(inductor.MANY_CALLS):
            x = x.softmax(1) @ w
        return x

    fast = compiled(chain)
    with mock.patch.object(launcher, "give_own_chunk", wraps=launcher.give_own_chunk) as give:
        for _ in range(2):
            agree(fast, chain, randn(3, 8), randn(8, 8))
    assert give.call_count == 2, give.call_count

    def callee():
        pass

    def graph():
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        for _ in range(1000):
            callee()
        return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

    def faults_at(depth):
        return faults_at(depth - 1) if depth else graph()

    launcher.give_own_chunk(graph)
    assert max(map(faults_at, range(400))) < 500


@case
def opinfo():
    import check_opinfo

    ops = "logsumexp std cumprod linalg.vector_norm nn.functional.group_norm"
    ops += " nn.functional.cross_entropy masked.argmin"
    place = ["--simulate"] if DEVICE == "cpu" else []
    counts = check_opinfo.main([*ops.split(), *place, "--samples=1"])
    assert counts == {check_opinfo.REDC: 7}, counts


def graphs_and_estimates():
    """A block and a convolution at sizes where the estimate decides, in a CUDA graph."""

    def step(x, w, b, image, filters):
        hidden = F.gelu(F.layer_norm(x, x.shape[-1:], w, b) + b)
        image = F.batch_norm(F.conv2d(image, filters), None, None, w[:32], training=True)
        return hidden.mean(1), image.tanh().mean((2, 3))

    image = randn(32, 8, 34, 34).contiguous(memory_format=torch.channels_last)
    learnt = randn(8192, 768), randn(768), randn(768), image, randn(32, 8, 3, 3)
    fast = compiled(step, estimate=True, **{"triton.cudagraphs": True})
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for _ in range(4):
            torch.compiler.cudagraph_mark_step_begin()
            agree(fast, step, *(t.requires_grad_() for t in learnt))
    assert sources() and not counters["inductor"]["cudagraph_skips"], summary()


if DEVICE == "cuda":
    case(graphs_and_estimates)
run_cases(sys.argv[3:])
