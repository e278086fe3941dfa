# shellcheck shell=bash disable=SC2154
# Read by the bash that runs a batch script's commands under Wine.

# Windows ignores case.
found() { [[ -e $1 || -n $(find "${PREFIX}" . -ipath "$1" -print -quit -o -ipath "./$1" -print -quit) ]]; }
exists() { found "$1" || { echo "error: $1 does not exist" >&2; return 1; }; }
absent() { ! found "$1" || { echo "error: $1 exists" >&2; return 1; }; }

# Setting Wine up takes seconds and a gigabyte, so it waits for the first program.
wine() {
  if [[ ! -d ${WINEPREFIX} ]]; then
    command wine winecfg -v win10 &> /dev/null
  fi
  command wine "$@"
}

trap '[[ ! -d ${WINEPREFIX} ]] || wineserver --kill || :' EXIT
