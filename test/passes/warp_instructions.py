# What a whole warp reduces with, for every op on every type, at each level and on each target.
# RUN: %python %s %ptxas
import re
import subprocess
import sys

INTEGERS = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"]
BUTTERFLY = ["shuffle.xor"] * 5, "shfl.sync.bfly"


def cases():
    """The op, its type, the IR's ops, and the PTX's instructions."""
    for element in INTEGERS:
        halves, sign = 1 + element.endswith("64"), "s" if element[0] == "i" else "u"
        for op in ["min", "max"]:
            words = f"{op}.{sign}32" + f" redux.sync.{op}.u32" * (halves - 1)
            yield op, element, [f"redux.{op}"] * halves, f"redux.sync.{words}"
        for op in ["and", "or", "xor"]:
            yield f"bit{op}", element, [f"redux.{op}"] * halves, f"redux.sync.{op}.b32"
        yield "sum", element, *(BUTTERFLY if halves == 2 else (["redux.add"], "redux.sync.add.s32"))
        yield "prod", element, *BUTTERFLY
    for op in ["all", "any"]:
        yield op, "bool", [f"vote.{op}"], f"vote.sync.{op}.pred"
    for op in ["sum", "prod", "min", "max"]:
        yield from ((op, element, *BUTTERFLY) for element in ["bf16", "f32", "f64"])


def run(*command, stdin):
    return subprocess.check_output(command, input=stdin, text=True)


CASES = list(cases())
SOURCE = "".join(
    f"kernel {op}_{element}(x: {element}[32]) -> (y: {element}) {{ y = {op}(x[j] for j) }}\n"
    for op, element, _, _ in CASES
)
for target in ["sm_80", "sm_90", "sm_120"]:
    redc = ["redc", "-", f"--arch={target}", "--schedule=threads=32,vector=1"]
    ir = run(*redc, "--emit=ir", stdin=SOURCE)
    llvm = run(*redc, "--emit=llvm", stdin=SOURCE)
    ptx = run(sys.argv[1], stdin=run(*redc, stdin=SOURCE))
    for op, element, in_ir, in_ptx in CASES:
        name, label = f"{op}_{element}", f"{op} of {element} on {target}"
        variant = re.search(rf"(?s)kernel @{name} .*?\n  }}", ir)[0]
        function = re.search(rf"(?s)define [^\n]*@{name}_0.*?\n}}", llvm)[0]
        entry = re.search(rf"(?s)\.entry {name}_0.*?\n}}", ptx)[0]
        assert re.findall(r"(?:redux|shuffle|vote)\.\w+", variant) == in_ir, label
        assert set(re.findall(r"nvvm\.(redux|shfl|vote)", function)) == {in_ptx.split(".")[0]}, (
            label
        )
        instructions = re.findall(r"(?:redux|vote)\.sync\S+|shfl.sync.\w+", entry)
        assert set(instructions) == set(in_ptx.split()), f"{label}: {instructions}"
