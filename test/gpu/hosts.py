# The kernels that the hosts of examples/embed print are right on the GPU.
# REQUIRES: gpu
# RUN: %S/../embed/Inputs/build_hosts.sh %build %llvm_dir %t && %python %s %build/bin %t
import ctypes as c
import subprocess
import sys
from pathlib import Path

import numpy as np
from Inputs.device import BIN, Argument, Tensor, call, driver, handle, runtime

FOLDER, ROWS, COLUMNS = Path(sys.argv[2]), 300, 1000
random = np.random.default_rng(0)


def by_manifest(file, name, x):
    module = c.c_void_p()
    call("redc_runtime_load_file", bytes(FOLDER / file), c.byref(module))
    kernel = c.c_void_p(runtime.redc_runtime_kernel_named(module, name))
    sizes, needed = ((c.c_int64 * 1)(ROWS), 1), c.c_size_t()
    call("redc_runtime_workspace_bytes", kernel, *sizes, c.byref(needed))
    tensors = Tensor("f4", x.size).write(x), Tensor("f4", ROWS), Tensor("u1", needed.value, 0)
    arguments = (Argument * 2)(*(Argument(t.address) for t in tensors[:2]))
    call("redc_runtime_launch", kernel, arguments, 2, *sizes, tensors[2].address, needed, None)
    return tensors[1].read()


x = random.integers(-99, 99, (ROWS, COLUMNS)).astype("f4")
assert (by_manifest("squares.ptx", b"squares", x) == (x * x).sum(1)).all()
assert (by_manifest("compact.ptx", b"peaks", x) == x.max(1)).all()
subprocess.run([BIN / "redc-run", FOLDER / "twice.rir", "--device=gpu"], check=True)

x = (random.integers(-99, 99, (ROWS, COLUMNS)) * np.arange(1, ROWS + 1)[:, None]).astype("i4")
tensors = Tensor("i4", x.size).write(x), Tensor("i4", x.size), Tensor("i4", 2 * ROWS)
values = [*(t.address for t in tensors), c.c_int(COLUMNS)]
module = handle("cuModuleLoad", bytes(FOLDER / "compact.ptx"))
entry = handle("cuModuleGetFunction", module, b"compact")
arguments = (c.c_void_p * 4)(*map(c.addressof, values))
driver("cuLaunchKernel", entry, ROWS, 1, 1, 127, 1, 1, 0, None, arguments, None)
for row, kept, summary in zip(x, *(t.read().reshape(ROWS, -1) for t in tensors[1:]), strict=True):
    positive = row[row > 0]
    assert summary.tolist() == [positive.size, np.gcd.reduce(positive)]
    assert (kept[: positive.size] == positive).all()
print("the hosts' kernels are right")
