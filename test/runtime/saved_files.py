# RUN: %build_mock
# RUN: rm -rf %t && mkdir -p '%t/my files' && cd %t && %mock %python %s %S/Inputs/twice.red
"""Source, IR, PTX and batches give the same result however an editor saved them."""

import subprocess
import sys
from pathlib import Path

BOM = b"\xef\xbb\xbf"
SCRIPTS = "\u03a3 \u4e2d\u6587 \u05d0\u05d1 \U0001f600 \u2028 \x85 \\".encode() + b" caf\xe9"


def run(*command):
    done = subprocess.run(command, capture_output=True)
    return done.returncode, done.stdout, done.stderr.decode(errors="replace")


source = Path("my files/k \u00e9.red")
source.write_bytes(Path(sys.argv[1]).read_bytes())
batch = f"'{source}' --size N=2 --print\n\"{source}\" --size N=3 --print\n".encode()
KINDS = [
    (source.read_bytes(), b"#", ["redc-opt", "--no-source"]),
    (run("redc-opt", source, "--no-source")[1], b"//", ["redc-opt"]),
    (run("redc", source)[1], b"//", ["redc-run", "--size=N=8", "--print"]),
    (batch, b"#", ["redc-run", "--reference", "--batch"]),
]

path = Path("my files/a file")
for text, comment, command in KINDS:

    def result(saved, command=command):
        path.write_bytes(saved)
        return run(*command, path)

    expected = result(text)
    assert expected[0] == 0 and expected[1], expected
    indented = b"".join(b"\t" + line for line in text.splitlines(keepends=True))
    for saved in (
        text.replace(b"\n", b"\r\n"),
        BOM + text,
        text.rstrip(),
        BOM + comment + SCRIPTS + b"\r\n\r\n" + text,
    ):
        assert result(saved) == expected, saved
    if command[0] == "redc-opt":
        assert result(indented.replace(b": ", b":\t")) == expected
    if text is batch:
        assert result(indented.replace(b" --", b"\t--"))[1].split() == expected[1].split()

    for saved, cause in (
        (("\ufeff" + text.decode()).encode("utf-16-le"), "UTF-16; save it as UTF-8"),
        (("\ufeff" + text.decode()).encode("utf-16-be"), "UTF-16; save it as UTF-8"),
        (text.decode().encode("utf-16-le"), "is not UTF-8 text"),
        (text.replace(b"\n", b"\r"), "the lines end in CR alone"),
    ):
        status, output, messages = result(saved)
        assert status == 1 and not output and cause in messages, (command, messages)

path.write_bytes(batch + b"'my files/k\n")
assert run("redc-run", "--batch", path)[::2] == (
    2,
    f"{path}:3: error: a quote is not closed\nRun 'redc-run --help' for the options.\n",
)
