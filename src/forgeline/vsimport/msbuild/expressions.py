"""Expand `$(Property)`, `%(Metadata)` and `@(Item)`.

Input and output are `%XX`-escaped, as in MSBuild, so that an escaped `;` never splits a list. Malformed text
raises ValueError, and the caller adds the location.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from forgeline.vsimport.msbuild import paths, property_functions
from forgeline.vsimport.msbuild.escaping import escape, unescape
from forgeline.vsimport.msbuild.model import VsItem
from forgeline.vsimport.msbuild.property_functions import FunctionResult, UnsupportedError

MAX_NESTING = 50

MetadataLookup: TypeAlias = Callable[[str | None, str], str | None]
"""Maps an item type (None if the reference has none) and a metadata name to the escaped value."""

NAME = r"[A-Za-z_][\w-]*+"
_QUOTES = "'\"`"
_METADATA = re.compile(rf"@\([^()']*+'[^']*+'|%\(\s*(?:(?P<type>{NAME})\s*\.\s*)?(?P<name>{NAME})\s*\)")
_ITEMS = re.compile(r"@\(\s*([A-Za-z_](?:\w|-(?!>))*+)\s*(?:->\s*'([^']*)'\s*)?(?:,\s*'([^']*)'\s*)?\)")
_RECEIVER = re.compile(rf"\s*(?:\[(?P<owner>[\w.]+)\]\s*::\s*)?(?P<name>{NAME})\s*")
_MEMBER = re.compile(rf"\.\s*(?P<name>{NAME})\s*|\[(?P<index>\d{{1,9}})\]\s*")


@dataclass(frozen=True, kw_only=True)
class ExpressionScope:
    """The values that an expression can read. A reference whose lookup returns None stays unexpanded."""

    project_folder: Path
    file_folder: Path
    property: Callable[[str], str]
    metadata: MetadataLookup = lambda item_type, name: None
    items: Callable[[str], Sequence[VsItem] | None] = lambda item_type: None
    unsupported: Callable[[str], None] = lambda expression: None
    """Called with each expression that cannot be evaluated and so counts as empty."""


def expand(text: str, scope: ExpressionScope) -> str:
    text = _expand_properties(expand_metadata(text, scope), scope, 0)
    return _substitute(_ITEMS, text, lambda match: _item_list(match, scope))


def expand_metadata(text: str, scope: ExpressionScope) -> str:
    return _substitute(
        _METADATA, text, lambda match: scope.metadata(match["type"], match["name"]) if match["name"] else None
    )


def metadata_of(item: VsItem) -> MetadataLookup:
    return lambda _, name: well_known_metadata(item.identity, item.path, name) or item.metadata[name].escaped


def well_known_metadata(identity: str, path: Path | None, name: str) -> str | None:
    """Look up the metadata that MSBuild derives from every item's name and path."""
    file, extension = paths.file_name(identity), paths.extension(identity)
    folder = identity.removesuffix(file)
    known = {
        "identity": identity,
        "filename": file.removesuffix(extension),
        "extension": extension,
        "relativedir": folder,
        "fullpath": str(path or identity),
        "rootdir": "/" if path else "",
        "directory": f"{path.parent}/"[1:] if path else folder,
    }
    return escape(known[name.lower()]) if name.lower() in known else None


def closing_parenthesis(text: str, opening: int) -> int | None:
    depth, index = 0, opening
    while index < len(text):
        character = text[index]
        if character in _QUOTES:
            index = text.find(character, index + 1)
            if index < 0:
                return None
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return index
        index += 1
    return None


def _substitute(pattern: re.Pattern[str], text: str, value: Callable[[re.Match[str]], str | None]) -> str:
    length = len(text)

    def replacement(match: re.Match[str]) -> str:
        nonlocal length
        found = value(match)
        length += len(found or "")
        property_functions.check_length(length)
        return match.group() if found is None else found

    return pattern.sub(replacement, text)


