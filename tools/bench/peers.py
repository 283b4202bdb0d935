"""Runs the peers in worker processes: all compile at once, then each case is timed alone.

A case is timed by the worker that compiled it. This module does not import PyTorch.
"""

import importlib
import multiprocessing
import os
import queue
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

from suite import Case, Outcome

PEERS = ["autotune", "compile", "cub", "eager"]  # the slowest to compile first
CUB_KERNELS = {"row_sum", "row_sum_i32", "row_min", "row_xor", "segment_sum"}
CUB_KERNELS |= {"total", "total_i32", "argmax_all", "cumsum_all"}


def applies(peer: str, case: Case) -> bool:
    if case.is_random:
        return False
    if peer == "cub":
        return case.kernel in CUB_KERNELS
    # PyTorch has no xor reduction, and its compiler leaves segment_reduce to the eager kernel.
    return case.kernel != "row_xor" and (peer == "eager" or case.kernel != "segment_sum")


def in_worker(function: str, *arguments: Any) -> Any:
    """Not every exception of PyTorch's can be sent to another process, so this sends its text."""
    try:
        return getattr(importlib.import_module("torch_peers"), function)(*arguments)
    except Exception as error:
        raise RuntimeError(f"{type(error).__name__}: {str(error).strip()[:500]}") from None


class Worker:
    """A process, which is replaced after a failure that may have spoiled its CUDA context."""

    def __init__(self, work: Path) -> None:
        self.work = work
        self.process: ProcessPoolExecutor | None = None

    def call(self, function: str, case: Case, peer: str) -> Any:
        try:
            if not self.process:
                self.process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
                self.process.submit(in_worker, "start", self.work).result()
            return self.process.submit(in_worker, function, case, peer, self.work).result()
        except RuntimeError as error:
            if isinstance(error, BrokenProcessPool) or "CUDA" in str(error):
                self.stop()
            raise

    def stop(self) -> None:
        if self.process:
            self.process.shutdown()
        self.process = None


def run_peers(
    cases: list[Case], peers: list[str], processes: int, work: Path, versions: set[str]
) -> Iterator[tuple[Case, str, Outcome]]:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    jobs = [
        (case, peer) for peer in PEERS if peer in peers for case in cases if applies(peer, case)
    ]
    workers = [Worker(work) for _ in range(min(processes, len(jobs)))]
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def prepare(job: tuple[Case, str]) -> Worker | str:
        worker = idle.get()
        try:
            versions.add(worker.call("prepare", *job))
            return worker
        except RuntimeError as error:
            return str(error)
        finally:
            idle.put(worker)

    def measure(worker: Worker | str, job: tuple[Case, str]) -> Any:
        try:
            return worker if isinstance(worker, str) else worker.call("measure", *job)
        except RuntimeError as error:
            return str(error)

    with ThreadPoolExecutor(processes) as threads:
        owners = dict(zip(jobs, threads.map(prepare, jobs), strict=True))
        for job in sorted(jobs, key=lambda job: cases.index(job[0])):
            yield *job, measure(owners[job], job)
        list(threads.map(Worker.stop, workers))
