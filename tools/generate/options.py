"""What is chosen beside the source: the target, schedules, modes and addresses.

A schedule keeps to the limits that the manual states. The compiler may still refuse it.
"""

from dice import Dice
from mixes import Mix
from program import Program, bytes_of

THREADS = [1, 2, 3, 4, 5, 8, 11, 16, 17, 31, 32, 33, 48, 64, 96, 100, 128, 256, 500, 1024]
ROWS = [1, 2, 3, 4, 5, 8, 16, 31, 32, 33, 64, 128]


def padded(count: int) -> int:
    return 1 << (count - 1).bit_length()


def choose_schedule(dice: Dice, program: Program) -> dict[str, object]:
    tensors = program.inputs + program.outputs
    widest = max(bytes_of(tensor.element) for tensor in tensors)
    schedule: dict[str, object] = {}
    threads = 1
    if dice.chance(0.6):
        schedule["threads"] = threads = dice.pick(THREADS)
    if dice.chance(0.35):
        schedule["rows"] = dice.pick([r for r in ROWS if padded(r) * padded(threads) <= 1024])
    if dice.chance(0.4):
        schedule["vector"] = dice.pick([v for v in (1, 2, 4, 8, 16) if v * widest <= 16])
    if dice.chance(0.35):
        schedule["unroll"] = dice.pick([1, 2, 3, 4, 5, 8])
    has_clusters = int(program.target[3:]) >= 90
    spread = dice.weighted({"": 5, "blocks": 2.5, "cluster": 2.5 * has_clusters})
    if spread:
        most = 16 if program.target in ("sm_90", "sm_100") else 8
        schedule[spread] = dice.pick([2, 3, 1, 4, 5, 7, most])
    if dice.chance(0.25):
        is_small = all(t.kind != "float" and bytes_of(t.element) <= 4 for t in program.inputs)
        schedule["warp"] = dice.weighted({"shuffle": 2, "shared": 3, "redux": is_small})
    for key in schedule:
        program.note("schedule", key)
    return schedule


def add_schedule(dice: Dice, program: Program) -> None:
    pairs = [f"{key}={value}" for key, value in choose_schedule(dice.part(), program).items()]
    where = dice.weighted({"option": 5, "kernel": 2, "statement": 2})
    if not pairs:
        program.note("schedule", "none")
    elif where == "option":
        program.compiler_options += ["--schedule", ",".join(pairs)]
    else:
        names = [t.name for statement in program.statements for t in statement.targets if t]
        name = f"{dice.pick(names)} " if where == "statement" else ""
        program.schedules.append(f"schedule {name}{{ {', '.join(pairs)} }}")


def choose_options(dice: Dice, program: Program, mix: Mix) -> None:
    program.target = dice.weighted(mix.targets)
    program.note("target", program.target)
    for option, probability in (("--precise", 0.12), ("--batch-invariant", 0.1)):
        if dice.chance(probability):
            program.compiler_options.append(option)
            program.note("option", option)
    if offset := dice.weighted({0: 14, 1: 3, 2: 1, 3: 1, 4: 1, 7: 1}):
        program.run_options.append(f"--offset={offset}")
        program.note("option", "--offset")
    if seed := dice.below(1000):
        program.run_options.append(f"--seed={seed}")
    program.block_order = dice.pick(["forward", "reverse", "shuffled"])
    if dice.chance(0.45):
        add_schedule(dice.part(), program)
    else:
        program.note("schedule", "none")
