"""Prints a batch for redc-run: `matrix.py FOLDER GROUP...`. Kernels it makes up go in FOLDER.

The simulator and the GPU run the same lines.
"""

import itertools
import re
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[2] / "examples"
FOLDER = Path(sys.argv[1])
ORDERED = HERE / "ordered.red"
SCANS = HERE / "scans.red"
STAGED = HERE / "staged.red"

INTEGERS = ["bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"]
ORDERS = ["forward", "reverse", "shuffled"]
FLOATS = ["f8e4m3", "f8e5m2", "f16", "bf16", "f32", "f64"]
RESULTS = {
    "sum": "R", "prod": "R", "min": "T", "max": "T", "bitand": "T", "bitor": "T", "bitxor": "T",
    "all": "bool", "any": "bool", "argmin": "i64", "argmax": "i64",
    "mean": "F", "var": "F", "logsumexp": "F",
}  # fmt: skip


def kernel_text(path, kernel):
    text = re.sub("#.*", "", path.read_text())
    return re.search(rf"kernel {kernel}\(.*?\n}}", text, re.DOTALL)[0] if kernel else text


def line(path, sizes, *options, kernel=None, fixed=True):
    """Gives each size of the kernel its value in `sizes`."""
    text = kernel_text(path, kernel)
    flag = "-D" if fixed else "--size"
    given = [
        f"{flag} {name}={size}"
        for name, size in sizes.items()
        if re.search(rf"\b{name}\b", text) and f"const {name}" not in text
    ]
    print(path, *([f"--kernel {kernel}"] if kernel else []), *given, *options)


def single_reductions(axis):
    """Each built-in reducer on each type that it takes."""
    for op, element in itertools.product(RESULTS, INTEGERS + FLOATS):
        if op.startswith("bit") and element in FLOATS:
            continue
        path = FOLDER / f"{op}_{element}_{axis}.red"
        real = "f64" if element == "f64" else "f32"
        result = {"R": real if element in FLOATS else "i64", "T": element, "F": real}.get(
            RESULTS[op], RESULTS[op]
        )
        shape, subscripts = ("M, N", "i, j") if axis == "rows" else ("N, M", "j, i")
        path.write_text(
            f"kernel k(x: {element}[{shape}]) -> (y: {result}[M]) {{\n"
            f"  y[i] = {op}(x[{subscripts}] for j)\n}}\n"
        )
        yield path


def types():
    for path in single_reductions("rows"):
        line(path, {"M": 3, "N": 1056}, "--schedule threads=64")
        line(path, {"M": 5, "N": 301})
    for path in single_reductions("columns"):
        line(path, {"M": 48, "N": 70})


