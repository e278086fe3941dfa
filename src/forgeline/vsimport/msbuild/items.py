"""MSBuild's passes over item definitions and items."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from forgeline.vsimport.msbuild import paths
from forgeline.vsimport.msbuild.document import attributes
from forgeline.vsimport.msbuild.evaluator import Evaluator
from forgeline.vsimport.msbuild.expressions import NAME, expand_metadata, well_known_metadata
from forgeline.vsimport.msbuild.model import Item, Settings, Value
from forgeline.vsimport.msbuild.nodes import Node
from forgeline.vsimport.msbuild.text import split_list, unescape

MAX_ITEMS = 100_000

_ITEM_ATTRIBUTES = {"Include", "Exclude", "Remove", "Update", "Condition", "Label"}

Definitions = dict[str, dict[str, Value]]
"""The default metadata of each item type, both by lower-case name."""


def read_definitions(evaluator: Evaluator, groups: list[Node]) -> Definitions:
    definitions: Definitions = {}
    for group in evaluator.active(groups):
        for tool in evaluator.active(group.children):
            _set_metadata(evaluator, tool, definitions.setdefault(tool.tag.lower(), {}))
    return definitions


def read_items(evaluator: Evaluator, groups: list[Node], definitions: Definitions) -> tuple[Item, ...]:
    evaluator.items_are_visible = True
    for group in evaluator.active(groups):
        for node in evaluator.active(group.children):
            with node.blamed():
                _apply_item(evaluator, node, definitions.get(node.tag.lower(), {}))
    return tuple(evaluator.items)


def _set_metadata(
    evaluator: Evaluator, node: Node, values: dict[str, Value], item: Item | None = None
) -> dict[str, Value]:
    def metadata(item_type: str | None, name: str) -> str | None:
        known = well_known_metadata(item.identity if item else "", item.path if item else None, name)
        if known is not None:
            return known if item else None
        is_own = item_type is None or item_type.lower() == node.tag.lower()
        return Settings(values)[name].escaped if is_own else ""

    def assign(source: Node, name: str, text: str) -> None:
        values[name.lower()] = evaluator.value(source, name, text, values.get(name.lower()), metadata)

    for name, text in attributes(node.element).items():
        if name not in _ITEM_ATTRIBUTES:
            assign(node, name, text)
    for child in node.children:
        if evaluator.holds(child, metadata):
            assign(child, child.tag, child.element.text or "")
    return values


def _apply_item(evaluator: Evaluator, node: Node, defaults: dict[str, Value]) -> None:
    if node.get("Remove"):
        is_named = _matcher(evaluator, node, "Remove")
        evaluator.items = [item for item in evaluator.items if not is_named(item)]
        evaluator.remark("applied", node, f"{node.tag} Remove={node.get('Remove')}")
    elif node.get("Update"):
        is_named = _matcher(evaluator, node, "Update")
        evaluator.items = [
            _described(evaluator, node, item) if is_named(item) else item for item in evaluator.items
        ]
        evaluator.remark("applied", node, f"{node.tag} Update={node.get('Update')}")
    else:
        is_excluded = _matcher(evaluator, node, "Exclude")
        items = [
            _described(evaluator, node, item)
            for item in _included(evaluator, node, defaults)
            if not is_excluded(item)
        ]
        if not items:
            evaluator.pass_over(node, "it names no file")
        evaluator.items += items
        if len(evaluator.items) > MAX_ITEMS:
            raise ValueError(f"the project has more than {MAX_ITEMS} items")


def _included(evaluator: Evaluator, node: Node, defaults: dict[str, Value]) -> Iterator[Item]:
    folder = evaluator.folder
    blank = Item(type=node.tag, identity="", path=None, metadata=Settings(defaults), place=node.place)
    if whole := re.fullmatch(rf"\s*@\(({NAME})\)\s*", node.get("Include")):
        for other in evaluator.items_of(whole[1]) or ():
            metadata = Settings({**defaults, **other.metadata.values})
            yield replace(blank, identity=other.identity, path=other.path, metadata=metadata)
        return
    for entry in split_list(evaluator.expand(node, node.get("Include"))):
        text = unescape(entry)
        if paths.has_wildcard(entry):
            yield from (replace(blank, identity=str(path), path=path) for path in paths.matches(text, folder))
        else:
            yield replace(blank, identity=text, path=paths.locate(text, folder))


def _described(evaluator: Evaluator, node: Node, item: Item) -> Item:
    """The item with the element's metadata, and with `%(Filename)` in its definition filled in."""
    own = replace(
        evaluator.scope(node), metadata=lambda _, name: well_known_metadata(item.identity, item.path, name)
    )
    values = {
        key: replace(value, escaped=expand_metadata(value.escaped, own)) if "%(" in value.escaped else value
        for key, value in item.metadata.values.items()
    }
    return replace(item, metadata=Settings(_set_metadata(evaluator, node, values, item)))


def _matcher(evaluator: Evaluator, node: Node, attribute: str) -> Callable[[Item], bool]:
    folder = evaluator.folder
    entries = [unescape(entry) for entry in split_list(evaluator.expand(node, node.get(attribute)))]
    patterns = [entry for entry in entries if paths.has_wildcard(entry)]
    named = {paths.locate(entry, folder) or entry for entry in entries}
    return lambda item: (
        item.is_a(node.tag)
        and (
            (item.path or item.identity) in named
            or any(item.path and paths.is_match(item.path, pattern, folder) for pattern in patterns)
        )
    )
