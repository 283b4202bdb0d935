"""Verifies redc on a GPU or in the simulator, with nothing but NumPy and a build or an install.

A group is one of matrix.py's, a file in test/cases, a script in test/gpu, or a sanitizer.
It prints a line for each group and every command that failed, and then exits with 1 if any did.
"""

import argparse
import os
import random
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from runs import Run

TESTS = Path(__file__).resolve().parents[2]
MATRIX = [
    "types",
    "teams",
    "grids",
    "clusters",
    "examples",
    "shapes",
    "widths",
    "large",
    "open_sizes",
    "scan_matrix",
    "staged",
    "ragged",
]
CASES = sorted(path.stem for path in (TESTS / "cases").glob("*.py"))
SCRIPTS = {"huge": ["reductions", "scan", "rows"], "replay": ["all"]}  # a process for each word
SANITIZERS = ["memcheck", "racecheck"]
GROUPS = {"sim": MATRIX + CASES, "gpu": [*MATRIX, *CASES, *SCRIPTS, *SANITIZERS]}


@dataclass
class Job:
    group: str
    line: str
    run: Run | None = None
    stem: Path | None = None  # of the files that hold the run's arrays
    failure: str | None = "not run"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, required=True, help="the folder that holds redc and redc-run")
    add("--device", choices=GROUPS, default="gpu")
    add("--groups", nargs="+", choices=GROUPS["gpu"], help="by default, all that the device takes")
    add("--targets", nargs="+", help="by default sm_90 and sm_80; the simulator adds sm_120")
    add("--plan-for", metavar="DEVICE", help="for lines that name none; by default the target's")
    add("--spread", action="store_true", help="run a line on one target, as the simulator does")
    add("--every", type=int, default=1, metavar="N", help="run one line in N of the matrix")
    add("--sample", type=int, default=60, metavar="N", help="lines for each sanitizer")
    add("--seed", type=int, default=0, help="picks the lines for those three options")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="batches side by side")
    add("--limit", type=float, default=300, metavar="SECONDS", help="then the rest is not run")
    add("--folder", type=Path, help="keeps the files that failed commands name")
    options = parser.parse_args()
    is_simulated = options.device == "sim"
    options.groups = options.groups or GROUPS[options.device]
    if not set(options.groups) <= set(GROUPS[options.device]):
        parser.error(f"the simulator takes only {', '.join(GROUPS['sim'])}")
    options.targets = options.targets or ["sm_90", "sm_80"] + ["sm_120"] * is_simulated
    options.spread |= is_simulated
    options.folder = options.folder or Path(tempfile.mkdtemp(prefix="redc-verify-"))
    options.folder.mkdir(parents=True, exist_ok=True)
    return options


OPTIONS = parse_arguments()
START = time.monotonic()


# ---- Making jobs ----


def targets_for(line, chance):
    targets = [t for t in OPTIONS.targets if "cluster=" not in line or int(t[3:]) >= 90]
    if "cluster=16" in line:
        targets = [t for t in targets if t != "sm_120"]
    return [chance.choice(targets)] if OPTIONS.spread and targets else targets


