"""Evaluation of a .vcxproj as MSBuild does it: properties and imports, then item definitions, then items."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from forgeline.errors import InputError
from forgeline.util.files import shown
from forgeline.vsimport.msbuild import paths
from forgeline.vsimport.msbuild.escaping import escape, split_list, unescape
from forgeline.vsimport.msbuild.evaluator import Evaluator
from forgeline.vsimport.msbuild.expressions import NAME, expand_metadata, metadata_of, well_known_metadata
from forgeline.vsimport.msbuild.model import (
    Configuration,
    Environment,
    Item,
    Place,
    Project,
    Settings,
    Task,
    Value,
)
from forgeline.vsimport.msbuild.properties import Properties
from forgeline.vsimport.msbuild.xml_document import (
    STAND_INS,
    Document,
    Node,
    attributes,
    descendants,
    read_document,
    stand_in_for,
    tag,
)

MAX_IMPORT_DEPTH = 50
MAX_ITEMS = 100_000

_ITEM_ATTRIBUTES = {"Include", "Exclude", "Remove", "Update", "Condition", "Label"}

Definitions = dict[str, dict[str, Value]]
"""The default metadata of each item type, both by lower-case name."""


def read_vcxproj(path: Path, environment: Environment) -> Project:
    read = cache(lambda file: read_document(file, "Project"))
    # The list of configurations may itself be imported, so it takes an evaluation to find it.
    first = next(descendants(read(path).root, "ProjectConfiguration"), None)
    trial_name = "Debug|x64" if first is None or "$" in first.get("Include", "") else first.get("Include", "")
    trial = _evaluate(path, trial_name, Place(path, 1), environment, read)
    declared = {item.identity: item.place for item in trial.items if item.is_a("ProjectConfiguration")}
    if not declared:
        fix = 'Name a C++ project, or add an item such as <ProjectConfiguration Include="Release|x64" />.'
        raise Place(path, 1).error("declares no ProjectConfiguration, so it is not a C++ project", fix=fix)
    configurations = {
        name: _evaluate(path, name, place, environment, read) for name, place in declared.items()
    }
    name = trial.properties["ProjectName"].text or path.stem
    return Project(path=path, name=name, configurations=configurations)


def _evaluate(
    path: Path, name: str, place: Place, environment: Environment, read: Callable[[Path], Document]
) -> Configuration:
    configuration, _, platform = name.partition("|")
    fixed = {"Configuration": configuration, "Platform": platform, **_reserved(path)}
    properties = Properties(environment, {key: escape(text) for key, text in fixed.items()})
    evaluator = Evaluator(path.parent, properties)
    importer = Importer(evaluator, read)
    importer.read_file(path)
    definitions = read_definitions(evaluator, importer.later["ItemDefinitionGroup"])
    items = read_items(evaluator, importer.later["ItemGroup"], definitions)
    tasks = read_tasks(evaluator, importer.later["Target"])
    return Configuration(
        name=name,
        folder=path.parent,
        place=place,
        properties=Settings(properties.values),
        tools={tool: Settings(values) for tool, values in definitions.items()},
        items=items,
        tasks=tasks,
        used_properties=frozenset(properties.used),
        remarks=tuple(evaluator.remarks),
    )


def _reserved(project: Path) -> dict[str, str]:
    return {
        "MSBuildProjectDirectory": str(project.parent),
        "MSBuildProjectFullPath": str(project),
        "MSBuildProjectFile": project.name,
        "MSBuildProjectName": project.stem,
        "MSBuildProjectExtension": project.suffix,
    }


class Importer:
    def __init__(self, evaluator: Evaluator, read: Callable[[Path], Document]) -> None:
        self._evaluator, self._properties, self._read = evaluator, evaluator.properties, read
        self._importing: list[Path] = []
        self._imported: set[Path] = set()
        self.later: dict[str, list[Node]] = {"ItemDefinitionGroup": [], "ItemGroup": [], "Target": []}
        """The elements that the later passes evaluate, by tag."""

    def read_file(self, path: Path) -> None:
        document = self._read(path)
        if path.parent != STAND_INS:
            groups = descendants(document.root, "PropertyGroup")
            self._properties.declared.update(tag(child).lower() for group in groups for child in group)
        self._imported.add(path)
        self._importing.append(path)
        self._read_block(Node(document, document.root))
        self._importing.pop()

    def _read_block(self, block: Node) -> None:
        readers: dict[str, Callable[[Node], None]] = {
            "PropertyGroup": self._set_properties,
            "ImportGroup": self._read_block,
            "Import": self._import,
        }
        for node in block.children:
            if node.tag in self.later:
                self.later[node.tag].append(node)
            elif node.tag == "Choose":
                self._choose(node)
            elif node.tag == "ProjectExtensions":
                self._evaluator.pass_over(node, "only the editor reads it")
            elif node.tag not in readers:
                self._evaluator.remark("unsupported", node, f"<{node.tag}>")
            elif self._evaluator.holds(node):
                readers[node.tag](node)

    def _choose(self, choose: Node) -> None:
        branches = iter(choose.children)
        if chosen := next((branch for branch in branches if self._evaluator.holds(branch)), None):
            self._read_block(chosen)
        for branch in branches:
            self._evaluator.pass_over(branch, "an earlier <When> is chosen")

    def _set_properties(self, group: Node) -> None:
        for node in self._evaluator.active(group.children):
            if self._properties.is_fixed(node.tag):
                self._evaluator.pass_over(node, "a global property overrides it")
            else:
                previous = self._properties.values.get(node.tag.lower())
                self._properties.assign(
                    self._evaluator.value(node, node.tag, node.element.text or "", previous)
                )

    def _import(self, node: Node) -> None:
        folder = node.document.path.parent
        for written in map(unescape, split_list(self._evaluator.expand(node, node.get("Project")))):
            name = paths.file_name(written)
            path = paths.locate(written, folder)
            if ours := stand_in_for(name):
                self._evaluator.remark("stood-in", node, name)
                self._import_file(node, ours)
            elif paths.has_wildcard(written):
                with node.blamed():
                    files = paths.matches(written, folder)
                self._evaluator.remark("applied", node, name)
                for file in files:
                    self._import_file(node, file)
            elif path and paths.is_file(path):
                self._evaluator.remark("applied", node, name)
                self._import_file(node, path)
            elif path is None or "packages" in (part.lower() for part in path.parts):
                self._evaluator.remark("not-imported", node, written)
            else:
                fix = (
                    "Restore the file, or set the properties in its name with -p, as in -p SolutionDir=DIR/."
                )
                raise node.place.error(f"imports {shown(path)}, which does not exist", fix=fix)

    def _import_file(self, node: Node, path: Path) -> None:
        real = [file.resolve() for file in self._importing]
        fix = "Remove this <Import>, or give it a Condition that ends the chain."
        if path.resolve() in real:
            cycle = [*self._importing[real.index(path.resolve()) :], path]
            raise node.place.error(f"import cycle: {' imports '.join(file.name for file in cycle)}", fix=fix)
        if len(self._importing) > MAX_IMPORT_DEPTH:
            raise node.place.error(f"imports are nested more than {MAX_IMPORT_DEPTH} deep", fix=fix)
        if path not in self._imported:
            self.read_file(path)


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


def read_tasks(evaluator: Evaluator, targets: list[Node]) -> tuple[Task, ...]:
    return tuple(task for target in targets for task in _tasks_of(evaluator, target))


def _tasks_of(evaluator: Evaluator, target: Node) -> Iterator[Task]:
    name = f"Target {target.get('Name')}"
    if not _may_run(evaluator, target):
        evaluator.remark("inactive", target, name, f"its condition is false: {target.conditions}")
        return
    evaluator.remark("target", target, name, " ".join(dict.fromkeys(task.tag for task in target.children)))
    for task in target.children:
        if task.tag == "Exec" and _may_run(evaluator, task):
            yield from _commands(evaluator, task)


def _may_run(evaluator: Evaluator, node: Node) -> bool:
    try:
        return evaluator.is_true(node)
    except InputError:
        return True  # Its condition may read what only a build sets.


def _commands(evaluator: Evaluator, task: Node) -> Iterator[Task]:
    """MSBuild runs a task once for each item whose metadata it names."""
    batch = re.search(rf"%\(({NAME})\.", task.get("Command"))
    folder = paths.locate(
        unescape(evaluator.expand(task, task.get("WorkingDirectory") or ".")), evaluator.folder
    )
    items: list[Item | None] = [*(evaluator.items_of(batch[1]) or ())] if batch else [None]
    for item in items:
        lookup = metadata_of(item) if item else None
        command = evaluator.value(task, "Exec", task.get("Command"), None, lookup)
        yield Task(command=command, folder=folder, item=item)
