"""Run a build script until it configures or installs the project, and see with what arguments."""

import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from forgeline.build.failures import advice_for, script_excerpt
from forgeline.builders.script_launcher import write_program
from forgeline.develop.debug import SetUpError
from forgeline.errors import InputError
from forgeline.util import process

# Each stand-in passes on the calls that do not match its pattern.
_CALLS = {
    "cmake": '"-E "* | "-P "* | *" -P "* | --version* | --help* | "--build "* | "--install "*) ;; *',
    "meson": '"setup "*',
    "pip": '"install "*',
    "python": '"-m pip install "*',
}
_STAND_IN = """\
case "$* " in {pattern})
    printf '%s\\0' "$PWD" {name} "$@" > {record}.arguments && command -p env -0 > {record}.variables
    kill -KILL 0 ;;
esac
exec {program} "$@"\
"""


@dataclass(frozen=True, kw_only=True)
class Call:
    program: str
    """`cmake`, `meson` or `pip`."""
    arguments: tuple[str, ...]
    cwd: Path
    variables: Mapping[str, str]


def first_call(script: str, work: Path, variables: Mapping[str, str], scratch: Path) -> Call:
    """`work` is the script's SRC_DIR. The script is killed at the call."""
    record, stand_ins = scratch / "call", scratch / "bin"
    for name, pattern in _CALLS.items():
        if program := shutil.which(name, path=variables["PATH"]):
            words = {"record": shlex.quote(str(record)), "program": shlex.quote(program)}
            write_program(stand_ins / name, [_STAND_IN.format(pattern=pattern, name=name, **words)])
    python = {"PYTHON": str(stand_ins / "python")} if "PYTHON" in variables else {}
    (file := scratch / "build.sh").write_text(script, encoding="utf-8")
    done = process.run(
        ["bash", "-e", file],
        cwd=work,
        env={**variables, **python, "PATH": f"{stand_ins}:{variables['PATH']}"},
    )
    if not record.with_suffix(".variables").exists():
        if done.status:
            cause = script_excerpt((done.stdout + done.stderr).splitlines())
            raise SetUpError(
                f"the build script failed before it configured anything\n{cause}", fix=f"{advice_for(cause)}."
            )
        fix = "Run the project's own commands with `forgeline env run`."
        raise InputError("the build script calls none of cmake, `meson setup` and `pip install`", fix=fix)
    cwd, name, *arguments = _fields(record.with_suffix(".arguments"))
    seen = {
        key: value
        for key, _, value in (entry.partition("=") for entry in _fields(record.with_suffix(".variables")))
    }
    seen["PATH"] = seen["PATH"].replace(f"{stand_ins}:", "")
    return Call(
        program="pip" if name == "python" else name,
        arguments=tuple(arguments[2:] if name == "python" else arguments),
        cwd=Path(cwd),
        variables=seen | {key: variables[key] for key in python},
    )


def _fields(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8", errors="surrogateescape").split("\0")[:-1]
