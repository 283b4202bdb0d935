"""What the code that Inductor writes calls. That code is cached on disk, so it holds the source."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

from redc import _bridge, _compiler
from redc._compiler import Layout
from redc._kernel import compile
from redc._plan import Plan

MOST_KERNELS = 1024
MOST_PLANS = 1024  # of one launcher
STACK_CHUNK = 2048  # words, in CPython

_Layout = tuple[Sequence[int], Sequence[int]] | None  # shape and strides; a scalar has none

_kernel_of = functools.lru_cache(maxsize=MOST_KERNELS)(compile)
_builder = ThreadPoolExecutor(1, "redc")  # one, since building holds the compiler's lock


def build_ahead(
    source: str, layouts: Sequence[Layout | None], sizes: dict[str, int], device: int
) -> None:
    """Makes the first call's code while Inductor goes on. A failure is that call's to report."""
    kernel = _kernel_of(source)

    def build() -> None:
        call = _compiler.infer(source, kernel._settings, layouts, list(sizes.items()))
        program, _ = kernel._builds.choose(call, device)
        if isinstance(program, _bridge.Code):
            program.load(stream=0)

    _builder.submit(build)


def give_own_chunk(graph: Any) -> None:
    """CPython keeps frames in chunks. If a graph's large frame happens to fill one, each call that
    it makes maps and frees the next, in 10 us. A frame that fits no chunk gets a new one, with room
    to spare."""
    function = getattr(graph, "__func__", graph)
    if function.__code__.co_stacksize < STACK_CHUNK:
        function.__code__ = function.__code__.replace(co_stacksize=STACK_CHUNK)


class Launcher:
    """Takes Inductor's buffers as bare addresses: their own shapes need not be the kernel's."""

    def __init__(
        self,
        source: str,
        layouts: Callable[..., Sequence[_Layout]],  # of the arguments, given the sizes
        messages: Sequence[str],
        is_graphed: bool,
    ) -> None:
        self._kernel, self._layouts, self._messages = _kernel_of(source), layouts, messages
        # Inductor's CUDA graphs must account for all memory that stays alive after a call.
        self._keeps_workspace = not is_graphed
        self._plans: dict[tuple[int, ...], Plan] = {}

    def __call__(self, values: list[Any], **sizes: int) -> None:
        output, messages = values[-1], self._messages
        if messages:
            values += [output.new_empty((), dtype=torch.bool) for _ in messages]
        key = output.get_device(), *sizes.values()
        plan = self._plans.get(key) or self._plan(key, values, sizes)
        plan.run(values, self._keeps_workspace)
        if messages:
            for flag, message in zip(values[-len(messages) :], messages, strict=True):
                torch._assert_async(flag, message)

    def _plan(self, key: tuple[int, ...], values: list[Any], sizes: dict[str, int]) -> Plan:
        views = values.copy()
        for at, layout in enumerate(self._layouts(*sizes.values())):
            if layout:
                views[at] = values[at].detach().as_strided(*layout)
        if len(self._plans) >= MOST_PLANS:
            self._plans.clear()
        plan = self._plans[key] = self._kernel._plan(key, views, tuple(sizes.items()))
        return plan
