"""Project files as XML trees that know their lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from lxml import etree

from forgeline.util.files import read_text
from forgeline.vsimport.msbuild.model import Place

Element: TypeAlias = etree._Element

_DOCTYPE = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Document:
    path: Path
    root: Element
    lines: list[str]

    def place(self, element: Element, attribute: str = "") -> Place:
        """Where a tag starts or, since a .vcproj has one a line, where one of its attributes is."""
        last = min(int(str(element.sourceline)), len(self.lines))  # The parser gives the tag's last line.
        mark = re.compile(
            rf"(?<!\w){re.escape(attribute)}\s*=" if attribute else f"<{re.escape(tag(element))}"
        )
        nearby = range(last, max(last - 200, 0), -1)
        return Place(self.path, next((line for line in nearby if mark.search(self.lines[line - 1])), last))


def read_document(path: Path, root_tag: str) -> Document:
    text = read_text(path)
    if doctype := _DOCTYPE.match(text):
        raise Place(path, doctype.group().count("\n") + 1).error(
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
        raise Place(path, error.lineno or 1).error(f"is not well-formed XML: {error.msg}", fix=fix) from error
    document = Document(path=path, root=root, lines=text.split("\n"))
    if tag(root) != root_tag:
        fix = "Check that this is the file that was meant, and that its extension fits its format."
        raise document.place(root).error(f"starts with <{tag(root)}> where <{root_tag}> belongs", fix=fix)
    return document


def tag(element: Element) -> str:
    return etree.QName(element).localname


def attributes(element: Element) -> dict[str, str]:
    return {str(name): str(value) for name, value in element.attrib.items()}


def descendants(element: Element, name: str) -> Iterator[Element]:
    return (child for child in element.iter() if tag(child) == name)