def matrix_jobs(group):
    command = [sys.executable, TESTS / "programs/Inputs/matrix.py", OPTIONS.folder, group]
    lines = subprocess.check_output(command, text=True).splitlines()
    chance = random.Random(OPTIONS.seed)
    for line in chance.sample(lines, -(-len(lines) // OPTIONS.every)):
        if OPTIONS.device == "gpu":
            line = re.sub(r" --block-order \w+", "", line)
        elif "--size" in line and "--schedule" not in line:
            line += " --schedule blocks=1"  # a grid that fills a GPU takes minutes to simulate
        yield from (Job(group, f"{line} --arch {t}") for t in targets_for(line, chance))


def case_job(group, run, target, stem):
    source = run.source
    if isinstance(source, str):
        source = Path(f"{stem}.red")
        source.write_text(run.source)
    words = [str(source), run.options, f"--arch {target}"]
    for name, value in run.inputs.items():
        if isinstance(value, np.ndarray):
            np.save(f"{stem}-{name}.npy", value)
            value = f"{stem}-{name}.npy"
        words.append(f"--in {name}={value}")
    words += [f"--out {name}={stem}-{name}.npy" for name in run.outputs]
    return Job(group, " ".join(words), run, stem)


def case_jobs(group):
    cases = runpy.run_path(TESTS / f"cases/{group}.py", {"ON_GPU": OPTIONS.device == "gpu"})
    chance = random.Random(OPTIONS.seed)
    for number, run in enumerate(cases["cases"]()):
        for target in re.findall(r"sm_\d+", run.options) or targets_for(run.options, chance):
            yield case_job(group, run, target, OPTIONS.folder / f"{group}-{number}-{target}")


def sanitizer_jobs(tool):
    groups = ["teams", "grids", "clusters", "examples", "shapes", "widths", "scan_matrix"]
    groups += ["staged", "ragged"]
    chance = random.Random(f"{tool} {OPTIONS.seed}")
    for group in groups:
        jobs = list(matrix_jobs(group))
        for job in chance.sample(jobs, min(len(jobs), -(-OPTIONS.sample // len(groups)))):
            yield Job(tool, job.line)


def jobs_of(group):
    if group in SCRIPTS:
        script = f"{sys.executable} {TESTS}/gpu/{group}.py {OPTIONS.bin}"
        return [Job(group, f"{script} {word}") for word in SCRIPTS[group]]
    make = matrix_jobs if group in MATRIX else case_jobs if group in CASES else sanitizer_jobs
    jobs = list(make(group))
    if OPTIONS.plan_for:  # first, so that a line's own wins
        for job in jobs:
            job.line = f"--plan-for {OPTIONS.plan_for} {job.line}"
    return jobs


# ---- Running them ----


def execute(command):
    """Gives the exit status, or None past the time limit, and all that it printed."""
    seconds = max(OPTIONS.limit - (time.monotonic() - START), 0.01)
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parent)}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            streams = {"stdout": log, "stderr": log}
            status = subprocess.call(command, timeout=seconds, env=environment, **streams)
        except subprocess.TimeoutExpired:
            status = None
        except OSError as error:
            return 127, str(error)
        log.seek(0)
        return status, log.read()


def run_script(job):
    status, output = execute(shlex.split(job.line))
    job.failure = None if status == 0 else f"{output}exit status {status}"


def run_batch(jobs, path, tool=None):
    """A crash fails its line, and the later lines go on in a new process."""
    prefix = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "9"] if tool else []
    while jobs:
        path.write_text("".join(f"{job.line}\n" for job in jobs))
        command = [OPTIONS.bin / "redc-run", "--device", OPTIONS.device, "--batch", path]
        status, output = execute(prefix + command)
        done, said = 0, ""
        for line in output.splitlines(keepends=True):
            if line.startswith(("PASS: ", "FAIL: ")):
                jobs[done].failure = said if line.startswith("FAIL") else None
                done, said = done + 1, ""
            else:
                said += line
        if done == len(jobs) and status and not any(job.failure for job in jobs):
            reports = [line for line in output.splitlines() if line.startswith("=====")]
            jobs[0].line = f"--batch {path}"
            jobs[0].failure = "\n".join([*reports, f"exit status {status}"])
        if done < len(jobs):
            ending = "the time limit" if status is None else f"exit status {status}"
            jobs[done].failure = f"{said}stopped by {ending}"
        jobs = jobs[done + 1 :] if status not in (None, 2, 127) else []


def run_all(jobs):
    """Scripts and sanitizers take longest, so they start first, beside the batches."""
    tasks = [(run_script, job) for job in jobs if job.group in SCRIPTS]
    for tool in [*SANITIZERS, None]:
        groups = [tool] if tool else MATRIX + CASES
        chosen = [job for job in jobs if job.group in groups]
        count = min(-(-OPTIONS.jobs // 8) if tool else OPTIONS.jobs, len(chosen))
        for i in range(count):
            tasks.append(
                (run_batch, chosen[i::count], OPTIONS.folder / f"{tool or 'batch'}-{i}", tool)
            )
    with ThreadPoolExecutor(len(tasks) or 1) as pool:
        for future in [pool.submit(*task) for task in tasks]:
            future.result()


# ---- The verdict ----


def check_outputs(job):
    try:
        job.run.check({name: np.load(f"{job.stem}-{name}.npy") for name in job.run.outputs})
    except AssertionError as error:
        job.failure = str(error).strip()


def report(jobs):
    failed = [job for job in jobs if job.failure not in (None, "not run")]
    for number, job in enumerate(failed):
        print("FAIL:", job.line if job.group in SCRIPTS else f"redc-run {job.line}")
        if sum(other.group == job.group for other in failed[:number]) < 5:
            print(*(f"    {line}" for line in job.failure.splitlines()[-16:]), sep="\n")
    for group in OPTIONS.groups:
        failures = [job.failure for job in jobs if job.group == group]
        passed, missed = failures.count(None), failures.count("not run")
        counts = f"{passed} passed, {len(failures) - passed - missed} failed"
        print(f"{group}: {counts}" + f", {missed} not run" * (missed > 0))
    print(f"{time.monotonic() - START:.0f} s with --device {OPTIONS.device}")


def main():
    jobs = [job for group in OPTIONS.groups for job in jobs_of(group)]
    run_all(jobs)
    for job in jobs:
        if job.run and job.failure is None:
            check_outputs(job)
    report(jobs)
    return not jobs or any(job.failure is not None for job in jobs)


sys.exit(main())
