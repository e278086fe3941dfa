"""Build events and custom steps. protoc and plain copies are translated; the rest is reported."""

import filecmp
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from forgeline.scaffold.libraries import libraries
from forgeline.vsimport.cmake_model import Copy, File, Protoc
from forgeline.vsimport.msbuild import Task, Value, paths
from forgeline.vsimport.msbuild.command_lines import Command, commands, nvcc_arguments
from forgeline.vsimport.msbuild.vcproj_names import HEADER_SUFFIXES
from forgeline.vsimport.outcomes import Subject
from forgeline.vsimport.translate.context import Context
from forgeline.vsimport.translate.public_headers import below_include

_HARMLESS = ("echo", "echo.", "rem", "mkdir", "md", "setlocal", "endlocal", "exit")
_WINDOWS_BINARY = re.compile(r".*\.(dll|exe|lib|pdb|exp|ilk|manifest)\*?", re.IGNORECASE)
_SWITCH = re.compile(r"/-?[A-Za-z](:.*)?")


@dataclass
class Steps:
    generating: list[Protoc | Copy] = field(default_factory=list)
    installed: dict[str, File] = field(default_factory=dict)


def translate_steps(context: Context) -> Steps:
    configuration, steps = context.configuration, Steps()
    for script, is_early in _scripts(context):
        whole = context.ledger.of(script)
        found = list(commands(script.text, configuration.folder))
        if any(command.program in ("cd", "pushd", "set") for command in found):
            whole.needs_person("a script that changes its folder or variables is not translated")
            continue
        for command in found:
            _translate(command, whole.part(command.text), is_early, context, steps)
    for task in configuration.tasks:
        steps.generating += _task(task, context)
    return steps


def _task(task: Task, context: Context) -> list[Protoc]:
    """We do not know when a target runs, which only for protoc does not matter."""
    folder, subject = context.configuration.folder, context.ledger.of(task.command)
    if task.item:
        context.ledger.at(task.item.place, task.item.type, task.item.identity).translated("see its Exec task")
    found = [command for command in commands(task.command.text, folder) if command.program not in _HARMLESS]
    if not found:
        subject.dropped("it only prints, comments or makes a folder")
    elif task.folder == folder and all(command.program == "protoc" for command in found):
        return [step for command in found for step in _protoc(command.arguments, subject, context)]
    else:
        subject.needs_person("of a target's commands, only protoc in the project's folder is translated")
    return []


def _scripts(context: Context) -> Iterator[tuple[Value, bool]]:
    """Each script, and whether it runs before the compiler."""
    configuration = context.configuration
    properties = configuration.properties
    order = properties["CustomBuildBeforeTargets"].text + properties["CustomBuildAfterTargets"].text
    step_is_early = bool(order) and not re.search("link|lib|postbuild", order, re.IGNORECASE)
    events = {
        "PreBuildEvent": True,
        "CustomBuildStep": step_is_early,
        "PreLinkEvent": False,
        "PostBuildEvent": False,
    }
    for event, is_early in events.items():
        tool = configuration.tool(event)
        if properties.is_false(f"{event}UseInBuild") or tool.is_true("ExcludedFromBuild"):
            context.ledger.of(tool["Command"]).dropped("the project switches this event off")
        else:
            yield tool["Command"], is_early
    for item in configuration.built("CustomBuild"):
        if nvcc_arguments(item, configuration.folder) is None:
            context.ledger.at(item.place, item.type, item.identity).translated("see its Command")
            yield item.metadata["Command"], True


def _translate(command: Command, subject: Subject, is_early: bool, context: Context, steps: Steps) -> None:
    if command.redirects:
        subject.needs_person("a command that redirects its output is not translated")
    elif command.program in _HARMLESS or command.program.startswith(":"):
        subject.dropped("it does not run, or only prints, comments or makes a folder")
    elif command.program == "protoc":
        steps.generating += _protoc(command.arguments, subject, context)
    elif command.program in ("copy", "xcopy"):
        _copy(command, subject, is_early, context, steps)
    else:
        subject.needs_person("only protoc, copy and xcopy steps are translated")


