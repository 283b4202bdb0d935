"""Puts redc into Inductor's pipeline, for the graphs of this back end alone.

Inductor lowers and fuses as usual. Then a pass joins groups and decides which ones redc takes, and
the scheduling writes a call for each of those and leaves the others to Triton.

Inductor splits a long reduction in stages while it lowers, before anything is known of its group.
redc wants it whole, and Triton is very slow unless it is split. So nothing is split at first, and
if such a group then goes to Triton, the graph is compiled again with that reduction split.
"""

import contextvars
import copy
import dataclasses
import functools
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch._inductor import compile_fx, config, custom_graph_pass, ir
from torch._inductor.codegen import common
from torch._inductor.codegen.cpp import CppScheduling
from torch._inductor.codegen.cuda_combined_scheduling import CUDACombinedScheduling
from torch._inductor.codegen.triton import TritonScheduling
from torch._inductor.scheduler import FusedMixOrderReductions, FusedSchedulerNode, SchedulerNode
from torch._inductor.utils import get_fused_kernel_name
from torch._inductor.virtualized import V
from torch.utils._ordered_set import OrderedSet

from redc._backend import launcher, offload, trace
from redc._backend.nest import UnsupportedError
from redc._backend.offload import Group
from redc._backend.source import Source
from redc._backend.views import View
from redc._bridge import SIMULATOR
from redc._compiler import VERSION, Layout

MANY_CALLS = 32  # in one graph, beside which a chunk of stack costs little

_Origin = tuple[str | None, str]  # a graph, and the FX node that a reduction comes from


@dataclasses.dataclass(frozen=True)
class Options(getattr(custom_graph_pass, "CustomSchedulerPass", object)):  # type: ignore[misc]
    """As the pass after fusion, it is also part of the key to Inductor's cache."""

    simulate: bool
    estimate: bool
    code: Any = (
        VERSION,
        custom_graph_pass.get_hash_for_files(
            tuple(sorted(map(str, Path(__file__).parent.glob("*.py"))))
        ),
    )

    def __call__(self, nodes: list[Any]) -> list[Any]:
        for scheduling in list(V.graph.scheduler.backends.values()):
            if isinstance(scheduling, _Offloading):
                nodes = scheduling.choose(nodes)
        return nodes

    def uuid(self) -> Any:
        return self.simulate, self.estimate, self.code


@dataclasses.dataclass
class _Attempt:
    """At compiling one graph."""

    options: Options
    split: dict[_Origin, Group]  # what Triton gets, and the group as it was refused
    whole: set[_Origin] = dataclasses.field(default_factory=set)  # Inductor would have split these
    groups: list[Group] = dataclasses.field(default_factory=list)


_attempt = contextvars.ContextVar[_Attempt | None]("attempt", default=None)


class _SplitAndRetryError(Exception):
    pass


class _Choices:
    """Inductor's heuristics, but for splitting."""

    def __init__(self, usual: Any, attempt: _Attempt) -> None:
        self._usual, self._attempt = usual, attempt

    def __getattr__(self, name: str) -> Any:
        return getattr(self._usual, name)

    def reduction_split_factor(self, device: Any, *sizes: int, **options: Any) -> Any:
        factor = self._usual.reduction_split_factor(device, *sizes, **options)
        origin = V.graph.name, V.graph.current_node.name
        is_ours = device.type in _schedulings(self._attempt.options)
        if factor == 1 or not is_ours or origin in self._attempt.split:
            return factor
        self._attempt.whole.add(origin)
        return 1


def _origins(node: Any) -> set[_Origin]:
    """Of its reductions. A loop's other origins are earlier nodes that it inlines."""
    loops = (part.node.data for part in node.get_nodes() if _is_loop(part) and part.is_reduction())
    return {(V.graph.name, max(loop.origins).name) for loop in loops if loop.origins}


def _is_loop(node: Any) -> bool:
    return isinstance(node, SchedulerNode) and isinstance(node.node, ir.ComputedBuffer)


def _key(node: Any) -> frozenset[str]:
    return frozenset(node.get_operation_names())


