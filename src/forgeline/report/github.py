"""GitHub Actions: the text report with annotations, and Markdown for the step summary."""

import re
import secrets

from forgeline.findings import Finding
from forgeline.report import markdown, text
from forgeline.report.model import Report, printable

MAX_SUMMARY_BYTES = 500_000
"""GitHub drops a step's whole summary if it exceeds 1 MiB, and a step may run two commands."""

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def render(report: Report) -> str:
    # The runner obeys any line that looks like a command, so commands are off while users' text goes by.
    token = secrets.token_hex(16)
    annotations = "".join(_annotation(finding, report) for finding in report.findings)
    return f"::stop-commands::{token}\n{text.render(report)}::{token}::\n{annotations}"


def step_summary(report: Report) -> str:
    return markdown.render(report, limit=MAX_SUMMARY_BYTES, where_else="the step's log")


def _annotation(finding: Finding, report: Report) -> str:
    properties = {"file": finding.file, "line": finding.line, "title": finding.rule}
    listed = ",".join(f"{key}={_encoded(str(value), ':,')}" for key, value in properties.items() if value)
    variants = (
        f"{report.variants_label.capitalize()}: {report.variants_of(finding)}" if finding.variants else ""
    )
    message = "\n".join(filter(None, (finding.message, variants, finding.fix)))
    return f"::{_LEVELS[finding.severity]} {listed}::{_encoded(message)}\n"


def _encoded(value: str, also: str = "") -> str:
    return re.sub(f"[%\n{also}]", lambda match: f"%{ord(match.group()):02X}", printable(value))
