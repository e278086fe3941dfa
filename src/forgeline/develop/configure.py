"""Configure the user's own source tree with the options and variables of a variant's package build.

The build script runs on a copy of the sources, until it calls CMake, Meson or pip. That call is then made for
the user's tree. The copy stays, since options may point into it.
"""

import filecmp
import logging
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from forgeline.build import work_folders
from forgeline.build.failures import script_excerpt
from forgeline.check.positions import read_positions
from forgeline.check.scripts import Script, scripts_of
from forgeline.develop.debug import DebugRequest, SetUpError, stopped_build
from forgeline.develop.presets import USER_PRESETS, write_preset
from forgeline.develop.script_calls import Call, first_call
from forgeline.envs import activated
from forgeline.envs.create import InstalledEnvironment, keep_out_of_sources
from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions, Selection, Variant, load_matrix
from forgeline.feedstock.sources import (
    LocalSource,
    distinct_sources,
    local_sources,
    source_entries,
    target_folder,
)
from forgeline.findings import Finding
from forgeline.rules.env import SOURCE_DIFFERS
from forgeline.util import files, process
from forgeline.util.text import join_words

_NOT_OF_THE_BUILD = ("_", "PWD", "OLDPWD", "SHLVL", "FORGELINE_ENV_UNDO")

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Configured:
    id: str
    program: str
    source: Path
    build: Path
    presets: Path | None
    findings: tuple[Finding, ...]


def configure(
    path: Path, options: MatrixOptions, installed: InstalledEnvironment, build: Path | None = None
) -> Configured:
    matrix = load_matrix(path, options=options)
    if not (variant := next((one for one in matrix.variants if one.id == installed.id), None)):
        raise InputError("an environment file has no build to configure", fix="Name a variant with --only.")
    state, name = matrix.feedstock.root / ".forgeline", variant.id.replace("/", "-")
    scratch, build = state / "configure" / name, (build or state / "build" / name).absolute()
    script, sources = _script(variant), _sources(variant)
    keep_out_of_sources(state)
    work_folders.empty(scratch)
    work = _copy_sources(
        variant,
        sources,
        scratch / "work",
        DebugRequest(path=path, options=options, selection=Selection(only=variant.id), fresh=True),
    )
    variables = {
        **activated(installed),
        **script.environment,
        "SRC_DIR": str(work),
        "PKG_BUILDNUM": str(script.output.build_number),
    }
    if (python := installed.prefix / "bin/python").exists():
        variables["PYTHON"] = str(python)
    call = first_call(script.text, work, variables, scratch)
    arguments, in_copy = _split(call)
    source = _in_users_tree(call.cwd / in_copy, work, sources)
    environment = {**call.variables, "CMAKE_EXPORT_COMPILE_COMMANDS": "ON"}
    _run(_command(call.program, arguments, source, build), call.cwd, environment)
    own = {
        k: v
        for k, v in environment.items()
        if (k == "PATH" or os.environ.get(k) != v) and k not in _NOT_OF_THE_BUILD
    }
    return Configured(
        id=variant.id,
        program=call.program,
        source=source,
        build=build,
        presets=write_preset(source, name, build, arguments, own) if call.program == "cmake" else None,
        findings=tuple(_differences(variant, sources, work)),
    )


def _script(variant: Variant) -> Script:
    positions = read_positions(variant.recipe)
    scripts = (script for part in variant.parts for script in scripts_of(variant, part, positions))
    script = next((script for script in scripts if script.text.strip()), None)
    if not script or not script.is_bash or (not script.file and "${{" in script.text):
        fix = "Move the commands into a build.sh, or use `forgeline debug`."
        message = "has no bash script that can run outside the builder"
        raise InputError(message, file=files.display_path(variant.recipe.file), fix=fix)
    return script


def _sources(variant: Variant) -> dict[LocalSource, str]:
    """The local folders, each with the folder that the builder copies it to."""
    entries = (entry for entry in source_entries(variant) if entry.get("path"))
    targets = {Path(entry["path"]).expanduser(): target_folder(entry) for entry in entries}
    if not (found := {one: targets[one.written] for one in local_sources(variant) if one.path.is_dir()}):
        fix = f"To work on a downloaded source, use `forgeline debug --only {variant.id}`."
        raise InputError(
            "has no source folder on this machine", file=files.display_path(variant.recipe.file), fix=fix
        )
    return found


