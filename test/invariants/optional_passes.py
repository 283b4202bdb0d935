# Leaving out a pass that is there for speed still compiles, and gives the right answer.
# RUN: %python %s
from every_example import EXAMPLES, PIPELINE, SMALL, simulate, sizes, tool

lines = []
for left_out in [{"vectorize"}, {"unroll"}, {"elide-smem"}, {"vectorize", "unroll", "elide-smem"}]:
    assert left_out < set(PIPELINE)
    passes = "--passes=" + ",".join(step for step in PIPELINE if step not in left_out)
    lines += [[example, passes, *sizes(example, SMALL)] for example in EXAMPLES]
failures = simulate(lines)
assert not failures, "".join(failures)

for words in lines[-len(EXAMPLES) :]:
    assert ".entry" in tool("redc", "-", stdin=tool("redc-opt", *words)), words
