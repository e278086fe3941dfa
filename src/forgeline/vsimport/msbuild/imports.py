"""MSBuild's first pass: set the properties and follow the imports, in the order in which they stand."""

from collections.abc import Callable
from pathlib import Path

from forgeline.util.files import shown
from forgeline.vsimport.msbuild import paths
from forgeline.vsimport.msbuild.document import Document, descendants, tag
from forgeline.vsimport.msbuild.evaluator import Evaluator
from forgeline.vsimport.msbuild.nodes import STAND_INS, Node, stand_in_for
from forgeline.vsimport.msbuild.text import split_list, unescape

MAX_IMPORT_DEPTH = 50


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
