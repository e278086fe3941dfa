"""Lists files that a project is certain to install, for the package's test to check."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, takewhile
from pathlib import Path

from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.conditions import is_on
from forgeline.scaffold.cmake.variables import UNKNOWN, is_known

_MAX_FILES_PER_RULE = 5  # of a long list of headers, a few show that the rule ran
_NAME_PROPERTIES = ("OUTPUT_NAME", "PREFIX", "SUFFIX", "POSTFIX", "EXCLUDE_FROM_ALL")
_CONDITIONAL_KEYWORDS = {
    "OPTIONAL",
    "EXCLUDE_FROM_ALL",
    "CONFIGURATIONS",
    "NAMELINK_SKIP",
    "PATTERN",
    "REGEX",
}
_GROUPS = ("RUNTIME", "LIBRARY", "ARCHIVE", "PUBLIC_HEADER", "PRIVATE_HEADER", "FILE_SET", "INCLUDES")
_KEYWORDS = (*_GROUPS, "DESTINATION", "EXPORT", "TYPE", "COMPONENT", "PERMISSIONS", "RENAME")
_KINDS = {  # file name, group in install(TARGETS), default folder
    "EXECUTABLE": ("{}", "RUNTIME", "bin"),
    "SHARED": ("lib{}.so", "LIBRARY", "lib"),
    "MODULE": ("lib{}.so", "LIBRARY", "lib"),
    "STATIC": ("lib{}.a", "ARCHIVE", "lib"),
}


def installed_files(calls: Sequence[Call]) -> tuple[str, ...]:
    """Return paths relative to the prefix. Paths that depend on an unknown value are left out."""
    rules = (call for call in calls if call.name == "install" and call.certain)
    unconditional = (
        call
        for call in rules
        if is_known("".join(call.arguments)) and _CONDITIONAL_KEYWORDS.isdisjoint(call.arguments)
    )
    paths = (posixpath.normpath(path) for call in unconditional for path in _installed_by(call, calls))
    return tuple(dict.fromkeys(p for p in paths if "$" not in p and not p.startswith(("/", ".."))))


def _installed_by(call: Call, calls: Sequence[Call]) -> Iterator[str]:
    items = list(takewhile(lambda word: word not in _KEYWORDS, call.arguments[1:]))
    folder = call.after("DESTINATION") or {"INCLUDE": "include", "BIN": "bin"}.get(call.after("TYPE") or "")
    match call.arguments[:1]:
        case ["TARGETS"]:
            yield from filter(None, (_target_file(target, call, calls) for target in items))
        case ["FILES" | "PROGRAMS"] if folder:
            yield from (
                f"{folder}/{call.after('RENAME') or Path(item).name}" for item in items[:_MAX_FILES_PER_RULE]
            )
        case ["DIRECTORY"] if folder:
            names = (name for item in items for name in _headers_in(item, call.folder))
            yield from (f"{folder}/{name}" for name in islice(names, _MAX_FILES_PER_RULE))


def _headers_in(item: str, folder: Path) -> list[str]:
    """List the headers that installing a folder copies. A trailing slash drops the folder's own name."""
    source = folder / item
    base = source if item.endswith(("/", "/.")) else source.parent
    found = sorted(path.relative_to(base).as_posix() for path in source.rglob("*.h*") if path.is_file())
    return [name for name in found if not name.startswith(".")]


def _target_file(target: str, rule: Call, calls: Sequence[Call]) -> str | None:
    definitions = [
        c for c in calls if c.name in ("add_library", "add_executable") and c.arguments[:1] == (target,)
    ]
    if len(definitions) != 1 or (kind := _target_kind(definitions[0])) not in _KINDS:
        return None
    pattern, group, default = _KINDS[kind]
    return f"{_destination(rule, group) or default}/{pattern.format(_output_name(target, calls))}"


def _target_kind(definition: Call) -> str:
    if definition.name == "add_executable":
        return "EXECUTABLE"
    if UNKNOWN in definition.arguments[1:3]:  # the kind may come from a variable
        return UNKNOWN
    first = "".join(definition.arguments[1:2])
    if first in (*_KINDS, "INTERFACE", "OBJECT"):
        return first
    is_shared = is_on(definition.settings.get("BUILD_SHARED_LIBS", ""))
    if is_shared is None or not (is_known(first) or "/" in first):
        return UNKNOWN
    return "SHARED" if is_shared else "STATIC"


def _output_name(target: str, calls: Sequence[Call]) -> str:
    name = target
    for call in calls:
        if call.name == "set" and call.arguments and call.arguments[0].upper() == "CMAKE_RELEASE_POSTFIX":
            return UNKNOWN
        if call.name in ("set_target_properties", "set_property") and target in call.arguments:
            naming = [
                word for word in call.arguments if word.endswith(_NAME_PROPERTIES) and "DEBUG" not in word
            ]
            if naming == ["OUTPUT_NAME"] and call.certain and UNKNOWN not in call.arguments:
                name = call.after("OUTPUT_NAME") or UNKNOWN
            elif naming:
                return UNKNOWN
    return name


def _destination(rule: Call, wanted: str) -> str | None:
    """Return a group's DESTINATION. One applies to the group before it, or to all if no group precedes it."""
    folders: dict[str | None, str] = {}
    group = None
    for word, following in pairwise(rule.arguments):
        if word in _GROUPS:
            group = word
        elif word == "DESTINATION":
            folders[group] = following
    return folders.get(wanted) or folders.get(None)
