"""Tables and findings for a terminal."""

import sys
import textwrap
from collections import Counter
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from forgeline.findings import Finding
from forgeline.report.model import Paragraph, Report, Table, printable
from forgeline.report.terminal import draw_table, wrap
from forgeline.util.text import join_words

_SEVERITIES = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}


def render(report: Report) -> str:
    console = Console(highlight=False)
    width = console.width if sys.stdout.isatty() else sys.maxsize  # nothing is folded for a file or grep
    blocks = [*_findings(report, width)]
    sections = [
        draw_table(part, width) if isinstance(part, Table) else _paragraph(part) for part in report.sections
    ]
    blocks = [*blocks, *sections] if report.findings_first else [*sections, *blocks]
    if report.summary:
        blocks.append(Text(wrap(report.summary, width)))
    drawn = []
    for block in blocks:
        with console.capture() as capture:
            console.print(block, soft_wrap=True)
        drawn.append("".join(f"{line.rstrip()}\n" for line in capture.get().splitlines()))
    return "\n".join(drawn)


def _paragraph(paragraph: Paragraph) -> Text:
    heading = printable(f"{paragraph.title}\n" if paragraph.title else "")
    return Text.assemble((heading, "bold"), printable(paragraph.text))


def _findings(report: Report, width: int) -> Iterator[Text]:
    notes: Counter[str] = Counter()
    for finding in report.findings:
        notes[finding.rule] += finding.severity == "note"
        if finding.severity != "note" or notes[finding.rule] <= (
            report.notes_per_rule or len(report.findings)
        ):
            yield _finding(finding, report, width)
    if report.notes_per_rule and (more := notes - Counter(dict.fromkeys(notes, report.notes_per_rule))):
        counts = join_words((f"{count} of {rule}" for rule, count in more.items()), limit=len(more))
        yield Text(wrap(f"More notes are in the other formats: {counts}.", width), "dim")


def _finding(finding: Finding, report: Report, width: int) -> Text:
    headline, _, detail = finding.message.partition("\n")
    label = f"{finding.severity}[{finding.rule}]"
    labelled = {"at": finding.place, report.variants_label: report.variants_of(finding), "fix": finding.fix}
    lines = [detail, *(f"{name}: {value}" for name, value in labelled.items() if value)]
    below = (textwrap.indent(wrap(line, width - 2, "  "), "  ") for line in lines if line)
    text = Text("\n".join([wrap(f"{label}: {headline}", width, "    "), *below]))
    text.stylize(_SEVERITIES[finding.severity], 0, len(label))
    return text
