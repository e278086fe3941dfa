"""The record of what became of each setting."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from forgeline.findings import Finding, Rule
from forgeline.rules.import_ import IMPORT_REPAIR, UNTRANSLATED_SETTING
from forgeline.vsimport.msbuild import Place, Value

Outcome = Literal["translated", "dropped", "needs-person"]


@dataclass(frozen=True, kw_only=True)
class Entry:
    place: Place
    setting: str
    value: str
    outcome: Outcome
    detail: str
    rule: Rule | None = None
    """Set where the entry is worth a finding."""

    @property
    def finding(self) -> Finding | None:
        if self.rule is None:
            return None
        value = self.value if len(self.value) <= 80 else f"{self.value[:77]}..."
        message = f"{self.setting} {value}".strip() + f": {self.detail}"
        return self.rule.finding(message, file=self.place.file, line=self.place.line)


class Ledger:
    def __init__(self) -> None:
        self._entries: dict[Entry, None] = {}
        self._covered: set[tuple[Place, str]] = set()
        self._translated: set[tuple[Place, str]] = set()
        self._read: set[tuple[Place | None, str]] = set()

    @property
    def entries(self) -> list[Entry]:
        return sorted(self._entries, key=lambda entry: entry.place)

    def add(self, entry: Entry) -> None:
        self._entries[entry] = None
        self._covered.add((entry.place, entry.setting.lower()))
        if entry.outcome == "translated":
            self._translated.add((entry.place, entry.value))

    def has_translated(self, place: Place, value: str) -> bool:
        return (place, value) in self._translated

    def covers(self, place: Place, setting: str) -> bool:
        return (place, setting.lower()) in self._covered

    def has_read(self, value: Value) -> bool:
        """Whether a translation looked at the value, even if it found nothing in it to record."""
        return (value.place, value.name.lower()) in self._read

    def at(self, place: Place | None, setting: str, value: str = "") -> "Subject":
        return Subject(ledger=self, place=place, setting=setting, value=value)

    def of(self, value: Value) -> "Subject":
        self._read.add((value.place, value.name.lower()))
        return Subject(ledger=self, place=value.place, setting=value.name, value=value.text, source=value)

    def each(self, value: Value) -> Iterator["Subject"]:
        """The entries of a list, each at the line that brought it in."""
        whole = self.of(value)
        return (whole.part(entry) for entry in value.entries)


@dataclass(frozen=True, kw_only=True)
class Subject:
    """A setting, or a part of one, whose outcome is yet to be recorded."""

    ledger: Ledger
    place: Place | None
    """None for one of Visual Studio's own defaults, which the record leaves out."""
    setting: str
    value: str
    source: Value | None = None

    def part(self, text: str, *, found_by: str = "") -> "Subject":
        """One entry or switch of the value. `found_by` is how it is written there, if that differs."""
        if self.source is None:
            return self
        origin = self.source.origin(found_by or text)
        return replace(self, place=origin.place, setting=origin.name, value=text, source=origin)

    def translated(self, detail: str) -> None:
        self._record("translated", detail, None)

    def repaired(self, detail: str) -> None:
        self._record("translated", detail, IMPORT_REPAIR)

    def dropped(self, detail: str) -> None:
        self._record("dropped", detail, None)

    def needs_person(self, detail: str, rule: Rule = UNTRANSLATED_SETTING) -> None:
        self._record("needs-person", detail, rule)

    def _record(self, outcome: Outcome, detail: str, rule: Rule | None) -> None:
        if self.place:
            fields = {"setting": self.setting, "value": self.value, "detail": detail}
            self.ledger.add(Entry(place=self.place, outcome=outcome, rule=rule, **fields))
