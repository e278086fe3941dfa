"""Evaluate the expressions and conditions of a project's elements, and note those that have no effect."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from forgeline.vsimport.msbuild import conditions
from forgeline.vsimport.msbuild.escaping import escape
from forgeline.vsimport.msbuild.expressions import ExpressionScope, MetadataLookup, expand
from forgeline.vsimport.msbuild.model import EvaluationNote, NoteKind, VsItem, VsValue
from forgeline.vsimport.msbuild.properties import PropertyTable
from forgeline.vsimport.msbuild.xml_document import XmlNode, tag

_GROUPS = ("PropertyGroup", "ItemDefinitionGroup", "ItemGroup", "ImportGroup", "When", "Otherwise")


class Evaluator:
    """The state that MSBuild's passes share for one project in one configuration."""

    def __init__(self, folder: Path, properties: PropertyTable) -> None:
        self.folder, self.properties = folder, properties
        self.items: list[VsItem] = []
        self.items_are_visible = False
        """False until the item pass: before it, MSBuild leaves `@(Type)` unexpanded."""
        self.notes: dict[EvaluationNote, None] = {}
        self._unset: list[str] = []

    def items_of_type(self, item_type: str) -> list[VsItem] | None:
        return [item for item in self.items if item.is_a(item_type)] if self.items_are_visible else None

    def scope(self, node: XmlNode) -> ExpressionScope:
        def read(name: str) -> str:
            if name.lower().startswith("msbuildthisfile"):
                return escape(_this_file(node.document.path).get(name.lower(), ""))
            if (text := self.properties.read(name)) is None:
                self._unset.append(name)
            return text or ""

        return ExpressionScope(
            project_folder=self.folder,
            file_folder=node.document.path.parent,
            property=read,
            items=self.items_of_type,
            unsupported=lambda expression: self.add_note("unsupported", node, expression),
        )

    def expand(self, node: XmlNode, text: str, metadata: MetadataLookup | None = None) -> str:
        if "(" not in text:
            return text
        scope = replace(self.scope(node), metadata=metadata) if metadata else self.scope(node)
        with node.locate_errors():
            return self.properties.count_expansion(expand(text, scope))

    def value(
        self,
        node: XmlNode,
        name: str,
        text: str,
        previous: VsValue | None,
        metadata: MetadataLookup | None = None,
    ) -> VsValue:
        self._unset = []
        return VsValue(
            name=name,
            escaped=self.expand(node, text, metadata),
            location=None if node.is_stub else node.location,
            condition=node.conditions,
            unset=tuple(self._unset),
            previous=previous,
        )

    def active(self, nodes: list[XmlNode]) -> Iterator[XmlNode]:
        return (node for node in nodes if self.check_condition(node))

    def check_condition(self, node: XmlNode, metadata: MetadataLookup | None = None) -> bool:
        """Whether an element's condition is true. If not, note its content as inactive."""
        self._unset = []
        if self.is_true(node, metadata):
            return True
        condition = node.get("Condition").strip()
        self.note_inactive(node, f"its condition is false: {condition}")
        for name in self._unset:
            self.add_note("switch", node, name, condition)
        return False

    def is_true(self, node: XmlNode, metadata: MetadataLookup | None = None) -> bool:
        if not (condition := node.get("Condition")):
            return True
        folder = node.document.path.parent if node.tag.startswith("Import") else self.folder
        with node.locate_errors():
            return conditions.evaluate_condition(
                condition,
                expand=lambda text: self.expand(node, text, metadata),
                exists=lambda text: self.properties.exists(text, folder),
            )

    def note_inactive(self, node: XmlNode, reason: str) -> None:
        for element in node.element.iter():
            if tag(element) not in _GROUPS and (element.get("Include") or not len(element)):
                self.add_note("inactive", XmlNode(node.document, element), tag(element), reason)

    def add_note(self, kind: NoteKind, node: XmlNode, name: str, detail: str = "") -> None:
        if not node.is_stub:
            self.notes[EvaluationNote(kind=kind, name=name, detail=detail, location=node.location)] = None


def _this_file(path: Path) -> dict[str, str]:
    parts = {"": path.name, "directory": f"{path.parent}/", "fullpath": str(path), "name": path.stem}
    return {f"msbuildthisfile{key}": text for key, text in {**parts, "extension": path.suffix}.items()}