def _protoc(arguments: list[str], subject: Subject, context: Context) -> list[Protoc]:
    given: dict[str, list[str]] = {"-I": [], "--cpp_out": [], "": []}
    words = iter(arguments)
    for word in words:
        if option := re.fullmatch(r"(-I|--proto_path|--cpp_out)=?(.*)", word):
            given[option[1].replace("--proto_path", "-I")] += (option[2] or next(words, "")).split(";")
        elif word.startswith("-"):
            subject.needs_person(f"protoc is run without {word}: only its C++ output is translated")
        else:
            given[""].append(word)
    folders = tuple(filter(None, map(context.locate, given["-I"] or ["."])))
    outs = [text.rpartition("=")[2].rpartition(":")[2] for text in given["--cpp_out"]]  # less OPTION=VALUE:
    out = context.locate(outs[-1]) if outs else None
    protos = [_protos(word, folders, context) for word in given[""]]
    if not (out and protos and all(protos)) or "protobuf" in context.excluded:
        subject.needs_person("protoc needs protobuf, --cpp_out, and .proto files that lie on its import path")
        return []
    steps = [Protoc(proto=proto, proto_paths=folders, out=out) for found in protos for proto in found]
    context.libraries[libraries()["protobuf"]] = None
    subject.translated("a custom command runs conda-forge's protoc and writes to the build folder")
    if stale := [output.name for step in steps for output in step.outputs if paths.exists(output)]:
        subject.needs_person(f"delete {', '.join(stale)}: an older protoc's output may hide the new")
    return steps


def _protos(word: str, folders: tuple[Path, ...], context: Context) -> list[Path]:
    """protoc takes a file's path on disk, or its name below an import path."""
    for base in (context.configuration.folder, *folders):
        found = [file for file in _files(word, base) if any(map(file.is_relative_to, folders))]
        if found:
            return found
    return []


def _files(pattern: str, folder: Path) -> list[Path]:
    if paths.has_wildcard(pattern):
        try:
            return paths.matches(pattern, folder)
        except ValueError:
            return []
    return [path] if (path := paths.locate(pattern, folder)) and paths.is_file(path) else []


def _copy(command: Command, subject: Subject, is_early: bool, context: Context, steps: Steps) -> None:
    switches = {word.lower() for word in command.arguments if _SWITCH.fullmatch(word)}
    operands = [word for word in command.arguments if word.lower() not in switches]
    source, destination, *rest = *operands, "", ""
    own_output = context.configuration.properties["TargetName"].text.lower()
    if _WINDOWS_BINARY.fullmatch(source) or (source.startswith("<") and not is_early):
        subject.dropped("Windows only: conda installs binaries and their libraries where the loader looks")
        return
    copies = _copies(source, destination, bool(switches & {"/s", "/e"}), context)
    if not copies and not is_early and PureWindowsPath(source).stem.lower() == own_output:
        subject.dropped("the install rules place what is built")
    elif not copies or any(rest):
        subject.needs_person("it does not copy files of the project to a folder of the project")
    elif is_early:
        steps.generating += copies
        subject.translated("copied to the build folder, so that the source tree stays as it is")
        if stale := [copy.destination.name for copy in copies if _differs(copy)]:
            subject.needs_person(
                f"delete {', '.join(stale)}: the old copy in the source tree may hide the new"
            )
    else:
        installed = {_installed_as(copy.destination, context): File(copy.source) for copy in copies}
        steps.installed |= installed
        subject.translated(
            f"installed in {os.path.commonpath([Path(name).parent for name in installed]) or 'the prefix'}"
        )


def _differs(copy: Copy) -> bool:
    return paths.is_file(copy.destination) and not filecmp.cmp(copy.source, copy.destination, shallow=False)


def _copies(source: str, destination: str, recursive: bool, context: Context) -> list[Copy]:
    start, target = context.locate(source), context.locate(destination or ".")
    if start is None or target is None:
        return []
    if paths.is_file(start):
        is_folder = destination.endswith(("\\", "/")) or not target.suffix or os.path.isdir(target)  # noqa: PTH112
        return [Copy(source=start, destination=target / start.name if is_folder else target)]
    folder, pattern = (start.parent, start.name) if paths.has_wildcard(source) else (start, "*")
    files = _files(f"**/{pattern}" if recursive else pattern, folder)
    wanted = (file for file in files if not _WINDOWS_BINARY.fullmatch(file.name))
    return [Copy(source=file, destination=target / file.relative_to(folder)) for file in wanted]


def _installed_as(destination: Path, context: Context) -> str:
    """Headers go to include/, and what was put beside the program goes to share/PACKAGE/."""
    if destination.suffix.lower() in HEADER_SUFFIXES:
        return f"include/{below_include(destination) or f'{context.package}/{destination.name}'}"
    out = context.locate(context.configuration.properties["TargetDir"].text)
    name = destination.relative_to(out) if out and destination.is_relative_to(out) else destination.name
    return f"share/{context.package}/{name}"
