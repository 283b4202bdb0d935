"""Makes a failing program smaller by editing the throws that made it, so it stays valid."""

import time
from collections.abc import Iterator

from batches import run_trials
from dice import Record
from trials import Outcome, Trial

Path = tuple[int, ...]


def simpler_records(record: Record, path: Path) -> Iterator[Record]:
    rest = {key: throw for key, throw in record.items() if key[: len(path)] != path}
    if len(rest) < len(record):
        yield rest
    throw = record.get(path, 0)
    for lower in sorted({throw // 2, throw * 3 // 4, throw - 1} - {0}) if throw else []:
        yield {**record, path: lower}


def weight(trial: Trial) -> tuple[int, int]:
    program = trial.program
    text = program.source() + "".join(program.options_to_run())
    elements = sum(tensor.count for tensor in program.inputs + program.outputs)
    return len(text) + 20 * len(trial.arrays) + 10 * elements.bit_length(), elements


def shrink(trial: Trial, outcome: Outcome, seconds: float) -> tuple[Trial, Outcome]:
    """Keeps an edit if the program is then lighter and fails for the same cause."""
    end, settings, is_lighter = time.monotonic() + seconds, trial.settings, True
    tried: set[str] = set()
    while is_lighter:
        is_lighter = False
        paths = {key[:length] for key in trial.record for length in range(1, len(key) + 1)}
        for path in sorted(paths, key=lambda path: (len(path), path)):
            for record in simpler_records(trial.record, path):
                candidate = Trial(settings, trial.number, record)
                text = candidate.reproducer()
                if text in tried or weight(candidate) >= weight(trial) or time.monotonic() > end:
                    continue
                tried.add(text)
                found = list(run_trials(settings, [candidate], end))
                candidate.remove()
                if found and (found[0].verdict, found[0].cause()) == ("failed", outcome.cause()):
                    trial, outcome, is_lighter = candidate, found[0], True
                    break
    trial.write()
    return trial, outcome