def teams():
    """Teams of awkward sizes, with the rows that fit beside them."""
    for threads in [1, 2, 3, 5, 11, 31, 32, 33, 48, 127, 160, 333, 1000, 1024]:
        for rows in {1, min(3, 1024 // (threads + 31) or 1)}:
            schedule = f"--schedule threads={threads},rows={rows}"
            sizes = {"M": 4, "N": 2 * threads + 77}
            for name in ["row_sum", "row_min", "row_argmax", "row_stats", "softmax"]:
                line(EXAMPLES / f"{name}.red", sizes, schedule)
            for kernel in ["rows", "spans", "scan_rows", "scan_back", "segments"]:
                line(ORDERED, sizes, schedule, kernel=kernel)
            if threads * (4 if rows == 3 else rows) <= 1000:
                for kernel in ["columns", "scan_columns"]:
                    line(ORDERED, sizes, schedule, kernel=kernel)
    for warp, name in itertools.product(["redux", "shuffle", "shared"], ["row_min", "row_xor"]):
        for threads in [4, 24, 96]:
            line(
                EXAMPLES / f"{name}.red",
                {"M": 9, "N": 200},
                f"--schedule warp={warp},threads={threads}",
            )


def spread(schedules):
    for number, schedule in enumerate(schedules):
        order = ORDERS[number % 3]
        options = (f"--schedule {schedule}", f"--block-order {order}")
        for name in ["row_sum", "row_argmax", "row_stats", "softmax", "layer_norm"]:
            line(EXAMPLES / f"{name}.red", {"M": 3, "N": 1500 + number}, *options)
        line(EXAMPLES / "col_sum.red", {"M": 700, "N": 24}, *options)
        line(EXAMPLES / "batch_norm.red", {"M": 300, "C": 12}, *options)
        line(EXAMPLES / "pair_energy.red", {"N": 3001}, *options)
        for kernel in ["rows", "columns", "spans", "segments", "scan_rows", "scan_columns"]:
            line(ORDERED, {"M": 4, "N": 1300}, *options, kernel=kernel)


def grids():
    spread(["blocks=2", "blocks=7,threads=48,rows=2", "blocks=70,threads=4", "blocks=3,threads=1"])


def clusters():
    spread(
        ["cluster=2", "cluster=3,threads=48,rows=2", "cluster=16,threads=4", "cluster=8,threads=1"]
    )


def scan_teams():
    """Every team size, in one block and across several, with a reducer that does not commute."""
    kernels = ["scan_rows", "scan_back", "scan_columns"]
    for threads in [*range(1, 131), 1000]:
        for shared in (0, 1):
            tile = f"threads={threads},unroll={1 + threads % 2},vector={1 + threads // 4 % 2}"
            schedule = f"{tile},blocks={1 + 2 * shared}"
            order = f"--block-order {ORDERS[1 + threads // 3 % 2]}"
            sizes = {"M": 1 + (threads < 200), "N": 9 * threads + 5}
            line(
                ORDERED,
                sizes,
                f"--schedule {schedule}",
                order,
                kernel=kernels[(threads + shared) % 3],
            )


def scan_shapes():
    """Each kind of scan at each level, on rows that end anywhere."""
    schedules = [
        "",
        "blocks=2",
        "blocks=500,threads=2,unroll=1",
        "blocks=5,threads=40,rows=3,unroll=3",
        "cluster=3,threads=24",
        "cluster=8,threads=1",
        "warp=shared,threads=5,blocks=4",
        "blocks=3,threads=8,vector=1,unroll=9",  # enough stripes to find a tile's total first
        "blocks=2,threads=40,rows=2,vector=1,unroll=10",
    ]
    kernels = [(SCANS, name) for name in re.findall(r"kernel (\w+)", SCANS.read_text())]
    kernels += [(ORDERED, name) for name in ["scan_rows", "scan_back", "scan_columns"]]
    shapes = [(3, 701), (4, 640), (1, 1301), (2, 0), (9, 130)]
    for number, ((path, kernel), schedule) in enumerate(itertools.product(kernels, schedules)):
        rows, length = shapes[number % 5]
        options = [f"--schedule {schedule}"] * bool(schedule) + [
            f"--block-order {ORDERS[number % 3]}"
        ]
        line(
            path,
            {"M": rows, "N": length},
            *options,
            f"--offset {number % 4 // 3}",
            kernel=kernel,
            fixed=number % 6 > 0,
        )


def long_scans():
    """Shapes at which the plan shares a row, and a carry that outlasts one chain of roundings."""
    for name, sizes, element in [
        ("cumsum_all", {"N": 200_001}, "i32"),
        ("cumsum_all", {"N": 150_000}, "u8"),
        ("row_cumsum", {"M": 2, "N": 70_001}, "bf16"),
        ("row_cumsum", {"M": 2, "N": 40_000}, "f32"),
        ("col_cumsum", {"M": 50_001, "N": 3}, "f32"),
        ("col_cumsum", {"M": 5000, "N": 40}, "f32"),
    ]:
        line(EXAMPLES / f"{name}.red", sizes, f"-D T={element}")
    for element in "f32", "bf16", "i16":  # whose tiles are twice the usual size
        line(EXAMPLES / "cumsum_all.red", {"N": 30_000}, f"-D T={element} --plan-for tiny")
    line(
        EXAMPLES / "cumsum_all.red",
        {"N": 9000},
        "-D T=f32 --schedule threads=2,unroll=1,vector=1,blocks=1",
    )


def scan_matrix():
    scan_teams()
    scan_shapes()
    long_scans()


def staged():
    """Tiles in shared memory: of whole lines and in strips, with ends at every alignment."""
    columns = [
        (3, 9001, ""),
        (45, 1100, ""),
        (64, 700, ""),
        (523, 130, ""),
        (5, 801, "threads=3,blocks=1"),
        (77, 300, "rows=24,threads=5,blocks=2"),
        (21, 999, "rows=3,cluster=2"),
    ]
    for number, kernel in enumerate(re.findall(r"kernel (\w+)", STAGED.read_text())):
        order = f"--block-order {ORDERS[number % 3]}"
        for rows, length, schedule in [(44_001, 7, "")] if "along" in kernel else columns:
            options = [f"--schedule {schedule}"] * bool(schedule)
            line(STAGED, {"M": rows, "N": length}, *options, order, kernel=kernel)


SHAPES = [(7, 256), (8, 3), (33, 197), (2, 2048), (0, 2), (3, 0), (1, 1), (70, 24)]


def on_every_shape(path, kernel=None):
    for number, (rows, length) in enumerate(SHAPES):
        length = min(length, 100 + number) if "N, N" in kernel_text(path, kernel) else length
        pixels = min(length, 60 + number)
        sizes = {
            "M": rows,
            "N": length,
            "LD": length + 5,
            "K": 9,
            "B": 2,
            "H": 2,
            "G": 3,
            "D": 4,
            "C": 4 * (rows % 5),
            "S": pixels,
        }
        has_narrow_form = "type T = f32" in path.read_text()
        element = ["-D T=bf16"] if has_narrow_form and number % 2 else []
        line(path, sizes, *element, kernel=kernel)
        if number < 3:
            line(path, sizes, *element, "--offset 1", kernel=kernel)
        if number in (2, 4, 5):
            line(path, sizes, *element, kernel=kernel, fixed=False)


def examples():
    for path in sorted(EXAMPLES.glob("*.red")):
        on_every_shape(path)


def shapes():
    for path in [HERE / "shapes.red", ORDERED]:
        for kernel in re.findall(r"kernel (\w+)", path.read_text()):
            on_every_shape(path, kernel)


def widths():
    """Every short or odd row length, on elements of each size."""
    for element, length in itertools.product(
        ["u8", "i16", "i32", "i64"], [*range(1, 19), 63, 127, 129, 257]
    ):
        line(
            EXAMPLES / "row_min.red",
            {"M": 37, "N": length},
            f"-D T={element}",
            f"--offset {length % 5 // 4}",
        )
        line(
            EXAMPLES / "col_sum.red",
            {"M": 37, "N": length},
            f"-D T={element}",
            f"--offset {length % 3}",
        )


def open_sizes():
    """Both sides of the limits between a kernel's variants."""
    for name, element in [("row_sum", "bf16"), ("softmax", "f32"), ("layer_norm", "bf16")]:
        for number, length in enumerate([4, 8, 9, 64, 65, 256, 264, 1025, 2048, 16_392]):
            options = (f"-D T={element}", f"--offset {number % 4 // 3}")
            line(EXAMPLES / f"{name}.red", {"M": 5, "N": length}, *options, fixed=False)
    for length in [40, 300, 1100]:
        line(ORDERED, {"M": 3, "N": length}, kernel="rows", fixed=False)
        line(ORDERED, {"M": 3, "N": length}, kernel="columns", fixed=False)
    line(EXAMPLES / "layer_norm_backward.red", {"M": 300, "N": 2056}, "-D T=bf16", fixed=False)
    for width in [3, 16, 17, 72, 1032]:
        line(EXAMPLES / "col_sum.red", {"M": 50, "N": width}, "-D T=bf16", fixed=False)
    for channels, pixels in [(16, 49), (3, 264), (5, 7)]:
        line(EXAMPLES / "channel_stats.red", {"B": 9, "C": channels, "S": pixels}, fixed=False)
    line(EXAMPLES / "row_sum.red", {"M": 9, "N": 999}, "--schedule blocks=3", fixed=False)


def large():
    """Shapes at which the plan changes its mind: several blocks, two launches, a cluster."""
    for name, sizes, element in [
        ("total", {"N": 300_001}, "f32"),
        ("total_i32", {"N": 1 << 20}, "i8"),
        ("argmax_all", {"N": 200_000}, "f32"),
        ("row_sum", {"M": 131_072, "N": 1}, "f32"),
        ("row_sum", {"M": 40_001, "N": 7}, "f16"),
        ("row_min", {"M": 20_000, "N": 32}, "u8"),
        ("col_sum", {"M": 2051, "N": 515}, "bf16"),
        ("col_sum", {"M": 400_001, "N": 3}, "f32"),
        ("channel_stats", {"B": 32, "C": 670, "S": 49}, "f16"),
        ("channel_stats", {"B": 1031, "C": 21, "S": 49}, "bf16"),
        ("channel_stats", {"B": 9, "C": 127, "S": 935}, "f16"),
        ("col_sum", {"M": 7201, "N": 148}, "f32"),
        ("softmax", {"M": 2, "N": 70_001}, "bf16"),
        ("softmax", {"M": 1, "N": 200_001}, "f32"),
        ("softmax", {"M": 1, "N": 400_000}, "bf16"),
        ("softmax", {"M": 1, "N": 600_000}, "f32"),
        ("clip_gradient", {"N": 600_000}, "f32"),
        ("layer_norm", {"M": 40_000, "N": 131}, "bf16"),
        ("layer_norm_backward", {"M": 8448, "N": 320}, "f32"),
        ("rms_norm_backward", {"M": 17_001, "N": 264}, "bf16"),
        ("batch_norm", {"M": 40_000, "C": 8}, "f32"),
    ]:
        line(EXAMPLES / f"{name}.red", sizes, f"-D T={element}")


def ragged():
    """Rows for every bin, and a few that are long enough for chunks."""
    kernels = re.findall(r"kernel (\w+)", (HERE / "ragged.red").read_text())
    programs = [(HERE / "ragged.red", kernel) for kernel in kernels] + [(ORDERED, "segments")]
    programs += [(EXAMPLES / f"{name}.red", None) for name in ["segment_sum", "csr_spmv"]]
    for number, (path, kernel) in enumerate(programs):
        order = f"--block-order {['forward', 'reverse', 'shuffled'][number % 3]}"
        for length, rows in [(35_001, 2), (6000, 50), (3000, 500)]:
            sizes = {"N": length, "S": rows, "M": rows, "K": 99}
            line(path, sizes, order, f"--offset {number % 2}", kernel=kernel)
    for element, width in [("f32", 12), ("bf16", 16), ("f32", 5)]:
        sizes = {"N": 2000, "S": 14, "D": width, "K": 99}
        line(EXAMPLES / "embedding_bag.red", sizes, f"-D T={element}")


FOLDER.mkdir(parents=True, exist_ok=True)
for group in sys.argv[2:]:
    globals()[group]()
