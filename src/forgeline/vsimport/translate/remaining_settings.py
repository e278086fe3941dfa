"""Record an outcome for every setting that the translation did not read. Unknown ones need a person."""

import re
from collections.abc import Iterator
from pathlib import Path

from forgeline.rules.import_ import MISSING_SOURCE, UNKNOWN_LIBRARY
from forgeline.vsimport.msbuild import (
    EvaluationNote,
    VsConfiguration,
    VsItem,
    VsSettings,
    VsValue,
    VsWorkspace,
    paths,
)
from forgeline.vsimport.outcomes import OutcomeLog, TrackedSetting
from forgeline.vsimport.translate import settings_table
from forgeline.vsimport.translate.configurations import ProjectBuild

_NAME_SETTINGS = ("projectname", "targetname", "outputfile")
_TRANSLATED_TOOLS = ("clcompile", "cudacompile", "cudalink", "link", "lib", "custombuild", "projectreference")
_NOT_BUILT = ("none", "text", "xml", "content")
_HARMLESS_TASKS = {"Message", "Warning", "Error"}
_MICROSOFT_IMPORT = re.compile(r"<(VC|VS|MSBuild)|.*Microsoft\.Cpp\.", re.IGNORECASE)


def record_remaining_settings(workspace: VsWorkspace, builds: list[ProjectBuild], log: OutcomeLog) -> None:
    configurations = list({id(build.configuration): build.configuration for build in builds}.values())
    used = frozenset().union(*(configuration.used_properties for configuration in configurations))
    for configuration in configurations:
        _record_properties(configuration.properties, used, log)
        for item in configuration.items:
            _record_item(item, log)
        for name in ("CudaLink", "PreBuildEvent", "CustomBuildStep", "PreLinkEvent", "PostBuildEvent"):
            _record_tool(configuration.tool(name), log)
        if configuration.sources:
            _record_tool(configuration.linker, log)
        for note in configuration.notes:
            _record_note(note, log.track_at(note.location, note.name))
    # A setting is reported as unused only if no configuration uses it.
    unused = [found for configuration in configurations for found in _unused_settings(configuration, log)]
    for setting, reason in unused:
        if setting.location and not log.has_outcome(setting.location, setting.name):
            setting.mark_dropped(reason)
    if workspace.is_solution:
        _record_solution_projects(workspace, {build.project.path for build in builds}, log)


def _record_properties(properties: VsSettings, used: frozenset[str], log: OutcomeLog) -> None:
    for value in _unread(properties, log):
        if not _record_from_table(value, log.track(value)):
            if value.name.lower() in used:
                log.track(value).mark_translated(
                    "a variable of the project files, expanded where they use it"
                )
            elif value.name.lower().startswith("nmake"):
                log.track(value).mark_needs_person("the commands of a Makefile project are not translated")
            else:
                log.track(value).mark_dropped(
                    "the imported projects never read it, and it is no known setting"
                )


def _record_item(item: VsItem, log: OutcomeLog) -> None:
    setting = log.track_at(item.location, item.type, item.identity)
    if item.is_a("ProjectConfiguration") or item.excluded:
        return
    if reason := settings_table.reason_to_drop_tool(item.type):
        setting.mark_dropped(reason)
    elif item.is_a("ClInclude"):
        if paths.exists(item.path):
            setting.mark_translated("a header, read from the source tree")
    elif item.is_a(*_NOT_BUILT):
        setting.mark_dropped("Visual Studio lists it but does not build it")
    elif not item.is_a(*_TRANSLATED_TOOLS) and not log.has_outcome(item.location, item.type):
        setting.mark_needs_person("items of this type are not translated")
    elif log.has_translated(item.location, item.identity) and not item.is_a("ProjectReference"):
        _record_tool(item.metadata, log)


def _record_tool(values: VsSettings, log: OutcomeLog) -> None:
    for value in _unread(values, log):
        if not _record_from_table(value, log.track(value)):
            log.track(value).mark_needs_person("this setting is not known")


def _unread(values: VsSettings, log: OutcomeLog) -> list[VsValue]:
    return [value for value in values if value.location and value.text and not log.has_read(value)]


