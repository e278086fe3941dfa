"""Findings are values: every output format is drawn from them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from forgeline.errors import ForgelineError

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that is wrong or worth knowing, where it is, and what to do about it."""

    rule: str
    severity: Severity
    message: str
    fix: str = ""
    file: str | None = None
    line: int | None = None
    variants: tuple[str, ...] = ()
    """Ids of the variants concerned. Empty when it concerns them all, or no matrix."""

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
    """A kind of finding. `explain` and the rule page of the docs are drawn from these texts."""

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
        """A finding of this rule, with the rule's own fix and severity unless the case knows better."""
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


def merged(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Join findings that differ only in their variants, and put the gravest first."""
    variants: dict[Finding, dict[str, None]] = {}
    for finding in findings:
        variants.setdefault(replace(finding, variants=()), {}).update(dict.fromkeys(finding.variants))
    joined = (replace(finding, variants=tuple(ids)) for finding, ids in variants.items())
    return tuple(sorted(joined, key=lambda finding: get_args(Severity).index(finding.severity)))
