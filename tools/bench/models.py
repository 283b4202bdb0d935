#!/usr/bin/env python3
"""Times a training step of six models under plain torch.compile and under redc's back end, and
checks both against eager PyTorch in f32. Each model and back end has a process. They compile at
once, with empty caches, and are timed in turn. Needs torchvision and transformers."""

import argparse
import contextlib
import copy
import json
import math
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

MODELS = "gpt2", "qwen3", "resnet50", "convnext", "mobilenet", "vit"
BACK_ENDS = "inductor", "redc"
# The kernels that either compiler writes or adds: all but products, convolutions and attention.
GENERATED = "triton_", "redc_", "reduce_kernel", "Memset", "_assert_async"
# Of timing. A shared host's speed drifts by a third within seconds, and some steps wait for it. So
# the back ends take many short turns, and the best of each counts.
ROUNDS = 8
FIRST_STEPS_AT_ONCE = 3  # which fit in 80 GB, though one of them is then checked in f32


class Gates(NamedTuple):
    first_step: Any  # a semaphore
    check: Any  # a lock


class Worker:
    """Runs one model with one back end."""

    def __init__(self, name: str, back_end: str, options: Any, gates: Gates) -> None:
        import torch
        import torch._functorch.config
        from model_zoo import MODELS

        import redc
        from redc._backend import launcher

        self.torch, self.options, self.gates = torch, options, gates
        self.held = contextlib.ExitStack()
        torch.manual_seed(0)
        torch.backends.cudnn.allow_tf32 = False
        torch._functorch.config.force_non_lazy_backward_lowering = True
        model, batch, self.loss = MODELS[name](options.simulate)
        device = "cpu" if options.simulate else "cuda"
        self.model = model.to(device, torch.bfloat16).train()
        self.batch = [
            t.to(device, torch.bfloat16 if t.is_floating_point() else None) for t in batch
        ]
        self.waited: float | None = None
        # Without a GPU, the comparison is with the graph as PyTorch's own kernels run it.
        plain = torch._dynamo.lookup_backend("aot_eager" if options.simulate else "inductor")

        def compile_then_wait(graph: Any, inputs: Any) -> Callable[..., Any]:
            if back_end == "redc":
                code = redc.torch_backend(graph, inputs, options={"simulate": options.simulate})
                launcher._builder.submit(int).result()  # or the wait below would hide its building
            else:
                code = plain(graph, inputs)
            if self.waited is None:
                start = time.perf_counter()
                self.held.enter_context(gates.first_step)
                self.waited = time.perf_counter() - start
            return code  # type: ignore[no-any-return]

        self.compiled = torch.compile(self.loss, backend=compile_then_wait, dynamic=False)

    def _free_memory(self) -> None:
        self.model.zero_grad()
        self.torch.cuda.empty_cache()

    def _step(self) -> Any:
        self.model.zero_grad()
        loss = self.compiled(self.model, *self.batch)
        loss.backward()
        return loss

    def _errors(self, loss: float) -> list[float]:
        """The relative errors of the loss, and of each parameter's gradient."""
        exact = copy.deepcopy(self.model).float()
        exact.zero_grad()
        expected = self.loss(
            exact, *(t.float() if t.is_floating_point() else t for t in self.batch)
        )
        expected.backward()
        errors = [abs(loss / expected.item() - 1)]
        for own, other in zip(self.model.parameters(), exact.parameters(), strict=True):
            # One that should be zero, as a bias before a norm has, is all rounding.
            scale = other.grad.norm() + own.grad.float().norm() + 1e-30
            errors.append(2 * ((own.grad - other.grad).norm() / scale).item())
        return errors

    def _step_ms(self) -> float:
        events = [self.torch.cuda.Event(enable_timing=True) for _ in range(self.options.steps + 3)]
        for event in events:
            self._step()
            event.record()
        events[-1].synchronize()
        return float(statistics.median(map(type(event).elapsed_time, events[2:], events[3:])))

    def _kernel_ms(self) -> Counter[str]:
        """By name, in one step. Where two kernels overlap, the time goes to the first."""
        profiler = self.torch.profiler
        with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as profile:
            self._step()
            self.torch.cuda.synchronize()
        kernels = [event for event in profile.events() if event.device_type.name == "CUDA"]
        times: Any = Counter()
        busy_until = 0
        for kernel in sorted(kernels, key=lambda event: event.time_range.start):
            start, end = max(kernel.time_range.start, busy_until), kernel.time_range.end
            times[kernel.name] += max(end - start, 0) / 1000
            busy_until = max(busy_until, end)
        return Counter(times)

    def run(self, parent: Connection) -> None:
        with self.held:
            start = time.perf_counter()
            loss = self._step().item()
            report: dict[str, Any] = {"compile_s": time.perf_counter() - start - (self.waited or 0)}
            self.torch.cuda.empty_cache()
            with self.gates.check:
                report["errors"] = self._errors(loss)
                self._free_memory()
        parent.send(report)
        while parent.recv():  # it stays to the end, as leaving would disturb another's timing
            if not self.options.simulate:
                report["step_ms"] = min(self._step_ms(), report.get("step_ms", math.inf))
                report["rounds"] = report.get("rounds", 0) + 1
                # Last, because a process that has been profiled launches more slowly.
                if report["rounds"] == ROUNDS:
                    report["kernel_ms"] = self._kernel_ms()
            self._free_memory()
            parent.send(report)


