"""The `bash` and `nu` with which rattler-build runs a recipe's scripts.

rattler-build runs a script with the `bash` that it finds on PATH, which then starts any other interpreter but
nushell. Ours hands the script to the launcher, and says at which command it stopped.
"""

import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from forgeline.builders import script_launcher
from forgeline.builders.protocol import BuildContext
from forgeline.builders.script_launcher import write_program

# The command is shown as it was written, so no secret's value reaches the log.
_START_UP = """\
unset BASH_ENV
trap 'case $- in *e*) printf "The script stopped at: %s\\n" "$BASH_COMMAND" >&2 ;; esac' ERR
"""

# It takes `nu` from the build environment, but first has bash activate that. Then our stand-in goes there.
# Windows packages have activation scripts with CRLF. sed makes a new file, so the cache keeps its own.
_BASH = """\
for script in {folder}/stage/bld/*/host_env*/etc/conda/activate.d/*.sh; do
    ! grep -qs '\r$' "$script" || sed -i 's/\r$//' "$script"
done
case "$*" in */conda_build.sh) BASH_ENV={start_up} exec {launcher} {script_bash} "$@" ;; esac
if [ $# = 1 ] && [ -f "$1" ] && grep -q RATTLER_ENV_START "$1"; then
    prefix=$(eval "$(grep '^export CONDA_PREFIX=' "$1")"; printf %s "$CONDA_PREFIX")
    case $prefix in {folder}/*)
        if [ -f "$prefix/bin/nu" ] && [ ! -e "$prefix/bin/nu.real" ]; then
            mv "$prefix/bin/nu" "$prefix/bin/nu.real" && cp {nu} "$prefix/bin/nu" || exit
        fi ;;
    esac
fi
exec {bash} "$@"\
"""

_NU = """\
if [ -e "$0.real" ]; then mv -f "$0.real" "$0" && exec {launcher} "$0" "$@"; exit 1; fi
exec {launcher} nu "$@"\
"""


def write(context: BuildContext, hidden: Iterable[str] = ()) -> Path:
    """Returns the folder to put first on rattler-build's PATH. Scripts do not have it on theirs.

    `hidden` are the variables to unset first.
    """
    folder = context.folder / "shell"
    launcher = script_launcher.write(context, waits_for_output=True, not_on_path=[folder])
    bash = shutil.which("bash") or "/bin/bash"
    words = {
        "folder": context.folder,
        "launcher": launcher,
        "start_up": folder / "start-up.sh",
        "nu": folder / "nu",
        "bash": bash,
        "script_bash": "/bin/bash" if context.sandbox else bash,
    }
    quoted = {name: shlex.quote(str(word)) for name, word in words.items()}
    unset = [f"unset {name}" for name in hidden if name.isascii() and name.isidentifier()]
    write_program(folder / "bash", [*unset, _BASH.format(**quoted)])
    write_program(folder / "nu", [*unset, _NU.format(**quoted)])
    (folder / "start-up.sh").write_text(_START_UP, encoding="utf-8")
    return folder
