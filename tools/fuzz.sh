#!/usr/bin/env bash
# usage: fuzz.sh [SECONDS [FUZZER...]]
# Builds the fuzzers and runs each for that long: by default red, rir, manifest and npy, for 600.
# The corpus grows from run to run in build-fuzz/corpus. A failing input is saved in build-fuzz.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

seconds=${1:-600}
fuzzers=("${@:2}")
[ "${#fuzzers[@]}" -gt 0 ] || fuzzers=(red rir manifest npy)
[[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "usage: $0 [SECONDS [FUZZER...]]"

build
configure_sanitized build-fuzz address,undefined,fuzzer-no-link
cmake --build build-fuzz --target "${fuzzers[@]/#/fuzz-}"
tools/fuzz/seeds.py build/bin/redc build-fuzz/corpus

cd build-fuzz
for fuzzer in "${fuzzers[@]}"; do
  echo "Fuzzing $fuzzer for $seconds s"
  time "bin/fuzz-$fuzzer" "corpus/$fuzzer" -dict="corpus/$fuzzer.dict" -artifact_prefix="$fuzzer-" \
    -max_total_time="$seconds" -max_len=4096 -timeout=20 -verbosity=0 -print_funcs=0 \
    -print_final_stats=1
done