class _Offloading:
    """The part of a scheduling that gives groups to redc. Triton's rules of fusion stay."""

    scheduler: Any

    def __init__(self, scheduler: Any, attempt: _Attempt) -> None:
        super().__init__(scheduler)  # type: ignore[call-arg]
        self._attempt = attempt
        self._sources: dict[frozenset[str], Source] = {}
        self._is_joining = False
        self._calls = 0

    # ---- Fusion ----

    def _has_whole(self, node: Any) -> bool:
        return bool(self._attempt.whole and _origins(node) & self._attempt.whole)

    def _would_be_apart(self, first: Any, second: Any, is_vertical: bool) -> bool:
        """Whether a split would have kept them apart, as a group must be what Triton would run."""
        if not (self._has_whole(first) or self._has_whole(second)):
            return False
        if first.is_reduction() and second.is_reduction():
            return is_vertical
        return bool(first.group[1][0] != second.group[1][0])

    def can_fuse_vertical(self, first: Any, second: Any) -> bool:
        usual = super().can_fuse_vertical  # type: ignore[misc]
        return not self._would_be_apart(first, second, True) and usual(first, second)

    def can_fuse_horizontal(self, first: Any, second: Any) -> bool:
        usual = super().can_fuse_horizontal  # type: ignore[misc]
        return not self._would_be_apart(first, second, False) and usual(first, second)

    def fuse(self, first: Any, second: Any) -> Any:
        usual = super().fuse  # type: ignore[misc]
        return (FusedSchedulerNode.fuse if self._is_joining else usual)(first, second)

    # ---- Choosing ----

    def _escaping(self, nodes: Sequence[Any]) -> set[str]:
        scheduler = self.scheduler
        inside = OrderedSet(name for node in nodes for name in node.get_operation_names())
        return {
            scheduler.mutation_real_name.get(name, name)
            for node in nodes
            for name in node.get_buffer_names()
            if not scheduler.can_buffer_be_removed_through_fusion(name, inside)
        }

    def _group(self, node: Any, judge: offload.Judge) -> Group:
        ops = get_fused_kernel_name(node.get_nodes(), "original_aten").removeprefix("fused_")
        group = Group(node, ops, node.is_reduction(), self._has_whole(node))
        try:
            for origin in _origins(node) & self._attempt.split.keys():
                return dataclasses.replace(
                    self._attempt.split[origin], node=node, ops=ops, nests=[]
                )
            group.nests = [trace.nest_of(part.node) for part in node.get_nodes()]
            judge.assess(group)
        except UnsupportedError as error:
            group.refusal = str(error)
        except Exception as error:  # another version of Inductor may do anything
            group.source, group.refusal = None, f"reading it raised {error!r}"
        return group

    def _producers(self, node: Any) -> set[Any]:
        scheduler = self.scheduler
        buffers = (scheduler.name_to_buf.get(read.name) for read in node.unmet_dependencies)
        names = (buffer.defining_op_name() for buffer in buffers if buffer)
        return {scheduler.name_to_fused_node[name] for name in names} - {node}

    def _ancestors(self, nodes: Iterable[Any]) -> set[Any]:
        found, pending = set(), list(nodes)
        while pending:
            if (node := pending.pop()) not in found:
                found.add(node)
                pending += self._producers(node)
        return found

    def _may_join(self, first: Any, second: Any) -> bool:
        """Whether one kernel can run `first` and then `second`, in one pass at best."""
        if any(node.has_aliasing_or_mutation() for node in (first, second)):
            return False
        for table in ("node_to_stream", "node_to_mempool"):
            places = getattr(self.scheduler, table, {})
            if (places.get(first) or 0) != (places.get(second) or 0):
                return False
        waits_for = {part for part in first.get_nodes() if part.get_name() in second.ancestors}
        return (
            not any(map(self._has_whole, waits_for))
            and first not in self._ancestors(self._producers(second) - {first})
            and second not in self._ancestors([first])
        )

    def _join(self, groups: list[Group], nodes: Any, judge: offload.Judge) -> list[Group]:
        """Each group absorbs what it can of those before it. `nodes` is kept up to date."""
        done: list[Group] = []
        for group in groups:
            tried: set[Group] = set()
            while group.source and group.nests:
                untried = (g for g in done if g.source and g.nests and g not in tried)
                if not (other := next(iter(offload.partners(group, untried)), None)):
                    break
                tried.add(other)
                if self._may_join(other.node, group.node) and (both := judge.join(other, group)):
                    both.node = self.scheduler.fuse_two_nodes(other.node, group.node, nodes)
                    done.remove(other)
                    group = both
            done.append(group)
        return done

    def choose(self, given: list[Any]) -> list[Any]:
        """Gives the graph's nodes, after joining."""
        attempt, nodes = self._attempt, OrderedSet(given)
        (device,) = (device for device, own in self.scheduler.backends.items() if own is self)
        number = SIMULATOR if device.type == "cpu" else device.index
        takes_all = not attempt.options.estimate
        judge = offload.Judge(offload.device_of(number), trace.hint, self._escaping, takes_all)
        groups = [
            self._group(node, judge)
            for node in given
            if node.get_device() == device
            and not node.is_foreach()
            and all(map(_is_loop, node.get_nodes()))
        ]
        self._is_joining = True
        groups = self._join(groups, nodes, judge)
        self._is_joining = False

        refused = {
            origin: group
            for group in groups
            # Triton's kernel for rows with columns does its own splitting.
            if group.refusal and not isinstance(group.node, FusedMixOrderReductions)
            for origin in _origins(group.node) & attempt.whole
        }
        if refused.keys() - attempt.split.keys():
            attempt.split |= refused
            raise _SplitAndRetryError
        self._sources = {_key(g.node): g.source for g in groups if g.source and not g.refusal}
        for source in {s.text: s for s in self._sources.values()}.values():
            _build_ahead(source, number)
        attempt.groups += [group for group in groups if group.has_reduction or takes_all]
        in_order = sorted(nodes, key=lambda node: node.min_order)
        return list(self.scheduler.topological_sort_schedule(in_order))

    # ---- Writing calls ----

    def _call(self, node: Any) -> bool:
        if not (source := self._sources.get(_key(node))):
            return False
        self.flush()  # type: ignore[attr-defined]
        wrapper, escaping = V.graph.wrapper_code, self._escaping([node])
        for name in node.get_buffer_names():
            if self.scheduler.mutation_real_name.get(name, name) not in escaping:
                V.graph.removed_buffers.add(name)
        for part in node.get_nodes():
            part.mark_run()
        if source.text not in wrapper.src_to_kernel:
            name = f"{source.name}_{wrapper.next_kernel_suffix()}"
            wrapper.src_to_kernel[source.text] = name
            wrapper.add_import_once("from redc._backend.launcher import Launcher")
            wrapper.define_kernel(name, _definition(source), gpu=False)
        size = wrapper.codegen_python_sizevar
        values = [*map(size, source.scalars), *map(_argument, source.inputs + source.outputs)]
        sizes = "".join(f", {name}={size(symbol)}" for name, symbol in source.sizes.items())
        wrapper.writeline(f"{wrapper.src_to_kernel[source.text]}([{', '.join(values)}]{sizes})")
        self._calls += 1
        if self._calls == MANY_CALLS:
            wrapper.add_import_once("from redc._backend.launcher import give_own_chunk")
            wrapper.writeline("give_own_chunk(call)")
        self.scheduler.free_buffers()
        return True


