"""Tables and findings for a terminal."""

import sys
import textwrap
from collections import Counter
from collections.abc import Iterator

import rich.table
from rich.console import Console
from rich.text import Text

from forgeline.findings import Finding
from forgeline.report.model import Paragraph, Report, Table, printable
from forgeline.util.text import join_words

_STYLES = {"plain": "", "good": "green", "warn": "yellow", "bad": "red", "dim": "dim"}
_SEVERITIES = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
_PIPE_WIDTH = 10_000  # nothing is folded on its way into a file or grep


def render(report: Report) -> str:
    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH, highlight=False)
    blocks: list[Text | rich.table.Table] = [*_findings(report)]
    sections = [_table(part) if isinstance(part, Table) else _paragraph(part) for part in report.sections]
    blocks = [*blocks, *sections] if report.findings_first else [*sections, *blocks]
    if report.summary:
        blocks.append(_text(report.summary))
    drawn = []
    for block in blocks:
        with console.capture() as capture:
            console.print(block, soft_wrap=isinstance(block, Text))
        drawn.append("".join(f"{line.rstrip()}\n" for line in capture.get().splitlines()))
    return "\n".join(drawn)


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style)


def _paragraph(paragraph: Paragraph) -> Text:
    heading = _text(f"{paragraph.title}\n" if paragraph.title else "", "bold")
    return Text.assemble(heading, _text(paragraph.text))


def _table(table: Table) -> rich.table.Table:
    title = _text(table.title, "bold") if table.title else None
    width = len(table.title) or None
    drawn = rich.table.Table(title=title, title_justify="left", box=None, pad_edge=False, min_width=width)
    for column in table.columns:
        drawn.add_column(_text(column), overflow="fold")
    for row in table.cells:
        drawn.add_row(*(_text(cell.text, _STYLES[cell.tone]) for cell in row))
    return drawn


def _findings(report: Report) -> Iterator[Text]:
    notes: Counter[str] = Counter()
    for finding in report.findings:
        notes[finding.rule] += finding.severity == "note"
        if finding.severity != "note" or notes[finding.rule] <= (
            report.notes_per_rule or len(report.findings)
        ):
            yield _finding(finding, report)
    if report.notes_per_rule and (more := notes - Counter(dict.fromkeys(notes, report.notes_per_rule))):
        counts = join_words((f"{count} of {rule}" for rule, count in more.items()), limit=len(more))
        yield _text(f"More notes are in the other formats: {counts}.", "dim")


def _finding(finding: Finding, report: Report) -> Text:
    headline, _, detail = finding.message.partition("\n")
    labelled = {"at": finding.place, report.variants_label: report.variants_of(finding), "fix": finding.fix}
    lines = [detail, *(f"{label}: {value}" for label, value in labelled.items() if value)]
    return Text.assemble(
        _text(f"{finding.severity}[{finding.rule}]", _SEVERITIES[finding.severity]),
        _text(f": {headline}"),
        *(_text("\n" + textwrap.indent(line, "  ")) for line in lines if line),
    )
