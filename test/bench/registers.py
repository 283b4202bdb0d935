# No benchmark case's PTX calls a function, and its first variant spills nothing on sm_90.
# RUN: %python %s
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tools/bench"))
from catalog import every_case  # noqa: E402

SPILLS = {"embedding_backward"}  # only in the bins of long rows

# PyTorch, which tools/check.sh installs, brings Triton's.
TRITON = [*ROOT.glob(".venv/lib/*/site-packages/triton/backends/nvidia/bin/ptxas")]
PTXAS = shutil.which("ptxas") or TRITON[0]


def spills(ptx):
    first_variant = ptx.split("//   variant\n")[1]
    entries = re.findall(r"^//     launch (\w+)", first_variant, re.MULTILINE)
    command = [PTXAS, "-v", "--gpu-name=sm_90", f"--entry={','.join(entries)}", "-o", os.devnull]
    done = subprocess.run([*command, "-"], input=ptx, capture_output=True, text=True, check=True)
    frames = re.findall(r"(\d+) bytes stack frame", done.stderr)
    assert len(frames) >= len(entries) > 0, done.stderr
    return any(map(int, frames))


compiled = {
    case.name: subprocess.check_output(["redc", *case.arguments(), "--arch=sm_90"], text=True)
    for case in every_case(fields=False)
}
call = re.compile(r"^\s*(@\S+\s+)?call\b", re.MULTILINE)
calling = [name for name, ptx in compiled.items() if call.search(ptx)]
assert not calling, f"these call a function: {calling}"
spilling = {name for name, ptx in compiled.items() if spills(ptx)}
assert spilling == SPILLS, (
    f"new spills: {spilling - SPILLS}; spills that ended: {SPILLS - spilling}"
)
