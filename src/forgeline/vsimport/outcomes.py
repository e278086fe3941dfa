"""Record each setting's outcome: translated, dropped, or needing a person."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from forgeline.findings import Finding, Rule
from forgeline.rules.import_ import IMPORT_REPAIR, UNTRANSLATED_SETTING
from forgeline.vsimport.msbuild import FileLine, VsValue

SettingOutcome = Literal["translated", "dropped", "needs-person"]


@dataclass(frozen=True, kw_only=True)
class SettingRecord:
    """One setting and its outcome, as listed in import-report.md."""

    location: FileLine
    setting: str
    value: str
    outcome: SettingOutcome
    detail: str
    rule: Rule | None = None
    """Set if the record is also reported as a finding."""

    @property
    def finding(self) -> Finding | None:
        if self.rule is None:
            return None
        value = self.value if len(self.value) <= 80 else f"{self.value[:77]}..."
        message = f"{self.setting} {value}".strip() + f": {self.detail}"
        return self.rule.finding(message, file=self.location.file, line=self.location.line)


class OutcomeLog:
    """Collects the outcomes of one import, and tracks which settings the translation has read."""

    def __init__(self) -> None:
        self._entries: dict[SettingRecord, None] = {}
        self._recorded: set[tuple[FileLine, str]] = set()
        self._translated: set[tuple[FileLine, str]] = set()
        self._read: set[tuple[FileLine | None, str]] = set()

    @property
    def entries(self) -> list[SettingRecord]:
        return sorted(self._entries, key=lambda entry: entry.location)

    def add(self, entry: SettingRecord) -> None:
        self._entries[entry] = None
        self._recorded.add((entry.location, entry.setting.lower()))
        if entry.outcome == "translated":
            self._translated.add((entry.location, entry.value))

    def has_translated(self, location: FileLine, value: str) -> bool:
        return (location, value) in self._translated

    def has_outcome(self, location: FileLine, setting: str) -> bool:
        return (location, setting.lower()) in self._recorded

    def has_read(self, value: VsValue) -> bool:
        """Whether the translation read the value, even if it recorded no outcome."""
        return (value.location, value.name.lower()) in self._read

    def track_at(self, location: FileLine | None, setting: str, value: str = "") -> "TrackedSetting":
        """Track a setting by its location and name."""
        return TrackedSetting(log=self, location=location, name=setting, value=value)

    def track(self, value: VsValue) -> "TrackedSetting":
        """Track an evaluated value, and note that it has been read."""
        self._read.add((value.location, value.name.lower()))
        return TrackedSetting(
            log=self, location=value.location, name=value.name, value=value.text, source=value
        )

    def track_entries(self, value: VsValue) -> Iterator["TrackedSetting"]:
        """Track each entry of a list value, at the line that added it."""
        whole = self.track(value)
        return (whole.part(entry) for entry in value.entries)


@dataclass(frozen=True, kw_only=True)
class TrackedSetting:
    """A setting, or part of one. The `mark_*` methods record its outcome in the log."""

    log: OutcomeLog
    location: FileLine | None
    """None for a Visual Studio default, which is not recorded."""
    name: str
    value: str
    source: VsValue | None = None

    def part(self, text: str, *, written_as: str = "") -> "TrackedSetting":
        """Track one entry or switch of the value. `written_as` is its spelling there, if that differs."""
        if self.source is None:
            return self
        origin = self.source.origin(written_as or text)
        return replace(self, location=origin.location, name=origin.name, value=text, source=origin)

    def mark_translated(self, detail: str) -> None:
        self._record("translated", detail, None)

    def mark_repaired(self, detail: str) -> None:
        self._record("translated", detail, IMPORT_REPAIR)

    def mark_dropped(self, detail: str) -> None:
        self._record("dropped", detail, None)

    def mark_needs_person(self, detail: str, rule: Rule = UNTRANSLATED_SETTING) -> None:
        self._record("needs-person", detail, rule)

    def _record(self, outcome: SettingOutcome, detail: str, rule: Rule | None) -> None:
        if self.location:
            fields = {"setting": self.name, "value": self.value, "detail": detail}
            self.log.add(SettingRecord(location=self.location, outcome=outcome, rule=rule, **fields))
