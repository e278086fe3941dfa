"""Expressions and conditions of a project's elements, and the remarks that evaluating them leaves."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from forgeline.vsimport.msbuild import conditions
from forgeline.vsimport.msbuild.escaping import escape
from forgeline.vsimport.msbuild.expressions import MetadataLookup, Scope, expand
from forgeline.vsimport.msbuild.model import Item, Remark, RemarkKind, Value
from forgeline.vsimport.msbuild.properties import Properties
from forgeline.vsimport.msbuild.xml_document import Node, tag

_GROUPS = ("PropertyGroup", "ItemDefinitionGroup", "ItemGroup", "ImportGroup", "When", "Otherwise")


class Evaluator:
    """What the passes over one project in one configuration share."""

    def __init__(self, folder: Path, properties: Properties) -> None:
        self.folder, self.properties = folder, properties
        self.items: list[Item] = []
        self.items_are_visible = False
        """Before the pass over the items, MSBuild leaves `@(Type)` as it stands."""
        self.remarks: dict[Remark, None] = {}
        self._unset: list[str] = []

    def items_of(self, item_type: str) -> list[Item] | None:
        return [item for item in self.items if item.is_a(item_type)] if self.items_are_visible else None

    def scope(self, node: Node) -> Scope:
        def read(name: str) -> str:
            if name.lower().startswith("msbuildthisfile"):
                return escape(_this_file(node.document.path).get(name.lower(), ""))
            if (text := self.properties.read(name)) is None:
                self._unset.append(name)
            return text or ""

        return Scope(
            project_folder=self.folder,
            file_folder=node.document.path.parent,
            property=read,
            items=self.items_of,
            unsupported=lambda expression: self.remark("unsupported", node, expression),
        )

    def expand(self, node: Node, text: str, metadata: MetadataLookup | None = None) -> str:
        if "(" not in text:
            return text
        scope = replace(self.scope(node), metadata=metadata) if metadata else self.scope(node)
        with node.blamed():
            return self.properties.spend(expand(text, scope))

    def value(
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
            escaped=self.expand(node, text, metadata),
            place=None if node.is_ours else node.place,
            condition=node.conditions,
            unset=tuple(self._unset),
            previous=previous,
        )

    def active(self, nodes: list[Node]) -> Iterator[Node]:
        return (node for node in nodes if self.holds(node))

    def holds(self, node: Node, metadata: MetadataLookup | None = None) -> bool:
        """Whether an element's condition is true. If not, what it holds is remarked as inactive."""
        self._unset = []
        if self.is_true(node, metadata):
            return True
        condition = node.get("Condition").strip()
        self.pass_over(node, f"its condition is false: {condition}")
        for name in self._unset:
            self.remark("switch", node, name, condition)
        return False

    def is_true(self, node: Node, metadata: MetadataLookup | None = None) -> bool:
        if not (condition := node.get("Condition")):
            return True
        folder = node.document.path.parent if node.tag.startswith("Import") else self.folder
        with node.blamed():
            return conditions.holds(
                condition,
                expand=lambda text: self.expand(node, text, metadata),
                exists=lambda text: self.properties.exists(text, folder),
            )

    def pass_over(self, node: Node, reason: str) -> None:
        for element in node.element.iter():
            if tag(element) not in _GROUPS and (element.get("Include") or not len(element)):
                self.remark("inactive", Node(node.document, element), tag(element), reason)

    def remark(self, kind: RemarkKind, node: Node, name: str, detail: str = "") -> None:
        if not node.is_ours:
            self.remarks[Remark(kind=kind, name=name, detail=detail, place=node.place)] = None


def _this_file(path: Path) -> dict[str, str]:
    parts = {"": path.name, "directory": f"{path.parent}/", "fullpath": str(path), "name": path.stem}
    return {f"msbuildthisfile{key}": text for key, text in {**parts, "extension": path.suffix}.items()}
