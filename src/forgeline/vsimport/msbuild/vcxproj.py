"""Evaluate a .vcxproj in MSBuild's passes: properties and imports, item definitions, then items.

The <Exec> tasks of its targets are collected last, and never run.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from forgeline.errors import InputError
from forgeline.util.files import display_path
from forgeline.vsimport.msbuild import paths
from forgeline.vsimport.msbuild.escaping import escape, split_list, unescape
from forgeline.vsimport.msbuild.evaluator import Evaluator
from forgeline.vsimport.msbuild.expressions import NAME, expand_metadata, metadata_of, well_known_metadata
from forgeline.vsimport.msbuild.model import (
    ExecTask,
    FileLine,
    MSBuildEnvironment,
    VsConfiguration,
    VsItem,
    VsProject,
    VsSettings,
    VsValue,
)
from forgeline.vsimport.msbuild.properties import PropertyTable
from forgeline.vsimport.msbuild.xml_document import (
    STUB_FOLDER,
    XmlDocument,
    XmlNode,
    attributes,
    descendants,
    find_stub,
    read_document,
    tag,
)

MAX_IMPORT_DEPTH = 50
MAX_ITEMS = 100_000

_ITEM_ATTRIBUTES = {"Include", "Exclude", "Remove", "Update", "Condition", "Label"}

Definitions = dict[str, dict[str, VsValue]]
"""The default metadata of each item type, both by lower-case name."""


def read_vcxproj(path: Path, environment: MSBuildEnvironment) -> VsProject:
    read = cache(lambda file: read_document(file, "Project"))
    # The list of configurations may itself be imported, so it takes an evaluation to find it.
    first = next(descendants(read(path).root, "ProjectConfiguration"), None)
    trial_name = "Debug|x64" if first is None or "$" in first.get("Include", "") else first.get("Include", "")
    trial = _evaluate(path, trial_name, FileLine(path, 1), environment, read)
    declared = {item.identity: item.location for item in trial.items if item.is_a("ProjectConfiguration")}
    if not declared:
        fix = 'Name a C++ project, or add an item such as <ProjectConfiguration Include="Release|x64" />.'
        raise FileLine(path, 1).error("declares no ProjectConfiguration, so it is not a C++ project", fix=fix)
    configurations = {
        name: _evaluate(path, name, location, environment, read) for name, location in declared.items()
    }
    name = trial.properties["ProjectName"].text or path.stem
    return VsProject(path=path, name=name, configurations=configurations)


def _evaluate(
    path: Path,
    name: str,
    location: FileLine,
    environment: MSBuildEnvironment,
    read: Callable[[Path], XmlDocument],
) -> VsConfiguration:
    configuration, _, platform = name.partition("|")
    global_properties = {"Configuration": configuration, "Platform": platform, **_reserved_properties(path)}
    properties = PropertyTable(environment, {key: escape(text) for key, text in global_properties.items()})
    evaluator = Evaluator(path.parent, properties)
    first_pass = _PropertyPass(evaluator, read)
    first_pass.read_file(path)
    definitions = _read_definitions(evaluator, first_pass.deferred["ItemDefinitionGroup"])
    items = _read_items(evaluator, first_pass.deferred["ItemGroup"], definitions)
    tasks = _read_tasks(evaluator, first_pass.deferred["Target"])
    return VsConfiguration(
        name=name,
        folder=path.parent,
        location=location,
        properties=VsSettings(properties.values),
        tools={tool: VsSettings(values) for tool, values in definitions.items()},
        items=items,
        tasks=tasks,
        used_properties=frozenset(properties.used),
        notes=tuple(evaluator.notes),
    )


def _reserved_properties(project: Path) -> dict[str, str]:
    return {
        "MSBuildProjectDirectory": str(project.parent),
        "MSBuildProjectFullPath": str(project),
        "MSBuildProjectFile": project.name,
        "MSBuildProjectName": project.stem,
        "MSBuildProjectExtension": project.suffix,
    }


class _PropertyPass:
    """MSBuild's first pass: sets properties and follows imports in document order."""

    def __init__(self, evaluator: Evaluator, read: Callable[[Path], XmlDocument]) -> None:
        self._evaluator, self._properties, self._read = evaluator, evaluator.properties, read
        self._importing: list[Path] = []
        self._imported: set[Path] = set()
        self.deferred: dict[str, list[XmlNode]] = {"ItemDefinitionGroup": [], "ItemGroup": [], "Target": []}
        """The elements that the later passes evaluate, by tag."""

    def read_file(self, path: Path) -> None:
        document = self._read(path)
        if path.parent != STUB_FOLDER:
            groups = descendants(document.root, "PropertyGroup")
            self._properties.declared.update(tag(child).lower() for group in groups for child in group)
        self._imported.add(path)
        self._importing.append(path)
        self._read_block(XmlNode(document, document.root))
        self._importing.pop()

    def _read_block(self, block: XmlNode) -> None:
        readers: dict[str, Callable[[XmlNode], None]] = {
            "PropertyGroup": self._set_properties,
            "ImportGroup": self._read_block,
            "Import": self._import,
        }
        for node in block.children:
            if node.tag in self.deferred:
                self.deferred[node.tag].append(node)
            elif node.tag == "Choose":
                self._choose(node)
            elif node.tag == "ProjectExtensions":
                self._evaluator.note_inactive(node, "only the editor reads it")
            elif node.tag not in readers:
                self._evaluator.add_note("unsupported", node, f"<{node.tag}>")
            elif self._evaluator.check_condition(node):
                readers[node.tag](node)

    def _choose(self, choose: XmlNode) -> None:
        branches = iter(choose.children)
        if chosen := next((branch for branch in branches if self._evaluator.check_condition(branch)), None):
            self._read_block(chosen)
        for branch in branches:
            self._evaluator.note_inactive(branch, "an earlier <When> is chosen")

    def _set_properties(self, group: XmlNode) -> None:
        for node in self._evaluator.active(group.children):
            if self._properties.is_global(node.tag):
                self._evaluator.note_inactive(node, "a global property overrides it")
            else:
                previous = self._properties.values.get(node.tag.lower())
                self._properties.assign(
                    self._evaluator.value(node, node.tag, node.element.text or "", previous)
                )

    def _import(self, node: XmlNode) -> None:
        folder = node.document.path.parent
        for written in map(unescape, split_list(self._evaluator.expand(node, node.get("Project")))):
            name = paths.file_name(written)
            path = paths.locate(written, folder)
            if stub := find_stub(name):
                self._evaluator.add_note("stubbed", node, name)
                self._import_file(node, stub)
            elif paths.has_wildcard(written):
                with node.locate_errors():
                    files = paths.glob(written, folder)
                self._evaluator.add_note("applied", node, name)
                for file in files:
                    self._import_file(node, file)
            elif path and paths.is_file(path):
                self._evaluator.add_note("applied", node, name)
                self._import_file(node, path)
            elif path is None or "packages" in (part.lower() for part in path.parts):
                self._evaluator.add_note("not-imported", node, written)
            else:
                fix = (
                    "Restore the file, or set the properties in its name with -p, as in -p SolutionDir=DIR/."
                )
                raise node.location.error(f"imports {display_path(path)}, which does not exist", fix=fix)

    def _import_file(self, node: XmlNode, path: Path) -> None:
        real = [file.resolve() for file in self._importing]
        fix = "Remove this <Import>, or give it a Condition that ends the chain."
        if path.resolve() in real:
            cycle = [*self._importing[real.index(path.resolve()) :], path]
            raise node.location.error(
                f"import cycle: {' imports '.join(file.name for file in cycle)}", fix=fix
            )
        if len(self._importing) > MAX_IMPORT_DEPTH:
            raise node.location.error(f"imports are nested more than {MAX_IMPORT_DEPTH} deep", fix=fix)
        if path not in self._imported:
            self.read_file(path)


