"""Translate the protoc and copy commands of build events and custom steps, and report all others."""

import filecmp
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from forgeline.scaffold.libraries import known_libraries
from forgeline.vsimport.cmake_model import CopyStep, ProtocStep, TreePath
from forgeline.vsimport.msbuild import ExecTask, VsValue, paths
from forgeline.vsimport.msbuild.command_lines import ScriptCommand, nvcc_arguments, parse_script
from forgeline.vsimport.msbuild.vcproj_names import HEADER_SUFFIXES
from forgeline.vsimport.outcomes import TrackedSetting
from forgeline.vsimport.translate.context import TranslationContext
from forgeline.vsimport.translate.public_headers import name_below_include_dir

_HARMLESS = ("echo", "echo.", "rem", "mkdir", "md", "setlocal", "endlocal", "exit")
_WINDOWS_BINARY = re.compile(r".*\.(dll|exe|lib|pdb|exp|ilk|manifest)\*?", re.IGNORECASE)
_SWITCH = re.compile(r"/-?[A-Za-z](:.*)?")


@dataclass
class BuildSteps:
    """A project's steps that generate files before compiling, and the files that it installs after."""

    generating: list[ProtocStep | CopyStep] = field(default_factory=list)
    installed: dict[str, TreePath] = field(default_factory=dict)


def translate_steps(context: TranslationContext) -> BuildSteps:
    configuration, steps = context.configuration, BuildSteps()
    for script, before_compile in _scripts(context):
        whole = context.log.track(script)
        found = list(parse_script(script.text, configuration.folder))
        if any(command.program in ("cd", "pushd", "set") for command in found):
            whole.mark_needs_person("a script that changes its folder or variables is not translated")
            continue
        for command in found:
            _translate_command(command, whole.part(command.text), before_compile, context, steps)
    for task in configuration.tasks:
        steps.generating += _translate_task(task, context)
    return steps


def _translate_task(task: ExecTask, context: TranslationContext) -> list[ProtocStep]:
    """Translate an <Exec> task. When it runs is unknown, and only for protoc does that not matter."""
    folder, setting = context.configuration.folder, context.log.track(task.command)
    if task.item:
        context.log.track_at(task.item.location, task.item.type, task.item.identity).mark_translated(
            "see its Exec task"
        )
    found = [
        command for command in parse_script(task.command.text, folder) if command.program not in _HARMLESS
    ]
    if not found:
        setting.mark_dropped("it only prints, comments or makes a folder")
    elif task.folder == folder and all(command.program == "protoc" for command in found):
        return [step for command in found for step in _translate_protoc(command.arguments, setting, context)]
    else:
        setting.mark_needs_person("of a target's commands, only protoc in the project's folder is translated")
    return []


def _scripts(context: TranslationContext) -> Iterator[tuple[VsValue, bool]]:
    """Yield each script, and whether it runs before the compiler."""
    configuration = context.configuration
    properties = configuration.properties
    order = properties["CustomBuildBeforeTargets"].text + properties["CustomBuildAfterTargets"].text
    step_before_compile = bool(order) and not re.search("link|lib|postbuild", order, re.IGNORECASE)
    events = {
        "PreBuildEvent": True,
        "CustomBuildStep": step_before_compile,
        "PreLinkEvent": False,
        "PostBuildEvent": False,
    }
    for event, before_compile in events.items():
        tool = configuration.tool(event)
        if properties.is_false(f"{event}UseInBuild") or tool.is_true("ExcludedFromBuild"):
            context.log.track(tool["Command"]).mark_dropped("the project switches this event off")
        else:
            yield tool["Command"], before_compile
    for item in configuration.built_items("CustomBuild"):
        if nvcc_arguments(item, configuration.folder) is None:
            context.log.track_at(item.location, item.type, item.identity).mark_translated("see its Command")
            yield item.metadata["Command"], True


def _translate_command(
    command: ScriptCommand,
    setting: TrackedSetting,
    before_compile: bool,
    context: TranslationContext,
    steps: BuildSteps,
) -> None:
    if command.redirects:
        setting.mark_needs_person("a command that redirects its output is not translated")
    elif command.program in _HARMLESS or command.program.startswith(":"):
        setting.mark_dropped("it does not run, or only prints, comments or makes a folder")
    elif command.program == "protoc":
        steps.generating += _translate_protoc(command.arguments, setting, context)
    elif command.program in ("copy", "xcopy"):
        _translate_copy(command, setting, before_compile, context, steps)
    else:
        setting.mark_needs_person("only protoc, copy and xcopy steps are translated")