def _record_from_table(value: VsValue, setting: TrackedSetting) -> bool:
    """Record a setting whose outcome does not depend on the project. False if it is not one."""
    name = value.name.lower()
    if reason := settings_table.reason_to_drop(name):
        setting.mark_dropped(reason)
    elif (reason := settings_table.reason_to_need_person(name)) and value.text.lower() != "false":
        setting.mark_needs_person(reason)
    elif reason:
        setting.mark_dropped("Windows only, and switched off")
    elif name in _NAME_SETTINGS:
        setting.mark_translated("the name of the target or its file")
    elif name == "excludedfrombuild":
        setting.mark_translated("decides whether it is built")
    elif name == "wholeprogramoptimization":
        setting.mark_dropped("link-time optimisation is set for whole targets")
    else:
        return False
    return True


def _record_note(note: EvaluationNote, setting: TrackedSetting) -> None:
    match note.kind:
        case "applied":
            setting.mark_translated(note.detail or "evaluated")
        case "stubbed":
            setting.mark_translated("replaced by forgeline's stub, which sets the defaults that matter")
        case "not-imported" if _MICROSOFT_IMPORT.match(note.name):
            setting.mark_dropped("Windows only: an import of Visual Studio's own")
        case "not-imported":
            setting.mark_needs_person(
                "this import is missing: it belongs to a NuGet package or the Windows machine",
                UNKNOWN_LIBRARY,
            )
        case "target" if set(note.detail.split()) <= _HARMLESS_TASKS:
            setting.mark_dropped("it only prints messages or checks the Windows machine")
        case "target" if set(note.detail.split()) <= {*_HARMLESS_TASKS, "Exec"}:
            setting.mark_translated("see its Exec tasks")
        case "target":
            setting.mark_needs_person(f"MSBuild targets are not translated; this one runs {note.detail}")
        case "unsupported":
            setting.mark_needs_person("it cannot be evaluated here, and counts as empty")
        case "switch" if not _MICROSOFT_IMPORT.match(note.detail):
            setting.mark_dropped(f"not set, so {note.detail} is false; -p {note.name}=VALUE sets it")


def _unused_settings(configuration: VsConfiguration, log: OutcomeLog) -> Iterator[tuple[TrackedSetting, str]]:
    for item in configuration.items:
        setting = log.track_at(item.location, item.type, item.identity)
        if item.is_a("ProjectConfiguration"):
            yield setting, "no imported configuration of the solution builds it"
            continue
        yield setting, "excluded from the build" if item.excluded else "it is not there, or not built"
        yield from _unused_values(item.metadata, "it has no effect on the build", log)
    for name, tool in configuration.tools.items():
        reason = settings_table.reason_to_drop_tool(name) or "no file that is built takes this setting"
        yield from _unused_values(tool, reason, log)
    yield from _unused_values(configuration.properties, "it is empty", log)
    for note in configuration.notes:
        if note.kind == "inactive":
            yield log.track_at(note.location, note.name), note.detail


def _unused_values(
    values: VsSettings, unread_because: str, log: OutcomeLog
) -> Iterator[tuple[TrackedSetting, str]]:
    for latest in values:
        for value in latest.history():
            if value.location and not log.has_outcome(value.location, value.name):
                is_unread = value is latest and value.text and not log.has_read(value)
                reason = (
                    unread_because if is_unread else "it adds nothing, or a later setting takes its place"
                )
                yield (
                    log.track_at(value.location, value.name, value.text),
                    settings_table.reason_to_drop(value.name) or reason,
                )


def _record_solution_projects(workspace: VsWorkspace, built: set[Path], log: OutcomeLog) -> None:
    for member in workspace.members.values():
        setting = log.track_at(member.location, "Project", member.name)
        if member.path in built:
            setting.mark_translated("imported")
        elif not member.is_cpp:
            setting.mark_needs_person("only C++ projects are imported")
        elif not paths.is_file(member.path):
            setting.mark_needs_person("its file does not exist", MISSING_SOURCE)
        else:
            setting.mark_dropped("no imported configuration builds it")
