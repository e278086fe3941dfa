# shellcheck shell=bash
# Sourced by the scripts beside it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

find_python() {
  local name
  for name in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11 python; do
    if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$name"
      return
    fi
  done
  echo "forgeline needs Python 3.11 or newer. Put it on PATH, or name it in PYTHON." >&2
  return 4
}

# ensure_venv FOLDER REQUIREMENTS: make a virtual environment that runs this checkout, unless it is current.
ensure_venv() {
  local venv=$1 requirements=$2 wanted python
  wanted="$root"$'\n'"$(<"$requirements")"
  if [[ -x $venv/bin/python && -f $venv/installed && $(<"$venv/installed") == "$wanted" ]]; then
    return
  fi
  python=$(find_python) || exit
  echo "Setting up ${venv#"$root"/} (once)" >&2
  "$python" -m venv --clear "$venv" >&2 || exit 4
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --require-hashes \
    --requirement "$requirements" >&2 || exit 4
  echo "$root/src" >"$("$venv/bin/python" -c 'import site; print(site.getsitepackages()[0])')/forgeline.pth"
  echo "$wanted" >"$venv/installed" # last, so that an interrupted set-up is done again
}
