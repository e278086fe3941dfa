"""Compute the environment variables of an activated environment."""

import json
import os
import shlex
from collections.abc import Mapping
from typing import Literal

from forgeline.envs.create import InstalledEnvironment
from forgeline.errors import UnavailableError
from forgeline.util import files, process

Shell = Literal["bash", "zsh", "fish"]

_UNDO = "FORGELINE_ENV_UNDO"
"""Holds what an activation replaced, so that the next does not inherit another variant's flags."""

_SOURCE_ALL = r"""command -p env -0; printf '\0'
for _script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do [ -f "$_script" ] && . "$_script" >&2; done
command -p env -0; printf '\0'"""


def activated(installed: InstalledEnvironment) -> dict[str, str]:
    """This process's variables as they would be once the environment is activated."""
    before = _deactivate(os.environ)
    after = before | _own_variables(installed, before)
    after |= _set_by_scripts(installed, after)
    replaced = {name: before.get(name) for name, value in after.items() if before.get(name) != value}
    return after | {_UNDO: json.dumps(replaced)}


def shell_hook(installed: InstalledEnvironment, shell: Shell) -> str:
    """Commands that activate the environment in the shell from which this process was started."""
    after = activated(installed)
    changed = {name: value for name, value in sorted(after.items()) if os.environ.get(name) != value}
    changed = {name: value for name, value in changed.items() if name.isidentifier()}
    gone = sorted(os.environ.keys() - after.keys())
    if shell == "fish":
        lines = [f"set -e {name}" for name in gone]
        lines += [f"set -gx {name} {_fish_words(name, value)}" for name, value in changed.items()]
    else:
        lines = [f"unset {name}" for name in gone]
        lines += [f"export {name}={shlex.quote(value)}" for name, value in changed.items()]
    return "".join(f"{line};\n" for line in lines)


def _deactivate(variables: Mapping[str, str]) -> dict[str, str]:
    restored = {**variables, **json.loads(variables.get(_UNDO) or "{}"), _UNDO: None}
    return {name: value for name, value in restored.items() if value is not None}


def _is_variant(installed: InstalledEnvironment) -> bool:
    return "target_platform" in installed.lock.variables


def _own_variables(installed: InstalledEnvironment, outside: Mapping[str, str]) -> dict[str, str]:
    prefix = installed.prefix
    variables = {
        "PATH": os.pathsep.join([str(prefix / "bin"), outside.get("PATH", os.defpath)]),
        "CONDA_PREFIX": str(prefix),
        "CONDA_DEFAULT_ENV": installed.id,
    }
    for path in sorted(prefix.glob("etc/conda/env_vars.d/*.json")):
        variables |= {name: str(value) for name, value in json.loads(files.read_text(path)).items()}
    if _is_variant(installed):
        variables |= {"PREFIX": str(prefix), "BUILD_PREFIX": str(prefix)}
        variables["CPU_COUNT"] = outside.get("CPU_COUNT") or str(os.cpu_count() or 1)
    return variables | dict(installed.lock.variables)


def _set_by_scripts(installed: InstalledEnvironment, variables: Mapping[str, str]) -> dict[str, str]:
    """Run the activation scripts as in a package build: only then are CUDAARCHS and CMAKE_ARGS set.

    They also hide SRC_DIR from debug information, so it names a folder that holds no source.
    """
    if not any(installed.prefix.glob("etc/conda/activate.d/*.sh")):
        return {}
    build_variables = (
        {"CONDA_BUILD": "1", "SRC_DIR": str(installed.prefix / "work")} if _is_variant(installed) else {}
    )
    done = process.run(
        ["bash", "--noprofile", "--norc", "-c", _SOURCE_ALL], env={**variables, **build_variables}
    )
    if done.status or done.stdout.count("\0\0") != 2:
        message = f"an activation script ended the shell: {done.stderr.strip()[-500:]}"
        fix = "Set what the script asks for, or lock another version of the package that it belongs to."
        raise UnavailableError(
            message, file=files.display_path(installed.prefix / "etc/conda/activate.d"), fix=fix
        )
    before, after = (set(listing.split("\0")) for listing in done.stdout.split("\0\0")[:2])
    return {name: value for name, _, value in (entry.partition("=") for entry in after - before)}


def _fish_words(name: str, value: str) -> str:
    words = value.split(os.pathsep) if name == "PATH" else [value]
    return " ".join("'" + word.replace("\\", "\\\\").replace("'", "\\'") + "'" for word in words)