def work(name: str, back_end: str, options: Any, gates: Gates, parent: Connection) -> None:
    sys.path.insert(0, str(options.build / "python"))
    sys.path.insert(0, str(options.build / "lib/python"))
    dump = options.out / name
    if back_end == "redc":
        (dump / "summary.tsv").unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        for variable in "TORCHINDUCTOR_CACHE_DIR", "CUDA_CACHE_PATH", "REDC_CACHE_DIR":
            os.environ[variable] = f"{cache}/{variable}"
        os.environ["REDC_DUMP_DIR"] = str(dump)
        os.environ["TORCHINDUCTOR_FX_GRAPH_CACHE"] = "0"  # for both, since dumping turns it off
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = str(options.threads)
        Worker(name, back_end, options, gates).run(parent)


def measure(options: Any) -> dict[tuple[str, str], Any]:
    """A worker that fails has said why, and has no report."""
    context = multiprocessing.get_context("spawn")
    gates = Gates(context.Semaphore(FIRST_STEPS_AT_ONCE), context.Lock())
    pipes, processes = {}, []
    for key in ((name, back_end) for name in options.models for back_end in BACK_ENDS):
        pipes[key], theirs = context.Pipe()
        processes.append(context.Process(target=work, args=(*key, options, gates, theirs)))
        processes[-1].start()
        theirs.close()
    for pipe in pipes.values():
        with contextlib.suppress(EOFError):
            pipe.recv()
    print("timing", flush=True)
    reports: dict[tuple[str, str], Any] = {}
    for key, pipe in [*pipes.items()] * ROUNDS:
        reports.pop(key, None)
        with contextlib.suppress(EOFError, OSError):
            pipe.send(True)
            reports[key] = pipe.recv()
        (options.out / "reports.json").write_text(json.dumps(list(reports.items())))
    for key in reports:
        pipes[key].send(False)
    for process in processes:
        process.join()
    return reports


def is_right(plain: Any, own: Any) -> bool:
    """bf16 is far from f32 in a deep model, so redc is held to about Inductor's errors."""
    (loss, *gradients), (usual_loss, *usual) = own["errors"], plain["errors"]
    return bool(
        loss <= 1.5 * usual_loss + 0.01
        and statistics.fmean(gradients) <= 1.5 * statistics.fmean(usual) + 0.01
        and all(a <= 3 * b + 0.1 for a, b in zip(gradients, usual, strict=True))
    )


def group_ms(plain: Any, own: Any) -> tuple[float, float]:
    """Of the groups that redc takes: what leaves the step's generated kernels, and what enters."""

    def total(report: Any, marks: tuple[str, ...]) -> float:
        times = report["kernel_ms"].items()
        return float(sum(ms for name, ms in times if any(mark in name for mark in marks)))

    taken = total(own, ("redc_",))
    return total(plain, GENERATED) - (total(own, GENERATED) - taken), taken


def table(pairs: dict[str, tuple[Any, Any]]) -> str:
    lines = [
        "| model | step, ms | with redc | speedup | all kernels, ms | with redc | speedup "
        "| redc's groups, ms | with redc | speedup | compiling, s | with redc |",
        "| --- " * 12 + "|",
    ]
    for name, (plain, own) in pairs.items():
        steps, groups = (plain["step_ms"], own["step_ms"]), group_ms(plain, own)
        busy = plain["kernel_ms"].total(), own["kernel_ms"].total()
        cells = [f"{a:.2f} | {b:.2f} | {a / b if b else 1:.3f}" for a, b in (steps, busy, groups)]
        compiling = f"{plain['compile_s']:.0f} | {own['compile_s']:.0f}"
        lines.append(f"| {name} | {' | '.join(cells)} | {compiling} |")
    mean = statistics.geometric_mean(a["step_ms"] / b["step_ms"] for a, b in pairs.values())
    before, after = map(sum, zip(*(group_ms(*pair) for pair in pairs.values()), strict=True))
    lines.append(
        f"| all | | | {mean:.3f} | | | | {before:.2f} | {after:.2f} | {before / after:.3f} | | |"
    )
    return "\n".join(lines) + "\n"


def main() -> int:
    build = Path(__file__).parents[2] / "build"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"of {', '.join(MODELS)}; by default all")
    parser.add_argument("--build", type=Path, default=build, help="a build or install directory")
    parser.add_argument("--out", type=Path, default=build / "models")
    parser.add_argument("--steps", type=int, default=5, help="to take the median of")
    parser.add_argument("--threads", type=int, default=4, help="of Triton's, in each process")
    parser.add_argument(
        "--simulate", action="store_true", help="only check tiny models, on the CPU"
    )
    options = parser.parse_args()
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"no such model: {', '.join(sorted(unknown))}")
    options.models = options.models or MODELS
    options.out.mkdir(parents=True, exist_ok=True)

    reports = measure(options)
    found = {name: [reports.get((name, end)) for end in BACK_ENDS] for name in options.models}
    pairs = {name: (a, b) for name, (a, b) in found.items() if a and b and is_right(a, b)}
    if pairs and not options.simulate:
        (options.out / "models.md").write_text(table(pairs))
        print(table(pairs))
    for name in found.keys() - pairs.keys():
        print(f"{name}: {'the results differ' if all(found[name]) else 'a process failed'}")
    return int(len(pairs) < len(found))


if __name__ == "__main__":
    sys.exit(main())