def _read_definitions(evaluator: Evaluator, groups: list[XmlNode]) -> Definitions:
    definitions: Definitions = {}
    for group in evaluator.active(groups):
        for tool in evaluator.active(group.children):
            _set_metadata(evaluator, tool, definitions.setdefault(tool.tag.lower(), {}))
    return definitions


def _read_items(evaluator: Evaluator, groups: list[XmlNode], definitions: Definitions) -> tuple[VsItem, ...]:
    evaluator.items_are_visible = True
    for group in evaluator.active(groups):
        for node in evaluator.active(group.children):
            with node.locate_errors():
                _apply_item(evaluator, node, definitions.get(node.tag.lower(), {}))
    return tuple(evaluator.items)


def _set_metadata(
    evaluator: Evaluator, node: XmlNode, values: dict[str, VsValue], item: VsItem | None = None
) -> dict[str, VsValue]:
    def metadata(item_type: str | None, name: str) -> str | None:
        known = well_known_metadata(item.identity if item else "", item.path if item else None, name)
        if known is not None:
            return known if item else None
        is_own = item_type is None or item_type.lower() == node.tag.lower()
        return VsSettings(values)[name].escaped if is_own else ""

    def assign(source: XmlNode, name: str, text: str) -> None:
        values[name.lower()] = evaluator.value(source, name, text, values.get(name.lower()), metadata)

    for name, text in attributes(node.element).items():
        if name not in _ITEM_ATTRIBUTES:
            assign(node, name, text)
    for child in node.children:
        if evaluator.check_condition(child, metadata):
            assign(child, child.tag, child.element.text or "")
    return values