def _copy_sources(
    variant: Variant, sources: Mapping[LocalSource, str], work: Path, request: DebugRequest
) -> Path:
    """The builder does it where something has to be downloaded or patched."""
    entries = distinct_sources(variant)
    if len(entries) > len(sources) or any(entry.get("patches") for entry in entries):
        with stopped_build(request) as build:
            shutil.copytree(build.script.cwd, work, symlinks=True)
            work_folders.remove(build.folder)
        return work
    for original, copy in _copies(sources, work):
        copy.parent.mkdir(parents=True, exist_ok=True)
        if original.is_symlink() or original.is_file():
            shutil.copy2(original, copy, follow_symlinks=False)
    return work


def _copies(sources: Mapping[LocalSource, str], work: Path) -> Iterator[tuple[Path, Path]]:
    for source, target in sources.items():
        for path in source.entries(
            without=[source.path / ".forgeline", source.path / "output", source.path / USER_PRESETS]
        ):
            yield path, work / target / path.relative_to(source.path)


def _split(call: Call) -> tuple[list[str], str]:
    """Its options without the folders, and the source folder."""
    takes_value = {
        "cmake": r"-[BCDGSTU]|--toolchain|--install-prefix",
        "meson": r"-D|--(?!wipe|reconf|clear|strip|werror|fatal|vsenv)[\w-]+",
        "pip": r"-C|--config-settings",
    }
    options: list[str] = []
    folders: list[str] = []
    words = iter(call.arguments[call.program != "cmake" :])
    for word in words:
        if re.fullmatch(takes_value[call.program], word):
            word += "=" * word.startswith("--") + next(words, "")
        (options if word.startswith("-") else folders).append(word)
    if call.program == "cmake":
        folders += [option[2:] for option in options if option.startswith("-S")]
        options = [option for option in options if not option.startswith(("-S", "-B"))]
    if call.program == "meson":  # it takes its two folders in either order
        folders = [name for name in (".", "..", *folders) if (call.cwd / name / "meson.build").is_file()][:1]
    return options, folders[-1] if folders else "."


def _in_users_tree(folder: Path, work: Path, sources: Mapping[LocalSource, str]) -> Path:
    folder = Path(os.path.normpath(folder))
    for source, target in sorted(sources.items(), key=lambda item: -len(item[1])):
        if (
            folder.is_relative_to(work / target)
            and (own := source.path / folder.relative_to(work / target)).is_dir()
        ):
            return own
    fix = "Use `forgeline debug`, which runs in the builder's own copy."
    raise InputError(
        f"the build script first builds {os.path.relpath(folder, work)}, which is not in your tree", fix=fix
    )


def _command(program: str, options: Sequence[str], source: Path, build: Path) -> list[str | Path]:
    if program == "cmake":
        return ["cmake", "-S", source, "-B", build, *options]
    if program == "meson":
        return [
            "meson",
            "setup",
            *["--reconfigure"] * (build / "build.ninja").exists(),
            *options,
            build,
            source,
        ]
    others = (option for option in options if not re.match(r"(-C|--config-settings=)build-?dir=", option))
    editable = ["--no-deps", "--no-build-isolation", f"--config-settings=build-dir={build}", "--editable"]
    return ["python", "-m", "pip", "install", *others, *editable, source]


def _run(command: process.Argv, cwd: Path, variables: Mapping[str, str]) -> None:
    lines: list[str] = []

    def on_line(line: str) -> None:
        lines.append(line)
        _log.debug("%s", line)

    _log.info("Running %s", "pip" if command[0] == "python" else command[0])
    if process.stream(command, on_line, cwd=cwd, env=variables):
        raise SetUpError(
            f"{command[0]} failed\n{script_excerpt(lines)}",
            fix="Correct the error above. --verbose shows all its output.",
        )


def _differences(variant: Variant, sources: Mapping[LocalSource, str], work: Path) -> Iterator[Finding]:
    changed = [
        files.display_path(original)
        for original, copy in _copies(sources, work)
        if original.is_file() and not (copy.is_file() and filecmp.cmp(original, copy))
    ]
    if changed:
        message = (
            f"the package build patches or removes {join_words(changed)}, and your tree is used as it is"
        )
        yield SOURCE_DIFFERS.finding(
            message, file=files.display_path(variant.recipe.file), variants=[variant.id]
        )
