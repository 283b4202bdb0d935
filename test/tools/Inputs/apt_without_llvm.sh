#!/bin/sh
# Plays the tool that it is linked as, on a system that has every package but LLVM 22's.
case "$(basename "$0") $*" in
  sudo*) exec "$@" ;;
  *-22*) exit 1 ;;
  dpkg-query*) echo 'install ok installed' ;;
esac