def _apply_item(evaluator: Evaluator, node: XmlNode, defaults: dict[str, VsValue]) -> None:
    if node.get("Remove"):
        is_named = _matcher(evaluator, node, "Remove")
        evaluator.items = [item for item in evaluator.items if not is_named(item)]
        evaluator.add_note("applied", node, f"{node.tag} Remove={node.get('Remove')}")
    elif node.get("Update"):
        is_named = _matcher(evaluator, node, "Update")
        evaluator.items = [
            _apply_metadata(evaluator, node, item) if is_named(item) else item for item in evaluator.items
        ]
        evaluator.add_note("applied", node, f"{node.tag} Update={node.get('Update')}")
    else:
        is_excluded = _matcher(evaluator, node, "Exclude")
        items = [
            _apply_metadata(evaluator, node, item)
            for item in _expand_include(evaluator, node, defaults)
            if not is_excluded(item)
        ]
        if not items:
            evaluator.note_inactive(node, "it names no file")
        evaluator.items += items
        if len(evaluator.items) > MAX_ITEMS:
            raise ValueError(f"the project has more than {MAX_ITEMS} items")


def _expand_include(evaluator: Evaluator, node: XmlNode, defaults: dict[str, VsValue]) -> Iterator[VsItem]:
    folder = evaluator.folder
    blank = VsItem(
        type=node.tag, identity="", path=None, metadata=VsSettings(defaults), location=node.location
    )
    if whole := re.fullmatch(rf"\s*@\(({NAME})\)\s*", node.get("Include")):
        for other in evaluator.items_of_type(whole[1]) or ():
            metadata = VsSettings({**defaults, **other.metadata.values})
            yield replace(blank, identity=other.identity, path=other.path, metadata=metadata)
        return
    for entry in split_list(evaluator.expand(node, node.get("Include"))):
        text = unescape(entry)
        if paths.has_wildcard(entry):
            yield from (replace(blank, identity=str(path), path=path) for path in paths.glob(text, folder))
        else:
            yield replace(blank, identity=text, path=paths.locate(text, folder))


def _apply_metadata(evaluator: Evaluator, node: XmlNode, item: VsItem) -> VsItem:
    """Return the item with the element's metadata, and with `%(Filename)` in its defaults expanded."""
    own = replace(
        evaluator.scope(node), metadata=lambda _, name: well_known_metadata(item.identity, item.path, name)
    )
    values = {
        key: replace(value, escaped=expand_metadata(value.escaped, own)) if "%(" in value.escaped else value
        for key, value in item.metadata.values.items()
    }
    return replace(item, metadata=VsSettings(_set_metadata(evaluator, node, values, item)))


def _matcher(evaluator: Evaluator, node: XmlNode, attribute: str) -> Callable[[VsItem], bool]:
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


def _read_tasks(evaluator: Evaluator, targets: list[XmlNode]) -> tuple[ExecTask, ...]:
    return tuple(task for target in targets for task in _read_target(evaluator, target))


def _read_target(evaluator: Evaluator, target: XmlNode) -> Iterator[ExecTask]:
    name = f"Target {target.get('Name')}"
    if not _may_run(evaluator, target):
        evaluator.add_note("inactive", target, name, f"its condition is false: {target.conditions}")
        return
    evaluator.add_note("target", target, name, " ".join(dict.fromkeys(task.tag for task in target.children)))
    for task in target.children:
        if task.tag == "Exec" and _may_run(evaluator, task):
            yield from _expand_exec(evaluator, task)


def _may_run(evaluator: Evaluator, node: XmlNode) -> bool:
    try:
        return evaluator.is_true(node)
    except InputError:
        return True  # Its condition may read what only a build sets.


def _expand_exec(evaluator: Evaluator, task: XmlNode) -> Iterator[ExecTask]:
    """Yield an <Exec> once for each item whose metadata it names, as MSBuild batches it."""
    batch = re.search(rf"%\(({NAME})\.", task.get("Command"))
    folder = paths.locate(
        unescape(evaluator.expand(task, task.get("WorkingDirectory") or ".")), evaluator.folder
    )
    items: list[VsItem | None] = [*(evaluator.items_of_type(batch[1]) or ())] if batch else [None]
    for item in items:
        lookup = metadata_of(item) if item else None
        command = evaluator.value(task, "Exec", task.get("Command"), None, lookup)
        yield ExecTask(command=command, folder=folder, item=item)
