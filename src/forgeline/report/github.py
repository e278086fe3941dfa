"""GitHub Actions: the text report with annotations, and Markdown for the step summary."""

import re
import secrets

from forgeline.findings import Finding
from forgeline.report import text
from forgeline.report.model import Paragraph, Report, Table, printable

MAX_SUMMARY_BYTES = 500_000
"""GitHub drops a step's whole summary if it exceeds 1 MiB, and a step may run two commands."""

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def render(report: Report) -> str:
    # The runner obeys any line that looks like a command, so commands are off while users' text goes by.
    token = secrets.token_hex(16)
    annotations = "".join(_annotation(finding, report.variants_label) for finding in report.findings)
    return f"::stop-commands::{token}\n{text.render(report)}::{token}::\n{annotations}"


def step_summary(report: Report) -> str:
    sections = list(report.sections)
    if report.findings:
        rows = [
            (f.severity, f.rule, f.place, ", ".join(f.variants), f.message, f.fix) for f in report.findings
        ]
        columns = ("Severity", "Rule", "Place", report.variants_label.capitalize(), "Message", "Fix")
        sections.append(Table(title="Findings", columns=columns, rows=rows))
    blocks = [f"## {_markdown(report.title)}", _markdown(report.summary)]
    for section in sections:
        blocks += [section.title and f"### {_markdown(section.title)}", _section(section)]
    summary = "".join(f"{block}\n\n" for block in blocks if block).encode()
    if len(summary) > MAX_SUMMARY_BYTES:
        summary = summary[:MAX_SUMMARY_BYTES].rpartition(b"\n")[0] + b"\n\nThe rest is in the step's log.\n"
    return summary.decode()


def _annotation(finding: Finding, variants_label: str) -> str:
    properties = {"file": finding.file, "line": finding.line, "title": finding.rule}
    listed = ",".join(f"{key}={_encoded(str(value), ':,')}" for key, value in properties.items() if value)
    variants = f"{variants_label.capitalize()}: {', '.join(finding.variants)}" if finding.variants else ""
    message = "\n".join(filter(None, (finding.message, variants, finding.fix)))
    return f"::{_LEVELS[finding.severity]} {listed}::{_encoded(message)}\n"


def _encoded(value: str, also: str = "") -> str:
    return re.sub(f"[%\n{also}]", lambda match: f"%{ord(match.group()):02X}", printable(value))


def _section(section: Table | Paragraph) -> str:
    if isinstance(section, Paragraph):
        return _markdown(section.text)
    rows = [
        [_markdown(column) for column in section.columns],
        ["---"] * len(section.columns),
        *([_markdown(cell.text) for cell in row] for row in section.cells),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _markdown(value: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|#&~!$@]", r"\\\g<0>", printable(value)).replace("\n", "<br>")
