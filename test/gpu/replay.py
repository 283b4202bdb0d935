# Launching again gives the same bits, and finds the workspace ready.
# REQUIRES: gpu
# RUN: %verify --groups replay
import ctypes as c

import numpy as np
from device import Kernel, Tensor, driver, handle
from runs import example, softmax

rng = np.random.default_rng(1)


def repeat(name, x, expected, *options, **sizes):
    kernel = Kernel(example(name).read_text(), "-DT=f64", *options, **sizes)
    given, y = Tensor("f8", x.size).write(x), Tensor("f8", expected.size)
    results = set()
    for _ in range(100):
        y.fill(0xFF)
        kernel.launch(given, y)
        results.add(y.read().tobytes())
    assert len(results) == 1, f"{name} gave {len(results)} different results"
    np.testing.assert_allclose(y.read(), expected.ravel(), 1e-10, err_msg=name)


def sibling_graph_nodes():
    """Two sums across blocks side by side in one graph, each with its own workspace."""
    count = 2**22 + 1
    kernel = Kernel(example("total").read_text(), "-DT=i32", N=count)
    assert kernel.workspace_bytes.value, "this needs a kernel with a workspace"
    data = rng.integers(-99, 99, (2, count))
    sums = [(Tensor("i4", count).write(x), Tensor("i4", 1), kernel.new_workspace()) for x in data]
    streams = [handle("cuStreamCreate", 0) for _ in sums]
    fork, join, graph = handle("cuEventCreate", 2), handle("cuEventCreate", 2), c.c_void_p()
    driver("cuCtxSynchronize")
    driver("cuStreamBeginCapture_v2", streams[0], 0)
    driver("cuEventRecord", fork, streams[0])
    driver("cuStreamWaitEvent", streams[1], fork, 0)
    for (x, y, workspace), stream in zip(sums, streams, strict=True):
        kernel.launch(x, y, workspace=workspace, stream=stream)
    driver("cuEventRecord", join, streams[1])
    driver("cuStreamWaitEvent", streams[0], join, 0)
    driver("cuStreamEndCapture", streams[0], c.byref(graph))
    executable = handle("cuGraphInstantiateWithFlags", graph, c.c_uint64(0))
    results = Tensor("i4", 2 * 1000)
    for replay in range(1000):  # queued without a wait, and each result is kept
        for _, y, _ in sums:
            driver("cuMemsetD8Async", y.address, 0xA5, y.bytes, streams[0])
        driver("cuGraphLaunch", executable, streams[0])
        for i, (_, y, _) in enumerate(sums):
            driver(
                "cuMemcpyDtoDAsync_v2", results.at(2 * replay + i), y.address, y.bytes, streams[0]
            )
    np.testing.assert_array_equal(results.read(), np.tile(data.sum(1), 1000))


tenths, noise = np.full(250_000, 0.1), rng.random((2, 500_000))
repeat("cumsum_all", tenths, tenths.cumsum(), N=tenths.size)
repeat("total", noise, noise.sum(), N=noise.size)
repeat("col_sum", noise, noise.reshape(-1, 8).sum(0), M=noise.size // 8, N=8)
repeat("softmax", noise, softmax(noise), M=2, N=500_000)
sibling_graph_nodes()
