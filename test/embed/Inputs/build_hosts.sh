#!/usr/bin/env bash
# usage: build_hosts.sh BUILD LLVM_DIR FOLDER
# Installs redc, builds examples/embed against it, and leaves what each host prints in the folder.
set -euo pipefail
examples=$(realpath "$(dirname "$0")/../../../examples/embed")
rm -rf "$3" && mkdir -p "$3" && cd "$3"
cmake --install "$1" --prefix prefix > /dev/null
cmake -G Ninja -S "$examples" -B hosts -DCMAKE_PREFIX_PATH="$PWD/prefix" -DLLVM_DIR="$2" \
  -DCMAKE_C_FLAGS="${CFLAGS:-} -Wall -Wextra -Werror" --log-level=ERROR
cmake --build hosts

hosts/whole_kernel > squares.ptx
hosts/own_pass > twice.rir
clang -x cuda --cuda-device-only --offload-arch=sm_80 --cuda-feature=+ptx80 -nocudainc -nocudalib \
  -Wno-unknown-cuda-version -O2 -c -emit-llvm "$examples/compact.cu" -o compact.bc
hosts/collectives compact.bc 127 > compact.ptx
