"""Evaluation of a .vcxproj as MSBuild does it: properties and imports, then item definitions, then items."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from forgeline.errors import InputError
from forgeline.msbuild import conditions, paths
from forgeline.msbuild.document import Document, attributes, descendants, read_document, tag
from forgeline.msbuild.expressions import (
    NAME,
    MetadataLookup,
    Scope,
    expand,
    expand_metadata,
    metadata_of,
    well_known_metadata,
)
from forgeline.msbuild.model import (
    Configuration,
    Environment,
    Item,
    Place,
    Project,
    Remark,
    RemarkKind,
    Settings,
    Task,
    Value,
)
from forgeline.msbuild.nodes import STAND_INS, Node, stand_in_for
from forgeline.msbuild.properties import Properties
from forgeline.msbuild.text import escape, split_list, unescape

MAX_ITEMS = 100_000
MAX_IMPORT_DEPTH = 50

_ITEM_ATTRIBUTES = {"Include", "Exclude", "Remove", "Update", "Condition", "Label"}
_GROUPS = ("PropertyGroup", "ItemDefinitionGroup", "ItemGroup", "ImportGroup", "When", "Otherwise")


def read_vcxproj(path: Path, environment: Environment) -> Project:
    read = cache(lambda file: read_document(file, "Project"))
    # The list of configurations may itself be imported, so it takes an evaluation to find it.
    first = next(descendants(read(path).root, "ProjectConfiguration"), None)
    trial_name = "Debug|x64" if first is None or "$" in first.get("Include", "") else first.get("Include", "")
    trial = _Evaluation(path, trial_name, environment, read).run(Place(path, 1))
    declared = {item.identity: item.place for item in trial.items if item.is_a("ProjectConfiguration")}
    if not declared:
        raise Place(path, 1).error("declares no ProjectConfiguration, so it is not a C++ project")
    configurations = {
        name: _Evaluation(path, name, environment, read).run(place) for name, place in declared.items()
    }
    name = trial.properties["ProjectName"].text or path.stem
    return Project(path=path, name=name, configurations=configurations)


class _Evaluation:
    """One project in one configuration."""

    def __init__(
        self, path: Path, name: str, environment: Environment, read: Callable[[Path], Document]
    ) -> None:
        self._path, self._name, self._read = path, name, read
        configuration, _, platform = name.partition("|")
        fixed = {"Configuration": configuration, "Platform": platform, **_reserved(path)}
        self._properties = Properties(environment, {key: escape(text) for key, text in fixed.items()})
        self._importing: list[Path] = []
        self._imported: set[Path] = set()
        self._later: dict[str, list[Node]] = {"ItemDefinitionGroup": [], "ItemGroup": [], "Target": []}
        self._tools: dict[str, dict[str, Value]] = {}
        self._items: list[Item] = []
        self._items_are_visible = False
        self._tasks: list[Task] = []
        self._remarks: dict[Remark, None] = {}
        self._unset: list[str] = []

    def run(self, place: Place) -> Configuration:
        self._read_file(self._path)
        for group in self._active(self._later["ItemDefinitionGroup"]):
            for tool in self._active(group.children):
                self._set_metadata(tool, self._tools.setdefault(tool.tag.lower(), {}))
        self._items_are_visible = True
        for group in self._active(self._later["ItemGroup"]):
            for node in self._active(group.children):
                with node.blamed():
                    self._apply_item(node)
        for target in self._later["Target"]:
            self._note_target(target)
        return Configuration(
            name=self._name,
            folder=self._path.parent,
            place=place,
            properties=Settings(self._properties.values),
            tools={name: Settings(values) for name, values in self._tools.items()},
            items=tuple(self._items),
            tasks=tuple(self._tasks),
            used_properties=frozenset(self._properties.used),
            remarks=tuple(self._remarks),
        )

    # Properties and imports

    def _read_file(self, path: Path) -> None:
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
            if node.tag in self._later:
                self._later[node.tag].append(node)
            elif node.tag == "Choose":
                self._choose(node)
            elif node.tag == "ProjectExtensions":
                self._pass_over(node, "only the editor reads it")
            elif node.tag not in readers:
                self._remark("unsupported", node, f"<{node.tag}>")
            elif self._holds(node):
                readers[node.tag](node)

    def _choose(self, choose: Node) -> None:
        branches = iter(choose.children)
        if chosen := next((branch for branch in branches if self._holds(branch)), None):
            self._read_block(chosen)
        for branch in branches:
            self._pass_over(branch, "an earlier <When> is chosen")

    def _set_properties(self, group: Node) -> None:
        for node in self._active(group.children):
            if self._properties.is_fixed(node.tag):
                self._pass_over(node, "a global property overrides it")
            else:
                previous = self._properties.values.get(node.tag.lower())
                self._properties.assign(self._value(node, node.tag, node.element.text or "", previous))

    def _import(self, node: Node) -> None:
        folder = node.document.path.parent
        for written in map(unescape, split_list(self._expand(node, node.get("Project")))):
            name = re.split(r"[\\/]", written)[-1]
            path = paths.locate(written, folder)
            if ours := stand_in_for(name):
                self._remark("stood-in", node, name)
                self._import_file(node, ours)
            elif paths.has_wildcard(written):
                with node.blamed():
                    files = paths.matches(written, folder)
                self._remark("applied", node, name)
                for file in files:
                    self._import_file(node, file)
            elif path and paths.is_file(path):
                self._remark("applied", node, name)
                self._import_file(node, path)
            elif path is None or "packages" in (part.lower() for part in path.parts):
                self._remark("not-imported", node, written)
            else:
                fix = (
                    "Restore the file, or set the properties in its name with -p, as in -p SolutionDir=DIR/."
                )
                raise node.place.error(f"imports {path}, which does not exist", fix=fix)

    def _import_file(self, node: Node, path: Path) -> None:
        real = [file.resolve() for file in self._importing]
        if path.resolve() in real:
            cycle = [*self._importing[real.index(path.resolve()) :], path]
            raise node.place.error(f"import cycle: {' imports '.join(file.name for file in cycle)}")
        if len(self._importing) > MAX_IMPORT_DEPTH:
            raise node.place.error(f"imports are nested more than {MAX_IMPORT_DEPTH} deep")
        if path not in self._imported:
            self._read_file(path)

    # Item definitions and items

    def _set_metadata(
        self, node: Node, values: dict[str, Value], item: Item | None = None
    ) -> dict[str, Value]:
        def metadata(item_type: str | None, name: str) -> str | None:
            known = well_known_metadata(item.identity if item else "", item.path if item else None, name)
            if known is not None:
                return known if item else None
            is_own = item_type is None or item_type.lower() == node.tag.lower()
            return Settings(values)[name].escaped if is_own else ""

        def assign(source: Node, name: str, text: str) -> None:
            values[name.lower()] = self._value(source, name, text, values.get(name.lower()), metadata)

        for name, text in attributes(node.element).items():
            if name not in _ITEM_ATTRIBUTES:
                assign(node, name, text)
        for child in node.children:
            if self._holds(child, metadata):
                assign(child, child.tag, child.element.text or "")
        return values

    def _apply_item(self, node: Node) -> None:
        if node.get("Remove"):
            is_named = self._matcher(node, "Remove")
            self._items = [item for item in self._items if not is_named(item)]
            self._remark("applied", node, f"{node.tag} Remove={node.get('Remove')}")
        elif node.get("Update"):
            is_named = self._matcher(node, "Update")
            self._items = [self._described(node, item) if is_named(item) else item for item in self._items]
            self._remark("applied", node, f"{node.tag} Update={node.get('Update')}")
        else:
            is_excluded = self._matcher(node, "Exclude")
            items = [self._described(node, item) for item in self._included(node) if not is_excluded(item)]
            if not items:
                self._pass_over(node, "it names no file")
            self._items += items
            if len(self._items) > MAX_ITEMS:
                raise ValueError(f"the project has more than {MAX_ITEMS} items")

    def _included(self, node: Node) -> Iterator[Item]:
        folder, defaults = self._path.parent, self._tools.get(node.tag.lower(), {})
        blank = Item(type=node.tag, identity="", path=None, metadata=Settings(defaults), place=node.place)
        if whole := re.fullmatch(rf"\s*@\(({NAME})\)\s*", node.get("Include")):
            for other in self._items_of(whole[1]) or ():
                metadata = Settings({**defaults, **other.metadata.values})
                yield replace(blank, identity=other.identity, path=other.path, metadata=metadata)
            return
        for entry in split_list(self._expand(node, node.get("Include"))):
            text = unescape(entry)
            if paths.has_wildcard(entry):
                yield from (
                    replace(blank, identity=str(path), path=path) for path in paths.matches(text, folder)
                )
            else:
                yield replace(blank, identity=text, path=paths.locate(text, folder))

    def _described(self, node: Node, item: Item) -> Item:
        """The item with the element's metadata, and with `%(Filename)` in its definition filled in."""
        own = replace(
            self._scope(node), metadata=lambda _, name: well_known_metadata(item.identity, item.path, name)
        )
        values = {
            key: replace(value, escaped=expand_metadata(value.escaped, own))
            if "%(" in value.escaped
            else value
            for key, value in item.metadata.values.items()
        }
        return replace(item, metadata=Settings(self._set_metadata(node, values, item)))

    def _matcher(self, node: Node, attribute: str) -> Callable[[Item], bool]:
        folder = self._path.parent
        entries = [unescape(entry) for entry in split_list(self._expand(node, node.get(attribute)))]
        patterns = [entry for entry in entries if paths.has_wildcard(entry)]
        named = {paths.locate(entry, folder) or entry for entry in entries}
        return lambda item: (
            item.is_a(node.tag)
            and (
                (item.path or item.identity) in named
                or any(item.path and paths.is_match(item.path, pattern, folder) for pattern in patterns)
            )
        )

    def _items_of(self, item_type: str) -> list[Item] | None:
        return [item for item in self._items if item.is_a(item_type)] if self._items_are_visible else None

    def _note_target(self, target: Node) -> None:
        name = f"Target {target.get('Name')}"
        if not self._may_run(target):
            self._remark("inactive", target, name, f"its condition is false: {target.conditions}")
            return
        self._remark("target", target, name, " ".join(dict.fromkeys(task.tag for task in target.children)))
        for task in target.children:
            if task.tag == "Exec" and self._may_run(task):
                self._tasks += self._commands(task)

    def _may_run(self, node: Node) -> bool:
        try:
            return self._is_true(node)
        except InputError:
            return True  # Its condition may read what only a build sets.

    def _commands(self, task: Node) -> Iterator[Task]:
        """MSBuild runs a task once for each item whose metadata it names."""
        batch = re.search(rf"%\(({NAME})\.", task.get("Command"))
        folder = paths.locate(
            unescape(self._expand(task, task.get("WorkingDirectory") or ".")), self._path.parent
        )
        items: list[Item | None] = [*(self._items_of(batch[1]) or ())] if batch else [None]
        for item in items:
            lookup = metadata_of(item) if item else None
            command = self._value(task, "Exec", task.get("Command"), None, lookup)
            yield Task(command=command, folder=folder, item=item)

    # Expressions and conditions

    def _scope(self, node: Node) -> Scope:
        def read(name: str) -> str:
            if name.lower().startswith("msbuildthisfile"):
                return escape(_this_file(node.document.path).get(name.lower(), ""))
            if (text := self._properties.read(name)) is None:
                self._unset.append(name)
            return text or ""

        return Scope(
            project_folder=self._path.parent,
            file_folder=node.document.path.parent,
            property=read,
            items=self._items_of,
            unsupported=lambda expression: self._remark("unsupported", node, expression),
        )

    def _expand(self, node: Node, text: str, metadata: MetadataLookup | None = None) -> str:
        if "(" not in text:
            return text
        scope = replace(self._scope(node), metadata=metadata) if metadata else self._scope(node)
        with node.blamed():
            return self._properties.spend(expand(text, scope))

    def _value(
        self,
        node: Node,
        name: str,
        text: str,
        previous: Value | None,
        metadata: MetadataLookup | None = None,
    ) -> Value:
        self._unset = []
        return Value(
            name=name,
            escaped=self._expand(node, text, metadata),
            place=None if node.is_ours else node.place,
            condition=node.conditions,
            unset=tuple(self._unset),
            previous=previous,
        )

    def _active(self, nodes: list[Node]) -> Iterator[Node]:
        return (node for node in nodes if self._holds(node))

    def _holds(self, node: Node, metadata: MetadataLookup | None = None) -> bool:
        """Whether an element's condition is true. If not, what it holds is remarked as inactive."""
        self._unset = []
        if self._is_true(node, metadata):
            return True
        condition = node.get("Condition").strip()
        self._pass_over(node, f"its condition is false: {condition}")
        for name in self._unset:
            self._remark("switch", node, name, condition)
        return False

    def _is_true(self, node: Node, metadata: MetadataLookup | None = None) -> bool:
        if not (condition := node.get("Condition")):
            return True
        folder = node.document.path.parent if node.tag.startswith("Import") else self._path.parent
        with node.blamed():
            return conditions.holds(
                condition,
                expand=lambda text: self._expand(node, text, metadata),
                exists=lambda text: self._properties.exists(text, folder),
            )

    def _pass_over(self, node: Node, reason: str) -> None:
        for element in node.element.iter():
            if tag(element) not in _GROUPS and (element.get("Include") or not len(element)):
                self._remark("inactive", Node(node.document, element), tag(element), reason)

    def _remark(self, kind: RemarkKind, node: Node, name: str, detail: str = "") -> None:
        if not node.is_ours:
            self._remarks[Remark(kind=kind, name=name, detail=detail, place=node.place)] = None


def _reserved(project: Path) -> dict[str, str]:
    return {
        "MSBuildProjectDirectory": str(project.parent),
        "MSBuildProjectFullPath": str(project),
        "MSBuildProjectFile": project.name,
        "MSBuildProjectName": project.stem,
        "MSBuildProjectExtension": project.suffix,
    }


def _this_file(path: Path) -> dict[str, str]:
    parts = {"": path.name, "directory": f"{path.parent}/", "fullpath": str(path), "name": path.stem}
    return {f"msbuildthisfile{key}": text for key, text in {**parts, "extension": path.suffix}.items()}
