"""A command's report, independent of the output format."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from forgeline.findings import Finding

Tone = Literal["plain", "good", "warn", "bad", "dim"]

# Control characters but tab and newline, bidirectional overrides, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Escape control characters, so that text from users' files cannot control a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text)


@dataclass(frozen=True)
class Cell:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True, kw_only=True)
class Table:
    title: str = ""
    columns: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]

    @property
    def cells(self) -> list[list[Cell]]:
        return [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in self.rows]


@dataclass(frozen=True, kw_only=True)
class Paragraph:
    """Lines that are shown as they are, never wrapped, so that they can be copied or piped."""

    text: str
    title: str = ""
    language: str = ""
    """For highlighting, such as `diff`."""


@dataclass(frozen=True, kw_only=True)
class Case:
    """A JUnit test case. It fails if an error finding names it as its variant or file."""

    name: str
    seconds: float = 0.0
    skipped: str = ""


@dataclass(frozen=True, kw_only=True)
class Report:
    title: str
    data: Mapping[str, object] = field(default_factory=dict)
    """The JSON fields beside `schema` and `findings`."""
    sections: Sequence[Table | Paragraph] = ()
    findings: Sequence[Finding] = ()
    cases: Sequence[Case] = ()
    variants_label: str = "variants"
    """What the findings' `variants` name."""
    fold: Callable[[Sequence[str]], str] = ", ".join
    """Turns those names into text for people."""
    findings_first: bool = False
    """Set if the sections summarize the findings, and so should come last."""
    notes_per_rule: int | None = None
    """How many notes of one rule a terminal shows. The other formats have them all."""
    summary: str = ""
    """The closing line."""

    def variants_of(self, finding: Finding) -> str:
        return self.fold(finding.variants) if finding.variants else ""
