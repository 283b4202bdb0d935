#!/usr/bin/env python3
"""Draws the bench.tsv of a run of widths.tsv as an SVG chart, on standard output."""

import argparse
import math
from pathlib import Path

from suite import read_table

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 760, 340, 56, 736, 36, 290
WIDEST_POWER = 24
COLORS = ["#1f6fb2", "#d1601a"]

# A width, and its time over the ceiling's.
Point = tuple[int, float]


def read_series(path: Path) -> dict[str, list[Point]]:
    series: dict[str, list[Point]] = {}
    for row in read_table(path):
        width = int(row["sizes"].partition("N=")[2])
        series.setdefault(row["kernel"], []).append((width, float(row["redc/ceiling"])))
    return series


def label(x: float, y: float, text: str, anchor: str = "middle", color: str = "#333") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{color}">{text}</text>'


def draw(series: dict[str, list[Point]]) -> list[str]:
    ratios = [ratio for points in series.values() for _, ratio in points]
    low, high = math.floor(10 * min(ratios)), math.floor(10 * max(ratios)) + 1

    def x_of(width: int) -> float:
        return LEFT + (RIGHT - LEFT) * math.log2(width) / WIDEST_POWER

    def y_of(ratio: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (10 * ratio - low) / (high - low)

    parts = [label(LEFT, 20, "time over the ceiling", "start"), label(WIDTH / 2, 330, "width")]
    for tenths in range(low, high + 1):
        y = y_of(tenths / 10)
        parts.append(f'<path d="M{LEFT} {y:.0f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(label(LEFT - 8, y + 4, f"{tenths / 10:.1f}", "end"))
    for power in range(0, WIDEST_POWER + 1, 2):
        parts.append(label(x_of(2**power), BOTTOM + 18, f"2^{power}"))
    for number, (kernel, points) in enumerate(series.items()):
        color = COLORS[number % len(COLORS)]
        line = " ".join(f"{x_of(width):.1f},{y_of(ratio):.1f}" for width, ratio in sorted(points))
        parts.append(f'<polyline points="{line}" fill="none" stroke="{color}" stroke-width="1.5"/>')
        parts.append(label(RIGHT - 80 * number, 20, kernel, "end", color))
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parts = draw(read_series(parser.parse_args().results))
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        *parts,
        "</svg>",
        sep="\n",
    )


if __name__ == "__main__":
    main()
