"""Parse project files as XML with line numbers, and find the stubs for Visual Studio's own imports."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from lxml import etree

from forgeline.util.files import read_text
from forgeline.vsimport.msbuild.model import EXPRESSION_FIX, FileLine

Element: TypeAlias = etree._Element

_DOCTYPE = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE", re.DOTALL)
STUB_FOLDER = Path(__file__).parent / "stubs"
_STUBS = {
    r"microsoft\.cpp\.default\.props": "default.props",
    r"microsoft\.cpp\.props": "cpp.props",
    r"microsoft\.cpp\.targets": "cpp.targets",
    r"cuda [\d.]*\.props": "cuda.props",
    r"cuda [\d.]*\.targets": "cuda.targets",
}


@dataclass(frozen=True, kw_only=True)
class XmlDocument:
    path: Path
    root: Element
    lines: list[str]

    def location(self, element: Element, attribute: str = "") -> FileLine:
        """The line where a tag starts, or that of one attribute: a .vcproj has one attribute per line."""
        last = min(int(str(element.sourceline)), len(self.lines))  # The parser gives the tag's last line.
        mark = re.compile(
            rf"(?<!\w){re.escape(attribute)}\s*=" if attribute else f"<{re.escape(tag(element))}"
        )
        nearby = range(last, max(last - 200, 0), -1)
        return FileLine(self.path, next((line for line in nearby if mark.search(self.lines[line - 1])), last))


def read_document(path: Path, root_tag: str) -> XmlDocument:
    text = read_text(path)
    if doctype := _DOCTYPE.match(text):
        raise FileLine(path, doctype.group().count("\n") + 1).error(
            "has a DOCTYPE, which no project file needs and whose entities can expand without limit",
            fix="Remove the DOCTYPE and write its entities out.",
        )
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(text.encode(), parser)
    except etree.XMLSyntaxError as error:
        fix = "Correct the XML there, or restore the file."
        raise FileLine(path, error.lineno or 1).error(
            f"is not well-formed XML: {error.msg}", fix=fix
        ) from error
    document = XmlDocument(path=path, root=root, lines=text.split("\n"))
    if tag(root) != root_tag:
        fix = "Check that this is the file that was meant, and that its extension fits its format."
        raise document.location(root).error(f"starts with <{tag(root)}> where <{root_tag}> belongs", fix=fix)
    return document


def tag(element: Element) -> str:
    return etree.QName(element).localname


def attributes(element: Element) -> dict[str, str]:
    return {str(name): str(value) for name, value in element.attrib.items()}


def descendants(element: Element, name: str) -> Iterator[Element]:
    return (child for child in element.iter() if tag(child) == name)


def find_stub(name: str) -> Path | None:
    """Find the stub that replaces one of Visual Studio's or CUDA's .props and .targets files."""
    stubs = (file for pattern, file in _STUBS.items() if re.fullmatch(pattern, name.lower()))
    return next((STUB_FOLDER / file for file in stubs), None)


@dataclass(frozen=True)
class XmlNode:
    """An element together with its file."""

    document: XmlDocument
    element: Element

    @property
    def tag(self) -> str:
        return tag(self.element)

    @property
    def location(self) -> FileLine:
        return self.document.location(self.element)

    @property
    def is_stub(self) -> bool:
        return self.document.path.parent == STUB_FOLDER

    @property
    def children(self) -> list["XmlNode"]:
        return [XmlNode(self.document, child) for child in self.element]

    @property
    def conditions(self) -> str:
        ancestry = (self.element, *self.element.iterancestors())
        return " And ".join(text for element in ancestry if (text := element.get("Condition", "").strip()))

    def get(self, attribute: str) -> str:
        return self.element.get(attribute, "")

    @contextmanager
    def locate_errors(self) -> Iterator[None]:
        """Like `FileLine.locate_errors`, but look up the line only if there is an error."""
        try:
            yield
        except ValueError as error:
            raise self.location.error(f"<{self.tag}>: {error}", fix=EXPRESSION_FIX) from error
