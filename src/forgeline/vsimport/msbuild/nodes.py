"""The elements of MSBuild files, and the files of ours that stand in for Visual Studio's."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from forgeline.vsimport.msbuild.document import Document, Element, tag
from forgeline.vsimport.msbuild.model import EXPRESSION_FIX, Place

STAND_INS = Path(__file__).parent / "stand_ins"
_STAND_IN_FOR = {
    r"microsoft\.cpp\.default\.props": "default.props",
    r"microsoft\.cpp\.props": "cpp.props",
    r"microsoft\.cpp\.targets": "cpp.targets",
    r"cuda [\d.]*\.props": "cuda.props",
    r"cuda [\d.]*\.targets": "cuda.targets",
}


def stand_in_for(name: str) -> Path | None:
    ours = (file for pattern, file in _STAND_IN_FOR.items() if re.fullmatch(pattern, name.lower()))
    return next((STAND_INS / file for file in ours), None)


@dataclass(frozen=True)
class Node:
    """An element together with its file."""

    document: Document
    element: Element

    @property
    def tag(self) -> str:
        return tag(self.element)

    @property
    def place(self) -> Place:
        return self.document.place(self.element)

    @property
    def is_ours(self) -> bool:
        return self.document.path.parent == STAND_INS

    @property
    def children(self) -> list["Node"]:
        return [Node(self.document, child) for child in self.element]

    @property
    def conditions(self) -> str:
        lineage = (self.element, *self.element.iterancestors())
        return " And ".join(text for element in lineage if (text := element.get("Condition", "").strip()))

    def get(self, attribute: str) -> str:
        return self.element.get(attribute, "")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Like `Place.blamed`, but it looks the line up only if there is an error."""
        try:
            yield
        except ValueError as error:
            raise self.place.error(f"<{self.tag}>: {error}", fix=EXPRESSION_FIX) from error
