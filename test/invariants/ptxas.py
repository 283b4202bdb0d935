# ptxas accepts every example on each target. Open sizes take the targets in turn.
# REQUIRES: ptxas
# RUN: %python %s %ptxas
import sys

from every_example import EXAMPLES, LARGE, OPEN_SAMPLE, TARGETS, sizes, tool

for number, example in enumerate(EXAMPLES):
    builds = [[f"--arch={target}", *sizes(example, LARGE)] for target in TARGETS]
    if example in OPEN_SAMPLE:
        builds.append([f"--arch={TARGETS[number % 3]}"])
    for options in builds:
        tool(sys.argv[1], stdin=tool("redc", example, *options))
