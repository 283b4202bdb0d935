"""What is chosen beside the source: the target, schedules, modes and addresses.

A schedule keeps to the limits that the manual states. The compiler may still refuse it.
"""

import re

from dice import Dice
from mixes import Mix
from program import Program, bytes_of

THREADS = [1, 2, 3, 4, 5, 8, 11, 16, 17, 31, 32, 33, 48, 64, 96, 100, 128, 256, 500, 1024]
WITHOUT_REDUX = r"f\d\d?\b|f8|reducer|arg|prod|mean|var|first|last|exp|/ |\d\.\d"
ROWS = [1, 2, 3, 4, 5, 8, 16, 31, 32, 33, 64, 128]


def padded(count: int) -> int:
    return 1 << (count - 1).bit_length()


def choose_schedule(dice: Dice, program: Program, room: float) -> dict[str, object]:
    """`room` is about the most threads to ask for on one row."""
    tensors = program.inputs + program.outputs
    widest = max(bytes_of(tensor.element) for tensor in tensors)
    schedule: dict[str, object] = {}
    threads = 1
    if dice.chance(0.6):
        schedule["threads"] = threads = dice.pick([t for t in THREADS if t <= max(room, 4)])
    if dice.chance(0.35):
        schedule["rows"] = dice.pick([r for r in ROWS if padded(r) * padded(threads) <= 1024])
    if dice.chance(0.4):
        schedule["vector"] = dice.pick([v for v in (1, 2, 4, 8, 16) if v * widest <= 16])
    if dice.chance(0.35):
        schedule["unroll"] = dice.pick([1, 2, 3, 4, 5, 8, 11])
    has_clusters = int(program.target[3:]) >= 90
    room /= padded(threads if "threads" in schedule else 32)
    spread = (
        dice.weighted({"": 4, "blocks": 2.5, "cluster": 2.5 * has_clusters}) if room > 1 else ""
    )
    if spread:
        most = 16 if program.target in ("sm_90", "sm_100") else 8
        schedule[spread] = dice.pick([n for n in (2, 3, 1, 4, 5, 7, most) if n <= max(room, 2)])
    if dice.chance(0.25):
        has_redux = not re.search(WITHOUT_REDUX, program.source())
        schedule["warp"] = dice.weighted({"shuffle": 2, "shared": 3, "redux": 12 * has_redux})
    if re.search(r"\b(top|nucleus)\(", program.source()):  # a row has one block, or its lanes
        schedule = {k: v for k, v in schedule.items() if k not in ("rows", "blocks", "cluster")}
        schedule |= {"threads": max(padded(threads), 32)} if "threads" in schedule else {}
    for key in schedule:
        program.note("schedule", key)
    return schedule


def add_schedule(dice: Dice, program: Program, mix: Mix) -> None:
    schedule = choose_schedule(dice.part(), program, mix.most_threads / program.most_rows)
    pairs = [f"{key}={value}" for key, value in schedule.items()]
    where = dice.weighted({"option": 5, "kernel": 2, "statement": 2})
    if not pairs:
        program.note("schedule", "none")
    elif where == "option":
        program.compiler_options += ["--schedule", ",".join(pairs)]
    else:
        names = [t.name for statement in program.statements for t in statement.targets if t]
        name = f"{dice.pick(names)} " if where == "statement" else ""
        program.schedules.append(f"schedule {name}{{ {', '.join(pairs)} }}")


def choose_options(dice: Dice, program: Program, mix: Mix, unusual: float = 1) -> None:
    """`unusual` scales the chance of each option that keeps a kernel from its default plan."""
    # Where it cannot tell the size, the compiler may give each row a block, or fill the GPU. Both
    # are slow to simulate.
    if program.most_rows > mix.most_threads / dice.weighted({64: 9, 8: 1}):
        program.fixed_sizes |= program.open_sizes
        program.open_sizes.clear()
    fills_gpu = bool(program.open_sizes) or program.has_unknown_length
    tensors = program.inputs + program.outputs
    program.target = dice.weighted(mix.targets)
    program.note("target", program.target)
    if dice.chance(1 - (1 - mix.tiny_share) / (5 if fills_gpu else 1)):
        program.compiler_options.append("--plan-for=tiny")
        program.note("option", "--plan-for=tiny")
    has_few_rows = program.most_rows < mix.most_threads  # each may get a block
    for option, probability in (("--precise", 0.12), ("--batch-invariant", 0.1 * has_few_rows)):
        if dice.chance(probability * unusual):
            program.compiler_options.append(option)
            program.note("option", option)
    if offset := dice.weighted({0: 14 / unusual, 1: 3, 2: 1, 3: 1, 4: 1, 7: 1}):
        program.run_options.append(f"--offset={offset}")
        program.note("option", "--offset")
    if seed := dice.below(1000):
        program.run_options.append(f"--seed={seed}")
    program.block_order = dice.pick(["forward", "reverse", "shuffled"])
    # A schedule may leave most lanes idle, which is slow on a large problem.
    if dice.chance(0.45 * unusual * (max(t.count for t in tensors) < 10 * mix.most_threads)):
        add_schedule(dice.part(), program, mix)
    else:
        program.note("schedule", "none")
    if int(program.target[3:]) >= 90 and dice.chance(0.15 * unusual):
        program.run_options.append("--max-cluster=1")
        program.note("option", "--max-cluster")
