"""Where the code and data of a binary are, for the scanners that search them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from forgeline.binary.bounded_reader import Span
from forgeline.binary.linkage import Linkage

BinaryKind = Literal["library", "program", "object", "archive", "gpu-image"]


@dataclass(frozen=True, kw_only=True)
class Section:
    name: str = ""
    """Empty for a segment of a file without section headers, and for a whole file that is not linked."""
    span: Span
    address: int = 0
    is_code: bool = False


@dataclass(frozen=True, kw_only=True)
class BinaryLayout:
    kind: BinaryKind
    linkage: Linkage = field(default_factory=Linkage)
    sections: tuple[Section, ...] = ()
    """The loaded sections that have content in the file. In a malformed file they may overlap."""


def merge_spans(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Merge overlapping spans, so that no byte is searched twice."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start < joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return tuple(joined)
