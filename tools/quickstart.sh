#!/usr/bin/env bash
# From a fresh clone: installs what is missing, builds, compiles an example, runs and verifies it.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

build
show build/bin/redc examples/row_sum.red -D M=64 -D N=5120 --explain -o build/row_sum.ptx
show build/bin/redc-run examples/row_sum.red -D M=64 -D N=5120
printf '\nThe PTX is in build/row_sum.ptx, and the tools are in build/bin.\n'
