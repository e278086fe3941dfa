"""What a check hands back: the findings, and the flags as they should be."""

from collections.abc import Iterable
from dataclasses import dataclass

from forgeline.findings import Finding, Rule, Severity
from forgeline.nvcc.flags import Flag, render


@dataclass(frozen=True, kw_only=True)
class Correction:
    flags: tuple[Flag, ...] = ()
    findings: tuple[Finding, ...] = ()


def replaced(
    rule: Rule, message: str, by: Iterable[Flag] = (), *, fix: str = "", severity: Severity | None = None
) -> Correction:
    """A fault, and the flags that take its place, if any."""
    flags = tuple(by)
    fix = fix or (f"Use {render(flags)}." if flags else "Leave it out.")
    return Correction(flags=flags, findings=(rule.finding(message, fix=fix, severity=severity),))


def joined(parts: Iterable[Correction | Flag]) -> Correction:
    corrections = [Correction(flags=(part,)) if isinstance(part, Flag) else part for part in parts]
    return Correction(
        flags=tuple(flag for correction in corrections for flag in correction.flags),
        findings=tuple(dict.fromkeys(found for correction in corrections for found in correction.findings)),
    )