def _translate_protoc(
    arguments: list[str], setting: TrackedSetting, context: TranslationContext
) -> list[ProtocStep]:
    given: dict[str, list[str]] = {"-I": [], "--cpp_out": [], "": []}
    words = iter(arguments)
    for word in words:
        if option := re.fullmatch(r"(-I|--proto_path|--cpp_out)=?(.*)", word):
            given[option[1].replace("--proto_path", "-I")] += (option[2] or next(words, "")).split(";")
        elif word.startswith("-"):
            setting.mark_needs_person(f"protoc is run without {word}: only its C++ output is translated")
        else:
            given[""].append(word)
    folders = tuple(filter(None, map(context.locate, given["-I"] or ["."])))
    outs = [text.rpartition("=")[2].rpartition(":")[2] for text in given["--cpp_out"]]  # drop OPTION=VALUE:
    out = context.locate(outs[-1]) if outs else None
    protos = [_find_protos(word, folders, context) for word in given[""]]
    if not (out and protos and all(protos)) or "protobuf" in context.excluded:
        setting.mark_needs_person(
            "protoc needs protobuf, --cpp_out, and .proto files that are on its import path"
        )
        return []
    steps = [ProtocStep(proto=proto, proto_paths=folders, out=out) for found in protos for proto in found]
    context.libraries[known_libraries()["protobuf"]] = None
    setting.mark_translated("a custom command runs conda-forge's protoc and writes to the build folder")
    if stale := [output.name for step in steps for output in step.outputs if paths.exists(output)]:
        setting.mark_needs_person(f"delete {', '.join(stale)}: an older protoc's output may hide the new")
    return steps


def _find_protos(word: str, folders: tuple[Path, ...], context: TranslationContext) -> list[Path]:
    """Find .proto files by their path on disk or their name below an import path, as protoc does."""
    for base in (context.configuration.folder, *folders):
        found = [file for file in _find_files(word, base) if any(map(file.is_relative_to, folders))]
        if found:
            return found
    return []


def _find_files(pattern: str, folder: Path) -> list[Path]:
    if paths.has_wildcard(pattern):
        try:
            return paths.glob(pattern, folder)
        except ValueError:
            return []
    return [path] if (path := paths.locate(pattern, folder)) and paths.is_file(path) else []


def _translate_copy(
    command: ScriptCommand,
    setting: TrackedSetting,
    before_compile: bool,
    context: TranslationContext,
    steps: BuildSteps,
) -> None:
    switches = {word.lower() for word in command.arguments if _SWITCH.fullmatch(word)}
    operands = [word for word in command.arguments if word.lower() not in switches]
    source, destination, *rest = *operands, "", ""
    own_output = context.configuration.properties["TargetName"].text.lower()
    if _WINDOWS_BINARY.fullmatch(source) or (source.startswith("<") and not before_compile):
        setting.mark_dropped(
            "Windows only: conda installs binaries and their libraries where the loader looks"
        )
        return
    copies = _expand_copy(source, destination, bool(switches & {"/s", "/e"}), context)
    if not copies and not before_compile and PureWindowsPath(source).stem.lower() == own_output:
        setting.mark_dropped("the install rules place what is built")
    elif not copies or any(rest):
        setting.mark_needs_person("it does not copy files of the project to a folder of the project")
    elif before_compile:
        steps.generating += copies
        setting.mark_translated("copied to the build folder, so that the source tree stays as it is")
        if stale := [copy.destination.name for copy in copies if _is_stale(copy)]:
            setting.mark_needs_person(
                f"delete {', '.join(stale)}: the old copy in the source tree may hide the new"
            )
    else:
        installed = {_install_path(copy.destination, context): TreePath(copy.source) for copy in copies}
        steps.installed |= installed
        setting.mark_translated(
            f"installed in {os.path.commonpath([Path(name).parent for name in installed]) or 'the prefix'}"
        )


def _is_stale(copy: CopyStep) -> bool:
    return paths.is_file(copy.destination) and not filecmp.cmp(copy.source, copy.destination, shallow=False)


def _expand_copy(
    source: str, destination: str, recursive: bool, context: TranslationContext
) -> list[CopyStep]:
    start, target = context.locate(source), context.locate(destination or ".")
    if start is None or target is None:
        return []
    if paths.is_file(start):
        is_folder = destination.endswith(("\\", "/")) or not target.suffix or os.path.isdir(target)  # noqa: PTH112
        return [CopyStep(source=start, destination=target / start.name if is_folder else target)]
    folder, pattern = (start.parent, start.name) if paths.has_wildcard(source) else (start, "*")
    files = _find_files(f"**/{pattern}" if recursive else pattern, folder)
    wanted = (file for file in files if not _WINDOWS_BINARY.fullmatch(file.name))
    return [CopyStep(source=file, destination=target / file.relative_to(folder)) for file in wanted]


def _install_path(destination: Path, context: TranslationContext) -> str:
    """The install path: include/ for headers, share/PACKAGE/ for files copied beside the program."""
    if destination.suffix.lower() in HEADER_SUFFIXES:
        return f"include/{name_below_include_dir(destination) or f'{context.package}/{destination.name}'}"
    out = context.locate(context.configuration.properties["TargetDir"].text)
    name = destination.relative_to(out) if out and destination.is_relative_to(out) else destination.name
    return f"share/{context.package}/{name}"
