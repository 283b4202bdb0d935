# RUN: %build_mock
# RUN: rm -rf %t && mkdir %t && cd %t && %mock %python %s
# RUN: redc names.red --schedule vector=1,unroll=1 | %ptxas > names.ptx
# RUN: redc-opt names.red --schedule vector=1,unroll=1 | redc - | cmp - names.ptx
# RUN: redc-run names.red --passes= > /dev/null
# RUN: redc names.red --schedule vector=1,unroll=1 --emit header -o names.h
# DEFINE: %{flags} = -fsyntax-only -Wall -Wextra -Wshadow -pedantic -Werror -trigraphs \
# DEFINE:   -isystem %cuda_include -include errno.h -include stdio.h -include assert.h
# RUN: %if cuda-header %{ %cc %{flags} -std=gnu17 main.c && %cc %{flags} -x c++ main.c %}
"""Names and comments stay inert in PTX, IR, C, C++ and Python."""

from pathlib import Path

import numpy as np

import redc

C = ["int", "exit", "main", "class", "errno", "NULL", "EOF", "assert", "linux", "__LINE__"]
HEADER = ["stream", "workspace", "kernel", "sizes"]
PTX_AND_IR = ["entry", "param", "tid", "WARP_SZ", "__", "llvm", "launch", "size", "min", "end"]
PYTHON = ["self", "lambda", "None", "out"]
NAMES = C + HEADER + PTX_AND_IR + PYTHON
COMMENT = "# */ /* \" ' ??/ %s {0} $0 // end 0 .entry kernel q() { \u4e2d\u202e\u2028\x0c\x7f \\"


def kernel(name, tensor, scalar, size, output):
    return (
        f"kernel {name}({tensor}: f32[{size}], {scalar}: f32 = 2) -> ({output}: f32[{size}]) {{\n"
        f"  require {size} < 99 {COMMENT}\n"
        f"  {output}[i] = {tensor}[i] * {scalar} + {size}\n}}\n"
    )


# Each name takes each role. The last two kernels are named like the entries and parameters of `k`.
roles = [[NAMES[(i + role) % len(NAMES)] for role in range(5)] for i in range(len(NAMES))]
roles += [[name, *NAMES[:4]] for name in ("k", "k_0", "k_0_param")]
Path("names.red").write_text("".join(kernel(*names) for names in roles), encoding="utf-8")
uses = "".join(f"  {names[0]}_launch(0, 0, 1, 0, 0, 0, 0);\n" for names in roles)
Path("main.c").write_text(f'#include "names.h"\nint main(void) {{\n{uses}}}\n')

x = np.arange(3, dtype=np.float32)
for names in roles:
    function = redc.compile(kernel(*names))
    if "out" not in names[1:3]:  # which is the keyword for outputs
        assert function(**{names[1]: x, names[2]: 5}).tolist() == [3, 8, 13], names
    assert function(x).tolist() == [3, 5, 7], names
