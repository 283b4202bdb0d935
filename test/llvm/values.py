# Every arithmetic op gives the right values: the emitter's LLVM IR for sm_80 is compiled for this
# machine and compared with Python and NumPy. That checks the emitter's logic with no GPU, but not
# the GPU's own instructions.
# RUN: env PYTHONPATH=%S/../Inputs %python %s "$CC" %t | FileCheck %s
# CHECK: {{[1-9][0-9]+}} kernels agree
import ctypes
import itertools
import math
import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
from Inputs.kernels import BYTES, INTEGERS, REALS, element_of, kernel, module, slots_of
from philox import philox

np.seterr(all="ignore")
random = np.random.default_rng(0)
cases = []


def dtype(element):
    return np.dtype(f"{'u' if element.startswith('f8') else element[0]}{BYTES[element]}")


def case(body, operands, result, inputs, expected, ulps=0):
    """Each thread handles one slot, or one tile; `ulps` is the relative error allowed."""
    if "%r" not in body:
        body = f"%r = {body} : {result}"
    types = [dtype(element_of(type_)) for type_ in operands]
    inputs = [np.array(values, type_) for values, type_ in zip(inputs, types, strict=True)]
    cases.append(
        (body, operands, result, inputs, np.array(expected, dtype(element_of(result))), ulps)
    )


def pairs(values):
    return list(zip(*itertools.product(values, values), strict=True))


def integers(element):
    limits = np.iinfo(dtype(element))
    near = [*range(-9, 10), 100, -100, limits.min, limits.min + 1, limits.max - 1, limits.max]
    return [value for value in near if limits.min <= value <= limits.max]


def wrap(element, value):
    limits = np.iinfo(dtype(element))
    return (value - limits.min) % 2**limits.bits + limits.min


COMPARISONS = {"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal}
ON_NUMBERS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "neg": np.negative}
ON_NUMBERS |= {"abs": np.abs, **COMPARISONS}
ON_BITS = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "not": np.invert}
ON_BITS |= {"min": np.minimum, "max": np.maximum}


def as_in_numpy(functions, element, values):
    both = [np.array(side, dtype(element)) for side in pairs(values)]
    for op, function in functions.items():
        inputs = both[: function.nin]
        expected = function(*inputs)
        result = "bool" if expected.dtype == bool else element
        body = f"{op} {', '.join(['%a', '%b'][: function.nin])}"
        case(body, [element] * function.nin, result, inputs, expected)


as_in_numpy(ON_BITS | COMPARISONS, "bool", [False, True])
case("select %a, %b, 7:i32", ["bool", "i32"], "i32", [[False, True], [3, 3]], [7, 3])
for element in INTEGERS:
    as_in_numpy(ON_NUMBERS | ON_BITS, element, integers(element))
    a = np.array(integers(element), dtype(element))
    for to in ["bool", "i16", "u64", *REALS]:
        case("cast %a", [element], to, [a], a.astype(dtype(to)))
    width = 8 * BYTES[element]
    a, b = pairs(integers(element))
    rules = {
        "floordiv": lambda x, y: x // y if y else 0,
        "mod": lambda x, y: x % y if y else 0,
        "shl": lambda x, y, width=width: x << y % width,
        "shr": lambda x, y, width=width: x >> y % width,
    }
    for op, rule in rules.items():
        expected = [wrap(element, rule(x, y)) for x, y in zip(a, b, strict=True)]
        case(f"{op} %a, %b", [element] * 2, element, [a, b], expected)
    for op, divisor in itertools.product(["floordiv", "mod"], [8, 7, wrap(element, -3)]):
        expected = [rules[op](x, divisor) for x in a]
        case(f"{op} %a, {divisor}:{element}", [element], element, [a], expected)
for element in ["i32", "u32"]:
    a = integers(element)
    case("popcount %a", [element], element, [a], [(x % 2**32).bit_count() for x in a])

