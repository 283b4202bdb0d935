#!/usr/bin/env python3
"""Times whole `redc` processes on a row sum, beside nvcc on the same sum written with CUB."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

CUB_ROW_SUM = """
#include <cub/block/block_reduce.cuh>

extern "C" __global__ void row_sum(const float *x, float *y, long long width) {
  using Reduce = cub::BlockReduce<float, 256>;
  __shared__ Reduce::TempStorage storage;
  float sum = 0;
  for (long long j = threadIdx.x; j < width; j += 256)
    sum += x[blockIdx.x * width + j];
  sum = Reduce(storage).Sum(sum);
  if (threadIdx.x == 0)
    y[blockIdx.x] = sum;
}
"""


def milliseconds(command: list[str]) -> float:
    start = time.perf_counter()
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"failed: {' '.join(command)}")
    return 1000 * (time.perf_counter() - start)


def report(label: str, command: list[str], runs: int) -> None:
    milliseconds(command)  # fills the page cache
    times = [milliseconds(command) for _ in range(runs)]
    print(f"{label:<28}{statistics.median(times):>10.1f}{min(times):>10.1f}{max(times):>10.1f}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--redc", default=str(ROOT / "build/bin/redc"), help="the compiler to time")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--runs", type=int, default=51, help="of redc")
    parser.add_argument("--nvcc-runs", type=int, default=5, help="0 leaves nvcc out")
    arguments = parser.parse_args()
    if arguments.runs < 1 or arguments.nvcc_runs < 0:
        parser.error("--runs must be at least 1, and --nvcc-runs at least 0")
    if not shutil.which(arguments.redc):
        parser.error(f"there is no {arguments.redc}: build it, or name it with --redc")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    print(f"{'source to PTX, ms':<28}{'median':>10}{'least':>10}{'most':>10}")
    with tempfile.TemporaryDirectory() as work:
        shared = ["-o", f"{work}/row_sum.ptx"]
        redc = [arguments.redc, str(ROOT / "examples/row_sum.red"), "--arch", arguments.arch]
        report("redc, fixed sizes", [*redc, *shared, "-DM=16384", "-DN=5120"], arguments.runs)
        report("redc, open sizes", [*redc, *shared], arguments.runs)
        if arguments.nvcc_runs and not shutil.which("nvcc"):
            print("nvcc is not installed")
        elif arguments.nvcc_runs:
            source = Path(work, "row_sum.cu")
            source.write_text(CUB_ROW_SUM)
            nvcc = ["nvcc", "-ptx", "-arch", arguments.arch, str(source), *shared]
            report("nvcc, cub::BlockReduce", nvcc, arguments.nvcc_runs)


if __name__ == "__main__":
    main()
