"""Code for a GPU, and calls on a GPU or in the simulator, as bridge.h declares them."""

import functools
import weakref
from collections.abc import Sequence
from ctypes import (
    POINTER,
    addressof,
    byref,
    c_bool,
    c_char,
    c_char_p,
    c_int,
    c_int64,
    c_uint64,
    c_void_p,
)
from typing import Any

from redc import _cache, _compiler
from redc._compiler import Settings, Simulation, as_array, declare, lock, structure

SIMULATOR = -1  # in place of a GPU's number
CAPTURED, NEEDS_LOAD, NEEDS_WORKSPACE = 10, 11, 12
CALL_HEAD = "=6Q"  # redc_bridge_call, up to its words

_Reply = structure(
    message=c_char * 1024,
    workspace_bytes=c_uint64,
    zeroed_bytes=c_uint64,
    stream_id=c_uint64,
    is_capturing=c_uint64,
)
_Description = structure(sm=c_int, figures=c_char * 256)
_Code = structure(gpu=c_void_p, loads=c_void_p)
_Plan = structure(
    code=c_void_p,
    simulated=c_void_p,
    argument_count=c_int,
    size_count=c_int,
    scalars=POINTER(c_char_p),
    sizes=POINTER(c_int64),
    all_gather=c_void_p,
)

_last_reply = declare("redc_bridge_last_reply", POINTER(_Reply))
_open = declare("redc_bridge_open", c_int, c_int, c_void_p, c_void_p)
_load = declare("redc_bridge_load", c_int, c_void_p, c_char_p, c_void_p)
_retire = declare("redc_bridge_retire", None, c_void_p)
_reserve = declare("redc_bridge_reserve", c_uint64, c_void_p, c_void_p, c_uint64, c_bool)
_wait = declare("redc_bridge_wait", c_int, c_void_p)
run = _compiler.library.redc_bridge_run  # declaring its types would slow every call

_unused: list[Any] = []  # code to retire; a finalizer may run anywhere, so it takes no lock


def last_reply() -> Any:
    return _Reply.from_buffer_copy(_last_reply().contents)


def check(status: int) -> None:
    if status:
        failure = {1: ValueError, 4: MemoryError}.get(status, RuntimeError)
        raise failure(last_reply().message.decode(errors="replace").rstrip())


@functools.cache
def _open_once(device: int) -> tuple[c_void_p, Settings]:
    gpu, found = c_void_p(), _Description()
    check(_open(device, byref(gpu), byref(found)))
    target = f"sm_{_compiler.native_target(found.sm) or found.sm}"
    return gpu, (("arch", target), ("plan-for", found.figures.decode()))


@functools.cache
def _gpu(device: int) -> tuple[c_void_p, Settings]:
    """Gives the GPU, and the options that compile for it. Only first calls wait for the lock."""
    with lock:
        return _open_once(device)


def settings_for(device: int, settings: Settings) -> Settings:
    if device == SIMULATOR or "arch" in dict(settings):
        return settings
    return settings + _gpu(device)[1]


def wait(device: int) -> None:
    """For the default stream."""
    check(_wait(_gpu(device)[0]))


def reserve(device: int, stream: int, size: int, shares: bool) -> int:
    """Gives the address of a zeroed workspace that the stream's graph owns, or 0."""
    with lock:
        return int(_reserve(_gpu(device)[0], stream, size, shares))


class Code:
    """A kernel that is compiled for a GPU."""

    def __init__(self, source: str, settings: Settings, device: int) -> None:
        gpu, _ = _gpu(device)
        self._ptx = _cache.ptx_for(source, settings_for(device, settings))
        code = _Code(gpu)
        self.address = addressof(code)
        weakref.finalize(self, _unused.append, code).atexit = False

    def load(self, stream: int) -> None:
        with lock:
            while _unused:
                _retire(byref(_unused.pop()))
            check(_load(self.address, self._ptx, stream))


Program = Code | Simulation


def build(source: str, settings: Settings, device: int) -> Program:
    return Simulation(source, settings) if device == SIMULATOR else Code(source, settings, device)


def describe_calls(program: Program, scalars: Sequence[bytes | None], sizes: list[int]) -> Any:
    """Gives a redc_bridge_plan. The caller keeps the program alive."""
    addresses = (program.address, None) if isinstance(program, Code) else (None, program.address)
    arrays = as_array(c_char_p, scalars), as_array(c_int64, sizes)
    return _Plan(*addresses, len(scalars), len(sizes), *arrays)