SPECIAL = [0.0, -0.0, 0.1, 1, -1, 2.5, -7, 300.7, 1e-42, 3e9, -3e9, 1e19, 3e38]
SPECIAL += [-0.3, 1e9 + 1, 1e9 + 0.5, -3e38, 1e-310, 1e300, math.inf, -math.inf, math.nan]
for real in REALS:
    as_in_numpy(ON_NUMBERS | {"floor": np.floor, "ceil": np.ceil, "round": np.rint}, real, SPECIAL)
    as_in_numpy({"trunc": np.trunc}, real, SPECIAL)
    case("fma %a, %b, %a", [real] * 2, real, [[3], [5]], [18])
    a, b = (np.array(values, dtype(real)) for values in pairs(SPECIAL))
    case("mod %a, %b", [real] * 2, real, [a, b], np.mod(a, b))
    case("floordiv %a, %b", [real] * 2, real, [a, b], np.floor_divide(a, b, dtype=float), ulps=1)
    case("div %a, %b", [real] * 2, real, [a, b], a / b, ulps=1)
    case("pow %a, %b", [real] * 2, real, [a, b], np.power(a, b, dtype=float), ulps=16)
    case("atan2 %a, %b", [real] * 2, real, [a, b], np.atan2(a, b, dtype=float), ulps=2)
    case("hypot %a, %b", [real] * 2, real, [a, b], np.hypot(a, b, dtype=float), ulps=2)
    case("copysign %a, %b", [real] * 2, real, [a, b], np.copysign(a, b))
    a, b = (np.array(values, dtype(real)) for values in pairs(SPECIAL[2:]))
    case("min %a, %b", [real] * 2, real, [a, b], np.minimum(a, b))
    case("max %a, %b", [real] * 2, real, [a, b], np.maximum(a, b))
    a = np.array([*SPECIAL, *random.normal(0, 3, 500)], dtype(real))
    functions = ["expm1", "log1p", "sin", "cos", "tanh", "log10", "tan", "asin", "acos", "atan"]
    functions += ["sinh", "cosh", "cbrt"]
    for op in functions + ["exp", "exp2", "log", "log2", "sqrt"] * (real == "f64"):
        case(f"{op} %a", [real], real, [a], getattr(np, op)(a.astype(float)), ulps=5)
    if real == "f64":
        case("rsqrt %a", [real], real, [a], 1 / np.sqrt(a))
        case("rcp %a", [real], real, [a], 1 / a)
    case("erfc %a", [real], real, [a], [math.erfc(x) for x in a], ulps=5)
    case("erf %a", [real], real, [a], [math.erf(x) for x in a], ulps=16)
    for element in INTEGERS:
        limits = np.iinfo(dtype(element))
        clamped = [
            0 if math.isnan(x) else int(min(max(x, limits.min), limits.max)) for x in a.tolist()
        ]
        case("cast %a", [real], element, [a], clamped)


def f8_value(element, bits):
    fraction_bits, bias = (3, 7) if element == "f8e4m3" else (2, 15)
    exponent, fraction = divmod(bits & 0x7F, 2**fraction_bits)
    value = math.ldexp(
        fraction + (exponent > 0) * 2**fraction_bits, max(exponent, 1) - bias - fraction_bits
    )
    if bits & 0x7F == 0x7F or exponent == 31:
        value = math.nan if fraction else math.inf
    return -value if bits & 0x80 else value


def nearest_f8(finite, value):
    if math.isnan(value):
        return 0x7F
    magnitude = Fraction(min(abs(value), finite[-1]))
    above = next(bits for bits, step in enumerate(finite) if step >= magnitude)
    bits = min(
        range(max(above - 1, 0), above + 1),
        key=lambda n: (abs(Fraction(finite[n]) - magnitude), n % 2),
    )
    return bits | 0x80 * (math.copysign(1, value) < 0)


def each_slot(element, result):
    """Casts the four slots of a tile."""
    lines = [
        f"%e{n} = extract %a {{slot = {n}}} : {element}\n%c{n} = cast %e{n} : {result}"
        for n in range(4)
    ]
    return "\n".join([*lines, f"%r = tile %c0, %c1, %c2, %c3 : <4 x {result}>"])


for f8 in ["f8e4m3", "f8e5m2"]:
    values = [f8_value(f8, bits) for bits in range(256)]
    case("cast %a", [f8], "f32", [range(256)], values)
    case(each_slot(f8, "f32"), [f"<4 x {f8}>"], "<4 x f32>", [range(256)], values)
    finite = [value for value in values[:128] if math.isfinite(value)]
    ties = [(low + high) / 2 for low, high in itertools.pairwise(finite)]
    for real in REALS:
        # Just off a tie, an f64 would round to the tie on its way through f32.
        a = np.array(finite + ties + SPECIAL, dtype(real))
        a = np.concatenate([a, np.nextafter(a, 0), -np.nextafter(a, math.inf)])
        case("cast %a", [real], f8, [a], [nearest_f8(finite, x) for x in a.tolist()])
    for element in ["i32", "u64"]:
        a = [*integers(element), *range(600)]
        case("cast %a", [element], f8, [a], [nearest_f8(finite, x) for x in a])

for element in ["i8", "u8", "i16", "u16"]:
    a, b = random.integers(0, 2**16, (2, 512)).astype(dtype(element))
    four, eight = f"<4 x {element}>", f"<8 x {element}>"
    case("min %a, %b", [four] * 2, four, [a, b], np.minimum(a, b))
    case("max %a, %b", [four] * 2, four, [a, b], np.maximum(a, b))
    case(each_slot(element, "i32"), [four], "<4 x i32>", [a], a)
    case(each_slot("i32", element), ["<4 x i32>"], four, [a.astype(int) + 2**20], a)
    for slot in (1, 3, 4):
        case(
            f"extract %a {{slot = {slot}}}",
            [eight],
            four,
            [a],
            a.reshape(-1, 8)[:, slot : slot + 4],
        )