def _build_ahead(source: Source, device: int) -> None:
    """For the sizes that the graph was traced with."""

    def layout(view: View) -> Layout | None:
        shape, strides = (tuple(map(trace.hint, sizes)) for sizes in (view.shape, view.strides))
        return None if view.buffer.is_on_host else Layout(view.buffer.element, shape, strides)

    layouts = [None] * len(source.scalars) + [*map(layout, source.inputs + source.outputs)]
    sizes = {name: trace.hint(size) for name, size in source.sizes.items()}
    launcher.build_ahead(source.text, layouts + [None] * len(source.messages), sizes, device)


def _argument(view: View) -> str:
    name = view.buffer.name
    if view.buffer.is_on_host:
        return f"{name}.item()"
    start = V.graph.wrapper_code.codegen_python_sizevar(view.start)
    return name if view.start == 0 else f"reinterpret_tensor({name}, (), (), {start})"


def _definition(source: Source) -> str:
    def listed(sizes: Iterable[Any]) -> str:
        return ", ".join(map(V.graph.wrapper_code.codegen_python_sizevar, sizes))

    layouts = ["None"] * len(source.scalars) + [
        "None" if view.buffer.is_on_host else f"([{listed(view.shape)}], [{listed(view.strides)}])"
        for view in source.inputs + source.outputs
    ]
    function = f"lambda {listed(source.sizes.values())}: [{', '.join(layouts)}]"
    is_graphed = bool(config.triton.cudagraphs)
    return f"Launcher('''\\\n{source.text}''', {function}, {source.messages!r}, {is_graphed})"


