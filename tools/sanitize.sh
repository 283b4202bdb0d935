#!/usr/bin/env bash
# Builds with AddressSanitizer and UndefinedBehaviorSanitizer in build-sanitize, and runs every test
# there. The arguments go to lit: `--filter passes/` runs one folder.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

install_llvm_packages llvm-22-tools
install_packages git pkg-config
install_python_tools
configure_sanitized build-sanitize address,undefined
cmake --build build-sanitize
lit --succinct --verbose --no-progress-bar build-sanitize/test "$@"
