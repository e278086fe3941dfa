#!/usr/bin/env bash
# The command's input and exit codes. Usage: test_command.sh FORGECORE MODEL
# The model is test_models.cpp's: it maps (1, 1) to 10 and (2, 0.5) to 11.
set -u
forgecore=$1 model=$2 failures=0

# expect STATUS PATTERN INPUT ARGUMENT...
expect() {
  local status=$1 pattern=$2 input=$3 output
  shift 3
  output=$(printf '%b' "${input}" | "${forgecore}" "$@" 2>&1)
  # shellcheck disable=SC2053 # a pattern on purpose
  if [[ $? != "${status}" || "${output}" != ${pattern} ]]; then
    echo "forgecore $* with '${input}' should give ${status} and '${pattern}', but said: ${output}"
    failures=$((failures + 1))
  fi
}
reads() { expect 0 "${2:-}"$'10\n11' "$1" eval --backend cpu "${model}"; }
refuses() { expect 2 "*$2*" "$1" eval --backend=cpu "${model}" -; }

reads '1,1\n2,0.5\n'
reads '  1   1 \n\n+2 5e-1'
reads '1\t1\r\n2\t.5\r\n'
reads '1;1;\r2; 0.5\r;;\r'
reads '\xEF\xBB\xBF"1","1"\n# a comment\n2, 0.5 # another\n'
reads 'width,height\n1,1\n2,0.5\n' '*line 1: taken for a header*?'
refuses '1,1\n2\n' 'line 2: the model takes 2 numbers, not 1'
refuses '1;1\r\n2;0,5\r\n' "line 2: '0,5' is not a number"
refuses '1,1\n,2\n' "line 2: '' is not a number"
refuses '1,1\nx,y\n' "line 2: 'x' is not a number"
refuses 'a,b\nNA,NA\n1,1\n' "line 2: 'NA' is not a number"
refuses '\xFF\xFE1\0,\0' 'UTF-16'
refuses '#DIV/0!,1\n2,0.5\n' "line 1: '#DIV/0!' is not a number"
refuses '#\n# nothing\n' 'no rows of numbers'

expect 0 'Usage:*' '' eval --help
expect 0 '{"schema": 1,*}' '' info --json
expect 0 '*gemm*float64*GFLOP/s*' '' bench --backend cpu --size 8
expect 2 '*damaged, or not a forgecore model*' '' eval --backend cpu "$0"
expect 2 '*cannot read absent.csv*' '' eval --backend cpu "${model}" absent.csv
expect 2 '*unknown command*' '' train
expect 2 '*has no option --size*' '' info --size 3
expect 2 '*--size is a whole number*' '' bench --size 0
expect 2 '*needs a value*' '' bench --device
expect 1 'FAILED*GPU*' '' selftest --backend cuda --device 1000
exit $((failures > 0))
