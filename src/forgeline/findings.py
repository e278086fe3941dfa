"""Findings, and the rules that they belong to. Every output format is rendered from these."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from forgeline.errors import ForgelineError

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One problem or note, with its location and its fix."""

    rule: str
    severity: Severity
    message: str
    fix: str = ""
    file: str | None = None
    line: int | None = None
    variants: tuple[str, ...] = ()
    """The ids of the variants concerned. Empty if it concerns all of them, or no matrix."""

    @classmethod
    def from_error(cls, error: ForgelineError) -> "Finding":
        return cls(
            rule=error.rule,
            severity="error",
            message=error.message,
            fix=error.fix,
            file=error.file,
            line=error.line,
        )

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line) if part)


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A kind of finding. `explain` and docs/reference/rules.md show these texts."""

    name: str
    severity: Severity
    summary: str
    why: str
    fix: str

    def finding(
        self,
        message: str,
        *,
        fix: str | None = None,
        file: Path | str | None = None,
        line: int | None = None,
        variants: Iterable[str] = (),
        severity: Severity | None = None,
    ) -> Finding:
        """Make a finding of this rule. Its fix and severity default to the rule's."""
        return Finding(
            rule=self.name,
            severity=severity or self.severity,
            message=message,
            fix=self.fix if fix is None else fix,
            file=None if file is None else str(file),
            line=line,
            variants=tuple(variants),
        )


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def merge_findings(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Merge findings that differ only in their variants, and sort by severity."""
    variants: dict[Finding, dict[str, None]] = {}
    for finding in findings:
        variants.setdefault(replace(finding, variants=()), {}).update(dict.fromkeys(finding.variants))
    joined = (replace(finding, variants=tuple(ids)) for finding, ids in variants.items())
    return tuple(sorted(joined, key=lambda finding: get_args(Severity).index(finding.severity)))