words = random.integers(0, 2**32, 64, np.uint32)
case("bitcast %a", ["<4 x u32>"], "<2 x u64>", [words], words.view(np.uint64))
case("bitcast %a", ["<2 x u64>"], "<4 x u32>", [words.view(np.uint64)], words)
PHILOX = "%w0, %w1, %w2, %w3 = philox %a, %b : u32, u32, u32, u32\n"
PHILOX += "%r = tile %w0, %w1, %w2, %w3 : <4 x u32>"
keys, counters = [0, 0x299F31D0A4093822, 2**64 - 1], [0, 0x85A308D3243F6A88, 2**64 - 1]
words = [philox(key, counter) for key, counter in zip(keys, counters, strict=True)]
case(PHILOX, ["u64", "u64"], "<4 x u32>", [keys, counters], words)

table = (Path(__file__).parents[2] / "lib/ir/ops.def").read_text()
arithmetic = set(re.findall(r'OP\(\w+, "(\w+)",.*ARITHMETIC', table))
left_out = arithmetic - {op for body, *_ in cases for op in re.findall(r"= (\w+)", body)}
assert "add" in arithmetic and not left_out, f"no values are checked for {left_out}"

ACCESS = re.compile(
    r"(?:(%\w+) = )?call (.+?) asm (?:sideeffect )?"
    r'"(?:ld|st)\.[^"]*\.[bs](\d+) [^"]*", "[^"]*"\((.*)\)'
)


def plain_access(match):
    """Turns one inline-PTX load or store into LLVM's own."""
    result, type_, bits, arguments = match.groups()
    *words, address = arguments.split(", ")
    name = f"%host{match.start()}"
    if result and int(bits) < 32:
        return f"{name} = load i{bits}, {address}\n{result} = sext i{bits} {name} to i32"
    if result:
        return f"{result} = load {type_}, {address}"
    lines = []
    for n, word in enumerate(words):
        lines.append(f"{name}.at{n} = getelementptr i{bits}, {address}, i32 {n}")
        lines.append(f"{name}.{n} = {'trunc' if int(bits) < 32 else 'bitcast'} {word} to i{bits}")
        lines.append(f"store i{bits} {name}.{n}, ptr addrspace(1) {name}.at{n}")
    return "\n".join(lines)


def build_for_host(text, compiler, stem):
    llvm = subprocess.check_output(["redc", "-", "--emit", "llvm"], input=text, text=True)
    llvm = ACCESS.sub(plain_access, llvm)
    llvm = re.sub(r'call i32 asm "mov.u32 \$0, %ctaid.z;".*', "freeze i32 0", llvm)
    llvm = re.sub(r'call i1 asm "mov.pred [^(]*\((i1 [^)]*)\).*', r"freeze \1", llvm)
    llvm = re.sub(r"@llvm\.(nvvm[\w.]+)", lambda name: "@" + name[1].replace(".", "_"), llvm)
    llvm = re.sub(r'target \w+ = .*|ptx_kernel|"target-features"="[^"]*"', "", llvm)
    subprocess.run(
        ["llc", "-O0", "-relocation-model=pic", "-filetype=obj", "-o", f"{stem}.o"],
        input=llvm,
        text=True,
        check=True,
    )
    shims = Path(__file__).parent / "Inputs/nvvm.c"
    subprocess.run(
        [compiler, "-shared", "-fPIC", shims, f"{stem}.o", "-lm", "-o", f"{stem}.so"], check=True
    )
    return ctypes.CDLL(f"{stem}.so")


def agrees(actual, expected, ulps):
    if actual.dtype.kind != "f":
        return actual == expected
    limits = np.finfo(actual.dtype)
    is_same = (actual == expected) & (np.signbit(actual) == np.signbit(expected))
    is_close = abs(actual - expected) < ulps * np.maximum(limits.eps * abs(expected), limits.tiny)
    return is_same | is_close | np.isnan(actual) & np.isnan(expected)


library = build_for_host(
    module("sm_80", (kernel(f"k{n}", *c[:3]) for n, c in enumerate(cases))), *sys.argv[1:]
)
failures = []
for number, (body, operands, result, inputs, expected, ulps) in enumerate(cases):
    expected = expected.ravel()
    actual = np.zeros_like(expected)
    buffers = (ctypes.c_void_p * 3)(*(array.ctypes.data for array in [*inputs, actual]))
    library.run_threads(library[f"k{number}_0"], len(actual) // slots_of(result), buffers)
    for at in np.flatnonzero(~agrees(actual, expected, ulps))[:3]:
        given = [array[at] for array in inputs]
        failures.append(f"{body} on {operands} {given}: {actual[at]}, not {expected[at]}")
if failures:
    sys.exit("\n".join(failures))
print(len(cases), "kernels agree")
