"""Accounts for all that the translation did not take up. What is not known needs a person."""

import re
from collections.abc import Iterator
from pathlib import Path

from forgeline.rules.import_ import MISSING_SOURCE, UNKNOWN_LIBRARY
from forgeline.vsimport.msbuild import Configuration, Item, Remark, Settings, Value, Workspace, paths
from forgeline.vsimport.outcomes import Ledger, Subject
from forgeline.vsimport.translate import settings_table
from forgeline.vsimport.translate.configurations import Build

_NAMING = ("projectname", "targetname", "outputfile")
_TRANSLATED_TOOLS = ("clcompile", "cudacompile", "cudalink", "link", "lib", "custombuild", "projectreference")
_NOT_BUILT = ("none", "text", "xml", "content")
_HARMLESS_TASKS = {"Message", "Warning", "Error"}
_MICROSOFTS = re.compile(r"<(VC|VS|MSBuild)|.*Microsoft\.Cpp\.", re.IGNORECASE)


def account_for_the_rest(workspace: Workspace, builds: list[Build], ledger: Ledger) -> None:
    configurations = list({id(build.configuration): build.configuration for build in builds}.values())
    used = frozenset().union(*(configuration.used_properties for configuration in configurations))
    for configuration in configurations:
        _properties(configuration.properties, used, ledger)
        for item in configuration.items:
            _item(item, ledger)
        for name in ("CudaLink", "PreBuildEvent", "CustomBuildStep", "PreLinkEvent", "PostBuildEvent"):
            _tool(configuration.tool(name), ledger)
        if configuration.sources:
            _tool(configuration.linker, ledger)
        for remark in configuration.remarks:
            _remark(remark, ledger.at(remark.place, remark.name))
    # What has no effect in one configuration is worth a line only if it has none in any.
    idle = [found for configuration in configurations for found in _idle(configuration, ledger)]
    for subject, reason in idle:
        if subject.place and not ledger.covers(subject.place, subject.setting):
            subject.dropped(reason)
    if workspace.is_solution:
        _members(workspace, {build.project.path for build in builds}, ledger)


def _properties(properties: Settings, used: frozenset[str], ledger: Ledger) -> None:
    for value in _unread(properties, ledger):
        if not _by_table(value, ledger.of(value)):
            if value.name.lower() in used:
                ledger.of(value).translated("a variable of the project files, expanded where they use it")
            elif value.name.lower().startswith("nmake"):
                ledger.of(value).needs_person("the commands of a Makefile project are not translated")
            else:
                ledger.of(value).dropped("the imported projects never read it, and it is no known setting")


def _item(item: Item, ledger: Ledger) -> None:
    subject = ledger.at(item.place, item.type, item.identity)
    if item.is_a("ProjectConfiguration") or item.excluded:
        return
    if reason := settings_table.reason_to_drop_tool(item.type):
        subject.dropped(reason)
    elif item.is_a("ClInclude"):
        if paths.exists(item.path):
            subject.translated("a header, read from where it lies")
    elif item.is_a(*_NOT_BUILT):
        subject.dropped("Visual Studio lists it but does not build it")
    elif not item.is_a(*_TRANSLATED_TOOLS) and not ledger.covers(item.place, item.type):
        subject.needs_person("items of this type are not translated")
    elif ledger.has_translated(item.place, item.identity) and not item.is_a("ProjectReference"):
        _tool(item.metadata, ledger)


def _tool(values: Settings, ledger: Ledger) -> None:
    for value in _unread(values, ledger):
        if not _by_table(value, ledger.of(value)):
            ledger.of(value).needs_person("this setting is not known")


def _unread(values: Settings, ledger: Ledger) -> list[Value]:
    return [value for value in values if value.place and value.text and not ledger.has_read(value)]


def _by_table(value: Value, subject: Subject) -> bool:
    """Record a setting whose outcome does not depend on the project. False if it is not one."""
    name = value.name.lower()
    if reason := settings_table.reason_to_drop(name):
        subject.dropped(reason)
    elif (reason := settings_table.reason_to_ask(name)) and value.text.lower() != "false":
        subject.needs_person(reason)
    elif reason:
        subject.dropped("Windows only, and switched off")
    elif name in _NAMING:
        subject.translated("the name of the target or its file")
    elif name == "excludedfrombuild":
        subject.translated("decides whether it is built")
    elif name == "wholeprogramoptimization":
        subject.dropped("link-time optimisation is set for whole targets")
    else:
        return False
    return True


def _remark(remark: Remark, subject: Subject) -> None:
    match remark.kind:
        case "applied":
            subject.translated(remark.detail or "evaluated")
        case "stood-in":
            subject.translated("forgeline's own defaults stand in for this import")
        case "not-imported" if _MICROSOFTS.match(remark.name):
            subject.dropped("Windows only: an import of Visual Studio's own")
        case "not-imported":
            subject.needs_person(
                "this import, a NuGet package's or the machine's, is not here", UNKNOWN_LIBRARY
            )
        case "target" if set(remark.detail.split()) <= _HARMLESS_TASKS:
            subject.dropped("it only prints messages or checks the Windows machine")
        case "target" if set(remark.detail.split()) <= {*_HARMLESS_TASKS, "Exec"}:
            subject.translated("see its Exec tasks")
        case "target":
            subject.needs_person(f"MSBuild targets are not translated; this one runs {remark.detail}")
        case "unsupported":
            subject.needs_person("it cannot be evaluated here, and counts as empty")
        case "switch" if not _MICROSOFTS.match(remark.detail):
            subject.dropped(f"not set, so {remark.detail} is false; -p {remark.name}=VALUE sets it")


def _idle(configuration: Configuration, ledger: Ledger) -> Iterator[tuple[Subject, str]]:
    for item in configuration.items:
        subject = ledger.at(item.place, item.type, item.identity)
        if item.is_a("ProjectConfiguration"):
            yield subject, "no imported configuration of the solution builds it"
            continue
        yield subject, "excluded from the build" if item.excluded else "it is not there, or not built"
        yield from _idle_values(item.metadata, "it has no bearing on the build", ledger)
    for name, tool in configuration.tools.items():
        reason = settings_table.reason_to_drop_tool(name) or "no file that is built takes this setting"
        yield from _idle_values(tool, reason, ledger)
    yield from _idle_values(configuration.properties, "it is empty", ledger)
    for remark in configuration.remarks:
        if remark.kind == "inactive":
            yield ledger.at(remark.place, remark.name), remark.detail


def _idle_values(values: Settings, unread_because: str, ledger: Ledger) -> Iterator[tuple[Subject, str]]:
    for latest in values:
        for value in latest.history():
            if value.place and not ledger.covers(value.place, value.name):
                is_unread = value is latest and value.text and not ledger.has_read(value)
                reason = (
                    unread_because if is_unread else "it adds nothing, or a later setting takes its place"
                )
                yield (
                    ledger.at(value.place, value.name, value.text),
                    settings_table.reason_to_drop(value.name) or reason,
                )


def _members(workspace: Workspace, built: set[Path], ledger: Ledger) -> None:
    for member in workspace.members.values():
        subject = ledger.at(member.place, "Project", member.name)
        if member.path in built:
            subject.translated("imported")
        elif not member.is_cpp:
            subject.needs_person("only C++ projects are imported")
        elif not paths.is_file(member.path):
            subject.needs_person("its file does not exist", MISSING_SOURCE)
        else:
            subject.dropped("no imported configuration builds it")
