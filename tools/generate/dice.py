"""The one source of chance. It records each throw, so that a program can be made again from a
record that has been edited. A throw of 0 is always the simplest choice.

A throw is filed under the path of its part of the program, so editing one part moves no other.
"""

import random
from collections.abc import Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")
Record = dict[tuple[int, ...], int]


class Dice:
    def __init__(
        self, source: random.Random | Record, record: Record, path: tuple[int, ...] = ()
    ) -> None:
        self.source, self.record, self.path = source, record, path
        self.count = 0

    def next_path(self) -> tuple[int, ...]:
        self.count += 1
        return (*self.path, self.count)

    def part(self) -> "Dice":
        return Dice(self.source, self.record, self.next_path())

    def below(self, limit: int, weights: Sequence[float] | None = None) -> int:
        path = self.next_path()
        if isinstance(self.source, random.Random):
            throw = self.source.choices(range(limit), weights)[0]
        else:
            throw = min(self.source.get(path, 0), limit - 1)
        if throw:
            self.record[path] = throw
        return throw

    def chance(self, probability: float) -> bool:
        return bool(self.below(2, [1 - probability, probability])) and probability > 0

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def weighted(self, weights: Mapping[T, float]) -> T:
        """An option of weight 0 is never chosen."""
        options = [option for option, weight in weights.items() if weight]
        return options[self.below(len(options), [weights[option] for option in options])]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        dice, rest = self.part(), list(items)
        return [rest.pop(dice.below(len(rest))) for _ in items]
