#!/usr/bin/env python3
"""Compares the plan's estimates with the times of a run, and draws them as an SVG chart on standard
output. It needs no GPU."""

import argparse
import math
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from catalog import ROOT, Entry, every_case
from chart import BLUE, BOTTOM, LEFT, ORANGE, RIGHT, TOP, WIDTH, figure, label, legend, level
from suite import read_table

CLOSE, FAR = 1.25, 2.5  # the factors that the chart marks
SHORTEST, LONGEST = 1, 1000  # microseconds
LAUNCH = re.compile(r"^\w+(?: \(variant 1 of \d+\))?, .* us=(\S+)", re.MULTILINE)

Point = tuple[float, float]  # the time, and the estimate over it


def estimate(redc: Path, case: Entry, device: str) -> float:
    command = [str(redc), *case.arguments(), f"--plan-for={device}", "--explain", "-o", "-"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return sum(map(float, LAUNCH.findall(done.stderr)))


def classic_times(path: Path) -> dict[str, float]:
    rows = read_table(path)
    return {f"{r['kernel']} {r['T']} {r['sizes']}": float(r["redc_us"]) for r in rows}


def real_times(path: Path) -> dict[str, float]:
    """Reductions by key have launches that are not planned from a nest, and so have no estimate."""
    own = (r for r in read_table(path) if r["verdict"] in ("ok", "slow"))  # a peer has no bound
    return {r["name"]: float(r["us"]) for r in own if r["group"] != "additions"}


def draw(suites: dict[str, list[Point]]) -> Iterator[str]:
    def x_of(time: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(time / SHORTEST, LONGEST / SHORTEST)

    def y_of(ratio: float) -> float:
        return (TOP + BOTTOM) / 2 - (BOTTOM - TOP) / 2 * math.log(ratio, FAR)

    for ratio in 1 / FAR, 1 / CLOSE, 1, CLOSE, FAR:
        yield level(y_of(ratio), f"{ratio:g}", "#333" if ratio == 1 else "#ddd")
    for mark in 1, 10, 100, 1000:
        yield label(x_of(mark), BOTTOM + 18, str(mark))
    yield label(WIDTH / 2, BOTTOM + 42, "microseconds on the GPU")
    colors = list(zip(suites, [BLUE, ORANGE], strict=True))
    for name, color in colors:
        for time, ratio in suites[name]:
            yield f'<circle cx="{x_of(time):.1f}" cy="{y_of(ratio):.1f}" r="3" fill="{color}"/>'
    yield from legend(colors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classic", type=Path, help="bench.tsv, from run.py")
    parser.add_argument("real", type=Path, help="real.tsv, from run_real.py")
    parser.add_argument("--device", default="h100", help="that ran them")
    parser.add_argument("--bin", type=Path, default=ROOT / "build/bin", help="holds redc")
    options = parser.parse_args()
    cases = {case.name: case for case in every_case()}
    times = {"classic suite": classic_times(options.classic), "real": real_times(options.real)}
    ratios = {
        name: estimate(options.bin / "redc", cases[name], options.device) / time
        for suite in times.values()
        for name, time in suite.items()
    }
    points = {title: [(t, ratios[name]) for name, t in s.items()] for title, s in times.items()}
    print(figure("the estimate over the time", options.device, draw(points)), end="")
    far = {name: ratio for name, ratio in ratios.items() if not 1 / CLOSE <= ratio <= CLOSE}
    print(f"{len(ratios) - len(far)} of {len(ratios)} are within 25%", file=sys.stderr)
    for name in sorted(far, key=far.__getitem__):
        print(f"{far[name]:.2f}\t{name}", file=sys.stderr)


if __name__ == "__main__":
    main()
