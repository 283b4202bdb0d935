"""Times redc's warp and block collectives beside CUB's, and checks that their results agree.

`build` needs redc, clang, nvcc and ptxas. `run` needs a GPU, and prints a table.
"""

import argparse
import ctypes as c
import itertools
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

TYPES = {"i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "f32": "f4"}
THREADS = [32, 127, 256, 1024]
PRIMITIVES = {
    "warp_reduce": "warp.reduce",
    "block_reduce": "block.reduce",
    "block_scan": "block.inclusive_scan",
}
REPEATS = 7


class Case(NamedTuple):
    primitive: str
    op: str
    element: str
    threads: int

    @property
    def name(self) -> str:
        return "_".join(map(str, self))

    def kernel(self, function: str, suffix: str = "") -> str:
        spacing = {"warp_reduce": 32, "block_reduce": self.threads}.get(self.primitive, 1)
        return f"KERNEL({self.name}{suffix}, {self.element}, {self.threads}, {spacing}, {function})"

    def in_redc(self) -> str:
        symbol = f"redc.{PRIMITIVES[self.primitive]}.{self.op}.{self.element}"
        declaration = f'__device__ {self.element} do_{self.name}({self.element}) asm("{symbol}");'
        return f"{declaration}\n{self.kernel(f'do_{self.name}')}"

    def in_cub(self) -> str:
        op = "add" if self.op == "add" else "minimum"
        function = f"{self.primitive}<{self.element}, {op}, {self.threads}"
        kernels = [self.kernel(f"{function}>")]
        if self.primitive == "block_scan":
            kernels.append(self.kernel(f"{function}, cub::BLOCK_SCAN_WARP_SCANS>", "_warps"))
        return "\n".join(kernels)


CASES = [Case(*case) for case in itertools.product(PRIMITIVES, ["add", "min"], TYPES, THREADS)]


def pipe(data: bytes, *commands: list[str]) -> bytes:
    for command in commands:
        data = subprocess.check_output(command, input=data)
    return data


def source(kernels: list[str]) -> bytes:
    return "\n".join([Path(__file__).with_suffix(".cu").read_text(), *kernels]).encode()


def build_redc(folder: Path, arch: str, form: str, threads: int) -> None:
    cases = [case for case in CASES if case.threads == threads]
    cases = [case for case in cases if form == "redc" or case.primitive == "warp_reduce"]
    clang = ["clang", "-O2", "-S", "-emit-llvm", "-o-", "-Wno-unknown-cuda-version"]
    device = ["-xcuda", "--cuda-device-only", "-nocudainc", "-nocudalib", f"--offload-arch={arch}"]
    schedule = ["--schedule=warp=shuffle"] if form == "shuffle" else []
    ptx = folder / f"{form}_{threads}.ptx"
    pipe(
        source([case.in_redc() for case in cases]),
        [*clang, *device, "-"],
        ["redc", "-", "--collectives", f"--block={threads}", f"--arch={arch}", *schedule],
        ["opt", "-O2"],
        ["llc", f"-mcpu={arch}", f"-o={ptx}"],
    )
    pipe(b"", ["ptxas", f"-arch={arch}", str(ptx), "-o", str(ptx.with_suffix(".cubin"))])


def build(folder: Path, arch: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for form, threads in itertools.product(["redc", "shuffle"], THREADS):
        build_redc(folder, arch, form, threads)
    path, text = folder / "cub.cu", source([case.in_cub() for case in CASES])
    cubin = folder / f"cub_{arch}.cubin"
    if not (cubin.exists() and path.read_bytes() == text):
        path.write_bytes(text)
        pipe(b"", ["nvcc", "-cubin", "-std=c++17", f"-arch={arch}", str(path), "-o", str(cubin)])


class Gpu:
    def __init__(self) -> None:
        self.cuda = c.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self.make("cuDevicePrimaryCtxRetain", 0))
        multiprocessor_count = 16
        self.multiprocessors = self.make("cuDeviceGetAttribute", multiprocessor_count, 0).value or 0
        self.out = self.make("cuMemAlloc_v2", c.c_size_t(self.multiprocessors * 8192 * 8))
        self.events = [self.make("cuEventCreate", 0) for _ in range(2)]

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self.cuda, function)(*arguments):
            raise SystemExit(f"{function} gave {status}")

    def make(self, function: str, *arguments: object) -> c.c_void_p:
        result = c.c_void_p()
        self.call(function, c.byref(result), *arguments)
        return result

    def launch(self, function: c.c_void_p, blocks: int, threads: int) -> float:
        values = [self.out, c.c_int(3)]
        arguments = (c.c_void_p * 2)(*map(c.addressof, values))
        self.call("cuEventRecord", self.events[0], None)
        self.call("cuLaunchKernel", function, blocks, 1, 1, threads, 1, 1, 0, None, arguments, None)
        self.call("cuEventRecord", self.events[1], None)
        self.call("cuEventSynchronize", self.events[1])
        milliseconds = c.c_float()
        self.call("cuEventElapsedTime", c.byref(milliseconds), *self.events)
        return 1000 * milliseconds.value

    def measure(self, module: c.c_void_p, case: Case, suffix: str = "") -> tuple[float, bytes]:
        """The least time in microseconds, on a grid four times the GPU, and the output."""
        function = self.make("cuModuleGetFunction", module, f"{case.name}{suffix}".encode())
        blocks = self.multiprocessors * min(8192 // case.threads, 128)
        time = min(self.launch(function, blocks, case.threads) for _ in range(REPEATS))
        out = c.create_string_buffer(blocks * case.threads * int(TYPES[case.element][1]))
        self.call("cuMemcpyDtoH_v2", out, self.out, c.c_size_t(len(out)))
        return time, out.raw


def agree(case: Case, first: bytes, second: bytes) -> bool:
    if case.element != "f32":
        return first == second
    return bool(np.allclose(np.frombuffer(first, "f4"), np.frombuffer(second, "f4"), rtol=1e-4))


def run(folder: Path, arch: str) -> None:
    gpu = Gpu()
    modules = {path.stem: gpu.make("cuModuleLoad", bytes(path)) for path in folder.glob("*.cubin")}
    print("primitive\top\ttype\tthreads\tredc_us\tcub_us\tratio\tother\tother_us")
    for case in CASES:
        ours, result = gpu.measure(modules[f"redc_{case.threads}"], case)
        theirs, expected = gpu.measure(modules[f"cub_{arch}"], case)
        if not agree(case, result, expected):
            raise SystemExit(f"{case.name}: redc and CUB disagree")
        other = "\t"
        if case.primitive == "warp_reduce":
            other = f"redc_shuffle\t{gpu.measure(modules[f'shuffle_{case.threads}'], case)[0]:.1f}"
        elif case.primitive == "block_scan":
            other = f"cub_warp_scans\t{gpu.measure(modules[f'cub_{arch}'], case, '_warps')[0]:.1f}"
        print(*case, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.3f}", other, sep="\t")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["build", "run"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--arch", default="sm_90")
    options = parser.parse_args()
    (build if options.step == "build" else run)(options.folder, options.arch)
