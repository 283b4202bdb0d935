#!/bin/sh
# The tests' %ptxas: copies PTX from a file or standard input to standard output. Where ptxas is
# installed, it fails unless ptxas accepts the PTX for its own target without a warning.
set -eu
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cat "$@" > "$work/input.ptx"
target=$(sed -n 's/^\.target //p' "$work/input.ptx")
: "${target:?the input is not PTX}"
if command -v ptxas > /dev/null; then
  ptxas --warning-as-error --gpu-name "$target" "$work/input.ptx" -o "$work/output.cubin" >&2
fi
cat "$work/input.ptx"
