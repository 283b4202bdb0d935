"""Users' reducers. Each is the product of a few monoids, so it is associative and its fields mix.

In a monoid, `T` is the element type, and `@` becomes a number that keeps its names apart.
An argument is made from `{0}` and `{1}`, two values of T's kind, and `{c}`, a condition.
"""

import re
from dataclasses import dataclass

from dice import Dice
from program import ELEMENTS, Kind, kind_of, limits_of

INTEGERS = tuple(ELEMENTS["int"])
WIDE_FLOATS = ("f32", "f64")
ORDERED = ("f32", "f16", "bf16", "f64", "f8e5m2", *INTEGERS)


@dataclass(frozen=True)
class Monoid:
    elements: tuple[str, ...]
    commutes: bool
    fields: str
    body: str
    arguments: tuple[str, ...]


def one_field(elements: tuple[str, ...], identity: str, combination: str) -> Monoid:
    return Monoid(elements, True, f"a@: T = {identity}", f"a@ = {combination}", ("{0}",))


AFFINE = "a@: T = 1, b@: T = 0", "a@ = left.a@ * right.a@; b@ = left.b@ * right.a@ + right.b@"
SEEN = "seen@: bool = false, a@: T = 0"
EITHER_SEEN = "seen@ = left.seen@ | right.seen@; a@ = "
ONLY_IF = ("{c}", "where({c}, {0}, 0)")

MONOIDS = {
    "add": one_field(INTEGERS + WIDE_FLOATS * 3, "0", "left.a@ + right.a@"),
    "multiply": Monoid(INTEGERS, True, "a@: T = 1", "a@ = left.a@ * right.a@", ("{0} | 1",)),
    "xor": one_field((*INTEGERS, "bool"), "0", "left.a@ ^ right.a@"),
    "and": one_field(("bool",), "true", "left.a@ and right.a@"),
    "highest": one_field(ORDERED, "LOWEST", "max(left.a@, right.a@)"),
    "lowest": one_field(ORDERED, "HIGHEST", "min(left.a@, right.a@)"),
    "saturate": one_field(("u8", "u16"), "0", "min(left.a@ + right.a@, HIGHEST)"),
    "top two": Monoid(
        INTEGERS,
        True,
        "a@: T = LOWEST, b@: T = LOWEST",
        "loser@ = min(left.a@, right.a@); a@ = max(left.a@, right.a@); "
        "b@ = max(loser@, max(left.b@, right.b@))",
        ("{0}", "LOWEST"),
    ),
    "first": Monoid(
        (*ORDERED, "f8e4m3"),
        False,
        SEEN,
        EITHER_SEEN + "where(left.seen@, left.a@, right.a@)",
        ONLY_IF,
    ),
    "last": Monoid(
        ORDERED, False, SEEN, EITHER_SEEN + "where(right.seen@, right.a@, left.a@)", ONLY_IF
    ),
    "restart": Monoid(
        INTEGERS + WIDE_FLOATS * 2,
        False,
        SEEN,
        EITHER_SEEN + "where(right.seen@, right.a@, left.a@ + right.a@)",
        ("{c}", "{0}"),
    ),
    "hash": Monoid(INTEGERS, False, *AFFINE, ("{0} | 1", "{1}")),
    # With an infinity or NaN in it, a recurrence is not associative.
    "recurrence": Monoid(
        WIDE_FLOATS,
        False,
        *AFFINE,
        ("where({c}, 0.5, -1.0)", "where(abs({0}) < 1000, {0}, 1)"),
    ),
    "matrix": Monoid(
        INTEGERS,
        False,
        "a@: T = 1, b@: T = 0, c@: T = 0, d@: T = 1",
        "a@ = left.a@ * right.a@ + left.b@ * right.c@; "
        "b@ = left.a@ * right.b@ + left.b@ * right.d@; "
        "c@ = left.c@ * right.a@ + left.d@ * right.c@; "
        "d@ = left.c@ * right.b@ + left.d@ * right.d@",
        ("{0}", "1", "1", "0"),
    ),
    "longest run": Monoid(
        ("i32", "u32", "i64"),
        False,
        "n@: T = 0, head@: T = 0, tail@: T = 0, best@: T = 0",
        "n@ = left.n@ + right.n@; "
        "head@ = where(left.head@ == left.n@, left.n@ + right.head@, left.head@); "
        "tail@ = where(right.tail@ == right.n@, right.n@ + left.tail@, right.tail@); "
        "best@ = max(max(left.best@, right.best@), left.tail@ + right.head@)",
        ("1", "{c}", "{c}", "{c}"),
    ),
}


@dataclass(frozen=True)
class Factor:
    kind: Kind
    arguments: list[str]


@dataclass(frozen=True)
class Reducer:
    name: str
    source: str
    commutes: bool
    elements: list[str]  # of its fields
    factors: list[Factor]


def instantiate(text: str, element: str, number: int) -> str:
    lowest, highest = limits_of(element) if element in INTEGERS else ("-inf", "inf")
    for word, value in (("LOWEST", lowest), ("HIGHEST", highest), (": T", f": {element}")):
        text = text.replace(word, str(value))
    return text.replace("@", str(number))


def make_reducer(dice: Dice, name: str, has_one_field: bool) -> Reducer:
    choices = [m for m in MONOIDS.values() if len(m.arguments) == 1 or not has_one_field]
    if dice.chance(0.3):
        choices = [monoid for monoid in choices if monoid.commutes]
    count = 1 if has_one_field else dice.weighted({1: 6, 2: 3, 3: 1})
    fields, lines, factors, commutes = [], [], [], not dice.chance(0.15)
    for number in range(count):
        monoid = dice.pick(choices)
        element = dice.pick(monoid.elements)
        commutes &= monoid.commutes
        fields.append(instantiate(monoid.fields, element, number))
        lines += instantiate(monoid.body, element, number).split("; ")
        arguments = [instantiate(argument, element, number) for argument in monoid.arguments]
        factors.append(Factor(kind_of(element), arguments))
    head = f"{'commutative ' * commutes}reducer {name}({', '.join(fields)}) {{"
    source = "\n".join([head, *(f"  {line}" for line in lines), "}"])
    return Reducer(name, source, commutes, re.findall(r": (\w+)", head), factors)
