"""The compiler's C API, as redc/redc.h and redc/call.h declare it."""

import contextlib
import ctypes
import math
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

# Keys and values for redc_options_set, and "path", which names the source in messages.
Settings = tuple[tuple[str, str | None], ...]
Shape = tuple[int, ...]

# The bridge links libredc, so this finds the functions of both.
library = ctypes.CDLL(str(Path(__file__).with_name("libredc_bridge.so")))

# Held while code is made or loaded. A fork waits for it, because LLVM has locks of its own, which
# nothing in the child would release.
lock = threading.RLock()
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


class CompileError(ValueError):
    """An error in a kernel's source. Its text gives the place, the line and a caret."""

    __module__ = "redc"


class Parameter(NamedTuple):
    name: str
    element: str
    is_scalar: bool
    is_output: bool
    has_default: bool
    type: str  # the `type` that an array sets, or empty
    extents: tuple[str, ...]  # as source
    linear_in: set[str]  # the sizes of those that are a * N + b
    overwrites: str  # or empty
    declares_strides: bool
    leading: str  # the M of a first extent `*M`, or empty
    is_packed: bool  # its array is of bytes, which hold two elements each


class Signature(NamedTuple):
    name: str
    sizes: list[str]  # the open ones
    parameters: list[Parameter]
    exchange_count: int
    ordered_shards: int


class Layout(NamedTuple):
    element: str
    shape: Shape
    strides: Shape | None = None  # in elements; None is dense


def dense_strides(shape: Sequence[int]) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Specialization(NamedTuple):
    defines: Settings
    sizes: list[int]  # to launch with


class Inference(NamedTuple):
    layouts: list[Layout]  # by parameter
    fixed: Specialization
    open: Specialization


class Gradient(NamedTuple):
    source: str
    signatures: list[Signature]  # of the forward kernel if there is one, and the backward kernel
    names: dict[str, str]  # of the gradients, by argument


# ---- The declarations ----


def structure(**fields: Any) -> Any:
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


def declare(name: str, result: Any, *parameters: Any) -> Any:
    function = getattr(library, name)
    function.restype, function.argtypes = result, parameters
    return function


_SCALAR, _OUTPUT = 0, 2  # redc_runtime_role
_Form = structure(is_linear=c_bool, size=c_char_p, scale=c_int64, offset=c_int64, text=c_char_p)
_Declared = structure(name=c_char_p, element=c_char_p, role=c_int, rank=c_int, has_default=c_bool)
_Parameter = structure(
    declared=_Declared,
    type=c_char_p,
    overwrites=c_char_p,
    extents=POINTER(_Form),
    strides=POINTER(_Form),
    leading=c_char_p,
    is_packed=c_bool,
)
_Signature = structure(
    name=c_char_p,
    size_count=c_int,
    parameter_count=c_int,
    sizes=POINTER(c_char_p),
    parameters=POINTER(_Parameter),
    is_row_length=POINTER(c_bool),
    exchange_count=c_int,
    ordered_shards=c_int,
)
_Layout = structure(
    element=c_char_p, rank=c_int, extents=POINTER(c_int64), strides=POINTER(c_int64)
)
_NamedSize = structure(name=c_char_p, value=c_int64)
_Specialization = structure(
    define_count=c_int, size_count=c_int, defines=POINTER(c_char_p), sizes=POINTER(c_int64)
)
_Inference = structure(layouts=POINTER(_Layout), fixed=_Specialization, open=_Specialization)

_SOURCE = c_void_p, c_char_p, c_char_p  # options, path, text
_create_options = declare("redc_options_create", c_void_p)
_set_option = declare("redc_options_set", c_char_p, c_void_p, c_char_p, c_char_p)
_destroy_options = declare("redc_options_destroy", None, c_void_p)
_check = declare("redc_check", c_void_p, *_SOURCE)
_infer = declare("redc_infer", c_void_p, *_SOURCE, c_void_p, c_int, c_void_p, c_int)
_compile = declare("redc_compile", c_void_p, *_SOURCE)
_compile_for_simulator = declare("redc_compile_for_simulator", c_void_p, *_SOURCE)
_differentiate = declare("redc_differentiate", c_void_p, *_SOURCE, c_char_p, c_char_p, c_char_p)
_gradient_name = declare("redc_compilation_gradient_name", c_char_p, c_void_p, c_char_p)
_outcome = declare("redc_compilation_outcome", c_int, c_void_p)
_messages = declare("redc_compilation_messages", c_char_p, c_void_p)
_output = declare("redc_compilation_output", c_char_p, c_void_p)
_explanation = declare("redc_compilation_explanation", c_char_p, c_void_p)
_signature = declare("redc_compilation_signature", POINTER(_Signature), c_void_p, c_int)
_inference = declare("redc_compilation_inference", POINTER(_Inference), c_void_p)
_destroy = declare("redc_compilation_destroy", None, c_void_p)

native_target = declare("redc_native_target", c_int, c_int)
VERSION: str = declare("redc_version", c_char_p)().decode()


# ---- Compilations ----


def as_defines(defines: Iterable[tuple[str, object]]) -> Settings:
    return tuple(("define", f"{name}={value}") for name, value in defines)


def as_array(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)


def _encode(text: str) -> bytes:
    if "\0" in text:
        raise ValueError("a source or an option cannot hold a zero byte")
    return text.encode()


