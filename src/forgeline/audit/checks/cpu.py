"""Checks."""

from collections.abc import Iterator

from forgeline.audit.context import AuditContext
from forgeline.findings import Finding


def cpu_instructions(context: AuditContext) -> Iterator[Finding]:
    yield from ()
