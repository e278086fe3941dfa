#!/bin/sh
# ldd for Arm binaries: it asks their own loader. The only option is -r.
# shellcheck disable=SC2154
relocate=
if [ "$1" = -r ]; then
  relocate=,LD_WARN=1,LD_BIND_NOW=1
  shift
fi
file=$(readlink -f "$1")
[ ! -e "${file}.emulated" ] || file=${file}.emulated
loader=${QEMU_LD_PREFIX}/lib64/ld-linux-aarch64.so.1
status=0
"${QEMU}" "${loader}" --verify "${file}" || status=$?
if [ "${status}" != 0 ] && [ "${status}" != 2 ]; then  # 2 is a library
  echo "not a dynamic executable" >&2
  exit 1
fi
exec "${QEMU}" -E "LD_TRACE_LOADED_OBJECTS=1${relocate}" "${loader}" "${file}"