def _messages_of(compilation: int) -> str:
    return str(_messages(compilation).decode(errors="replace").rstrip())


def _start(function: Any, source: str, settings: Settings, *arguments: Any) -> int:
    """Gives a compilation that succeeded, for the caller to destroy."""
    options = _create_options()
    if not options:
        raise MemoryError("out of memory")
    try:
        path = b"<source>"
        for key, value in settings:
            if key == "path":
                path = os.fsencode(value or "")
            elif refusal := _set_option(options, key.encode(), value and _encode(value)):
                kind = MemoryError if refusal == b"out of memory" else ValueError
                raise kind(refusal.decode())
        compilation: int = function(options, path, _encode(source), *arguments)
    finally:
        _destroy_options(options)
    if outcome := _outcome(compilation):
        text = _messages_of(compilation)
        _destroy(compilation)
        failure = (CompileError, TypeError, ValueError, MemoryError)[outcome - 1]
        raise failure(text if failure is CompileError else text.partition("error: ")[2])
    return compilation


@contextlib.contextmanager
def _compilation(function: Any, source: str, settings: Settings, *arguments: Any) -> Iterator[int]:
    compilation = _start(function, source, settings, *arguments)
    try:
        yield compilation
    finally:
        _destroy(compilation)


def _read_parameter(parameter: Any) -> Parameter:
    declared = parameter.declared
    return Parameter(
        declared.name.decode(),
        declared.element.decode(),
        declared.role == _SCALAR,
        declared.role == _OUTPUT,
        declared.has_default,
        (parameter.type or b"").decode(),
        tuple(form.text.decode() for form in parameter.extents[: declared.rank]),
        {form.size.decode() for form in parameter.extents[: declared.rank] if form.size},
        (parameter.overwrites or b"").decode(),
        bool(parameter.strides),
        (parameter.leading or b"").decode(),
        parameter.is_packed,
    )


def _read_signatures(compilation: int) -> list[Signature]:
    signatures: list[Signature] = []
    while found := _signature(compilation, len(signatures)):
        kernel = found.contents
        sizes = [size.decode() for size in kernel.sizes[: kernel.size_count]]
        parameters = map(_read_parameter, kernel.parameters[: kernel.parameter_count])
        signatures.append(
            Signature(
                kernel.name.decode(),
                sizes,
                list(parameters),
                kernel.exchange_count,
                kernel.ordered_shards,
            )
        )
    return signatures


def check(source: str, settings: Settings) -> tuple[list[Signature], str]:
    """Gives the kernels' signatures, and the warnings."""
    with _compilation(_check, source, settings) as compilation:
        return _read_signatures(compilation), _messages_of(compilation)


def differentiate(
    source: str,
    settings: Settings,
    inputs: Sequence[str],
    outputs: Sequence[str] | None = None,
    saved: Sequence[str] | None = None,
) -> Gradient:
    lists = (
        None if names is None else _encode(",".join(names)) for names in (inputs, outputs, saved)
    )
    with _compilation(_differentiate, source, settings, *lists) as compilation:
        (signature,), _ = check(source, settings)
        found = {p.name: _gradient_name(compilation, p.name.encode()) for p in signature.parameters}
        names = {argument: name.decode() for argument, name in found.items() if name}
        return Gradient(_output(compilation).decode(), _read_signatures(compilation), names)


def _write_layout(layout: Layout | None) -> Any:
    if not layout:
        return _Layout()
    strides = as_array(c_int64, layout.strides) if layout.strides else None
    extents = as_array(c_int64, layout.shape)
    return _Layout(layout.element.encode(), len(layout.shape), extents, strides)


def _read_specialization(way: Any) -> Specialization:
    defines = tuple(("define", text.decode()) for text in way.defines[: way.define_count])
    return Specialization(defines, way.sizes[: way.size_count])


def infer(
    source: str,
    settings: Settings,
    layouts: Sequence[Layout | None],
    sizes: Sequence[tuple[str, int]],
) -> Inference:
    for name, value in sizes:
        if c_int64(value).value != value:
            raise ValueError(f"the size {name} is {value}, which i64 cannot hold")
    arrays = as_array(_Layout, [_write_layout(layout) for layout in layouts])
    named = as_array(_NamedSize, [_NamedSize(name.encode(), value) for name, value in sizes])
    arguments = arrays, len(arrays), named, len(named)
    with _compilation(_infer, source, settings, *arguments) as compilation:
        found = _inference(compilation).contents
        settled = [
            Layout(a.element.decode(), tuple(a.extents[: a.rank]), tuple(a.strides[: a.rank]))
            for a in found.layouts[: len(arrays)]
        ]
        return Inference(settled, *map(_read_specialization, (found.fixed, found.open)))


def compile_ptx(source: str, settings: Settings) -> bytes:
    with lock, _compilation(_compile, source, settings) as compilation:
        return bytes(_output(compilation))


def explain(source: str, settings: Settings) -> str:
    """Stops before LLVM, so it need not wait for the lock."""
    settings += ("explain", None), ("emit", "ir")
    with _compilation(_compile, source, settings) as compilation:
        return str(_explanation(compilation).decode(errors="replace"))


class Simulation:
    """A kernel that is compiled for the simulator."""

    def __init__(self, source: str, settings: Settings) -> None:
        self.address = _start(_compile_for_simulator, source, settings)
        # At exit, other threads may still be running it.
        weakref.finalize(self, _destroy, self.address).atexit = False
