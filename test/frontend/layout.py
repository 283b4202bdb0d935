# RUN: %python %s
"""However a file is laid out and saved, it gives the same IR."""

import subprocess

PLAIN = """const C = 1000.0
kernel k(x: f32[M, N], s: f32 = 0.5) -> (y: f32[M]) {
  t[i] = sum(x[i, j] for j in 1..255 if x[i, j] > 0 and s > 0)
  y[i] = t[i] * C + s
  schedule { threads = 32, rows = 2 }
}
"""
SPREAD = """
const C =
  1_0e+2  # \N{GREEK SMALL LETTER SIGMA} */ \\

kernel k(
  x: f32[M, N,],  # rows
  s: f32 = .5,
)
  -> (y: f32[M],)
{
  t[i,] = sum(x[i, j]
              for j in 0b1..0xF_F,
              if x[i, j] > 0 and
                 s > 0o0);;
  y[i] = t[i] *

    C + s; schedule
  {
    threads = 32,
    rows = 2,
  }
}"""


def run(text):
    command = ["redc-opt", "-", "--no-source"]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=False)


expected = run(PLAIN).stdout
assert b"1000.0:f32" in expected
for text in (PLAIN, SPREAD):
    for saved in (text, text.replace("\n", "\r\n"), "\ufeff" + text, text.replace(" ", "\t")):
        done = run(saved)
        assert done.stdout == expected, done.stderr.decode()

# A byte-order mark does not move the caret, and a carriage return is not shown.
messages = run("\ufeffconst\tC = ?\r\n").stderr.decode().split("\n")
assert messages[0].endswith(":1:11: error: expected an expression, found '?'"), messages
assert messages[1:3] == ["const\tC = ?", "     \t    ^"], messages
