"""The smallest Triton kernel that does what twice.red does."""

import triton
import triton.language as tl


@triton.jit
def twice(x, y, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < count
    tl.store(y + offsets, 2 * tl.load(x + offsets, mask=inside), mask=inside)
