"""Checks."""

from collections.abc import Iterator

from forgeline.audit.context import AuditContext
from forgeline.findings import Finding


def clobbered_file(context: AuditContext) -> Iterator[Finding]:
    yield from ()


def build_path(context: AuditContext) -> Iterator[Finding]:
    yield from ()


def dangling_link(context: AuditContext) -> Iterator[Finding]:
    yield from ()
