# ptxas accepts every example on each target. Open sizes take the targets in turn.
# REQUIRES: ptxas
# RUN: %python %s %ptxas
import sys

from every_example import EXAMPLES, LARGE, TARGETS, sizes, tool

for number, example in enumerate(EXAMPLES):
    builds = [[f"--arch={target}", *sizes(example, LARGE)] for target in TARGETS]
    for options in [*builds, [f"--arch={TARGETS[number % 3]}"]]:
        tool(sys.argv[1], stdin=tool("redc", example, *options))
