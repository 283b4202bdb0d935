#!/bin/sh
# same_results.sh FILE PASSES: the simulator prints the same outputs before and after the passes.
set -eu
before=$(redc-run "$1" --device sim --print --passes=)
after=$(redc-run "$1" --device sim --print --passes="$2")
[ "$before" = "$after" ] && exit
printf 'before:\n%s\nafter:\n%s\n' "$before" "$after"
exit 1
