# shellcheck shell=bash disable=SC2154
# Read by every bash of a test under qemu. The kernel cannot start an Arm program, so a script takes its place.

emulate_program() {
  [[ -f $1 && -x $1 && ! -L $1 && $1 != *.emulated && $1 != *.so && $1 != *.so.* ]] || return 0
  [[ $(od -An -tx1 -w20 -N20 "$1") == " 7f 45 4c 46"*" b7 00" ]] || return 0
  mv "$1" "$1.emulated"
  # shellcheck disable=SC2016
  printf '#!/bin/sh\nexec "%s" "$0" "$@"\n' "${CROSSCOMPILING_EMULATOR}" > "$1"
  chmod +x "$1"
}

emulate_programs_in_prefix() {
  local path
  while IFS= read -rd '' path; do
    emulate_program "${path}"
  done < <(find "${PREFIX}"/{bin,sbin,libexec} -type f -print0 2> /dev/null)
}

# For the programs that a test compiles, and then names by a plain path.
trap '{ [[ ${BASH_COMMAND%% *} != */* ]] || emulate_program "${BASH_COMMAND%% *}"; } 2> /dev/null' DEBUG