def _item_list(match: re.Match[str], scope: ExpressionScope) -> str | None:
    item_type, transform, separator = match.groups()
    items = scope.items(item_type)
    if items is None:
        return None

    def apply_transform(item: VsItem) -> str:
        return expand_metadata(transform or "%(Identity)", replace(scope, metadata=metadata_of(item)))

    property_functions.check_length(len(items) * len(match.group()))
    return (";" if separator is None else separator).join(map(apply_transform, items))


def _expand_properties(text: str, scope: ExpressionScope, depth: int) -> str:
    if depth > MAX_NESTING:
        raise ValueError(f"expressions are nested more than {MAX_NESTING} deep")
    pieces, position, length = [], 0, 0
    while (start := text.find("$(", position)) >= 0:
        end = closing_parenthesis(text, start + 1)
        if end is None:
            break
        try:
            value = _evaluate(text[start + 2 : end], scope, depth)
        except UnsupportedError:
            scope.unsupported(text[start : end + 1])
            value = ""
        pieces += [text[position:start], value]
        position, length = end + 1, length + len(value)
        property_functions.check_length(length)
    return "".join([*pieces, text[position:]])


def _evaluate(body: str, scope: ExpressionScope, depth: int) -> str:
    if not body.strip() or body.lower().startswith("registry:"):
        return ""
    receiver = _RECEIVER.match(body)
    if not receiver:
        raise ValueError(f"$({body}) is neither a property nor a property function")
    if not receiver["owner"] and receiver.end() == len(body):
        return scope.property(receiver["name"])
    result, position = _first_result(body, receiver, scope, depth)
    while member := _MEMBER.match(body, position):
        if member["name"]:
            arguments, position = _parse_arguments(body, member.end(), scope, depth)
            result = property_functions.call_member(result, member["name"], arguments)
        else:
            result, position = _element(result, int(member["index"])), member.end()
    if body[position:].strip():
        raise ValueError(f"$({body}) cannot be read from '{body[position:]}' on")
    if receiver["owner"] and receiver["name"].lower() == "unescape":
        return property_functions.as_text(result)
    return (
        ";".join(map(escape, result))
        if isinstance(result, list)
        else escape(property_functions.as_text(result))
    )


def _first_result(
    body: str, receiver: re.Match[str], scope: ExpressionScope, depth: int
) -> tuple[FunctionResult, int]:
    owner, name = receiver["owner"], receiver["name"]
    if not owner:
        return unescape(scope.property(name)), receiver.end()
    arguments, position = _parse_arguments(body, receiver.end(), scope, depth)
    if name.lower() == "getenvironmentvariable" and arguments:
        return unescape(scope.property(arguments[0])), position
    folders = {"project": scope.project_folder, "here": scope.file_folder}
    return property_functions.call_static(owner, name, arguments, **folders), position


def _element(result: FunctionResult, index: int) -> str:
    if not isinstance(result, str | list) or index >= len(result):
        raise ValueError(f"'{property_functions.as_text(result)}' has no element [{index}]")
    return result[index]


def _parse_arguments(body: str, position: int, scope: ExpressionScope, depth: int) -> tuple[list[str], int]:
    """Parse the arguments at `position`, if any. Return their values and the position after them."""
    if not body.startswith("(", position):
        return [], position
    end = closing_parenthesis(body, position)
    if end is None:
        raise ValueError(f"$({body}) lacks a closing parenthesis")
    written = _split_arguments(body[position + 1 : end])
    return [unescape(_expand_properties(argument, scope, depth + 1)) for argument in written], end + 1


def _split_arguments(text: str) -> list[str]:
    pieces, start, index = [], 0, 0
    while index < len(text):
        if text[index] in _QUOTES:
            index = max(text.find(text[index], index + 1), index)
        elif text[index] == "(":
            index = closing_parenthesis(text, index) or index
        elif text[index] == ",":
            pieces.append(text[start:index])
            start = index + 1
        index += 1
    return [_unquote(piece.strip()) for piece in [*pieces, text[start:]]] if text.strip() else []


def _unquote(argument: str) -> str:
    if len(argument) > 1 and argument[0] in _QUOTES and argument[0] == argument[-1]:
        return argument[1:-1]
    return "" if argument == "null" else argument
