#!/bin/sh
# $CROSSCOMPILING_EMULATOR: runs an Arm program, whether or not a script has taken its place.
# shellcheck disable=SC2154
name=$1
program=$(readlink -f "$(command -v "$1" || echo "$1")")
shift
[ ! -e "${program}.emulated" ] || program=${program}.emulated
exec "${QEMU}" -0 "${name}" "${program}" "$@"
