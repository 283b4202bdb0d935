# RUN: %build_mock
# RUN: rm -rf %t && mkdir %t && cd %t && %mock %python %s %S/Inputs/twice.red
"""When the machine fails, a tool says why, gives its status, and leaves every file as it was."""

import itertools
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

SOURCE = sys.argv[1]
RUN = ["redc-run", SOURCE, "--size", "N=1000"]
Path("old").write_text("old")
Path("folder").mkdir()
Path("jobs").write_text(f"{SOURCE} --reference --size N=1\n")
Path("two.red").write_text("kernel k() -> (a: i8, b: i8[9999]) { a = 1; b[i] = i }")
FILES = sorted(os.listdir())


def fails(command, status, message, size_limit=resource.RLIM_INFINITY, output=os.devnull, **names):
    with open(output, "w") as stdout:
        done = subprocess.run(
            command,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | names,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit)),
        )
    assert done.returncode == status, (command, done)
    assert done.stderr.count("error:") == 1 and re.search(message, done.stderr), (command, done)
    assert sorted(os.listdir()) == FILES and Path("old").read_text() == "old", command


for *command, option in (
    ["redc", SOURCE, "-DN=8", "-o"],
    ["redc-opt", SOURCE, "-o"],
    [*RUN, "--out=y="],
):
    # A limit on a file's size stops a write part of the way, as a full disk does.
    fails([*command, f"{option}old"], 1, "cannot write 'old': File too large", 100)
    fails([*command, f"{option}new"], 1, "cannot write 'new': File too large", 100)
    fails([*command, f"{option}/dev/full"], 1, "cannot write '/dev/full': No space left")
    fails([*command, f"{option}folder"], 1, "cannot write 'folder': Is a directory")
    fails([*command, f"{option}absent/new"], 1, "cannot write 'absent/new': No such file")
    fails(command, 1, "cannot write '<stdout>': No space left", output="/dev/full")
    fails([command[0], "--help"], 1, "cannot write '<stdout>': No space left", output="/dev/full")

for command in ([*RUN, "--out=y=old"], [*RUN, "--print"], ["redc-run", "--batch", "jobs"]):
    fails(command, 1, "cannot write '<stdout>': No space left", output="/dev/full")

# One output fits, but is not saved without the other.
fails(["redc-run", "two.red", "--reference", "--out=a=old", "--out=b=new"], 1, "'new'", 1000)

# A driver that cannot be loaded, and one that finds no GPU.
broken = Path("folder/libcuda.so.1")
broken.touch()
for command in (
    ["redc", SOURCE, "--arch=native", "-oold"],
    ["redc-opt", SOURCE, "--arch=native", "-oold"],
    [*RUN, "--device=gpu", "--out=y=old"],
):
    fails(command, 3, "no CUDA driver: .*libcuda.so.1", LD_LIBRARY_PATH="folder")
    fails(command, 3, "cuInit failed", MOCK_FAULT="no-device")

# The GPU's memory runs out at each allocation in turn. The mock aborts on a leak.
command = [*RUN, "--in=x=1", "--bench"]
OUT_OF_MEMORY = r"allocating \d+ bytes on the GPU failed: CUDA_ERROR_OUT_OF_MEMORY"
for granted in itertools.count():
    limit = {"MOCK_ALLOCATIONS": str(granted)}
    if subprocess.run(command, env=os.environ | limit, capture_output=True).returncode == 0:
        break
    fails([*command, "--out=y=old"], 3, OUT_OF_MEMORY, **limit)
assert granted > 4, "the timing allocates too"

# The tensors fit in the host's memory one by one, but not together.
floats = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 18
fails([*RUN, f"--size=N={floats}", "--out=y=old"], 1, "GiB, which is more than this machine has")
