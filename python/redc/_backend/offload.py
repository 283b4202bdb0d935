"""Decides which groups redc takes, and which it takes together, by comparing its own estimate with
a rough one for Triton."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from redc import _bridge, _compiler
from redc._backend import source
from redc._backend.nest import Nest, UnsupportedError
from redc._backend.source import Source
from redc._backend.views import Hint
from redc._compiler import CompileError, Settings, as_defines

# The share of the memory's peak rate that Inductor's kernels get. On an H200 the reductions of a
# training step of GPT-2, ResNet-50 or ViT-B move 2.0 to 3.1 TB/s of 4.8, and a copy moves 4.2.
TRITON_REDUCTION_SHARE = 0.6
TRITON_POINTWISE_SHARE = 0.85
TRITON_LAUNCH_US = 3.0  # what a kernel takes besides its bytes
SPLIT_LAUNCHES = 2.5  # a reduction that Inductor splits has two or three stages
# Each try at a join is a compilation, so it must stand to save this share of the groups' bytes.
LEAST_SAVING = 1 / 8


class Device(NamedTuple):
    settings: Settings
    bytes_per_us: float


def device_of(number: int) -> Device:
    """The simulator's estimates are an H200's."""
    settings: Settings = ("arch", "sm_90"), ("plan-for", "h200,bandwidth_gbs=4800")
    if number != _bridge.SIMULATOR:
        settings = _bridge.settings_for(number, ())
    (bandwidth,) = re.findall(r"bandwidth_gbs=([\d.]+)", dict(settings)["plan-for"] or "")
    return Device(settings, 1e3 * float(bandwidth))


@dataclasses.dataclass(eq=False)
class Group:
    """What Inductor would run as one kernel, or several of those that are joined."""

    node: Any  # the scheduler's
    ops: str  # PyTorch's, for the summary
    has_reduction: bool
    would_be_split: bool = False
    nests: list[Nest] = dataclasses.field(default_factory=list)
    sizes: dict[str, int] = dataclasses.field(default_factory=dict)  # of its buffers, in elements
    source: Source | None = None
    triton_us: float = 0
    redc_us: float | None = None
    refusal: str = ""  # why Triton has it


@functools.lru_cache(maxsize=1024)
def _estimate(text: str, settings: Settings) -> float | None:
    """In microseconds, of the first variant, which aligned tensors take."""
    lines = _compiler.explain(text, settings).splitlines()
    launches = [line for line in lines if " grid=" in line]
    first = [line for line in launches if "(variant 1 of" in line] or launches
    times = [re.search(r" us=([\d.]+)", line) for line in first]
    return sum(float(time[1]) for time in times if time) if all(times) else None


@dataclasses.dataclass
class Judge:
    device: Device
    hint: Hint
    escaping: Callable[[Sequence[Any]], set[str]]  # the buffers that outlive the scheduler's nodes
    takes_all: bool

    def _write(self, groups: Sequence[Group]) -> Source:
        nests = [nest for group in groups for nest in group.nests]
        return source.write(nests, self.escaping([group.node for group in groups]), self.hint)

    def _time(self, written: Source) -> float | None:
        sizes = as_defines((name, self.hint(size)) for name, size in written.sizes.items())
        try:
            return _estimate(written.text, self.device.settings + sizes)
        except CompileError as error:
            reason = str(error).partition("error: ")[2].partition("\n")[0]
            raise UnsupportedError(f"redc refuses it: {reason}") from error

    def assess(self, group: Group) -> None:
        """Sets its source and times, and its refusal if there is one."""
        is_wanted = group.has_reduction or self.takes_all
        accesses = (access for nest in group.nests for access in (*nest.loads, nest.store))
        group.sizes = {access.buffer.name: self.hint(access.buffer.size) for access in accesses}
        try:
            group.source = self._write([group])
            share = TRITON_REDUCTION_SHARE if group.has_reduction else TRITON_POINTWISE_SHARE
            group.triton_us = group.source.traffic / (share * self.device.bytes_per_us)
            group.triton_us += TRITON_LAUNCH_US * (SPLIT_LAUNCHES if group.would_be_split else 1)
            group.redc_us = self._time(group.source) if is_wanted else None
        except UnsupportedError as error:
            group.source, group.refusal = None, str(error)
            return
        if not is_wanted:
            group.refusal = "it has no reduction"
        elif not self.takes_all and group.redc_us is None:
            group.refusal = "redc has no estimate for it"
        elif not self.takes_all and (group.redc_us or 0) > group.triton_us:
            group.refusal = "redc would be no faster"

    def join(self, first: Group, second: Group) -> Group | None:
        """Gives the two as one group, still without a node, if that is faster."""
        assert first.source and second.source
        try:
            written = self._write([first, second])
            apart = first.source.traffic + second.source.traffic
            if written.traffic > (1 - LEAST_SAVING) * apart:
                return None
            time = self._time(written)
        except UnsupportedError:
            return None
        if time is None or time >= _best_time(first) + _best_time(second):
            return None
        return Group(
            node=None,
            ops=f"{first.ops} + {second.ops}",
            has_reduction=True,
            nests=first.nests + second.nests,
            sizes=first.sizes | second.sizes,
            source=written,
            triton_us=first.triton_us + second.triton_us,
            redc_us=time,
        )


def _best_time(group: Group) -> float:
    return group.triton_us if group.refusal or group.redc_us is None else group.redc_us


def partners(group: Group, earlier: Iterable[Group]) -> list[Group]:
    """Gives the groups that share one of its large tensors, those that share most first."""
    shares = {}
    for other in earlier:
        names = group.sizes.keys() & other.sizes.keys()
        if names and (group.has_reduction or other.has_reduction):
            shared = sum(group.sizes[name] for name in names)
            if shared >= LEAST_SAVING * max(*group.sizes.values(), *other.sizes.values()):
                shares[other] = shared
    return sorted(shares, key=lambda other: -shares[other])


def dump(groups: Iterable[Group], folder: Path) -> None:
    """Writes the groups' sources, and adds a line for each to the summary."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for group in groups:
        if group.source:
            (folder / f"{group.source.name}.red").write_text(group.source.text)
        times = (f"{us:.1f}" if us else "" for us in (group.redc_us, group.triton_us))
        place = "triton" if group.refusal else "redc"
        name = group.source.name if group.source else ""
        reduces = "yes" if group.has_reduction else "no"
        lines.append([place, name, reduces, *times, group.ops, group.refusal])
    with (folder / "summary.tsv").open("a") as summary:
        if not summary.tell():
            lines.insert(0, ["runs in", "kernel", "reduces", "redc us", "triton us", "ops", "why"])
        summary.writelines("\t".join(line) + "\n" for line in lines)
