"""A `bash` wrapper with which rattler-build runs a recipe's scripts.

rattler-build passes a script little but PATH, and runs it with the `bash` that it finds there. Ours gets a
few variables through without giving up the isolation from all the others, and says at which command the
script stopped, which rattler-build does not.
"""

import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

# The command is shown as it was written, so no secret's value reaches the log.
_START_UP = """\
unset BASH_ENV
trap 'case $- in *e*) printf "The script stopped at: %s\\n" "$BASH_COMMAND" >&2 ;; esac' ERR
"""


def write(folder: Path, variables: Mapping[str, str]) -> Path:
    """Write the program into `folder`. A variable that the recipe has set keeps its value."""
    folder.mkdir(exist_ok=True)
    start_up, program = folder / "start-up.sh", folder / "bash"
    start_up.write_text(_START_UP, encoding="utf-8")
    lines = [
        "#!/bin/sh",
        *(
            f'[ -n "${{{name}+set}}" ] || export {name}={shlex.quote(text)}'
            for name, text in variables.items()
        ),
        # Only for the script that rattler-build wrote, not for those that it goes on to run.
        f'case "$*" in */conda_build.sh) export BASH_ENV={shlex.quote(str(start_up))} ;; esac',
        f'exec {shlex.quote(shutil.which("bash") or "/bin/bash")} "$@"',
    ]
    program.write_text("\n".join(lines) + "\n", encoding="utf-8")
    program.chmod(0o755)
    return program
