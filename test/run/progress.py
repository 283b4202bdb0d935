# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A long run shows its progress on a terminal and nowhere else, and a short one shows none."""

import os
import pty
import re
import select
import subprocess
import time
from pathlib import Path

Path("k.red").write_text("kernel k() -> (y: i32[N]) { y[i] = sum(i ^ j for j in 0..100) }")
Path("jobs").write_text("k.red -DN=5000\n" * 999)


def watch(channel, options, wanted, seconds):
    """What the run has written to either stream once that holds `wanted`, or the time is up."""
    reader, writer = channel
    text, end = "", time.monotonic() + seconds
    with subprocess.Popen(["redc-run", *options], stdout=writer, stderr=writer) as process:
        while not re.search(wanted, text) and time.monotonic() < end:
            if select.select([reader], [], [], 0.1)[0]:
                text += os.read(reader, 4096).decode()
        process.kill()
    return text


for option, task in (("--passes=", "simulating"), ("--reference", "reference")):
    line = rf"batch \d+/999, k, {task} [1-9]\d*%\x1b\[K\r(?s:.*)PASS"
    text = watch(pty.openpty(), ["--batch=jobs", option], line, 60)
    assert re.search(line, text), text
    # The line is drawn over or cleared before anything else is printed.
    assert not re.search(r"\x1b\[K\r(?!batch|\x1b\[K).", text), text

text = watch(os.pipe(), ["--batch=jobs", "--passes="], "batch", 0.8)
assert "\x1b" not in text and "\r" not in text, text

text = watch(pty.openpty(), ["k.red", "-DN=1", "--reference"], "\n", 60)
assert text == "k: ran by the reference evaluator\r\n", text
