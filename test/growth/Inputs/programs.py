"""Programs that grow with a count. Each has the sizes M and N."""

import re
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


def kernel(lines, outputs="y: f32[M, N]", name="k"):
    return f"kernel {name}(x: f32[M, N]) -> ({outputs}) {{\n" + "\n".join(lines) + "\n}\n"


def chain(count, *steps):
    """Each temporary t{n} comes from the last one, t{m}, by one of the steps in turn."""
    lines = [steps[m % len(steps)].format(m=m, n=m + 1) for m in range(count)]
    return kernel(["t0[i, j] = x[i, j]", *lines, f"y[i, j] = t{count}[i, j]"])


ROW = "r{n}[i] = mean(t{m}[i, j] for j); t{n}[i, j] = t{m}[i, j] - r{n}[i]"
COLUMN = "r{n}[j] = mean(t{m}[i, j] for i); t{n}[i, j] = t{m}[i, j] - r{n}[j]"


def elementwise(count):
    return chain(count, "t{n}[i, j] = t{m}[i, j] * t{m}[i, j] + 0.25")


def stencils(count):
    return chain(count, "t{n}[i, j] = t{m}[i, j] + t{m}[i, min(j + 1, N - 1)]")


def rows(count):
    return chain(count, ROW)


def rows_and_columns(count):
    return chain(count, ROW, COLUMN)


def scans(count):
    return chain(count, "t{n}[i, j] = t{m}[i, j] + sum(t{m}[i, k] for k <= j)")


def siblings(count):
    lines = [f"s{n}[i] = sum(x[i, j] * {n + 2} for j)" for n in range(count)]
    total = [f"u{n + 1}[i] = u{n}[i] + s{n}[i]" for n in range(count)]
    return kernel([*lines, "u0[i] = x[i, 0]", *total, f"y[i] = u{count}[i]"], "y: f32[M]")


def refinements(count):
    lines = [f"s{n + 1}[i] = mean(abs(x[i, j] - s{n}[i]) for j)" for n in range(count)]
    return kernel(["s0[i] = x[i, 0]", *lines, f"y[i] = s{count}[i]"], "y: f32[M]")


def strangers(count):
    """No two of the sums have the same rows."""
    lines = [f"s{n}[i in 0..{n + 2}] = sum(x[i, j] for j)" for n in range(count)]
    total = [f"u{n + 1} = u{n} + s{n}[1]" for n in range(count)]
    return kernel([*lines, "u0 = x[0, 0]", *total, f"y = u{count}"], "y: f32")


def one_statement(count):
    def terms(first, end):
        if end - first == 1:
            return f"abs(x[i, j] - {first})"
        return f"({terms(first, (first + end) // 2)} + {terms((first + end) // 2, end)})"

    return kernel([f"y[i] = sum({terms(0, count)} for j)"], "y: f32[M]")


def kernels(count):
    line = "y[i] = sum(x[i, j] for j)"
    return "".join(kernel([line], "y: f32[M]", f"k{n}") for n in range(count))


def largest_example(count):
    """layer_norm_backward that many times in one kernel, each taking the last one's gradient."""
    text = (EXAMPLES / "layer_norm_backward.red").read_text()
    head, body = text.rstrip("}\n").split("{")
    names = r"\b(normed|g|level|along|dx|dw|db)\b"
    copies = [re.sub(names, rf"\g<1>{n}", body) for n in range(count)]
    copies[1:] = [re.sub(r"\bdy\b", f"dx{n}", copy) for n, copy in enumerate(copies[1:])]
    outputs = "".join(f", dw{n}: T[N], db{n}: T[N]" for n in range(count))
    return f"{head.split('->')[0]}-> (dx{count - 1}: T[M, N]{outputs}) {{{''.join(copies)}\n}}\n"