class _OnGpu(_Offloading, CUDACombinedScheduling):  # type: ignore[misc]
    def codegen_node(self, node: Any) -> Any:
        return None if self._call(node) else super().codegen_node(node)

    def codegen_mix_order_reduction(self, node: Any) -> Any:
        return None if self._call(node) else super().codegen_mix_order_reduction(node)

    def codegen_staged_reduction(self, node: Any) -> Any:
        return None if self._call(node) else super().codegen_staged_reduction(node)


class _Simulated(_Offloading, TritonScheduling):  # type: ignore[misc]
    """Fuses CPU tensors as Triton would. C++ stands in for Triton's kernels."""

    def get_backend_features(self, device: Any) -> Any:
        return OrderedSet([common.BackendFeature.SCAN, common.BackendFeature.TUPLE_REDUCTION])

    def codegen_node(self, node: Any) -> None:
        if self._call(node):
            return
        for part in node.get_nodes():
            part.group = part.get_device(), self._cpp.group_fn(part.get_ranges())
            self._cpp.codegen_node(part)

    @functools.cached_property
    def _cpp(self) -> Any:
        return CppScheduling(self.scheduler)

    def flush(self) -> None:
        self._cpp.flush()


def _schedulings(options: Options) -> dict[str, Any]:
    return {"cuda": _OnGpu} | ({"cpu": _Simulated} if options.simulate else {})


@functools.cache
def _register(device_type: str) -> None:
    """Outside an attempt of this thread's, the device has the scheduling that it had."""
    common.init_backend_registration()
    codegen = common.device_codegens[device_type]
    usual = codegen.scheduling

    def create(scheduler: Any) -> Any:
        attempt = _attempt.get()
        own = attempt and _schedulings(attempt.options).get(device_type)
        return own(scheduler, attempt) if own else usual(scheduler)

    codegen.scheduling = create


def _compile_half(options: Options, graph: Any, *arguments: Any, **named: Any) -> Any:
    """Compiles a forward or a backward graph."""
    split: dict[_Origin, Group] = {}
    while True:
        # Inductor's passes change the graph, but not its constants.
        constants = {id(tensor): tensor for tensor in (*graph.parameters(), *graph.buffers())}
        spare, count = copy.deepcopy(graph, constants), len(split)
        attempt = _Attempt(options, split)
        token = _attempt.set(attempt)
        try:
            with V.set_choices_handler(_Choices(V.choices, attempt)):
                compiled = compile_fx.compile_fx_inner(graph, *arguments, **named)
            break
        except Exception:  # Inductor wraps _SplitAndRetryError in one of its own
            if len(split) == count:
                raise
            graph = spare
        finally:
            _attempt.reset(token)
    if folder := os.environ.get("REDC_DUMP_DIR"):
        offload.dump(attempt.groups, Path(folder))
    return compiled


def compile_graph(
    graph: Any, inputs: Sequence[Any], options: Options, mode: str | None, given: Mapping[str, Any]
) -> Any:
    # Inductor turns the shortest reductions into elementwise code, as it must those of one element.
    defaults = {} if options.estimate else {"unroll_reductions_threshold": 2}
    patches = torch._TorchCompileInductorWrapper(mode, {**defaults, **given}, None).config
    # Only a Python wrapper can call redc, the pass after fusion must be ours, and the others fix
    # how groups are launched or summed.
    conflicts = "cpp_wrapper fx_wrapper _post_fusion_custom_pass combo_kernels strict_reduction"
    with config.patch(patches):
        if found := [name for name in conflicts.split() if getattr(config, name, None)]:
            warnings.warn(f"with Inductor's option {found[0]}, redc takes nothing", stacklevel=2)
            return compile_fx.compile_fx(graph, inputs, config_patches=patches)
    patches["_post_fusion_custom_pass"] = options
    if os.environ.get("REDC_DUMP_DIR"):
        patches["fx_graph_cache"] = False  # a graph from the cache would dump nothing
    for device_type in _schedulings(options):
        _register(device_type)
    half = functools.partial(_compile_half, options)
    return compile_fx.compile_fx(graph, inputs, inner_compile=half, config_patches=patches)
